import type { ChildListener, InputPipe, OutputPipe, ProcessIdentity, StreamName, User } from '../../types.js';
import type { ExitHooks, OwnChild } from './children.js';

export interface SpawnRequest {
  readonly path: string;
  readonly argv: readonly string[];
  readonly env: readonly string[];
  readonly cwd: string | undefined;
  /** The host's descriptor for each of the child's, from 0. */
  readonly descriptors: readonly number[];
  /** Further descriptors, which keep their numbers. All others are closed. */
  readonly passedDescriptors?: readonly number[];
  /** `terminal` is a new session whose controlling terminal is descriptor 0. */
  readonly session: 'host' | 'new' | 'terminal';
  readonly user?: User;
}

export interface ChildIdentity extends ProcessIdentity {
  /** It is dead or dying, and never executed its program. To its parent, that looked the same as an execve. */
  readonly diedBeforeExec?: true;
}

/** What the tuned and the portable path each do in their own way. Launches and guardians are built on one of these. */
export interface Spawner {
  /** Returns once the program has been executed, or the child has died. Otherwise throws, and nothing has run. */
  start(request: SpawnRequest, hooks?: ExitHooks): OwnChild;
  /** Whether the exit of a child is seen at once even after `unref`. */
  readonly seesEveryExit: boolean;
  /** The identity of a child that has not been collected, even if it is a zombie. */
  identify(pid: number): ChildIdentity | null;
  /** Opens the command's end of a new terminal. */
  openSlave(master: number, flags: number): number;
  /** Opens a file with no name. */
  openLedger(): number;
  /** Gives the host's end of a pipe or terminal a new number, where a reader or a writer needs that. */
  adopt?(fd: number): number;
  reader(fd: number, stream: StreamName, listener: ChildListener, isTerminal?: boolean): OutputPipe;
  writer(fd: number): InputPipe;
}
