// Opens the files and shares the terminal that a run's options name. A run with pipes alone never loads this.
import { type BigIntStats, closeSync, constants, fstatSync, ftruncateSync, openSync } from 'node:fs';
import { messageOf, quote } from '../../base/errors.js';
import { type CheckedFile, isFile } from '../../options/wiring.js';
import { isSameFile } from '../../os/files/types.js';
import { toPath } from '../../os/host/raw-bytes.js';
import { platform } from '../../os/platform.js';
import { errorCode, LaunchError } from '../../os/system-error.js';
import type { HostTerminal } from '../../os/types.js';
import type { Stdio } from '../../tree/launch.js';
import type { Wiring } from '../options/wiring.js';

const STREAMS = ['stdin', 'stdout', 'stderr'] as const;
type Stream = (typeof STREAMS)[number];

/** Windows has neither of the last two. Without O_NONBLOCK, opening a named pipe would block the host. */
const { O_RDONLY, O_WRONLY, O_CREAT, O_APPEND, O_NONBLOCK = 0, O_NOCTTY = 0 } = constants;

const cannotUse = (stream: Stream, { file }: CheckedFile, errno: string, why: string): LaunchError =>
  new LaunchError('setup', errno, `the file ${quote(file)} for its ${stream} ${why}`);

function open(stream: Stream, wanted: CheckedFile): number {
  const access = stream === 'stdin' ? O_RDONLY : O_WRONLY | O_CREAT | (wanted.append ? O_APPEND : 0);
  try {
    return openSync(toPath(wanted.file), access | O_NONBLOCK | O_NOCTTY);
  } catch (error) {
    const errno = errorCode(error) ?? 'EIO';
    const why = errno === 'ENXIO' ? 'nothing reads it yet' : messageOf(error).split(',')[0];
    throw cannotUse(stream, wanted, errno, `cannot be opened: ${why}`);
  }
}

/**
 * Calls `launch` with a descriptor for each stream that goes straight to a file or to the host's own, and closes the
 * files afterwards. No file is emptied until all are open.
 */
export function withDescriptors<Result>(wiring: Wiring, launch: (descriptors: Partial<Stdio>) => Result): Result {
  const descriptors: Partial<Record<Stream, number>> = {};
  const opened: number[] = [];
  const files: { stream: Stream; fd: number; stats: BigIntStats; append?: boolean }[] = [];
  try {
    for (const [own, stream] of STREAMS.entries()) {
      const wanted = wiring[stream];
      if (wanted === 'inherit') descriptors[stream] = own;
      if (!isFile(wanted)) continue;
      const fd = open(stream, wanted);
      opened.push(fd);
      const stats = fstatSync(fd, { bigint: true });
      if (stats.isDirectory()) throw cannotUse(stream, wanted, 'EISDIR', 'is a directory');
      // With no writer yet, it would read as empty.
      if (stream === 'stdin' && stats.isFIFO()) {
        throw cannotUse(stream, wanted, 'EINVAL', 'is a pipe: give a stream as input');
      }
      const same = files.find((other) => isSameFile(other.stats, stats));
      if (same?.stream === 'stdin') throw cannotUse(stream, wanted, 'EINVAL', 'is its stdin too, which would be lost');
      if (same && same.append !== wanted.append) {
        throw cannotUse(stream, wanted, 'EINVAL', 'is its stdout too: give both the same append');
      }
      // Two descriptors of one file would each write over what the other wrote.
      descriptors[stream] = same?.fd ?? fd;
      if (stats.isFile()) files.push({ stream, fd, stats, append: wanted.append });
    }
    for (const { fd, append } of files) if (append === false) ftruncateSync(fd);
    return launch(descriptors);
  } finally {
    for (const fd of opened) closeSync(fd);
  }
}

let shared: { readonly terminal: HostTerminal; users: number } | undefined;

/**
 * Saves the modes of the host's terminal, if it has one, and returns the way to restore them. Runs that overlap save
 * and restore once, since a later one could save what an earlier one's command has set.
 */
export function shareTerminal(): (() => Promise<void>) | undefined {
  const terminal = shared?.terminal ?? platform.holdTerminal();
  if (terminal === null) return undefined;
  shared ??= { terminal, users: 0 };
  const hold = shared;
  hold.users++;
  return async () => {
    if (--hold.users > 0) return;
    shared = undefined;
    await terminal.release();
  };
}
