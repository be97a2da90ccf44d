// A suite that has been read and checked. It is plain JSON, so that a supervisor needs no parser. Its texts still
// refer to ports, secrets and `${tmp}`. It holds the values of env files and of `${env:NAME}`, so it is never stored.

import type { Volume } from '../../containers/container.js';
import type { COMMAND, LOOKUP } from '../../options/command.js';
import type { READY } from '../../options/readiness.js';
import type { SERVICE_LIFE } from '../../options/stack.js';
import type { Checked } from '../../options/table.js';

/** Text runs in a shell. A list is literal. */
export type CommandPlan = string | readonly string[];

/** `null` removes an inherited variable. */
export type EnvPlan = Readonly<Record<string, string | null>>;

/** The options that a file gives a command beside `cwd` and `env`, parsed. Defaults are left to the launch. */
export type OptionsPlan = Partial<Omit<Checked<typeof COMMAND>, keyof typeof LOOKUP>>;

/** Something that runs to its end: a step, a reset or a stop command. */
export interface TaskPlan {
  readonly run: CommandPlan;
  readonly cwd: string;
  readonly env: EnvPlan;
  readonly options: OptionsPlan;
}

export interface StepPlan extends TaskPlan {
  readonly name?: string;
  readonly line?: number;
  readonly retries: number;
}

export interface ScenarioPlan {
  readonly name: string;
  readonly line?: number;
  readonly tags: readonly string[];
  /** The services to start for it. Default: all. */
  readonly needs?: readonly string[];
  /** For every step. A step's own variables override these. */
  readonly env: EnvPlan;
  readonly steps: readonly StepPlan[];
}

export interface PortPlan {
  readonly name: string;
  readonly host: number | 'auto';
  readonly container?: number;
}

/** A port may be the name of one of the service's ports. */
export type ReadyPlan = Omit<Checked<typeof READY>, 'cursor' | 'signal'>;

export interface ServicePlan {
  readonly name: string;
  readonly image?: string;
  readonly command?: CommandPlan;
  readonly cwd: string;
  readonly env: EnvPlan;
  readonly ports: readonly PortPlan[];
  readonly volumes: readonly Volume[];
  readonly dependsOn: readonly string[];
  readonly ready: ReadyPlan;
  readonly stop?: CommandPlan;
  readonly life?: Partial<Checked<typeof SERVICE_LIFE>>;
  readonly options: OptionsPlan;
}

/** What an environment is made from. */
export interface EnvironmentPlan {
  /** Its name in events and reports, which hold no absolute path. */
  readonly name: string;
  readonly directory: string;
  /** The top-level variables, for steps. A service's own `env` already has them. */
  readonly env?: EnvPlan;
  readonly usesTmp?: boolean;
  readonly services: readonly ServicePlan[];
  /** Those that no scenario needs. They still get their ports, since a variable may refer to one. */
  readonly unstarted?: readonly ServicePlan[];
  /** By service. They are not in its plan, where a change would restart a stack's service. */
  readonly serviceLines?: Readonly<Record<string, number | undefined>>;
}

export interface FilePlan extends EnvironmentPlan {
  readonly notSecret?: readonly string[];
  readonly reset?: TaskPlan;
  readonly scenarios: readonly ScenarioPlan[];
}

export interface FileProblem {
  readonly line: number;
  readonly column: number;
  readonly message: string;
}

export interface UnparsedFile {
  readonly name: string;
  /** The path as the user gave it, for messages. */
  readonly path: string;
  readonly problems: readonly FileProblem[];
}

export interface SuitePlan {
  readonly name: string;
  readonly files: readonly FilePlan[];
  readonly unparsed: readonly UnparsedFile[];
  /** Each file's name and data as it was read, before any reference or path was resolved. */
  readonly sources: readonly (readonly [name: string, data: unknown])[];
}

const LOOPBACK_URL = /^https?:\/\/(?:localhost|127\.0\.0\.1|\[::1\]):(\d+)(?:[/?#]|$)/i;

/** The host ports that a service must have for itself: those that it declares, and those that it is to be ready on. */
export function fixedPortsOf({ ports, ready }: ServicePlan): number[] {
  const probed = ready.anyListener
    ? []
    : [...ready.port, ...ready.url.map((url) => Number(LOOPBACK_URL.exec(url)?.[1]))];
  return [...new Set([...ports.map(({ host }) => host), ...probed])].filter((port): port is number =>
    Number.isInteger(port),
  );
}

/** Whether anything but its launch says that it is ready. */
export const hasConditions = ({ ready: { port, url, output, command } }: ServicePlan): boolean =>
  port.length + url.length > 0 || output !== undefined || command !== undefined;

export const SERVICE_NAME = /^[A-Za-z][A-Za-z0-9_-]{0,62}$/;

/** The name of the one service of `with`. */
export const LONE_SERVICE = 'service';
export const titleOf = (name: string): string => (name === LONE_SERVICE ? 'the service' : `service ${name}`);

export const describeProblem = (path: string, { line, column, message }: FileProblem): string =>
  `${path}:${line}:${column}: ${message}`;
