// Records which jobs' output has arrived, so that `resume` shows only the rest.
import { at, now } from '../base/clock.js';
import type { Held, HeldOutput } from './held.js';
import type { JobFile } from './job-file.js';

/** One line covers the jobs of this long. A crash within it shows their output twice. */
const EVERY_MS = 50;

export class Receipts {
  readonly #file: JobFile;
  readonly #held: HeldOutput;
  readonly #arrived: () => Promise<unknown>;
  readonly #waiting: [number: number, held: Held][] = [];
  #disarm: (() => void) | undefined;

  /** `arrived` resolves when all that was written before its call has reached the reader and the log. */
  constructor(file: JobFile, held: HeldOutput, arrived: () => Promise<unknown>) {
    this.#file = file;
    this.#held = held;
    this.#arrived = arrived;
  }

  /** Call it when the job has had its turn. */
  noteWritten(number: number, held: Held): void {
    this.#waiting.push([number, held]);
    this.#disarm ??= this.#arm();
  }

  /** For a batch that has ended. Its supervisor stays until the output has arrived. */
  close(): void {
    this.#disarm?.();
    this.#record(this.#waiting.length);
  }

  #arm(): () => void {
    return at(now() + EVERY_MS, async () => {
      const count = this.#waiting.length;
      await this.#arrived();
      this.#record(count);
      this.#disarm = this.#waiting.length > 0 ? this.#arm() : undefined;
    });
  }

  #record(count: number): void {
    const shown = this.#waiting.splice(0, count);
    if (shown.length === 0) return;
    try {
      this.#file.append([{ shown: shown.map(([number]) => number) }]);
      for (const [, held] of shown) this.#held.release(held);
    } catch {
      // The copies stay, and at worst are shown again.
    }
  }
}
