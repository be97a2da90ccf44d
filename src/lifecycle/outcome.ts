import type { Cause, LimitReason, Stop, StopReason } from './stop-reason.js';

export const OUTCOMES = ['cancelled', 'execution_failed', 'rejected', 'command_failed', 'succeeded'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const VERDICTS = ['PASS', 'FAIL', 'ENV_ERROR', 'INCONCLUSIVE'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** What a launch failed at: entering the directory, executing the program, or anything else before that. */
export type LaunchStep = 'directory' | 'program' | 'setup';

interface OomKills {
  /** Only after a failure: how many processes the kernel's OOM killer ended in the command's cgroup while it ran. */
  readonly oomKills?: number;
}

/** How the command itself ended, as the kernel told it. */
export type Termination =
  | ({ readonly kind: 'exited'; readonly code: number } & OomKills)
  /** `signal` is a name such as `SIGSEGV`, or `SIG34` for a signal that has only a number. */
  | ({ readonly kind: 'signaled'; readonly signal: string } & OomKills)
  /** `errno` is a name such as `ENOENT`. */
  | { readonly kind: 'launch_failed'; readonly errno: string; readonly step: LaunchStep; readonly message: string }
  | { readonly kind: 'not_started' }
  | { readonly kind: 'unknown' };

/** Everything that an outcome may depend on. */
export interface Evidence {
  readonly cause: Cause | null;
  readonly termination: Termination;
  /** The options or the boundary were refused. */
  readonly refused: boolean;
  /** Some part of supervision or cleanup failed. */
  readonly faulted: boolean;
  readonly treeEmpty: boolean;
  /** The tree passed this limit. */
  readonly limit?: LimitReason;
  /** The command exited with 0, but under `leftovers: "fail"` a leftover had to be stopped. */
  readonly leaked?: boolean;
}

export function decideOutcome({ cause, termination, refused, faulted, treeEmpty, limit, leaked }: Evidence): Outcome {
  if (cause !== null) return 'cancelled';
  if (faulted || !treeEmpty) return 'execution_failed';
  // A refusal with a launch, like no launch without a refusal, is a contradiction.
  if (refused) return termination.kind === 'not_started' ? 'rejected' : 'execution_failed';
  if (limit !== undefined || leaked) return 'command_failed';
  if (termination.kind === 'exited') return termination.code === 0 ? 'succeeded' : 'command_failed';
  return termination.kind === 'signaled' ? 'command_failed' : 'execution_failed';
}

/**
 * `stop` is the request that was accepted, if any was. `stoppedByFault`: supervision failed while the command ran.
 * `reason` is for a command that neither of those stopped.
 */
export function decideStopReason(
  stop: Stop | null,
  { kind }: Termination,
  stoppedByFault: boolean,
  reason: StopReason = 'finished',
): StopReason {
  if (stop !== null) return stop.reason;
  if (kind === 'launch_failed' || kind === 'not_started') return 'start-failed';
  return stoppedByFault ? 'internal-error' : reason;
}

const VERDICT_OF: Record<Outcome, Verdict> = {
  succeeded: 'PASS',
  command_failed: 'FAIL',
  rejected: 'ENV_ERROR',
  execution_failed: 'ENV_ERROR',
  cancelled: 'INCONCLUSIVE',
};

export function verdictOf(outcome: Outcome): Verdict {
  return VERDICT_OF[outcome];
}
