import { now } from '../base/clock.js';
import { WAS_CANCELLED } from '../stack/task.js';
import type { BatchReport, JobCounts } from '../store/run/batch-fields.js';

const MOST_LISTED = 100;

export interface Progress extends JobCounts {
  /** Present once the input has ended and some job has. */
  readonly msLeft?: number;
  readonly isReading: boolean;
}

/** How a batch stands. It takes the same memory however many items there are. */
export class Tally {
  total = 0;
  passed = 0;
  failed = 0;
  /** Those of `failed` that were stopped from outside, as by an eviction, which says nothing of the job. */
  stopped = 0;
  unknown = 0;
  running = 0;
  isReading = true;
  /** Some job counts as failed only because the batch was stopped. */
  wasCutShort = false;
  readonly notPassed: BatchReport['notPassed'][number][] = [];
  readonly errors: string[] = [];
  #jobMs = 0;
  #lastEndAt = 0;

  list(job: BatchReport['notPassed'][number]): void {
    if (job.message === WAS_CANCELLED) this.stopped++;
    if (this.notPassed.length < MOST_LISTED) this.notPassed.push(job);
  }

  noteError(message: string): void {
    if (this.errors.length < MOST_LISTED) this.errors.push(message);
  }

  noteEnd(fate: 'passed' | 'failed' | 'unknown', durationMs: number): void {
    this.running--;
    this[fate]++;
    this.#jobMs += durationMs;
    this.#lastEndAt = now();
  }

  counts(): JobCounts {
    const { total, passed, failed, unknown, running } = this;
    return { total, passed, failed, unknown, running, notStarted: total - passed - failed - unknown - running };
  }

  /** The time left goes by the mean job so far, and counts down between the ends of jobs. */
  progress(slots: number): Progress {
    const counts = this.counts();
    const { isReading } = this;
    const ended = counts.passed + counts.failed;
    if (isReading || ended === 0) return { ...counts, isReading };
    const rounds = Math.ceil((counts.running + counts.notStarted) / slots);
    return { ...counts, isReading, msLeft: Math.max(0, (rounds * this.#jobMs) / ended - (now() - this.#lastEndAt)) };
  }
}
