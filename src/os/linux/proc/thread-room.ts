// Linux counts threads against `ulimit -u` and a cgroup's `pids.max`. When Node is refused one, it hangs for good if it
// is starting, and aborts if it is making its thread pool. No file says how many are left, so this makes some to see.
import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Refusal } from '../../../base/errors.js';
import { once } from '../../../base/once.js';
import { cFunction } from '../../libc.js';
import { unless } from '../../system-error.js';
import { folderOf, groupOf } from '../cgroup/place.js';
import { UNREADABLE } from './open-files.js';

const dlsym = cFunction('intptr_t dlsym(intptr_t, const char *)');
const malloc = cFunction('intptr_t malloc(size_t)');
const initSemaphore = cFunction('int sem_init(intptr_t, int, unsigned int)');
const post = cFunction('int sem_post(intptr_t)');
const createThread = cFunction('int pthread_create(void *, void *, intptr_t, intptr_t)');
const joinThread = cFunction('int pthread_join(uintptr_t, void *)');

const POOL_THREADS = 4;
/** Node's main thread, V8's five and the inspector's, and the pool. */
const NODE_THREADS = 7 + POOL_THREADS;
const SEMAPHORE_BYTES = 128;

/** Never freed, since a terminated worker may leave threads that wait on it. */
const semaphore = once(() => malloc(SEMAPHORE_BYTES));

function numberIn(path: string, pattern = /^(\d+)/): number | undefined {
  const digits = pattern.exec(unless(UNREADABLE, () => readFileSync(path, 'latin1')) ?? '')?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** A lower bound on the threads still allowed. No file counts one user's threads, so the whole machine's are used. */
export function sureRoom(): number {
  const perUser = numberIn('/proc/self/limits', /^Max processes +(\d+)/m) ?? Number.POSITIVE_INFINITY;
  let room = perUser - (numberIn('/proc/loadavg', /\/([1-9]\d*)/) ?? Number.MAX_SAFE_INTEGER);
  const group = groupOf('self');
  const own = group === null ? null : folderOf(group);
  for (let folder = own; folder !== null && existsSync(`${folder}/cgroup.procs`); folder = dirname(folder)) {
    const most = numberIn(`${folder}/pids.max`);
    if (most !== undefined) room = Math.min(room, most - (numberIn(`${folder}/pids.current`) ?? most));
    if (folder === '/') break;
  }
  return room;
}

/** Making threads takes a busy machine many milliseconds, so it is done only near a limit. */
function hasRoomFor(count: number): boolean {
  if (process.platform !== 'linux' || sureRoom() >= count) return true;
  const wait = dlsym(0, 'sem_wait');
  const made = new BigUint64Array(1);
  const threads: bigint[] = [];
  initSemaphore(semaphore(), 0, 0);
  while (threads.length < count && createThread(made, null, wait, semaphore()) === 0) threads.push(made[0] as bigint);
  for (const _ of threads) post(semaphore());
  for (const thread of threads) joinThread(thread, null);
  return threads.length === count;
}

function checkRoom(count: number, purpose: string): void {
  if (hasRoomFor(count)) return;
  throw new Refusal(
    `too few processes may be started for ${purpose}, as each thread counts: end some, or raise the limit (ulimit -u)`,
    'unavailable',
  );
}

/** Call this before the first asynchronous file operation, at which Node makes its thread pool. */
export const checkRoomForPool: () => void = once(() => checkRoom(POOL_THREADS, 'a recorded run'));

export const checkRoomForSupervisor = (): void => checkRoom(NODE_THREADS, 'a supervisor');
