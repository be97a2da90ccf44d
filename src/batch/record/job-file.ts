// local/jobs.jsonl: a batch's items, and what became of each. It is all that a later `resume` has to go by.
//
// A job's `start` line is written before its launch, so a crash of the supervisor hides no job. A power cut can undo
// writes, and a flush for each job would cost more than a short job does. So a `mayStart` line, which is flushed,
// allows some starts ahead, and after a power cut each job that it covers and that has no `end` may have run.
import { closeSync, createReadStream, existsSync } from 'node:fs';
import { now } from '../../base/clock.js';
import type { Verdict } from '../../lifecycle/outcome.js';
import { fsync } from '../../os/files/async.js';
import { flushDirectoryAhead, openPrivate } from '../../os/files/private.js';
import { appendLine } from '../../store/root/append.js';
import { type RunRef, runFile } from '../../store/root/layout.js';
import { parseObject } from '../../store/root/read-file.js';
import { splitAt } from '../items/items.js';
import type { Held } from './held.js';

export interface Item {
  /** Its place in the first input, from 1. A resumed batch keeps it. */
  readonly number: number;
  readonly item: string;
  /** It held a secret, so `item` is scrubbed and cannot be run. */
  readonly withheld?: true;
  /** An earlier batch may have run it. */
  readonly unknown?: true;
  /** It passed in an earlier batch, which crashed before it had shown this output. */
  readonly held?: Held;
}

/** A batch's items, as its supervisor gets them. */
export interface Input {
  /** Each is on record before it is given out. It throws if the input breaks off. */
  readonly items: AsyncIterable<readonly Item[]>;
  /** After this, nothing more is recorded or given out. */
  close(): void;
}

export type JobLine =
  | Item
  /** After the last item: how many there are, and whether the input had come to its end. */
  | { readonly items: number; readonly whole: boolean }
  /** The first this many items that can be run may be started. */
  | { readonly mayStart: number }
  | { readonly start: number }
  /** It is proven that no host started it after all. */
  | { readonly unstarted: number }
  /** The output of these passed jobs has reached the reader and the log. */
  | { readonly shown: readonly number[] }
  | {
      readonly end: number;
      readonly verdict: Verdict;
      readonly attempts: number;
      readonly message?: string;
      readonly held?: Held;
    };

export const canRun = ({ withheld, unknown, held }: Item): boolean => !withheld && !unknown && !held;

/** Starts are allowed about a second ahead, and at most this many times as many as lately ended. */
const MOST_GROWTH = 8;

export class JobFile {
  readonly #fd: number;
  readonly #run: RunRef;
  readonly #slots: number;
  #starts = 0;
  #allowed = 0;
  #allowedAt = now();
  #endedSince = 0;
  #flushed: Promise<unknown> | undefined;

  constructor(run: RunRef, slots: number) {
    this.#run = run;
    this.#slots = slots;
    this.#fd = openPrivate(runFile(run, 'jobs'));
  }

  /** Throws unless all were written. */
  append(lines: readonly JobLine[]): void {
    if (lines.length > 0) appendLine(this.#fd, lines.map((line) => JSON.stringify(line)).join('\n'));
  }

  /** Call it in the order of the items. Once it resolves, no crash can make the job look as if it had never started. */
  async allowStart(): Promise<void> {
    if (++this.#starts > this.#allowed) {
      const perSecond = (this.#endedSince * 1000) / (now() - this.#allowedAt);
      const isFirst = this.#allowed === 0;
      this.#allowed += this.#slots + Math.floor(Math.min(perSecond || 0, MOST_GROWTH * this.#endedSince));
      [this.#allowedAt, this.#endedSince] = [now(), 0];
      this.append([{ mayStart: this.#allowed }]);
      this.#flushed = Promise.all([this.#flushed, isFirst ? this.flush() : fsync(this.#fd)]).then(() => {});
    }
    await this.#flushed;
  }

  end(line: Extract<JobLine, { end: number }>): void {
    this.#endedSince++;
    this.append([line]);
  }

  /** Flushes the file and its name. */
  async flush(): Promise<void> {
    await flushDirectoryAhead(runFile(this.#run, 'local'));
    await fsync(this.#fd);
  }

  close(): void {
    closeSync(this.#fd);
  }
}

/** The whole lines of a run's file, some at a time. */
export async function* readJobLines(run: RunRef): AsyncGenerator<JobLine[]> {
  const path = runFile(run, 'jobs');
  if (!existsSync(path)) return;
  for await (const texts of splitAt(createReadStream(path), 0x0a)) {
    yield texts.flatMap((text) => (text && parseObject<JobLine>(text)) || []);
  }
}
