import { onAbort } from '../../base/abort.js';
import type { Verdict } from '../../lifecycle/outcome.js';

/** Hands out each job once, to whichever caller asks first. It may have to wait for the next one. */
export interface JobQueue<Job> {
  next(): IteratorResult<Job, unknown> | Promise<IteratorResult<Job, unknown>>;
}

/** Room for one job at a time. */
export interface Slot {
  /** It takes no more jobs. */
  readonly isGone?: boolean;
}

/** Keeps a number of slots busy with the jobs of one queue. A suite's scenarios and a batch's items both run on it. */
export class Scheduler {
  /** No more jobs start, because one did not pass. */
  hasBailed = false;
  readonly #closing = new AbortController();
  readonly #bail: boolean;

  constructor(halt: AbortSignal, bail: boolean) {
    this.#bail = bail;
    if (halt.aborted) this.close();
    else onAbort(halt, () => this.close());
  }

  /** Aborts when no more jobs are to start. Those that are under way are not affected. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  close(): void {
    this.#closing.abort();
  }

  noteVerdict(verdict: Verdict): void {
    if (!this.#bail || verdict === 'PASS' || this.closed.aborted) return;
    this.hasBailed = true;
    this.close();
  }

  /** Starts the jobs in the queue's order, and resolves when every slot has come to rest. */
  async run<Job, Place extends Slot>(
    queue: JobQueue<Job>,
    slots: readonly Place[],
    runJob: (job: Job, slot: Place) => Promise<void>,
  ): Promise<void> {
    const keepBusy = async (slot: Place): Promise<void> => {
      while (!this.closed.aborted && !slot.isGone) {
        const { done, value } = await queue.next();
        if (done || this.closed.aborted) return;
        await runJob(value, slot);
      }
    };
    await Promise.all(slots.map(keepBusy));
  }
}
