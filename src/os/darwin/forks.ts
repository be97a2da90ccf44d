// kqueue(2) tells when a process forks, but not who the child is: macOS has no NOTE_TRACK.

import { closeSoon, untilIdle } from '../host/idle.js';
import { cFunction, checked } from '../libc.js';
import { recordsIn } from '../portable/sysctl.js';
import type { ForkTable } from '../portable/types.js';
import { runtimeAlarm } from '../runtime/alarms.js';
import { bytesOf, readField, writeField } from '../unix/layout.js';
import { socketAlarm } from '../unix/socket-alarm.js';
import { close, cOpener } from '../unix/tracked.js';
import { C, STRUCTS } from './abi.js';
import { pidsBy } from './pids.js';

const kqueue = cOpener('int kqueue()');
const kevent = cFunction('int kevent(int, void *, int, void *, int, void *)');

const { size, fields } = STRUCTS.kevent;
const EVENTS_PER_TURN = 64;
const NO_WAIT = Buffer.alloc(STRUCTS.timespec.size);

const listeners = new Map<number, Parameters<ForkTable['watch']>[1]>();

function dispatch(queue: number): void {
  const events = Buffer.alloc(size * EVENTS_PER_TURN);
  const count = Math.max(kevent(queue, null, 0, events, EVENTS_PER_TURN, NO_WAIT), 0);
  for (const event of recordsIn(events.subarray(0, count * size), size)) {
    // A process that has exited has no children left to find.
    const kind = readField(event, fields.fflags) & C.NOTE_EXIT ? 'exit' : 'fork';
    try {
      listeners.get(readField(event, fields.ident))?.(kind);
    } catch {
      // This is the host's own event loop. A table that cannot be read fails the run's next look at its members.
    }
  }
}

const threadQueue = untilIdle(
  () => {
    const queue = checked('kqueue', kqueue());
    try {
      return { queue, alarm: (runtimeAlarm ?? socketAlarm)(queue, () => dispatch(queue)) };
    } catch (error) {
      close(queue);
      throw error;
    }
  },
  ({ queue, alarm }) => {
    alarm.close();
    close(queue);
  },
  () => listeners.size > 0,
);

function change(pid: number, flags: number): boolean {
  const event = Buffer.alloc(size);
  writeField(event, fields.ident, pid);
  writeField(event, fields.filter, C.EVFILT_PROC);
  writeField(event, fields.flags, flags);
  bytesOf(event, fields.fflags).writeUInt32LE(C.NOTE_FORK + C.NOTE_EXIT);
  return kevent(threadQueue().queue, event, 1, null, 0, NO_WAIT) === 0;
}

export const darwinForks: ForkTable = {
  watch(pid, listener) {
    if (!change(pid, C.EV_ADD | C.EV_CLEAR)) return null;
    listeners.set(pid, listener);
    return () => {
      // The pid may by now be watched for another run.
      if (listeners.get(pid) !== listener) return;
      change(pid, C.EV_DELETE);
      listeners.delete(pid);
      if (listeners.size === 0) closeSoon();
    };
  },
  childrenOf: (pid) => pidsBy(C.PROC_PPID_ONLY, pid),
};
