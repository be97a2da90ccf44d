// Records which jobs' output has arrived, so that `resume` shows only the rest.
import { once } from 'node:events';
import { at, now, settlesBy } from '../../base/clock.js';
import { appendPrivate } from '../../os/files/private.js';
import { type RunRef, runFile } from '../../store/root/layout.js';
import type { Held, HeldOutput } from './held.js';
import type { JobFile } from './job-file.js';

/** One line covers the jobs of this long. A crash within it shows their output twice. */
const EVERY_MS = 50;
/** After a cancellation, the reader gets this long to take the last output. */
const LAST_READ_MS = 500;

export class Receipts {
  readonly #file: JobFile;
  readonly #held: HeldOutput;
  readonly #arrived: () => Promise<boolean>;
  /** By the item's number. */
  readonly #waiting = new Map<number, Held>();
  #late: readonly number[] = [];
  #disarm: (() => void) | undefined;

  /** `arrived` says whether all that was written before its call has reached the reader and the log. */
  constructor(file: JobFile, held: HeldOutput, arrived: () => Promise<boolean>) {
    this.#file = file;
    this.#held = held;
    this.#arrived = arrived;
  }

  /** Call it when the job has had its turn. */
  noteWritten(number: number, held: Held): void {
    this.#waiting.set(number, held);
    this.#disarm ??= this.#arm();
  }

  /** For a batch whose jobs have all had their turns. It waits for the reader, but only briefly once `halt` aborts. */
  async finish(halt: AbortSignal): Promise<void> {
    if (this.#waiting.size === 0) return;
    const recorded = this.#recordOnArrival();
    if (!halt.aborted) await Promise.race([recorded, once(halt, 'abort')]);
    await settlesBy(now() + LAST_READ_MS, recorded);
  }

  /** What has not arrived by now stays on record as not shown. */
  close(): void {
    this.#disarm?.();
    this.#late = [...this.#waiting.keys()];
    this.#waiting.clear();
  }

  /** For a reader that took the rest after `close`. The copies stay, since a resumption may be reading them. */
  recordLate(run: RunRef): void {
    if (this.#late.length === 0) return;
    try {
      appendPrivate(runFile(run, 'jobs'), `\n${JSON.stringify({ shown: this.#late })}\n`);
    } catch {
      // At worst they are shown again.
    }
  }

  #arm(): () => void {
    return at(now() + EVERY_MS, async () => {
      const hasReader = await this.#recordOnArrival();
      if (hasReader) this.#disarm = this.#waiting.size > 0 ? this.#arm() : undefined;
    });
  }

  async #recordOnArrival(): Promise<boolean> {
    const written = [...this.#waiting];
    if (!(await this.#arrived())) return false;
    const shown = written.filter(([number]) => this.#waiting.delete(number));
    try {
      if (shown.length > 0) this.#file.append([{ shown: shown.map(([number]) => number) }]);
      for (const [, held] of shown) this.#held.release(held);
    } catch {
      // The copies stay, and at worst are shown again.
    }
    return true;
  }
}
