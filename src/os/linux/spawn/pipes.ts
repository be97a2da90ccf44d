import { once } from '../../../base/once.js';
import { BUSY_BYTES } from '../../files/pipe.js';
import { cFunction, lastErrno } from '../../libc.js';
import { SystemError } from '../../system-error.js';
import type { ChildListener, InputPipe, OutputPipe, StreamName } from '../../types.js';
import { hasHungUp } from '../../unix/descriptors.js';
import { handToDrain, readDry } from '../../unix/launch/streams.js';
import { close } from '../../unix/tracked.js';
import { enlargePipe, LARGE_PIPE_BYTES } from '../busy-pipes.js';
import { read } from '../proc/proc.js';
import { PidfdChild } from './children.js';
import { watchDescriptor } from './poller.js';

const write = cFunction('long write(int, void *, size_t)');

/** A terminal gives about 4 KiB a read. While it is that full, more is read in the same turn of the event loop. */
const BUSY_TERMINAL_BYTES = 1024;
const TERMINAL_CHUNK_BYTES = 64 * 1024;

/** An error ends it, and is met again by the next read. */
function readOn(fd: number, buffer: Buffer, first: number): number {
  let total = first;
  for (let last = first; last >= BUSY_TERMINAL_BYTES && total < TERMINAL_CHUNK_BYTES; total += last) {
    last = Math.max(0, read(fd, buffer.subarray(total), buffer.length - total));
  }
  return total;
}

const readBuffer = once(() => Buffer.allocUnsafeSlow(LARGE_PIPE_BYTES));

/** The host's non-blocking end of a command's stdout, stderr or terminal. */
export class PipeReader implements OutputPipe {
  #fd: number | null;
  #unwatch: (() => void) | null = null;
  #enlarged = false;
  readonly #stream: StreamName;
  readonly #listener: ChildListener;
  readonly #isTerminal: boolean;

  constructor(fd: number, stream: StreamName, listener: ChildListener, isTerminal = false) {
    this.#isTerminal = isTerminal;
    this.#stream = stream;
    this.#listener = listener;
    this.#fd = fd;
  }

  /** The descriptor, while some process has the other end open. */
  ifWritten(): number | null {
    return this.#fd === null || hasHungUp(this.#fd) ? null : this.#fd;
  }

  /** The number of bytes delivered. */
  #readOnce(): number {
    if (this.#fd === null) return 0;
    const buffer = readBuffer();
    const first = read(this.#fd, buffer, buffer.length);
    const length = this.#isTerminal ? readOn(this.#fd, buffer, first) : first;
    if (length > 0) {
      if (length >= BUSY_BYTES && !this.#enlarged && !this.#isTerminal) {
        this.#enlarged = true;
        enlargePipe(this.#fd);
      }
      this.#listener.output(buffer.subarray(0, length), this.#stream);
      return length;
    }
    const errno = length === 0 ? null : lastErrno();
    if (errno === 'EAGAIN') return 0;
    this.close();
    // A terminal says EIO where a pipe says end of file.
    if (errno !== null && errno !== 'EIO') this.#listener.fault(new SystemError(`reading ${this.#stream}`, errno));
    return 0;
  }

  pause(): void {
    this.#unwatch?.();
    this.#unwatch = null;
  }

  resume(): void {
    if (this.#fd !== null) this.#unwatch ??= watchDescriptor(this.#fd, 'readable', () => this.#readOnce());
  }

  finish(writersRemain: boolean): void {
    try {
      readDry(() => this.#readOnce());
      if (writersRemain && this.#fd !== null) {
        handToDrain((request) => new PidfdChild(request), this.#fd);
      }
    } finally {
      this.close();
    }
  }

  close(): void {
    if (this.#fd === null) return;
    this.pause();
    close(this.#fd);
    this.#fd = null;
  }
}

/** The host's non-blocking end of a command's stdin. */
export class PipeWriter implements InputPipe {
  #fd: number | null;
  #abandonWait: (() => void) | null = null;

  constructor(fd: number) {
    this.#fd = fd;
  }

  async write(bytes: Uint8Array): Promise<boolean> {
    for (let rest = bytes; this.#fd !== null; ) {
      if (rest.length === 0) return true;
      const written = write(this.#fd, rest, rest.length);
      if (written >= 0) rest = rest.subarray(written);
      else if (lastErrno() === 'EAGAIN') await this.#room(this.#fd);
      else return false;
    }
    return false;
  }

  #room(fd: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        unwatch();
        this.#abandonWait = null;
        resolve();
      };
      const unwatch = watchDescriptor(fd, 'writable', wake);
      this.#abandonWait = wake;
    });
  }

  close(): void {
    if (this.#fd === null) return;
    this.#abandonWait?.();
    close(this.#fd);
    this.#fd = null;
  }
}
