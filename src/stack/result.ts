// What became of the services. Every text is scrubbed, and every time is in milliseconds from the run's start.
import type { Resource } from '../store/run/suite-fields.js';

export type { Resource };

export interface ResourceResult extends Resource {
  readonly environment: number;
  readonly file: string;
  readonly startMs: number;
  readyMs?: number;
  endMs?: number;
  failed: boolean;
  /** Of its whole tree, over all its attempts so far. Null for a container. */
  readonly peakMemoryBytes: number | null;
  /** The head and tail of what it printed, over all its attempts so far. */
  readonly output?: string;
}

export interface EnvironmentFault {
  readonly resource?: string;
  /** Fit for an event: it has no argument, path or output. */
  readonly message: string;
  /** The rest of the explanation, such as why a launch failed or what a reset printed. */
  readonly detail?: string | undefined;
}

export interface EnvironmentErrorResult extends EnvironmentFault {
  readonly file: string;
  /** Where the file declares the service. */
  readonly line?: number;
  readonly environment: number;
  /** What the service printed in its last attempt: the head and the tail. */
  readonly output?: string;
}

/** An environment's failure, thrown by the part that met it. */
export class Fault extends Error implements EnvironmentFault {
  constructor(
    message: string,
    readonly detail?: string,
  ) {
    super(message);
  }
}

export const explainFault = ({ message, detail }: EnvironmentFault): string =>
  detail ? `${message}\n${detail}` : message;
