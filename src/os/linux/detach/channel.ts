// The launcher's end of the socket to a supervisor, on the tuned path.
import { readSync } from 'node:fs';
import { ROLE } from '../../host/installation.js';
import { DIED_STARTING, type SupervisorProgram, type SupervisorStart } from '../../launcher-channel.js';
import { checked } from '../../libc.js';
import { throughFs } from '../../runtime/fs-numbers.js';
import { unless } from '../../system-error.js';
import { C } from '../../unix/abi.js';
import { hasHungUp, nullDevice, setBlocking } from '../../unix/descriptors.js';
import { canOrphan } from '../../unix/launch/detach.js';
import { close, cOpener, duplicate } from '../../unix/tracked.js';
import { PidfdChild } from '../spawn/children.js';
import { PipeWriter } from '../spawn/pipes.js';
import { watchDescriptor } from '../spawn/poller.js';
import { type MarkedSpawnRequest, spawnOrphan } from '../spawn/spawn.js';
import { nameSenders } from './passing.js';

const AF_UNIX = 1;
const SOCK_STREAM = 1;

const ends = new Int32Array(2);
const socketpair = cOpener('int socketpair(int, int, int, void *)', ends);

export interface Spawned {
  readonly pid: number;
  readonly channel: number;
}

/** The supervisor died before it had read all of its message, and so has done nothing for the run. */
export class MessageUnread extends Error {
  constructor() {
    super(DIED_STARTING);
  }
}

function startAsChild(request: MarkedSpawnRequest): number {
  const child = new PidfdChild(request);
  child.unref();
  return child.pid;
}

/**
 * Avoids child_process, which takes longer to load than the rest of a launch, and copies a large host's pages. With no
 * `files` the supervisor is to wait, and keeps no directory of the host's in use meanwhile.
 */
export function spawnSupervisor(
  { runtime, args, env }: SupervisorProgram,
  files?: Pick<SupervisorStart, 'consoleFd' | 'reservationFd'>,
): Spawned {
  const { consoleFd, reservationFd } = files ?? { consoleFd: nullDevice(), reservationFd: nullDevice() };
  checked('socketpair', socketpair(AF_UNIX, SOCK_STREAM | C.O_CLOEXEC, 0, ends));
  const [ours = -1, theirs = -1] = ends;
  try {
    setBlocking(ours, false);
    if (files === undefined) nameSenders(theirs);
    const request = {
      path: runtime,
      argv: [ROLE.supervisor, ...args],
      env: Object.entries(env).map((entry) => entry.join('=')),
      cwd: files === undefined ? '/' : undefined,
      descriptors: [nullDevice(), consoleFd, consoleFd, theirs, reservationFd],
      session: 'new',
    } as const;
    return { pid: canOrphan() ? spawnOrphan(request) : startAsChild(request), channel: ours };
  } catch (error) {
    close(ours);
    throw error;
  } finally {
    close(theirs);
  }
}

function readAnswer(fd: number, signal: AbortSignal): Promise<string | null> {
  const chunks: Buffer[] = [];
  let unwatch: () => void;
  return new Promise<string | null>((resolve, reject) => {
    signal.addEventListener('abort', () => resolve(null));
    unwatch = watchDescriptor(fd, 'readable', () => {
      const buffer = Buffer.allocUnsafe(4096);
      // A reset is how a socket tells of a peer that died with our message unread.
      const length = unless(
        ['EAGAIN'],
        () => unless(['ECONNRESET'], () => throughFs(fd, (known) => readSync(known, buffer))) ?? 'reset',
      );
      if (length === 'reset') return reject(new MessageUnread());
      if (length === 0) reject(new Error(DIED_STARTING));
      if (!length) return;
      chunks.push(buffer.subarray(0, length));
      if (buffer[length - 1] === 0x0a) resolve(Buffer.concat(chunks).toString());
    });
  }).finally(() => unwatch?.());
}

/** Sends the message, waits for the answer, and closes the channel. */
export async function ask({ pid, channel }: Spawned, start: SupervisorStart): Promise<string | null> {
  let writer: PipeWriter | undefined;
  try {
    writer = new PipeWriter(duplicate(channel));
    start.onSpawn?.(pid, () => !hasHungUp(channel));
    void writer.write(Buffer.from(`${start.message}\n`));
    return await readAnswer(channel, start.signal);
  } finally {
    writer?.close();
    close(channel);
  }
}
