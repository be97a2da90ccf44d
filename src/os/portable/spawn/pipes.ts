import { readSync, writeSync } from 'node:fs';
import type { OnReadOpts } from 'node:net';
import type { Readable } from 'node:stream';
import { at, now } from '../../../base/clock.js';
import { once } from '../../../base/once.js';
import { cFunction } from '../../libc.js';
import { RUNTIME } from '../../runtime/current.js';
import { throughFs } from '../../runtime/fs-numbers.js';
import { polledPipe } from '../../runtime/polled-pipe.js';
import { errorCode, unless } from '../../system-error.js';
import type { ChildListener, InputPipe, StreamName } from '../../types.js';
import { hasHungUp, readerOn, socketOn } from '../../unix/descriptors.js';
import type { OutputReader } from '../../unix/holders.js';
import { handToDrain, readDry } from '../../unix/launch/streams.js';
import { expectExit, PortableChild } from './children.js';

export const isatty = cFunction('int isatty(int)');

const READ_BYTES = 64 * 1024;
/** Node would block on a full terminal, so a writer tries again this often. */
const FULL_TERMINAL_MS = 10;

const readBuffer = once(() => Buffer.allocUnsafeSlow(READ_BYTES));

function terminalOn(fd: number, onread?: OnReadOpts): Readable {
  if (RUNTIME !== 'node') return polledPipe(fd, onread);
  const tty: typeof import('node:tty') = require('node:tty');
  return new tty.ReadStream(fd, { onread } as object);
}

/** The host's non-blocking end of a command's stdout, stderr or terminal. Node keeps none of what it reads. */
export class SocketReader implements OutputReader {
  readonly #socket: Readable;
  readonly #fd: number;
  readonly #stream: StreamName;
  readonly #listener: ChildListener;

  constructor(fd: number, stream: StreamName, listener: ChildListener) {
    this.#stream = stream;
    this.#listener = listener;
    const onread = { buffer: readBuffer(), callback: (length: number) => this.#deliver(length) >= 0 };
    const isTerminal = isatty(fd);
    const opened = isTerminal ? { socket: terminalOn(fd, onread), fd } : readerOn(fd, onread);
    this.#socket = opened.socket;
    this.#fd = opened.fd;
    this.#socket.on('error', (error) => this.#fail(error)).on('close', expectExit);
    // libuv takes a short read after a hang-up for the end, but a terminal gives only 4 KiB a read and may hold more.
    if (isTerminal) this.#socket.on('end', () => readDry(() => this.#readOnce()));
  }

  ifWritten(): number | null {
    return this.#socket.destroyed || hasHungUp(this.#fd) ? null : this.#fd;
  }

  #deliver(length: number): number {
    if (length > 0) this.#listener.output(readBuffer().subarray(0, length), this.#stream);
    return length;
  }

  #fail(error: unknown): void {
    // A terminal says EIO where a pipe says end of file.
    if (errorCode(error) !== 'EIO') this.#listener.fault(error);
  }

  #readOnce(): number {
    if (this.#socket.destroyed) return 0;
    let length: number | undefined = 0;
    try {
      length = unless(['EAGAIN'], () => throughFs(this.#fd, (fd) => readSync(fd, readBuffer())));
    } catch (error) {
      this.#fail(error);
    }
    if (length === 0) this.close();
    return this.#deliver(length ?? 0);
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  finish(writersRemain: boolean): void {
    try {
      readDry(() => this.#readOnce());
      if (writersRemain && !this.#socket.destroyed) {
        handToDrain((request) => new PortableChild(request), this.#fd);
      }
    } finally {
      this.close();
    }
  }

  close(): void {
    this.#socket.destroy();
  }
}

function pipeWriter(fd: number): InputPipe {
  const { socket } = socketOn(fd, false);
  return {
    write: (bytes) => new Promise((resolve) => socket.write(bytes, (error) => resolve(!error && !socket.destroyed))),
    close: () => void socket.destroy(),
  };
}

function terminalWriter(fd: number): InputPipe {
  // It reads nothing, and only has Node close the descriptor however the thread ends.
  const holder = terminalOn(fd).on('error', () => {});
  return {
    async write(bytes) {
      for (let rest = bytes; !holder.destroyed; ) {
        if (rest.length === 0) return true;
        try {
          rest = rest.subarray(throughFs(fd, (known) => writeSync(known, rest)));
        } catch (error) {
          if (errorCode(error) !== 'EAGAIN') return false;
          await new Promise<void>((wake) => at(now() + FULL_TERMINAL_MS, wake));
        }
      }
      return false;
    },
    close: () => void holder.destroy(),
  };
}

export const writerOn = (fd: number): InputPipe => (isatty(fd) ? terminalWriter(fd) : pipeWriter(fd));
