// What a batch reports.
import { EXIT } from '../lifecycle/exit-code.js';
import type { Termination, Verdict } from '../lifecycle/outcome.js';
import type { Cause } from '../lifecycle/stop-reason.js';
import type { StreamReport } from '../output/capture.js';
import { type Ending, endingByCause } from '../recorded/supervisor/ending.js';
import type { BatchReport, JobCounts } from '../store/run/batch-fields.js';
import { counted } from '../suite/reports/wording.js';

/** One job that has ended. All but `attempts` and `durationMs` is of its last attempt. Nothing in it is scrubbed. */
export interface JobResult {
  /** The item's place in the input, from 1. */
  readonly number: number;
  readonly item: string;
  readonly verdict: Verdict;
  /** Why it did not pass. */
  readonly message?: string;
  readonly termination: Termination;
  readonly attempts: number;
  readonly durationMs: number;
  readonly stdout: StreamReport;
  readonly stderr: StreamReport;
}

export interface BatchResult {
  /** The recorded run. */
  readonly id: string;
  readonly verdict: Verdict;
  readonly exitCode: number;
  /** Present when the batch was cancelled. */
  readonly cause?: Cause;
  readonly jobs: JobCounts;
  /** The first 100 jobs that failed or whose fate is unknown. */
  readonly notPassed: BatchReport['notPassed'];
  /** What went wrong beside the jobs, such as an input that broke off. */
  readonly errors: readonly string[];
}

export function describeCounts({ total, passed, failed, unknown, running, notStarted }: JobCounts): string {
  if (total === 0) return 'no items';
  if (passed === total) return `${counted(total, 'job')} passed`;
  const parts = { passed, failed, 'of unknown fate': unknown, running, 'not started': notStarted };
  const present = Object.entries(parts).filter(([, count]) => count > 0);
  return `${counted(total, 'job')}: ${present.map(([words, count]) => `${count} ${words}`).join(', ')}`;
}

export interface BatchEvidence {
  readonly jobs: JobCounts;
  readonly cause: Cause | undefined;
  /** The input broke off, or runhold could not do its own part. */
  readonly hasErrors: boolean;
}

/** PASS needs the whole input, and a pass for every item of it. */
export function decideBatch({ jobs, cause, hasErrors }: BatchEvidence): ReturnType<typeof endingByCause> {
  if (cause !== undefined) return endingByCause(cause);
  const ending: Pick<Ending, 'outcome' | 'verdict' | 'exitCode'> =
    jobs.failed > 0
      ? { outcome: 'command_failed', verdict: 'FAIL', exitCode: EXIT.scenarioFailed }
      : hasErrors || jobs.passed < jobs.total
        ? { outcome: 'execution_failed', verdict: 'INCONCLUSIVE', exitCode: EXIT.inconclusive }
        : { outcome: 'succeeded', verdict: 'PASS', exitCode: EXIT.success };
  return { ...ending, cause: null };
}
