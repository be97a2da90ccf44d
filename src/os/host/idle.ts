// Launches share a guardian, a poller and a few descriptors. Whatever calls back from Node's loop keeps this module in
// memory, and with it every global of the context that loaded it. So all of that is closed once no run needs it.
import { isMainThread } from 'node:worker_threads';
import { setTimeout } from '../../base/clock.js';

/** Jest loads a copy of every module for each test file, in a context whose `Function` is not Node's own. */
export const isInOwnContext: boolean = !(setTimeout instanceof Function);
/** How long things stay open after the last run. The timer itself keeps the module in memory, so Jest's is short. */
const IDLE_MS = isInOwnContext ? 1 : 250;
/** A worker keeps everything open: its module lives as long as its thread, and it cannot collect its guardians. */
const closesWhenIdle = isMainThread || isInOwnContext;

const closers = new Set<() => void>();
let users = 0;
let timer: NodeJS.Timeout | undefined;

function closeAll(): void {
  if (users === 0) for (const close of closers) close();
}

/** Starts the wait after which things are closed, or starts it again. */
export function closeSoon(): void {
  if (users > 0 || !closesWhenIdle) return;
  timer = timer?.refresh() ?? setTimeout(closeAll, IDLE_MS).unref();
}

/** Keeps everything open until the returned function is called, which must happen only once. */
export function stayOpen(): () => void {
  users++;
  return () => {
    users--;
    closeSoon();
  };
}

export interface Shared<T> {
  (): T;
  /** Does nothing unless it is open. */
  close(): void;
}

/** Opens a thing when it is asked for, and closes it once no run has needed it for a while, unless `isInUse`. */
export function untilIdle<T>(open: () => T, close: (value: T) => void, isInUse = (): boolean => false): Shared<T> {
  let opened: { value: T } | undefined;
  const get = (): T => {
    if (opened === undefined) {
      opened = { value: open() };
      closers.add(get.close);
      closeSoon();
    }
    return opened.value;
  };
  get.close = (): void => {
    if (opened === undefined || isInUse()) return;
    const { value } = opened;
    opened = undefined;
    closers.delete(get.close);
    close(value);
  };
  return get;
}
