import type { StreamName } from '../../os/types.js';
import type { StreamReport } from '../../output/capture.js';
import { Holdback } from './holdback.js';

/** `chunk` is valid only during the call. A promise pauses the stream. */
export type OutputListener = (chunk: Buffer, stream: StreamName) => Promise<void> | undefined;

/** A place in each stream, in bytes from its start. */
export type Offsets = Readonly<Record<StreamName, number>>;

/** Passes a run's output to the readers that its handle has at the time. */
export class OutputFeed {
  readonly listeners = new Set<OutputListener>();
  readonly #holdback = new Holdback();
  #passed: Offsets = { stdout: 0, stderr: 0 };

  /** A listener that is added now gets what follows this. The capture can be ahead of it. */
  get passed(): Offsets {
    return this.#passed;
  }

  readonly sink: OutputListener = (chunk, stream) => {
    this.#passed = { ...this.#passed, [stream]: this.#passed[stream] + chunk.length };
    const behind = [...this.listeners].flatMap((listener) => listener(chunk, stream) ?? []);
    return behind.length === 0 ? undefined : this.#holdback.until(Promise.all(behind));
  };

  readonly beforeLastRead: () => void = this.#holdback.end;
}

/** What a capture has kept between two offsets: one piece, or two with a gap between them. */
export function keptBetween({ bytes, bytesSeen, truncated }: StreamReport, from: number, to: number): Buffer[] {
  if (!truncated) return [bytes.subarray(from, to)];
  const headLength = Math.ceil(bytes.length / 2);
  const tailStart = bytesSeen - (bytes.length - headLength);
  const inTail = (offset: number): number => Math.max(offset - tailStart, 0);
  return [
    bytes.subarray(0, headLength).subarray(from, to),
    bytes.subarray(headLength).subarray(inTail(from), inTail(to)),
  ];
}
