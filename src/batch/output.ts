// Passes on each job's output in one piece, as the jobs end or in the order of their items.
import { at, now } from '../base/clock.js';
import type { StreamName } from '../os/types.js';
import type { Piece, Spool } from './spool.js';

/** What one launch of a job printed. */
export type Printed = { readonly stream: StreamName; readonly piece: Piece }[];

/** A promise asks for a pause. */
export type Write = (bytes: Buffer, stream: StreamName) => Promise<unknown> | undefined;

/** Writes one job's output, and whatever is to be said of the job. */
export type Turn = () => Promise<void>;

export async function writeOut(spool: Spool, printed: Printed, write: Write): Promise<void> {
  for (const { stream, piece } of printed) {
    const pause = write(spool.take(piece), stream);
    if (pause) await pause;
  }
}

const GATHER_MS = 10;
const GATHER_BYTES = 32 * 1024;

/** A write costs as much as a short job does, so those that follow closely on another are made as one. */
export class GatheredWrites {
  readonly #target: Write;
  #waiting: Buffer[] = [];
  #bytes = 0;
  #stream: StreamName = 'stdout';
  #lastWriteAt = 0;
  #disarm: (() => void) | undefined;
  #pause: ReturnType<Write>;

  constructor(target: Write) {
    this.#target = target;
  }

  /** It keeps `bytes`. */
  readonly write: Write = (bytes, stream) => {
    if (stream !== this.#stream) this.flush();
    this.#stream = stream;
    this.#waiting.push(bytes);
    this.#bytes += bytes.length;
    const due = this.#lastWriteAt + GATHER_MS;
    if (this.#bytes >= GATHER_BYTES || now() >= due) this.flush();
    else this.#disarm ??= at(due, () => this.flush());
    const pause = this.#pause;
    this.#pause = undefined;
    return pause;
  };

  flush(): void {
    if (this.#waiting.length === 0) return;
    this.#disarm?.();
    const [first, second] = this.#waiting;
    const bytes = first && !second ? first : Buffer.concat(this.#waiting);
    [this.#waiting, this.#bytes, this.#lastWriteAt, this.#disarm] = [[], 0, now(), undefined];
    this.#pause = this.#target(bytes, this.#stream) ?? this.#pause;
  }
}

/** Gives the jobs their turns, one at a time. */
export class Turns {
  readonly #keepsOrder: boolean;
  readonly #onError: (error: unknown) => void;
  /** By a job's place among those that were started. */
  readonly #early = new Map<number, Turn | undefined>();
  #started = 0;
  #due = 0;
  #last: Promise<void> = Promise.resolve();

  constructor(keepsOrder: boolean, onError: (error: unknown) => void) {
    this.#keepsOrder = keepsOrder;
    this.#onError = onError;
  }

  /** Call it in the order of the items. Each place must then be given to `take`. */
  nextPlace(): number {
    return this.#started++;
  }

  /** Resolves when every turn that can be had by now is over, so a slow reader slows the batch. It never rejects. */
  take(place: number, turn: Turn | undefined): Promise<void> {
    this.#early.set(this.#keepsOrder ? place : this.#due, turn);
    for (; this.#early.has(this.#due); this.#early.delete(this.#due++)) {
      this.#last = this.#last.then(this.#early.get(this.#due)).catch(this.#onError);
    }
    return this.#last;
  }
}
