import { isUtf8 } from 'node:buffer';
import { Readable } from 'node:stream';
import { now, settlesBy } from '../../base/clock.js';
import { wholeCharacters } from '../../output/capture.js';
import type { Piece, Subscription } from './subscription.js';

/** What looks like the start of a character may be the end of a binary message, which must not wait for ever. */
const REST_OF_CHARACTER_MS = 1000;

/** One stream of a run as bytes. For as long as it is UTF-8, no chunk ends inside a character. */
export class OutputStream extends Readable {
  #begun: Buffer | undefined;
  #isText = true;
  #taking: Promise<Piece[]> | undefined;
  readonly #subscription: Subscription;
  readonly #onAbandon: () => void;

  /** `onAbandon` is called when the stream is destroyed before its end, which stops the run. */
  constructor(subscription: Subscription, onAbandon: () => void) {
    super();
    this.#onAbandon = onAbandon;
    this.#subscription = subscription;
  }

  override _read(): void {
    this.#nextChunk().then(
      (chunk) => this.push(chunk),
      (error) => this.destroy(error),
    );
  }

  async #nextChunk(): Promise<Buffer | null> {
    for (;;) {
      const begun = this.#begun;
      this.#begun = undefined;
      this.#taking ??= this.#subscription.take();
      if (begun && !(await settlesBy(now() + REST_OF_CHARACTER_MS, this.#taking))) return begun;
      const chunks = (await this.#taking).map(({ bytes }) => bytes);
      this.#taking = undefined;
      if (chunks.length === 0) return begun ?? null;
      if (begun) chunks.unshift(begun);
      const bytes = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
      const whole = bytes.subarray(0, wholeCharacters(bytes));
      this.#isText &&= isUtf8(whole);
      if (!this.#isText || whole.length === bytes.length) return bytes;
      this.#begun = bytes.subarray(whole.length);
      if (whole.length > 0) return whole;
    }
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.readableEnded) this.#onAbandon();
    void this.#subscription.abandon().then(() => done(error));
  }
}
