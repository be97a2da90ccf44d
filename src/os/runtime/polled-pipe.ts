// Reading a pipe or terminal where a `net.Socket` will not do. Bun's reads only sockets. Deno's reads before it waits,
// and so takes a FIFO whose writer has yet to come for one that has ended.
import type { OnReadOpts } from 'node:net';
import type { Readable } from 'node:stream';
import { once } from '../../base/once.js';
import { cFunction, lastErrno } from '../libc.js';
import { SystemError } from '../system-error.js';
import { close } from '../unix/tracked.js';
import { type LoopAlarm, runtimeAlarm } from './alarms.js';

const read = cFunction('long read(int, void *, size_t)');
const READ_BYTES = 64 * 1024;

export type ReadablePipe = Readable & { unref(): unknown };

const polledPipeClass = once(() => {
  const stream: typeof import('node:stream') = require('node:stream');
  return class PolledPipe extends stream.Readable {
    readonly #fd: number;
    readonly #onread: OnReadOpts | undefined;
    #alarm: LoopAlarm | undefined;
    #keepsHostAlive = true;

    constructor(fd: number, onread: OnReadOpts | undefined) {
      super();
      this.#fd = fd;
      this.#onread = onread;
    }

    #watch(): void {
      if (this.destroyed) return;
      this.#alarm ??= runtimeAlarm?.(this.#fd, () => this.#readOnce());
      this.#alarm?.keepHostAlive(this.#keepsHostAlive);
    }

    #unwatch(): void {
      this.#alarm?.close();
      this.#alarm = undefined;
    }

    #readOnce(): void {
      const buffer = (this.#onread?.buffer as Uint8Array | undefined) ?? Buffer.allocUnsafe(READ_BYTES);
      const length = read(this.#fd, buffer, buffer.length);
      if (length < 0) {
        const errno = lastErrno();
        if (errno !== 'EAGAIN' && errno !== 'EINTR') this.destroy(new SystemError('read', errno));
      } else if (length === 0) {
        this.#unwatch();
        this.push(null);
      } else if (this.#onread !== undefined) this.#onread.callback(length, buffer);
      else if (!this.push(Buffer.from(buffer.subarray(0, length)))) this.#unwatch();
    }

    override _read(): void {
      if (this.#onread === undefined) this.#watch();
    }

    override resume(): this {
      if (this.#onread !== undefined) this.#watch();
      return super.resume();
    }

    override pause(): this {
      if (this.#onread !== undefined) this.#unwatch();
      return super.pause();
    }

    unref(): this {
      this.#keepsHostAlive = false;
      this.#alarm?.keepHostAlive(false);
      return this;
    }

    override _destroy(error: Error | null, done: (error: Error | null) => void): void {
      this.#unwatch();
      close(this.#fd);
      done(error);
    }
  };
});

/** A stream that owns the non-blocking descriptor. With `onread`, as in `net.Socket`, it keeps none of what it reads. */
export const polledPipe = (fd: number, onread?: OnReadOpts): ReadablePipe => new (polledPipeClass())(fd, onread);
