import { once } from '../base/once.js';
import { isContinuation } from './text/controls.js';

export interface StreamReport {
  /** The kept bytes as UTF-8, with a marker where some were left out. */
  readonly text: string;
  /** The kept bytes: the head, then the tail. */
  readonly bytes: Buffer;
  readonly bytesSeen: number;
  readonly truncated: boolean;
  /** The same as `text`, for a template or a concatenation. */
  toString(): string;
}

const NOTHING = Buffer.alloc(0);
const LONGEST_CHARACTER = 4;

/** Decoding binary output stops the host for 15 ms a MiB, so beyond this size it waits until the text is read. */
const DECODED_AT_ONCE = 1024 * 1024;

/** Not enumerable, so that a report stays plain data to a comparison and to `structuredClone`. */
const AS_TEXT: PropertyDescriptor = {
  value(this: StreamReport): string {
    return this.text;
  },
};

/** A large report's parts are made when they are first read, which for output that was streamed is usually never. */
function reportOf(
  kept: number,
  bytesSeen: number,
  join: () => Buffer,
  decode: (bytes: Buffer) => string,
): StreamReport {
  const rest = { bytesSeen, truncated: bytesSeen > kept };
  if (kept <= DECODED_AT_ONCE) {
    const bytes = join();
    return Object.defineProperty({ text: decode(bytes), bytes, ...rest }, 'toString', AS_TEXT);
  }
  const bytes = once(join);
  const text = once(() => decode(bytes()));
  const lazy = {
    get text() {
      return text();
    },
    get bytes() {
      return bytes();
    },
    ...rest,
  };
  return Object.defineProperty(lazy, 'toString', AS_TEXT);
}

/** The length without a last character that is cut short. */
export function wholeCharacters(bytes: Buffer): number {
  let start = bytes.length - 1;
  while (bytes.length - start < LONGEST_CHARACTER && isContinuation(bytes[start])) start--;
  const leadingOnes = Math.clz32(~((bytes[start] ?? 0) << 24));
  return leadingOnes <= LONGEST_CHARACTER && leadingOnes > bytes.length - start ? start : bytes.length;
}

/** The length of the end of a character whose start was cut off. */
function strayBytes(bytes: Buffer): number {
  let count = 0;
  while (count < LONGEST_CHARACTER - 1 && isContinuation(bytes[count])) count++;
  return count;
}

/** Keeps at most `limit` bytes of a stream: one buffer, whose second half becomes a ring once it is full. */
export class Capture {
  #buffer: Buffer = NOTHING;
  #seen = 0;
  readonly #headSize: number;
  readonly #ringSize: number;
  readonly #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
    this.#headSize = Math.ceil(limit / 2);
    this.#ringSize = limit - this.#headSize;
  }

  append(chunk: Buffer): void {
    const fitting = Math.max(Math.min(chunk.length, this.#limit - this.#seen), 0);
    if (fitting > 0) {
      this.#reserve(this.#seen + fitting);
      chunk.copy(this.#buffer, this.#seen, 0, fitting);
    }
    // What the rest of this very chunk would overwrite is skipped.
    for (let from = Math.max(fitting, chunk.length - this.#ringSize); from < chunk.length; ) {
      from += chunk.copy(this.#buffer, this.#ringPosition(this.#seen + from), from);
    }
    this.#seen += chunk.length;
  }

  #ringPosition(streamOffset: number): number {
    return this.#headSize + ((streamOffset - this.#headSize) % this.#ringSize || 0);
  }

  #reserve(size: number): void {
    if (size <= this.#buffer.length) return;
    // Zeroed and outside Node's shared pool, since the caller gets it and could look past its end.
    const larger = Buffer.alloc(Math.min(Math.max(size, this.#buffer.length * 2), this.#limit));
    this.#buffer.copy(larger, 0, 0, this.#seen);
    this.#buffer = larger;
  }

  /** Read what you need of it before the next `append`. */
  report(): StreamReport {
    const [buffer, bytesSeen, limit, headSize] = [this.#buffer, this.#seen, this.#limit, this.#headSize];
    if (bytesSeen <= limit) return reportOf(bytesSeen, bytesSeen, () => buffer.subarray(0, bytesSeen), String);
    const oldest = this.#ringPosition(bytesSeen);
    const head = buffer.subarray(0, headSize);
    const join = (): Buffer => Buffer.concat([head, buffer.subarray(oldest), buffer.subarray(headSize, oldest)]);
    return reportOf(limit, bytesSeen, join, (bytes) => {
      const headEnd = wholeCharacters(head);
      const tailStart = headSize + strayBytes(bytes.subarray(headSize));
      const marker = `\n[runhold: ${bytesSeen - limit + tailStart - headEnd} bytes left out]\n`;
      return bytes.toString('utf8', 0, headEnd) + marker + bytes.toString('utf8', tailStart);
    });
  }
}
