// What a batch adds to its manifest and its report.
import type { Verdict } from '../../lifecycle/outcome.js';

/** Each item is in exactly one of the counts after `total`. */
export interface JobCounts {
  /** The items so far. */
  readonly total: number;
  readonly passed: number;
  /** With those that timed out, and those that a cancellation stopped. */
  readonly failed: number;
  /** They may have run, and there is no result. */
  readonly unknown: number;
  readonly running: number;
  readonly notStarted: number;
}

export interface BatchFields {
  /** Up to a second old while the batch runs. */
  readonly jobs?: JobCounts;
}

/** What `status` and `wait` show. It is bounded: every job is in local/jobs.jsonl. */
export interface BatchReport {
  readonly summary: string;
  readonly notPassed: readonly {
    readonly number: number;
    /** The item. */
    readonly name: string;
    readonly verdict: Verdict;
    readonly message?: string;
  }[];
  readonly errors: readonly { readonly stage: 'batch'; readonly message: string }[];
}

export function describeCounts({ total, passed, failed, unknown, running, notStarted }: JobCounts): string {
  if (total === 0) return 'no items';
  const jobs = total === 1 ? '1 job' : `${total} jobs`;
  if (passed === total) return `${jobs} passed`;
  const parts = { passed, failed, 'of unknown fate': unknown, running, 'not started': notStarted };
  const present = Object.entries(parts).filter(([, count]) => count > 0);
  return `${jobs}: ${present.map(([words, count]) => `${count} ${words}`).join(', ')}`;
}
