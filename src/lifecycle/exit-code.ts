import type { Evidence, Outcome, Termination } from './outcome.js';

/** Every exit code that runhold itself chooses. */
export const EXIT = {
  success: 0,
  scenarioFailed: 1,
  leaked: 1,
  refused: 2,
  environment: 3,
  inconclusive: 4,
  waitTimedOut: 6,
  deadline: 124,
  executionFailed: 125,
  notExecutable: 126,
  notFound: 127,
  cancelled: 130,
  /** As if by SIGKILL, on every system. */
  overLimit: 137,
} as const;

const SIGNAL_EXIT_BASE = 128;
const NOT_FOUND = new Set(['ENOENT', 'ENOTDIR']);
const NOT_EXECUTABLE = new Set(['EACCES', 'EPERM', 'ENOEXEC', 'EISDIR', 'ETXTBSY', 'ELOOP']);

function failedExecutionCode(termination: Termination): number {
  if (termination.kind !== 'launch_failed' || termination.step !== 'program') return EXIT.executionFailed;
  if (NOT_FOUND.has(termination.errno)) return EXIT.notFound;
  return NOT_EXECUTABLE.has(termination.errno) ? EXIT.notExecutable : EXIT.executionFailed;
}

/** Signal numbers differ between systems, so the caller supplies them. */
export function decideExitCode(
  outcome: Outcome,
  { cause, termination, limit, leaked }: Pick<Evidence, 'cause' | 'termination' | 'limit' | 'leaked'>,
  signalNumber: (name: string) => number,
): number {
  switch (outcome) {
    case 'cancelled':
      return cause === 'deadline_exceeded' ? EXIT.deadline : EXIT.cancelled;
    case 'execution_failed':
      return failedExecutionCode(termination);
    case 'rejected':
      return EXIT.refused;
    case 'command_failed':
      if (limit !== undefined) return EXIT.overLimit;
      if (leaked) return EXIT.leaked;
      if (termination.kind === 'signaled') return SIGNAL_EXIT_BASE + signalNumber(termination.signal);
      return termination.kind === 'exited' ? termination.code : EXIT.executionFailed;
    case 'succeeded':
      return EXIT.success;
  }
}
