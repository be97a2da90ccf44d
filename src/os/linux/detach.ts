import { existsSync, readdirSync, readSync } from 'node:fs';
import { ROLE } from '../host/installation.js';
import type { DetachPlatform, SupervisorStart } from '../launcher-channel.js';
import { DIED_STARTING } from '../launcher-channel.js';
import { checked } from '../libc.js';
import { throughFs } from '../runtime/fs-numbers.js';
import { unless } from '../system-error.js';
import { C } from '../unix/abi.js';
import { hasHungUp, isInheritable, nullDevice, setBlocking } from '../unix/descriptors.js';
import { canOrphan, FIRST_FREE_FD, meetLauncher, startSupervisor } from '../unix/launch/detach.js';
import { close, cOpener, duplicate } from '../unix/tracked.js';
import { PidfdChild } from './spawn/children.js';
import { PipeWriter } from './spawn/pipes.js';
import { watchDescriptor } from './spawn/poller.js';
import { type MarkedSpawnRequest, spawnOrphan } from './spawn/spawn.js';
import { kernelObstacle } from './spawn/support.js';

const AF_UNIX = 1;
const SOCK_STREAM = 1;

const ends = new Int32Array(2);
const socketpair = cOpener('int socketpair(int, int, int, void *)', ends);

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
        () => unless(['ECONNRESET'], () => throughFs(fd, (known) => readSync(known, buffer))) ?? 0,
      );
      if (length === 0) reject(new Error(DIED_STARTING));
      if (!length) return;
      chunks.push(buffer.subarray(0, length));
      if (buffer[length - 1] === 0x0a) resolve(Buffer.concat(chunks).toString());
    });
  }).finally(() => unwatch?.());
}

function startAsChild(request: MarkedSpawnRequest): number {
  const child = new PidfdChild(request);
  child.unref();
  return child.pid;
}

/** Avoids child_process, which takes longer to load than the rest of a launch, and copies a large host's pages. */
async function startDirectly(start: SupervisorStart): Promise<string | null> {
  const { runtime, args, env, consoleFd, reservationFd, message, signal } = start;
  checked('socketpair', socketpair(AF_UNIX, SOCK_STREAM | C.O_CLOEXEC, 0, ends));
  const [ours = -1, theirs = -1] = ends;
  let pid: number;
  let writer: PipeWriter | undefined;
  try {
    try {
      setBlocking(ours, false);
      writer = new PipeWriter(duplicate(ours));
      const request = {
        path: runtime,
        argv: [ROLE.supervisor, ...args],
        env: Object.entries(env).map((entry) => entry.join('=')),
        cwd: undefined,
        descriptors: [nullDevice(), consoleFd, consoleFd, theirs, reservationFd],
        session: 'new',
      } as const;
      pid = canOrphan() ? spawnOrphan(request) : startAsChild(request);
    } finally {
      close(theirs);
    }
    start.onSpawn?.(pid, () => !hasHungUp(ours));
    void writer.write(Buffer.from(`${message}\n`));
    return await readAnswer(ours, signal);
  } finally {
    writer?.close();
    close(ours);
  }
}

/** child_process passes on what a shell left open, such as a lock on descriptor 200. Node's own are close-on-exec. */
function closeInherited(): void {
  for (const fd of readdirSync('/proc/self/fd').map(Number)) {
    if (fd >= FIRST_FREE_FD && isInheritable(fd)) close(fd);
  }
}

/** The folder's presence is how sd_booted(3) knows that systemd runs the machine. */
const lifetime = () =>
  existsSync('/run/systemd/system') ? (require('./cgroup/lifetime.js') as typeof import('./cgroup/lifetime.js')) : null;

export const linuxDetach: DetachPlatform = {
  startSupervisor: (start) => (kernelObstacle() === null ? startDirectly : startSupervisor)(start),
  meetLauncher() {
    closeInherited();
    const launcher = meetLauncher();
    // The launcher is still waiting, so its unit has not yet ended for want of it.
    if (launcher !== null) lifetime()?.outliveUnit();
    return launcher;
  },
  lifetimeLimit: () => lifetime()?.detachedRunLimit() ?? null,
};
