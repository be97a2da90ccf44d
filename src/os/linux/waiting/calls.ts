// The descriptors that a sleeping thread waits to read from, as its system call's arguments show them.
import { closeSync, openSync, readSync } from 'node:fs';
import { unless } from '../../system-error.js';
import { UNREADABLE } from '../proc/open-files.js';
import { readProcFile } from '../proc/proc.js';

/** test/system/abi holds these numbers to the headers of Linux. */
export const WAITING_CALLS = {
  x64: { read: 0, readv: 19, poll: 7, ppoll: 271, select: 23, pselect6: 270, epoll_wait: 232, epoll_pwait: 281 },
  arm64: { read: 63, readv: 65, ppoll: 73, pselect6: 72, epoll_pwait: 22 },
} as const;

const NAMES = new Map(
  Object.entries(WAITING_CALLS[process.arch as 'x64'] ?? {}).map(([name, number]) => [String(number), name]),
);
const MOST_DESCRIPTORS = 1024;
const LONG_TIMEOUT_MS = 5000n;
const [POLLFD_BYTES, POLLIN] = [8, 1];

export interface BlockedCall {
  readonly fds: readonly number[];
  /** When it will return by itself. One whose length is not among the arguments counts as `short`. */
  readonly timeout: 'none' | 'long' | 'short';
  /** An event loop's, which is in the same call whatever it waits for. */
  readonly isLoop?: boolean;
}

/** Zeros where it cannot be read. */
function memoryOf(pid: number, address: bigint, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const fd = address === 0n ? undefined : unless(UNREADABLE, () => openSync(`/proc/${pid}/mem`, 'r'));
  if (fd === undefined) return bytes;
  try {
    unless(['EIO', 'ESRCH'], () => readSync(fd, bytes, 0, length, BigInt.asUintN(56, address)));
  } finally {
    closeSync(fd);
  }
  return bytes;
}

const indices = (count: bigint): number[] => [...Array(Math.min(Number(count), MOST_DESCRIPTORS)).keys()];

function selected(pid: number, count: bigint, address: bigint): number[] {
  const fds = indices(count);
  const set = memoryOf(pid, address, Math.ceil(fds.length / 8));
  return fds.filter((fd) => (set.readUInt8(fd >> 3) >> (fd & 7)) & 1);
}

function polled(pid: number, count: bigint, address: bigint): number[] {
  const offsets = indices(count).map((index) => index * POLLFD_BYTES);
  const list = memoryOf(pid, address, offsets.length * POLLFD_BYTES);
  return offsets.flatMap((offset) => (list.readUInt16LE(offset + 4) & POLLIN ? list.readInt32LE(offset) : []));
}

export function watchedByEpoll(pid: number, fd: number): number[] {
  const entries = (readProcFile(pid, `fdinfo/${fd}`) ?? '').matchAll(/^tfd:\s*(\d+) events:\s*([\da-f]+)/gm);
  return [...entries].flatMap(([, watched, events = '']) =>
    Number.parseInt(events, 16) & POLLIN ? Number(watched) : [],
  );
}

/** Undefined for a thread that does anything else. `hidden` unless this process has the right to trace it. */
export function blockedCall(pid: number, thread: string): BlockedCall | 'hidden' | undefined {
  const text = readProcFile(pid, `task/${thread}/syscall`);
  if (text === null) return 'hidden';
  const [number = '', ...words] = text.trim().split(' ');
  const [first = 0n, second = 0n, third = 0n, fourth = 0n, fifth = 0n] = words.map(BigInt);
  const int = (value: bigint): bigint => BigInt.asIntN(32, value);
  const inMs = (ms: bigint): BlockedCall['timeout'] => (ms < 0n ? 'none' : ms < LONG_TIMEOUT_MS ? 'short' : 'long');
  const atAddress = (address: bigint): BlockedCall['timeout'] => (address === 0n ? 'none' : 'short');
  switch (NAMES.get(number)) {
    case 'read':
    case 'readv':
      return { fds: [Number(int(first))], timeout: 'none' };
    case 'select':
    case 'pselect6':
      return { fds: selected(pid, BigInt.asUintN(32, first), second), timeout: atAddress(fifth) };
    case 'poll':
      return { fds: polled(pid, BigInt.asUintN(32, second), first), timeout: inMs(int(third)) };
    case 'ppoll':
      return { fds: polled(pid, BigInt.asUintN(32, second), first), timeout: atAddress(third) };
    case 'epoll_wait':
    case 'epoll_pwait':
      return { fds: watchedByEpoll(pid, Number(int(first))), timeout: inMs(int(fourth)), isLoop: true };
    default:
      return undefined;
  }
}
