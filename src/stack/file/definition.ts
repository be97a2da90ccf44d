// A suite as an object, for the library. file/schema.ts is held to this shape.

import type { COMMAND } from '../../options/command.js';
import type { READY } from '../../options/readiness.js';
import type { SECRETS } from '../../options/recording.js';
import type { SERVICE_LIFE } from '../../options/stack.js';
import type { FilePlace, Given, Table } from '../../options/table.js';

type Scalar = string | number | boolean;
/** Text runs in a shell. A list is literal. */
export type CommandDefinition = Scalar | readonly Scalar[];
export type EnvDefinition = Readonly<Record<string, Scalar | null>>;
/** Paths, relative to the file. A later one overrides an earlier one. */
export type EnvFileDefinition = string | readonly string[];
/** `auto`, a number, or a reference to a variable that holds one of those. */
export type PortDefinition = string | number;

/** Where YAML's types make a file write a value differently from a program. */
interface FileValues {
  env: EnvDefinition;
  command: CommandDefinition;
  pattern: Scalar;
  text: string;
  boolean: boolean;
}

/** The options of the table that this place in a file takes. */
export type InFile<T extends Table, Place extends FilePlace> = {
  [Name in keyof T as T[Name] extends { file: Record<Place, string> } ? Name : never]?: T[Name]['type'] extends {
    kind: infer Kind extends keyof FileValues;
  }
    ? FileValues[Kind]
    : Given<T>[Name];
};

export interface TaskDefinition extends InFile<typeof COMMAND, 'task'> {
  run: CommandDefinition;
}

export interface StepDefinition extends TaskDefinition {
  name?: Scalar;
  retries?: number;
}

export interface ScenarioDefinition {
  name: Scalar;
  tags?: readonly Scalar[];
  /** The services to start for it, with those that they depend on. Default: all. */
  needs?: readonly string[];
  env?: EnvDefinition;
  steps: readonly StepDefinition[];
}

export interface ReadyDefinition extends InFile<typeof READY, 'ready'> {}

export interface ServiceDefinition extends InFile<typeof COMMAND, 'service'>, InFile<typeof SERVICE_LIFE, 'service'> {
  command?: CommandDefinition;
  image?: string;
  ports?: Readonly<Record<string, PortDefinition | { container: number; host?: PortDefinition }>>;
  envFile?: EnvFileDefinition;
  volumes?: readonly string[];
  dependsOn?: readonly string[];
  ready?: ReadyDefinition;
  stop?: CommandDefinition;
}

export interface SuiteDefinition extends InFile<typeof SECRETS, 'suite'> {
  /** For each step that has none of its own. */
  timeout?: TaskDefinition['timeout'];
  env?: EnvDefinition;
  envFile?: EnvFileDefinition;
  services?: Readonly<Record<string, ServiceDefinition>> | null;
  reset?: CommandDefinition | TaskDefinition;
  scenarios?: readonly ScenarioDefinition[] | null;
}
