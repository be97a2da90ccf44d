import { at, now } from '../../base/clock.js';
import { LF } from './controls.js';

/** The start of a line waits this long for its end, so that a prompt shows and a line is seldom split. */
export const OPEN_LINE_MS = 1000;
const OPEN_LINE_BYTES = 64 * 1024;
const NOTHING = Buffer.alloc(0);

/** One source of lines. A promise asks it to pause. */
export interface LabelledSource {
  write(bytes: Buffer): Promise<void> | undefined;
  /** Ends its last line. */
  end(): void;
}

/** Puts its source's label before each line. A line that another source interrupts is ended first. */
export class Labeller {
  /** The source whose line has been begun and not ended. */
  open: unknown;
  /** Holds the input and then the output, so that a line is moved without making garbage. */
  #work = NOTHING;

  /** The text is `first` and then `second`. The result is valid until the next call. */
  labelBytes(source: unknown, label: Buffer, first: Buffer, second: Buffer = NOTHING): Buffer {
    const length = first.length + second.length;
    if (length === 0) return NOTHING;
    // Enough if every line is empty. The pages that are never touched cost nothing.
    const room = 1 + length * (2 + label.length);
    if (this.#work.length < room) this.#work = Buffer.allocUnsafeSlow(2 * room);
    const work = this.#work;
    work.set(first);
    work.set(second, first.length);
    const input = work.subarray(0, length);
    let to = length;
    if (this.open !== undefined && this.open !== source) work[to++] = LF;
    for (let from = 0; from < length; ) {
      const end = input.indexOf(LF, from) + 1 || length;
      const labelLength = from > 0 || this.open !== source ? label.length : 0;
      for (let index = 0; index < labelLength; index++) work[to++] = label[index] as number;
      work.copyWithin(to, from, end);
      to += end - from;
      from = end;
    }
    this.open = input[length - 1] === LF ? undefined : source;
    return work.subarray(length, to);
  }

  label(source: unknown, label: string, text: string): string {
    return this.labelBytes(source, Buffer.from(label), Buffer.from(text)).toString();
  }
}

/** Merges the output of several sources into whole lines, each after its source's label. Bytes pass unchanged. */
export class LabelledLines {
  readonly #labeller = new Labeller();
  readonly #send: (bytes: Buffer) => Promise<void> | undefined;

  /** What `send` is given is valid only during the call. */
  constructor(send: (bytes: Buffer) => Promise<void> | undefined) {
    this.#send = send;
  }

  /** `onSent` follows each sending, and is told how many of the source's bytes are still held back. */
  source(shownLabel: string, onSent?: (held: number) => void): LabelledSource {
    const label = Buffer.from(shownLabel);
    let held = NOTHING;
    let disarm: (() => void) | undefined;
    /** Passes on what is held and the first `length` of the bytes, and holds the rest. */
    const release = (bytes: Buffer, length: number): Promise<void> | undefined => {
      const labelled = this.#labeller.labelBytes(source, label, held, bytes.subarray(0, length));
      held = Buffer.from(bytes.subarray(length));
      const sent = this.#send(labelled);
      onSent?.(held.length);
      return sent;
    };
    const arm = (): void => {
      disarm?.();
      disarm = held.length > 0 ? at(now() + OPEN_LINE_MS, () => void release(NOTHING, 0)) : undefined;
    };
    const source: LabelledSource = {
      write(bytes) {
        disarm?.();
        const whole = bytes.lastIndexOf(LF) + 1;
        const isTooLong = (whole > 0 ? 0 : held.length) + bytes.length - whole > OPEN_LINE_BYTES;
        let sent: Promise<void> | undefined;
        if (whole > 0 || isTooLong) sent = release(bytes, isTooLong ? bytes.length : whole);
        else held = Buffer.concat([held, bytes]);
        // While the reader holds the source back, the rest of its line cannot come.
        return sent ? sent.then(arm) : void arm();
      },
      end: () => {
        disarm?.();
        if (held.length > 0 || this.#labeller.open === source) void source.write(Buffer.from('\n'));
      },
    };
    return source;
  }
}
