import type { Writable } from 'node:stream';

const writersByStream = new WeakMap<Writable, StreamWriter>();

/** Writes output to a caller's stream, which it never ends. One serves all the runs that share the stream. */
export class StreamWriter {
  readonly #stream: Writable;
  readonly #waiting = new Set<(error: unknown) => void>();
  #users = 0;

  private constructor(stream: Writable) {
    this.#stream = stream;
  }

  /** Until `release`, an error of the stream fails the run, and does not crash the host. */
  static claim(stream: Writable): StreamWriter {
    const writer = writersByStream.get(stream) ?? new StreamWriter(stream);
    writersByStream.set(stream, writer);
    if (writer.#users++ === 0) stream.on('error', writer.#fail).on('close', writer.#fail);
    return writer;
  }

  /** Why the stream has failed, if it has. With nothing written to it since, no write has said so. */
  get failure(): Error | null {
    return this.#stream.errored;
  }

  release(): void {
    // A stream that has failed may be yet to say so.
    if (this.#stream.errored || --this.#users > 0) return;
    this.#stream.off('error', this.#fail).off('close', this.#fail);
  }

  /** A stream that is destroyed in the middle of a write may never call back. */
  readonly #fail = (error?: unknown): void => {
    for (const reject of this.#waiting) reject(error instanceof Error ? error : new Error('its stream was closed'));
    this.#waiting.clear();
  };

  /** Resolves once the stream has taken the chunk, which need only be valid during the call. */
  write(chunk: Buffer): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      this.#stream.write(Buffer.from(chunk), (error) => {
        this.#waiting.delete(reject);
        if (error) reject(this.#stream.errored ?? error);
        else resolve();
      });
    });
  }
}
