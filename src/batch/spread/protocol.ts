// How a batch talks to its worker on a host. A worker is a recorded run there, so it outlasts a channel. It gets jobs
// as input, which may be sent twice, and writes what becomes of them to its log, which is read by position.

import type { StreamName } from '../../os/types.js';
import type { CommandSpec } from '../../recorded/launcher/command-plan.js';
import type { JobCommand } from '../command.js';
import type { JobAttempt } from '../runner.js';

declare module '../../remote/protocol.js' {
  interface HostWorks {
    jobs: Pick<CommandSpec, 'file' | 'args' | 'options'>;
  }
}

export interface Order {
  /** It rises with each order to one host. A worker ignores one that is not above the last. */
  readonly serial: number;
  /** The item's. */
  readonly number: number;
  readonly command: JobCommand;
}

/** A frame of a worker's log. Only output has a body. */
export type WorkerNews =
  | { readonly took: number; readonly number: number }
  | { readonly output: number; readonly stream: StreamName }
  | { readonly ended: number; readonly attempt: JobAttempt }
  /** The last. It proves that the worker ran no job but those that it said it took. */
  | { readonly done: true };

/** A host's workers come one after another, from 1. */
export const workerId = (count: number): string => `batch-worker-${count}`;
