import { isMainThread } from 'node:worker_threads';
import { setImmediate } from '../../../base/clock.js';
import { koffi } from '../../libc.js';
import { type LoopAlarm, runtimeAlarm } from '../../runtime/alarms.js';
import { socketAlarm } from '../../unix/socket-alarm.js';

type PollHandle = ReturnType<ReturnType<typeof koffi>['node']['poll']>;

/**
 * Node turns its loop once more after its `exit` listeners, and koffi aborts the process when it cannot then call back.
 * So the handle is closed by such a listener, and opened only from the loop, which a call from another never reaches.
 */
function mainThreadAlarm(epoll: number, ring: () => void): LoopAlarm {
  let keep = false;
  let isClosed = false;
  let handle: PollHandle | undefined;
  const keepHostAlive = (wanted: boolean): void => {
    keep = wanted;
    if (keep) handle?.ref();
    else handle?.unref();
  };
  const closeHandle = (): void => {
    isClosed = true;
    process.off('exit', closeHandle);
    handle?.close();
    handle = undefined;
  };
  const ringIfOpen = (): void => {
    if (!isClosed) ring();
  };
  setImmediate(() => {
    if (isClosed) return;
    // koffi's callback runs outside any scope of Node's, where no promise would be settled afterwards.
    handle = koffi().node.poll(epoll, () => void setImmediate(ringIfOpen));
    keepHostAlive(keep);
    process.on('exit', closeHandle);
  });
  return { keepHostAlive, close: closeHandle };
}

/** A koffi poll handle crashes the whole host when its worker is terminated. A socket does not. */
export const startLoopAlarm: (epoll: number, ring: () => void) => LoopAlarm =
  runtimeAlarm ?? (isMainThread ? mainThreadAlarm : socketAlarm);
