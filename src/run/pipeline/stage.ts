import type { Termination } from '../../lifecycle/outcome.js';
import { signalNumber } from '../../os/signals.js';
import type { ExitStatus } from '../../os/types.js';

export interface StageReport {
  readonly termination: Termination;
  /** It was ended by SIGPIPE after the next stage had stopped reading, which is no failure. */
  readonly wasCutOff: boolean;
}

export interface StageStatus extends ExitStatus, StageReport {}

const SIGNAL_EXIT_BASE = 128;

/** A shell or a launcher in front of the writer reports its death as an exit code. */
export const isSigpipe = (termination: Termination): boolean =>
  termination.kind === 'signaled'
    ? termination.signal === 'SIGPIPE'
    : termination.kind === 'exited' && termination.code === SIGNAL_EXIT_BASE + (signalNumber('SIGPIPE') ?? Number.NaN);

export const hasFailed = ({ termination, wasCutOff }: StageReport): boolean =>
  !wasCutOff && !(termination.kind === 'exited' && termination.code === 0);

/** The ending of the last stage that failed, as under a shell's `pipefail`, with what all of them used. */
export function statusOfAll(stages: readonly StageStatus[]): ExitStatus {
  const { termination } = stages.findLast(hasFailed) ?? (stages.at(-1) as StageStatus);
  return {
    termination,
    cpuMs: stages.reduce((sum, { cpuMs }) => sum + (cpuMs ?? 0), 0) || null,
    peakMemoryBytes: Math.max(...stages.map(({ peakMemoryBytes }) => peakMemoryBytes ?? 0)) || null,
  };
}
