import type {
  BoundaryDriver,
  Child,
  ChildListener,
  LaunchSpec,
  Platform,
  ProcessIdentity,
  ProcessRecord,
} from '../types.js';
import type { CensusTable, FirstPid, Visitor } from '../unix/census.js';
import type { HolderTable } from '../unix/holders.js';
import type { ChildIdentity } from '../unix/launch/spawner.js';

/** A process's environment. It is `changing` in the middle of an exec, and may be `blank` because it is exiting. */
export type EnvironmentBlock = Buffer | 'changing' | 'blank';

export interface DescriptorTable extends HolderTable {
  /** `fd` is the number under which the command got it. Without that, every descriptor is tried. */
  holdsMarkerFile(pid: number, marker: string, fd?: number): boolean;
  /** Whether the process is, or comes from, an app that the system started with the command's environment. */
  wasOpened?(record: ProcessRecord, leader: ProcessIdentity | undefined): boolean;
}

export interface ForkTable {
  /** Returns a function that stops watching, or null if the process has gone or may not be watched. */
  watch(pid: number, listener: (event: 'fork' | 'exit') => void): (() => void) | null;
  childrenOf(pid: number): number[];
}

/** How one system lists its processes. */
export interface ProcessTable extends Pick<CensusTable, 'signsOn'> {
  /** Why it cannot be read here, or null. */
  obstacle(): string | null;
  pidScope(): string;
  /** Null when the process is gone or a zombie. */
  inspect(pid: number): ProcessRecord | null;
  /** The identity of any process that has not been collected, even a zombie. */
  identify(pid: number): ChildIdentity | null;
  commandLine(pid: number): readonly string[];
  /** `NAME=value` entries, each ended by a NUL, as the process was given them. Empty where the system hides them. */
  environment(pid: number): EnvironmentBlock;
  /**
   * Shows `visit` every pid, and says whether none can have been missed. `visit` returns true for a process that has
   * ended, since it may have forked behind the look. With `birth`, processes that were there before it may be left out.
   */
  sweep(visit: Visitor, birth?: FirstPid): boolean;
  /** Whether a sweep since that birth has only a few pids to try. */
  isRecent?(birth: FirstPid): boolean;
  /** The pid that was handed out last, where the system shows that. */
  lastPid?(): number | undefined;
  /** Where the system counts its forks: a function that says whether they could since have used every free pid. */
  readonly watchForTurn?: () => (() => boolean) | undefined;
  /** Absent where the descriptors of other processes are not read. */
  descriptors?(): DescriptorTable;
  /** Absent where the system does not tell of forks. */
  forks?(): ForkTable;
  /** Reserves the descriptors that `reading` will need. */
  prepare(): void;
  /** Runs work that reads the table, also in a host that has run out of descriptors. */
  reading<T>(work: () => T): T;
}

/** How one system starts and signals processes. */
export interface ProcessControl {
  /** `beforeCollect` runs while the command is a zombie, so that its pid and session id are still its own. */
  launch(spec: LaunchSpec, listener: ChildListener, beforeCollect?: () => void): Child;
  /** Sends the signals only if the pid is still that process, and says whether it did. */
  signal(process: ProcessIdentity, signals: readonly string[]): boolean;
  /** For PID 1: from now on, collects every orphan that ends. */
  collectOrphans(): void;
}

/** The part of a `Platform` that differs between the tuned path and the portable one. */
export interface ProcessPath extends Pick<Platform, 'openGuardian' | 'holdTerminal' | 'watchProcess' | 'killProcess'> {
  session(): BoundaryDriver;
}
