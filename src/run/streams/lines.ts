import { StringDecoder } from 'node:string_decoder';
import type { StreamName } from '../../os/types.js';
import type { Piece, Subscription } from './subscription.js';

const CARRIAGE_RETURN = 13;
const DONE: IteratorReturnResult<undefined> = { done: true, value: undefined };

/** One stream's unfinished line. */
class Splitter {
  readonly #decoder = new StringDecoder();
  #begun = '';

  /** The lines that these bytes complete. */
  split(bytes: Buffer): string[] {
    const lines = this.#decoder.write(bytes).split('\n');
    lines[0] = this.#begun + lines[0];
    this.#begun = lines.pop() as string;
    return lines;
  }

  /** A last line that has no line feed. */
  end(): string[] {
    const line = this.#begun + this.#decoder.end();
    this.#begun = '';
    return line === '' ? [] : [line];
  }
}

/** A run's output by lines. It is no generator, which would spend three promises on each line where this spends one. */
export class Lines implements AsyncIterableIterator<string> {
  #lines: string[] = [];
  #next = 0;
  #pieces: Piece[] = [];
  #nextPiece = 0;
  #state: 'reading' | 'read' | 'closed' = 'reading';
  #filling: Promise<void> | undefined;
  readonly #splitters: Record<StreamName, Splitter> = { stdout: new Splitter(), stderr: new Splitter() };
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
    if (this.#next < this.#lines.length) {
      const line = this.#lines[this.#next++] as string;
      const value = line.charCodeAt(line.length - 1) === CARRIAGE_RETURN ? line.slice(0, -1) : line;
      return Promise.resolve({ done: false, value });
    }
    if (this.#state === 'closed') return Promise.resolve(DONE);
    this.#filling ??= this.#fill().finally(() => {
      this.#filling = undefined;
    });
    return this.#filling.then(() => this.next());
  }

  async #fill(): Promise<void> {
    try {
      if (this.#state === 'read') {
        this.#state = 'closed';
        await this.#verdict();
        return;
      }
      if (this.#nextPiece === this.#pieces.length) {
        this.#pieces = await this.#subscription.take();
        this.#nextPiece = 0;
        if (this.#state === 'closed') return;
      }
      const piece = this.#pieces[this.#nextPiece++];
      const { stdout, stderr } = this.#splitters;
      this.#lines = piece ? this.#splitters[piece.stream].split(piece.bytes) : [...stdout.end(), ...stderr.end()];
      this.#next = 0;
      if (piece === undefined) this.#state = 'read';
    } catch (error) {
      await this.return();
      throw error;
    }
  }

  async return(): Promise<IteratorReturnResult<undefined>> {
    this.#state = 'closed';
    this.#lines = [];
    await this.#subscription.abandon();
    return DONE;
  }
}
