/** Who or what cancelled a run. */
export const CAUSES = ['user_request', 'deadline_exceeded', 'owner_shutdown'] as const;
export type Cause = (typeof CAUSES)[number];

/** By the name of its option: the reason that a run has when its tree passed that limit. */
export const LIMIT_REASONS = {
  maxMemory: 'memory-limit',
  maxProcesses: 'process-limit',
  maxCpuTime: 'cpu-time-limit',
} as const satisfies Record<string, StopReason>;
export type LimitReason = (typeof LIMIT_REASONS)[keyof typeof LIMIT_REASONS];

/** Why a run ended, in its report and in its manifest. */
export type StopReason =
  | 'finished'
  | 'cancel-requested'
  | 'timeout'
  | 'memory-limit'
  | 'process-limit'
  | 'cpu-time-limit'
  | 'out-of-memory'
  | 'leftovers'
  | 'owner-shutdown'
  | 'start-failed'
  | 'internal-error'
  | 'backstop'
  | 'crashed'
  | 'host-lost'
  | 'not-started'
  | 'exited'
  | 'max-events'
  | 'idle-timeout'
  | 'watch-failed'
  | 'kept-expired'
  | 'teardown-requested';

/** A request to stop a run. The cause decides the exit code, and several reasons may share one cause. */
export interface Stop {
  readonly cause: Cause;
  readonly reason: StopReason;
}

/** The reason for a request that names only its cause. */
export const STOP_REASON_OF: Record<Cause, StopReason> = {
  user_request: 'cancel-requested',
  owner_shutdown: 'owner-shutdown',
  deadline_exceeded: 'timeout',
};
