// All that a round will try, as a function of the seed and the round's number. Only the timing is left to chance.
import type { Rule } from '../contract.js';

export const BOUNDARIES = ['lineage', 'cgroup', 'session'] as const;
export const AGENTS = 4;
export const DISKS = 3;
/** The disk that is an ext4 file system, and so can be frozen. */
export const REAL_DISK = 0;

export const KINDS = [
  'command',
  'terminal',
  'limited',
  'pipeline',
  'monitor',
  'remote',
  'suite',
  'stack',
  'batch',
] as const;
export type Kind = (typeof KINDS)[number];

/** How a run is started. */
export type Way = 'library' | 'thread' | 'detached' | 'cli' | 'cli-recorded' | 'cli-detached' | 'mcp';

/** A case of fixtures/command.sh: what a command leaves behind. */
export type Tree = string;

export const FAULT_KINDS = [
  ...['kill-launcher', 'kill-supervisor', 'kill-guardian', 'kill-mcp-server', 'kill-supervisor-and-guardian'],
  ...['stop-launcher', 'stop-supervisor', 'stop-guardian', 'stop-mcp-server', 'wedge-supervisor'],
  ...['full-disk', 'frozen-disk', 'slow-disk', 'delete-root'],
  ...['descriptor-limit', 'process-limit', 'watch-limit', 'clock-jump', 'pid-reuse'],
  ...['pause-finalization', 'busy-host', 'signal-together', 'shared-daemon', 'writing-leftover'],
  ...['cut-channel', 'kill-far-supervisor', 'kill-waiting-supervisor'],
] as const;
export type FaultKind = (typeof FAULT_KINDS)[number];

export interface FaultPlan {
  readonly kind: FaultKind;
  /**
   * It strikes before the launch, or `afterMs` after that is asked for, the command starts, or its end begins. At the
   * `gate`, the command has done all else, and ends only when the fault lets it.
   */
  readonly from: 'before' | 'launch' | 'start' | 'gate' | 'end';
  readonly afterMs: number;
  /** For one that is undone again. */
  readonly holdMs: number;
  /** From 0 to 9: how much room a limit leaves, which jump the clock makes, or which form the fault takes. */
  readonly degree: number;
}

export type Ending =
  | { readonly kind: 'exit' | 'input'; readonly value: number }
  | { readonly kind: 'signal'; readonly value: string }
  | { readonly kind: 'overrun'; readonly value: 'memory' | 'process' | 'cpu-time' }
  | { readonly kind: 'stay' | 'missing-program'; readonly value?: undefined };

/** One of the several commands of a suite, a stack, a batch or a pipeline. */
export interface Part {
  readonly name: string;
  readonly tree: Tree;
  /** This many attempts exit with 3 before it ends as planned. */
  readonly failures: number;
  readonly retries: number;
  /** A service has none, and stays. */
  readonly code?: number;
}

export interface RunPlan {
  readonly index: number;
  readonly id: string;
  readonly kind: Kind;
  readonly way: Way;
  readonly agent: number;
  readonly disk: number;
  readonly tree: Tree;
  readonly parts: readonly Part[];
  readonly lines: { readonly stdout: number; readonly stderr: number };
  readonly lingerMs: number;
  readonly ending: Ending;
  readonly graceMs: number;
  readonly timeoutMs: number;
  readonly maxLog: number;
  readonly pageBytes: number;
  readonly cancel?: { readonly afterMs: number; readonly from: 'launch' | 'start' | 'end'; readonly force: boolean };
  /** A second process launches the same id at the same moment. */
  readonly rival: boolean;
  /** `wait` and `cancel` are CLI calls. */
  readonly askedByCli: boolean;
  /** Done to the run's root while it goes on. */
  readonly chore?: { readonly verb: 'reap' | 'prune' | 'list'; readonly afterMs: number };
  readonly fault?: FaultPlan;
}

/** Narrows a campaign to one kind of run, one fault, or both. With the fault `none` there is no fault at all. */
export interface Focus {
  readonly kind?: Kind;
  readonly fault?: FaultKind | 'none';
}

export interface Setting {
  readonly seed: string;
  readonly number: number;
  readonly focus: Focus;
  readonly user: 'root' | 'ordinary';
  readonly boundary: (typeof BOUNDARIES)[number];
  readonly fakeClock: boolean;
  /** So few pids that they wrap around again and again. */
  readonly fewPids: boolean;
  readonly hasSsh: boolean;
}

export interface RoundPlan extends Setting {
  readonly runs: readonly RunPlan[];
  /** For a sabotaged product: the round is over once a run has broken this rule. */
  readonly endsAt?: Rule;
}

export const isRecorded = (way: Way): boolean => !['library', 'thread', 'cli'].includes(way);
export const isDetached = (way: Way): boolean => isRecorded(way) && way !== 'cli-recorded';
/** It has only parts, and no command of its own. */
export const isCompound = (kind: Kind): boolean => ['suite', 'stack', 'batch'].includes(kind);
