import { StringDecoder } from 'node:string_decoder';
import type { StreamName } from '../../os/types.js';
import type { Piece, Subscription } from './subscription.js';

const CARRIAGE_RETURN = 13;
const DONE: IteratorReturnResult<undefined> = { done: true, value: undefined };
/** A line is a view of the text that it was cut from, and keeps all of that alive. Small texts also die young. */
const DECODED_AT_ONCE = 16 * 1024;

/** Cuts one stream into lines, each only when it is asked for. */
class Splitter {
  readonly #decoder = new StringDecoder();
  #begun = '';
  #text = '';
  #position = 0;

  /** Call this only once `nextLine` has none. */
  add(bytes: Buffer): void {
    this.#begun += this.#text.slice(this.#position);
    this.#text = this.#decoder.write(bytes);
    this.#position = 0;
  }

  nextLine(): string | undefined {
    const end = this.#text.indexOf('\n', this.#position);
    if (end < 0) return undefined;
    const line = this.#begun + this.#text.slice(this.#position, end);
    const last = end > this.#position ? this.#text.charCodeAt(end - 1) : line.charCodeAt(line.length - 1);
    this.#begun = '';
    this.#position = end + 1;
    return last === CARRIAGE_RETURN ? line.slice(0, -1) : line;
  }

  /** What follows the last line feed, once. */
  lastLine(): string | undefined {
    this.add(Buffer.alloc(0));
    const line = this.#begun + this.#decoder.end();
    this.#begun = '';
    return line || undefined;
  }
}

/** A run's output by lines. It is no generator, which would spend three promises on each line where this spends one. */
export class Lines implements AsyncIterableIterator<string> {
  readonly #splitters: Record<StreamName, Splitter> = { stdout: new Splitter(), stderr: new Splitter() };
  #current = this.#splitters.stdout;
  /** The oldest is last. */
  #pieces: Piece[] = [];
  /** How much of the oldest piece has been decoded. */
  #offset = 0;
  #state: 'reading' | 'read' | 'closed' = 'reading';
  #waiting: Promise<void> | undefined;
  readonly #subscription: Subscription;
  readonly #verdict: () => Promise<unknown>;

  /** `verdict` is awaited after the last line, and may throw. */
  constructor(subscription: Subscription, verdict: () => Promise<unknown>) {
    this.#subscription = subscription;
    this.#verdict = verdict;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<string, undefined>> {
    if (this.#state === 'closed') return Promise.resolve(DONE);
    try {
      const value = this.#current.nextLine() ?? this.#decodeToLine();
      if (value !== undefined) return Promise.resolve({ done: false, value });
    } catch (error) {
      // A line has grown longer than a string can be.
      return this.return().then(() => Promise.reject(error));
    }
    this.#waiting ??= this.#wait().finally(() => {
      this.#waiting = undefined;
    });
    return this.#waiting.then(() => this.next());
  }

  #decodeToLine(): string | undefined {
    for (let piece = this.#pieces.at(-1); piece !== undefined; piece = this.#pieces.at(-1)) {
      const end = this.#offset + DECODED_AT_ONCE;
      this.#current = this.#splitters[piece.stream];
      this.#current.add(piece.bytes.subarray(this.#offset, end));
      this.#offset = end < piece.bytes.length ? end : 0;
      if (this.#offset === 0) this.#pieces.pop();
      const line = this.#current.nextLine();
      if (line !== undefined) return line;
    }
    return this.#state === 'read'
      ? (this.#splitters.stdout.lastLine() ?? this.#splitters.stderr.lastLine())
      : undefined;
  }

  async #wait(): Promise<void> {
    if (this.#state === 'read') {
      this.#state = 'closed';
      await this.#verdict();
      return;
    }
    this.#pieces = (await this.#subscription.take()).reverse();
    if (this.#pieces.length === 0 && this.#state === 'reading') this.#state = 'read';
  }

  async return(): Promise<IteratorReturnResult<undefined>> {
    this.#state = 'closed';
    await this.#subscription.abandon();
    return DONE;
  }
}
