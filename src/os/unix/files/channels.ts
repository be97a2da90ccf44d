// A caller makes two FIFOs of its own, so that no two callers' bytes mix, and the listener finds them in the folder.

import { chmodSync, closeSync, constants, openSync, readdirSync, readSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { clearInterval, setInterval } from '../../../base/clock.js';
import { watchDirectories } from '../../files/changes.js';
import type { Channel, ChannelPlatform, Receiver } from '../../files/types.js';
import { isPortableForced } from '../../host/own-start.js';
import { cFunction, checked } from '../../libc.js';
import { RUNTIME } from '../../runtime/current.js';
import { moveFromFs, throughFs } from '../../runtime/fs-numbers.js';
import { polledPipe, type ReadablePipe } from '../../runtime/polled-pipe.js';
import { errorCode, unless } from '../../system-error.js';

const { O_RDONLY, O_WRONLY, O_RDWR, O_NONBLOCK } = constants;
const [DRAFT, CALL, ANSWER] = ['.draft', '.call', '.answer'];

const mkfifo = cFunction('int mkfifo(const char *, unsigned int)');

const LOOK_EVERY_MS = 250;
const READ_BYTES = 4096;

/**
 * macOS wakes a FIFO's reader for data, but not when the last writer closes. Only a read tells, so this reads now and
 * then for the stream that has the non-blocking descriptor.
 */
export function pollForEnd(stream: Readable, fd: number): void {
  const timer = setInterval(() => {
    // Once the stream is destroyed, the number may be another file's.
    if (stream.destroyed || stream.readableLength > 0) return;
    try {
      const buffer = Buffer.allocUnsafe(READ_BYTES);
      const length = throughFs(fd, (known) => readSync(known, buffer));
      stream.push(length === 0 ? null : buffer.subarray(0, length));
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') stream.destroy();
    }
  }, LOOK_EVERY_MS).unref();
  stream.on('close', () => clearInterval(timer));
}

function removeFifos(stem: string): void {
  for (const ending of [DRAFT, CALL, ANSWER]) rmSync(stem + ending, { force: true });
}

/** Loads `net` late, since most supervisors never get a caller. */
function streamOf(fd: number): ReadablePipe {
  if (RUNTIME !== 'node') return polledPipe(fd).on('error', () => {});
  const { Socket }: typeof import('node:net') = require('node:net');
  return new Socket({ fd, readable: true, writable: false }).on('error', () => {});
}

function channelOf(readFd: number, writeFd: number, onClose?: () => void): Channel {
  const { Socket }: typeof import('node:net') = require('node:net');
  const incoming = streamOf(readFd);
  const outgoing = new Socket({ fd: writeFd, readable: false, writable: true }).on('error', () => {});
  return {
    incoming,
    outgoing,
    close() {
      incoming.destroy();
      outgoing.destroy();
      onClose?.();
    },
  };
}

/** Opens the FIFO to read from, and then the one to write to. */
function openBoth(readPath: string, openForWriting: () => number): [number, number] {
  const readFd = openSync(readPath, O_RDONLY | O_NONBLOCK);
  let writeFd: number;
  try {
    writeFd = openForWriting();
  } catch (error) {
    closeSync(readFd);
    throw error;
  }
  return [moveFromFs(readFd), moveFromFs(writeFd)];
}

function accept(stem: string): Channel | undefined {
  try {
    // The second open fails for a caller that has died, whose end of file the first would never see.
    const ends = openBoth(stem + CALL, () => openSync(stem + ANSWER, O_WRONLY | O_NONBLOCK));
    const channel = channelOf(...ends);
    if (process.platform === 'darwin' || isPortableForced) pollForEnd(channel.incoming, ends[0]);
    return channel;
  } catch {
    return undefined;
  } finally {
    removeFifos(stem);
  }
}

function makeFifo(path: string): void {
  checked('mkfifo', mkfifo(path, 0o600));
  chmodSync(path, 0o600);
}

function receive(path: string, onChunk: (chunk: Buffer) => void): Receiver {
  makeFifo(path);
  // As a writer too, so that the stream does not end when a writer has come and gone.
  const fd = moveFromFs(openSync(path, O_RDWR | O_NONBLOCK));
  const stream = streamOf(fd);
  stream.on('data', onChunk).unref();
  return {
    finish() {
      while (!stream.destroyed) {
        const buffer = Buffer.allocUnsafe(READ_BYTES);
        const length = unless(['EAGAIN'], () => throughFs(fd, (known) => readSync(known, buffer)));
        if (length) onChunk(buffer.subarray(0, length));
        else stream.destroy();
      }
      rmSync(path, { force: true });
    },
  };
}

export const fifoChannels = (randomHex: (bytes: number) => string): ChannelPlatform => ({
  receive,

  listen(folder, onCaller) {
    function answerCalls(): void {
      try {
        for (const name of readdirSync(folder)) {
          const channel = name.endsWith(CALL) && accept(join(folder, name.slice(0, -CALL.length)));
          if (channel) onCaller(channel);
        }
      } catch {
        // The folder was removed, and nobody can call any more.
      }
    }
    const stop = watchDirectories([folder], answerCalls);
    answerCalls();
    return stop;
  },

  async call(folder) {
    const stem = join(folder, randomHex(8));
    let channel: Channel | undefined;
    try {
      for (const path of [stem + DRAFT, stem + ANSWER]) makeFifo(path);
      // Opened for reading too, since a FIFO cannot be opened for writing alone before it has a reader.
      const ends = openBoth(stem + ANSWER, () => openSync(stem + DRAFT, O_RDWR | O_NONBLOCK));
      channel = channelOf(...ends, () => removeFifos(stem));
      renameSync(stem + DRAFT, stem + CALL);
      return channel;
    } catch (error) {
      channel?.close();
      removeFifos(stem);
      throw error;
    }
  },
});
