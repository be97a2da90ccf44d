// What a batch reports.
import type { Termination, Verdict } from '../lifecycle/outcome.js';
import type { Cause } from '../lifecycle/stop-reason.js';
import type { StreamReport } from '../output/capture.js';
import type { BatchReport, JobCounts } from '../store/run/batch-fields.js';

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
