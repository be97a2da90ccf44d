import { closeSync, constants, openSync } from 'node:fs';
import type { OnReadOpts, Socket } from 'node:net';
import { once } from '../../base/once.js';
import { untilIdle } from '../host/idle.js';
import { cFunction, checked, koffiObstacle } from '../libc.js';
import { RUNTIME } from '../runtime/current.js';
import { polledPipe, type ReadablePipe } from '../runtime/polled-pipe.js';
import { C } from './abi.js';
import { cOpener, fcntl, isTracked, moveToHandle, untrack } from './tracked.js';

export const POLL = { POLLIN: 0x01, POLLOUT: 0x04, POLLERR: 0x08, POLLHUP: 0x10 } as const;

const poll = cFunction('int poll(void *, unsigned long, int)');

export const nullDevice: () => number = untilIdle(() => openSync('/dev/null', 'r+'), closeSync);

/** Whether the reader of a pipe, socket or terminal has gone, found out without writing to it. */
export function hasHungUp(fd: number): boolean {
  // `struct pollfd`: the descriptor, the events asked for, and those that happened. macOS tells nothing unasked.
  const entry = Int32Array.of(fd, POLL.POLLOUT);
  return poll(entry, 1, 0) > 0 && (((entry[1] as number) >> 16) & (POLL.POLLERR | POLL.POLLHUP)) !== 0;
}

/** A socket whose peer has gone is readable too. */
export const isReadable = (fd: number): boolean => poll(Int32Array.of(fd, POLL.POLLIN), 1, 0) > 0;

const ends = new Int32Array(2);

const pipe = cOpener('int pipe(void *)', ends);
const pipe2 = cOpener('int pipe2(void *, int)', ends);

export const isInheritable = (fd: number): boolean => fcntl(fd, C.F_GETFD, 0) === 0;

export function setInheritable(fd: number, inheritable: boolean): void {
  fcntl(fd, C.F_SETFD, inheritable ? 0 : C.FD_CLOEXEC);
}

export function setBlocking(fd: number, blocking: boolean): void {
  checked('fcntl', fcntl(fd, C.F_SETFL, blocking ? 0 : constants.O_NONBLOCK));
}

/** Unlike `setBlocking`, it keeps the other flags, such as O_APPEND. */
export function ensureBlocking(fd: number): void {
  const flags = checked('fcntl', fcntl(fd, C.F_GETFL, 0));
  if (flags & constants.O_NONBLOCK) checked('fcntl', fcntl(fd, C.F_SETFL, flags & ~constants.O_NONBLOCK));
}

/** A Unix system's `Platform.noteBlockingStdio`. Without koffi, Node's own exit does it. */
export function noteBlockingStdio(): () => void {
  const blocking =
    koffiObstacle() === null ? [0, 1].filter((fd) => !(fcntl(fd, C.F_GETFL, 0) & constants.O_NONBLOCK)) : [];
  return () => {
    for (const fd of blocking) fcntl(fd, C.F_SETFL, fcntl(fd, C.F_GETFL, 0) & ~constants.O_NONBLOCK);
  };
}

export function openPipe(): { read: number; write: number } {
  // macOS has no pipe2. But there Node gives a child only the descriptors it names, so no other thread leaks these.
  const isAtomic = process.platform !== 'darwin';
  checked('pipe', isAtomic ? pipe2(ends, C.O_CLOEXEC) : pipe(ends));
  if (!isAtomic) for (const fd of ends) setInheritable(fd, false);
  return { read: ends[0] as number, write: ends[1] as number };
}

const net = (): typeof import('node:net') => require('node:net');

/**
 * Node does not export the class of what lies under a socket. A connection gets one at once, even one that must fail.
 */
const pipeHandleClass = once(() => {
  const socket = new (net().Socket)().on('error', () => {}).connect('/dev/null');
  const { constructor: PipeHandle } = Reflect.get(socket, '_handle');
  socket.destroy();
  return PipeHandle as new (
    kind: 0,
  ) => { open(fd: number): void };
});

/** Gives a pipe end to Node, which closes it however the thread ends. In a worker it gets a new number. */
export function socketOn(end: number, readable: boolean, onread?: OnReadOpts): { socket: Socket; fd: number } {
  const handle = RUNTIME === 'node' && isTracked(end) ? new (pipeHandleClass())(0) : undefined;
  const fd = handle === undefined ? untrack(end) : moveToHandle(end, handle);
  // The socket does not start to read before `resume`.
  const options = { fd, handle, readable, writable: !readable, pauseOnCreate: true, onread };
  return { socket: new (net().Socket)(options).on('error', () => {}), fd };
}

/** `socketOn` for reading a non-blocking pipe, in any runtime. */
export function readerOn(end: number, onread?: OnReadOpts): { socket: ReadablePipe; fd: number } {
  if (RUNTIME !== 'bun') return socketOn(end, true, onread);
  return { socket: polledPipe(end, onread).on('error', () => {}), fd: end };
}
