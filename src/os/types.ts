import type { LaunchStep, Termination } from '../lifecycle/outcome.js';
import type { ActivityTable } from './activity.js';
import type { ChannelPlatform, FilePlatform } from './files/types.js';
import type { DetachPlatform } from './launcher-channel.js';
import type { KernelLimits, Limits, TreeUsage } from './limits.js';
import type { ListenerTable } from './listeners.js';

export const BOUNDARIES = ['cgroup', 'lineage', 'session', 'job'] as const;
export type BoundaryKind = (typeof BOUNDARIES)[number];

/** Takes the place of the boot's id in a `pidScope` where a sandbox hides that, as systemd's `ProcSubset=pid` does. */
export const UNKNOWN_BOOT = 'unknown';

/** Where a program is searched for on Unix when its environment has no PATH. */
export const DEFAULT_PATH = '/usr/local/bin:/usr/bin:/bin';

export type StreamName = 'stdout' | 'stderr';

/** A pid names a process only together with its start time, and only within one `Platform.pidScope()`. */
export interface ProcessIdentity {
  readonly pid: number;
  /** In the platform's own unit. */
  readonly startTime: number;
}

export interface ProcessRecord extends ProcessIdentity {
  readonly name: string;
  readonly parentPid: number;
  readonly groupId: number;
  readonly sessionId: number;
}

/** What another process needs to find a tree again. It is written down before the tree is made. */
export interface TreeIdentity {
  readonly boundary: BoundaryKind;
  /** What marks the members: a cgroup's path below the hierarchy's root, a tag, a marker or a job's name. */
  readonly key: string;
  readonly pidScope: string;
  /** The command itself, known only after the launch. Members that lost the mark are found through it. */
  readonly leader?: ProcessIdentity;
}

export interface MemberList {
  /** The live members. A zombie is not one. */
  readonly members: readonly ProcessRecord[];
  /** False when the tree changed faster than it could be read. An empty list then does not prove it empty. */
  readonly conclusive: boolean;
}

export type KillSteps = Generator<void, readonly ProcessRecord[], number | undefined>;

/** `merge` is for stderr alone, which then goes where stdout does. */
export type OutputMode = 'pipe' | 'inherit' | 'ignore' | 'merge';

/** Who a command runs as. A host that is root also takes its supplementary groups from it. */
export interface User {
  readonly uid?: number;
  readonly gid?: number;
}

export interface TerminalSize {
  readonly cols: number;
  readonly rows: number;
}

export interface LaunchSpec {
  /** The file to execute, already searched for. */
  readonly path: string;
  readonly argv: readonly string[];
  /** On Windows, where a program gets one command line: `argv` is already quoted, and is only joined. */
  readonly verbatim?: boolean;
  /** `NAME=value` entries. */
  readonly env: readonly string[];
  readonly cwd: string | undefined;
  /** A number is a descriptor of the host's, which the command gets as that stream. The caller closes it. */
  readonly stdin: 'closed' | 'pipe' | 'inherit' | number;
  readonly stdout: OutputMode | number;
  readonly stderr: OutputMode | number;
  readonly user?: User;
  /** `host` keeps the host's session and terminal. A size makes a new terminal, which replaces all three streams. */
  readonly terminal: 'none' | 'host' | TerminalSize;
  /** Descriptors of the host, above 2, that the command gets under the same numbers. */
  readonly passedDescriptors: readonly number[];
}

export interface ExitStatus {
  readonly termination: Termination;
  readonly cpuMs: number | null;
  readonly peakMemoryBytes: number | null;
}

export interface ChildListener {
  /** `chunk` is valid only during the call. */
  output(chunk: Buffer, stream: StreamName): void;
  /** Called once, and never before `launch` has returned. */
  exit(status: ExitStatus): void;
  fault(error: unknown): void;
}

export interface OutputPipe {
  pause(): void;
  resume(): void;
  /**
   * Delivers what the pipe holds now, paused or not, then lets go of it. With `writersRemain`, they are released
   * processes, and their later writes must neither block nor kill them.
   */
  finish(writersRemain: boolean): void | Promise<void>;
  /** Stops reading, so that the next write gets SIGPIPE. */
  close(): void;
}

export interface InputPipe {
  /** One write at a time. Resolves false when nothing reads the pipe any more. */
  write(bytes: Uint8Array): Promise<boolean>;
  /** Sends end of file. */
  close(): void;
  /** Of a terminal: whether something that was typed is there for the next read. */
  hasUnread?(): boolean;
}

export interface Child {
  readonly pid: number;
  /** Null once the process has been collected. */
  identity(): ProcessIdentity | null;
  /** Whether it still has its pid, if only as a zombie. Other code in the host can collect it at any moment. */
  holdsPid?(): boolean;
  /** Calls the listener's `exit` now if the process has ended, and not when the event loop gets to it. */
  lookForExit(): void;
  /** Kills this one process, for which no descriptor has to be opened. */
  kill?(): void;
  readonly stdin: InputPipe | null;
  /** The inode number of the pipe that was made for its stdin. */
  readonly stdinPipe?: string;
  readonly stdout: OutputPipe | null;
  readonly stderr: OutputPipe | null;
  /** Present when the command has a terminal of its own. */
  resize?(size: TerminalSize): void;
  /** Lets go of every descriptor. A command that is still alive no longer keeps the host from exiting. */
  dispose(): void;
}

/** In a crowd, a listing may be put off until the next shared reading, and prove nothing: this often in a row at most. */
export const MAX_LOOKS_PUT_OFF = 3;

/** One tree's boundary: the only thing that launches a command or signals a process. */
export interface Boundary {
  readonly identity: TreeIdentity;
  /** Throws when nothing was started: a `LaunchError` if the directory or the program is at fault. */
  launch(spec: LaunchSpec, listener: ChildListener): Child;
  /** The list may rest on a reading of the process table from as early as `since`, on the clock of `now()`. */
  listMembers(since?: number): MemberList;
  /** Whether the host has so many trees that they should share their readings, by giving `since`. */
  isCrowded?(): boolean;
  /** Sends the signal and wakes the process to act on it, only if the pid is still that member. Says whether it did. */
  askToStop(member: ProcessRecord, signal: string): boolean;
  /** Kills every member that is not exempt, in a way that a forking tree cannot outrun, and returns them. */
  kill(isExempt: (member: ProcessRecord) => boolean): readonly ProcessRecord[];
  /** `kill`, with a pause before each listing, whose `since` is given to `next`. It must be run to its end. */
  killInSteps?(isExempt: (member: ProcessRecord) => boolean): KillSteps;
  /** Calls back when the member ends, where that needs no polling. Returns a function that stops watching. */
  watch?(member: ProcessRecord, onGone: () => void): () => void;
  /** Present when the kernel enforces some of the request's limits. */
  readonly limits?: KernelLimits;
  /** Can be read until `dispose`. */
  usage?(): TreeUsage;
  /** Removes the boundary. Any member left, spared or surviving, is let out alive. */
  dispose(): void;
}

export interface BoundaryRequest {
  /** Unique, and of `a-z 0-9 _ -`. A cgroup or job of this name that already exists is refused. */
  readonly name: string;
  /** The host exists for this one run, so an orphan that it adopts is a member. */
  readonly adoptsOrphans: boolean;
  /** A driver has the kernel enforce those that it can, and ignores the rest. */
  readonly limits?: Limits;
  /** The host is one of runhold's own programs, and may be moved to where the kernel can enforce the limits. */
  readonly mayMoveHost?: boolean;
  /** The driver calls this before it makes anything, so that the guardian can remove it if the owner dies. */
  readonly announce: (identity: TreeIdentity) => void;
}

export interface BoundaryDriver {
  /** Called first, to get what the request needs and the host lacks. Failing to is no error. */
  prepare?(request: BoundaryRequest): void;
  /** Why this boundary cannot be used here, or null. */
  obstacle(): string | null;
  /** Why the kernel would not enforce limits on it here, or null. Absent where it never does. */
  limitsObstacle?(mayDetach?: boolean): string | null;
  /** Throws a `Refusal` when it cannot be made, or with `hasFallback`, when it would do the command harm. */
  create(request: BoundaryRequest, hasFallback?: boolean): Boundary;
  /** Opens the tree of an owner that is gone, for a reaper to stop. */
  reopen(identity: TreeIdentity): Boundary;
  /** For a reaper in another pid namespace, which signals nothing. Removes an empty boundary, and keeps one in use. */
  removeUnlessInUse?(identity: TreeIdentity): 'gone' | 'in-use' | 'unseen';
  /** Removes the empty boundaries that these processes made, once they and their guardians have been stopped. */
  removeMadeBy?(owners: readonly ProcessIdentity[]): void;
}

/** A guardian as its host sees it. */
export interface GuardianLink {
  /** A nameless file that lists what to clean up. The guardian has it open too, so it outlives the host. */
  readonly ledgerFd: number;
  /** Starts the guardian unless it is running. */
  ensureRunning(): void;
  /** Ends and collects a guardian that has nothing left to do. */
  dismiss(): void;
}

/** The terminal that the host itself runs at. */
export interface HostTerminal {
  /**
   * Whether the SIGINT that just came went to the whole foreground group, as Ctrl-C does, and not to the host alone.
   */
  wasInterrupted(): Promise<boolean>;
  /** Takes the terminal back and restores its modes. */
  release(): Promise<void>;
}

export interface CommandRequest {
  readonly file: string;
  readonly args: readonly string[];
  /** `file` is text for the system's shell, or for the one that this names. */
  readonly shell: boolean | string;
  readonly cwd: string | undefined;
  readonly env: readonly string[];
}

export interface Executable extends Pick<LaunchSpec, 'path' | 'argv' | 'verbatim'> {
  /** The file that the search found, where `path` is only its interpreter. */
  readonly found?: string;
}

export interface LaunchProblem {
  readonly errno: string;
  readonly step: LaunchStep;
  readonly message: string;
}

/** How this system turns a command into a file to execute. */
export interface CommandRules {
  /** Throws a `LaunchError` when the search finds no program. */
  locate(command: CommandRequest): Executable;
  /** Another way to run a file that the kernel would not execute, or null. */
  fallback(command: CommandRequest, executable: Executable, errno: string): Executable | null;
  /** What is wrong with the command, as far as can be seen without launching it. */
  diagnose(command: CommandRequest): LaunchProblem | null;
}

/** A watch on a process that is not the host's own child. */
export interface EndWatch {
  /** How the process ended, once it has. `unknown` where the system tells only the parent. */
  ending(): Termination;
  close(): void;
}

export interface ProcessUsage {
  /** It has exited, and has not been collected yet. */
  readonly hasEnded: boolean;
  readonly cpuMs: number;
  /** Of the descendants that it has collected. */
  readonly childrenCpuMs: number;
  /** Quick to read, and never too low: a page that it shares counts in full. */
  readonly residentBytes: number;
  /** The pages that it has ever faulted in. Copying a shared page raises this, and not `residentBytes`. */
  readonly faultedBytes: number;
}

export interface ProcessMeter {
  /** Null when the process has gone. */
  usageOf(process: ProcessIdentity): ProcessUsage | null;
  /** Every pid in use. Absent where a listing of a boundary's members is always quick. */
  listPids?(): readonly number[];
  /** Each member's memory by pid, such that a page that they share counts once in the sum. Slow for large ones. */
  sharesOf(members: readonly ProcessRecord[]): Map<number, number>;
}

/** Everything that runhold asks of a system. The first five parts are loaded only when they are asked for. */
export interface Platform {
  readonly files: FilePlatform;
  readonly channels: ChannelPlatform;
  detach(): Promise<DetachPlatform>;
  /** Rejects with a `Refusal` where the system does not show who listens on a port. */
  listeners(): Promise<ListenerTable>;
  /** Null where the system does not show who reads a pipe. */
  activity(): Promise<ActivityTable | null>;

  readonly boundaries: Partial<Record<BoundaryKind, BoundaryDriver>>;
  readonly commands: CommandRules;
  /** Set where variable names ignore case, so that `Path` and `PATH` are one. */
  readonly foldsVariableCase?: true;
  /** Set where the kernel ends the trees of a thread that is gone, so that they need no guardian. */
  readonly endsOrphanedTrees?: true;
  /** Set where a process can only exit, and never dies of a signal. */
  readonly lacksSignals?: true;
  /** Throws a `Refusal` for a way of stopping that this system does not have. */
  checkStop?(stopSignal: string, stopTarget: 'tree' | 'leader'): void;
  /** Names the boot, and the pid namespace where there is one. A pid means nothing outside its scope. */
  pidScope(): string;
  /** Describes any live process, ours or not. Null when it is gone or a zombie. */
  inspect(pid: number): ProcessRecord | null;
  commandLine(pid: number): readonly string[];
  /** Calls back once, when that process has ended. Returns a function that stops watching. */
  watchProcess(process: ProcessIdentity, onGone: () => void): () => void;
  /** Sends SIGKILL, or another signal where there are any, only if the pid is still that process. Says whether it did. */
  killProcess(process: ProcessIdentity, signal?: string): boolean;
  /** `NAME=value` entries, each ended by a NUL, or else why there are none to read. */
  environment?(pid: number): Buffer | string;
  /** Whether `pid` prints to a pipe of the host's that `otherPid` does not hold, and so cannot have given it. */
  hasOutputWithheldFrom?(pid: number, otherPid: number): boolean;
  /** `onGone` is called when the process has ended, and perhaps again until the watch is closed. */
  watchEnd?(process: ProcessIdentity, onGone: () => void): EndWatch | undefined;
  /** In a host that adopts orphans, collects those that have ended. Returns the endings that nobody watched for. */
  collectOrphans?(): readonly Termination[];
  /** The CPU time of all the orphans that the host has collected so far. */
  orphansCpuMs?(): number;
  /** Absent where runhold cannot measure a process. */
  meter?(): ProcessMeter;
  /** Called at a launch. Its result counts the OOM killer's victims since then, in the nearest group that counts them. */
  watchOomKills?(): (tree: TreeIdentity) => number;
  randomHex(bytes: number): string;
  /**
   * Prepares a process that runs `reaper`, with the ledger as descriptor 3, when this thread ends while a line of the
   * ledger starts with `{`. Null where the kernel itself ends a dead owner's trees.
   */
  openGuardian(reaper: readonly string[]): GuardianLink | null;
  /** Saves the terminal's modes and watches it for Ctrl-C. Null when the host has no terminal. */
  holdTerminal(): HostTerminal | null;
  /** Node makes a pipe non-blocking when it opens a stream on it. Returns what undoes that for stdin and stdout. */
  noteBlockingStdio?(): () => void;
  /** Ends the host at once, without its `exit` listeners. */
  exitNow(code: number): never;
}
