import type { ChildProcess } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { once } from '../../../base/once.js';
import { errnoName } from '../../libc.js';
import { RUNTIME } from '../../runtime/current.js';
import { isShortage, LaunchError } from '../../system-error.js';
import { isInheritable, setInheritable } from '../../unix/descriptors.js';
import type { SpawnRequest } from '../../unix/launch/spawner.js';
import { hasExactSpawn, spawnThroughLibc } from './posix-spawn.js';

/** What lies under `child_process.spawn`. */
interface NodeChild extends ChildProcess {
  spawn(options: object): void;
  _handle: { spawn(...args: unknown[]): number; close(): void } | null;
}

function launchError(errno: string, { user }: SpawnRequest): LaunchError {
  const isSetup = isShortage(errno) || (user !== undefined && errno === 'EPERM');
  return new LaunchError(isSetup ? 'setup' : 'program', errno);
}

/**
 * Descriptors that a shell left open in the host, such as a lock on 200. A launch hides them by itself only on macOS.
 */
const strays = once((): number[] => {
  if (process.platform === 'darwin') return [];
  return readdirSync(process.platform === 'linux' ? '/proc/self/fd' : '/dev/fd')
    .map(Number)
    .filter((fd) => fd > 2 && isInheritable(fd));
});

function withoutStrays<T>(launch: () => T): T {
  const hidden = strays().filter(isInheritable);
  for (const fd of hidden) setInheritable(fd, false);
  try {
    return launch();
  } finally {
    for (const fd of hidden) setInheritable(fd, true);
  }
}

/**
 * Has Node start the program, and takes the child out of its hands: the caller must collect it. Node would report
 * death by a signal that it has no name for as exit code 0, drop the resource usage, and free the pid and the session
 * id before anyone could look at who is left in the session.
 */
function spawnThroughNode(request: SpawnRequest): number {
  const { path, argv, env, cwd, descriptors, passedDescriptors = [], session } = request;
  const stdio: (number | undefined)[] = [...descriptors];
  for (const fd of passedDescriptors) stdio[fd] = fd;
  const children: typeof import('node:child_process') = require('node:child_process');
  const child = new children.ChildProcess().on('error', () => {}) as NodeChild;
  const handle = child._handle as NonNullable<NodeChild['_handle']>;
  // Node tells why a launch failed only on the next tick.
  let failure = 0;
  const spawn = handle.spawn.bind(handle);
  handle.spawn = (...args) => (failure = spawn(...args));
  try {
    withoutStrays(() =>
      child.spawn({
        file: path,
        args: [...argv],
        envPairs: [...env],
        cwd,
        ...request.user,
        detached: session !== 'host',
        stdio: Array.from(stdio, (fd) => fd ?? 'ignore'),
      }),
    );
  } catch (error) {
    if (failure === 0) throw error;
  }
  if (failure !== 0) throw launchError(errnoName(-failure), request);
  handle.close();
  return child.pid as number;
}

/** posix_spawn cannot change the user. The child_process of Bun and Deno cannot be made to give up a child. */
export const goesThroughNode = ({ user }: SpawnRequest): boolean =>
  RUNTIME === 'node' && (user !== undefined || !hasExactSpawn());

/** Starts the program, and returns the pid of a child that the caller must collect. */
export function spawnPortably(request: SpawnRequest): number {
  if (goesThroughNode(request)) return spawnThroughNode(request);
  const pid = withoutStrays(() => spawnThroughLibc(request));
  if (pid < 0) throw launchError(errnoName(-pid), request);
  return pid;
}
