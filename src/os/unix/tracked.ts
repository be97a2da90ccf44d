// A worker can be terminated at any call of a JavaScript function or turn of a loop, and no `finally` runs then. Node
// closes its descriptors, but only numbers that `fs` handed out. So in a worker, what a C function opens is moved onto
// such numbers, by native calls with nothing in between at which V8 could stop.

import { closeSync, openSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { type CFunction, callNative, cFunction, checked, cVariadic, koffi, lastCall, nativeFunction } from '../libc.js';
import { RUNTIME } from '../runtime/current.js';
import { SystemError } from '../system-error.js';
import { C } from './abi.js';

// macOS has no dup3, but there Node gives a child only the descriptors that it names.
const nativeMove =
  process.platform === 'darwin' ? nativeFunction('int dup2(int, int)') : nativeFunction('int dup3(int, int, int)');
const nativeClose = nativeFunction('int close(int)');
const nativeCopy = nativeFunction('int dup(int)');
export const fcntl = cVariadic('int fcntl(int, int, ...)', 'int');

/** The descriptors that `fs` opened for us and so must close. It keeps a list in a worker, and in Deno always. */
const tracked = new Set<number>();

/** Notes that `fs` opened a descriptor, so that `close` gives it back through `fs`. */
export function track(fd: number): number {
  if (!isMainThread || RUNTIME === 'deno') tracked.add(fd);
  return fd;
}

export const isTracked = (fd: number): boolean => tracked.has(fd);

/** The same file under a number that can be given to a stream of Node's, which would otherwise be closed twice. */
export function untrack(fd: number): number {
  if (!tracked.has(fd)) return fd;
  try {
    return checked('dup', fcntl(fd, C.F_DUPFD_CLOEXEC, 0));
  } finally {
    close(fd);
  }
}

/** Moves a tracked file to a new number that the handle owns, with no moment at which neither would close it. */
export function moveToHandle(fd: number, handle: { open(fd: number): void }): number {
  const [copy, { errno }] = [nativeCopy(), koffi()];
  let blank: number | undefined;
  try {
    // Until it is replaced, the copy can be inherited by another thread's child. So it is of a file that does no harm.
    blank = track(openSync('/dev/null', 'r+'));
    const number = copy(blank);
    lastCall.errno = errno();
    if (number >= 0) handle.open(number);
    checked('dup', copyOnto(fd, checked('dup', number)));
    return number;
  } finally {
    if (blank !== undefined) close(blank);
    close(fd);
  }
}

/** Makes `target` a copy of `fd` that no child inherits. Returns the C result. */
export const copyOnto = (fd: number, target: number): number => callNative(nativeMove(), [fd, target, C.O_CLOEXEC]);

/** A close-on-exec copy, for `close`. */
export function duplicate(fd: number): number {
  if (isMainThread) return checked('dup', fcntl(fd, C.F_DUPFD_CLOEXEC, 0));
  const copy = track(openSync('/dev/null', 'r'));
  if (copyOnto(fd, copy) >= 0) return copy;
  close(copy);
  throw new SystemError('dup', 'EMFILE');
}

/** Closes any descriptor that a C function opened. */
export function close(fd: number): void {
  if (tracked.delete(fd)) closeSync(fd);
  else nativeClose()(fd);
}

/** A C function that returns a new descriptor, or that leaves one or two in `out`. All are close-on-exec. */
export function cOpener(prototype: string, out?: Int32Array): CFunction {
  if (isMainThread) return cFunction(prototype);
  const nativeOpen = nativeFunction(prototype);
  const returned = new Int32Array(1);
  const opened = out ?? returned;
  return (...args) => {
    const [open, move, closeNow, { errno }] = [nativeOpen(), nativeMove(), nativeClose(), koffi()];
    const flags = C.O_CLOEXEC;
    const numbers: number[] = [];
    try {
      while (numbers.length < opened.length) numbers.push(track(openSync('/dev/null', 'r')));
      const [first = -1, second = -1] = numbers;
      const result = open(...args);
      lastCall.errno = errno();
      returned[0] = result;
      if (result < 0 || (opened[0] as number) < 0) return result;
      // A move fails if the limit on descriptors was lowered meanwhile. The file then keeps the number that it has.
      if (move(opened[0] as number, first, flags) >= 0) {
        closeNow(opened[0] as number);
        opened[0] = first;
        numbers[0] = -1;
      }
      if (second >= 0 && move(opened[1] as number, second, flags) >= 0) {
        closeNow(opened[1] as number);
        opened[1] = second;
        numbers[1] = -1;
      }
      return returned[0];
    } finally {
      for (const unused of numbers) if (unused >= 0) close(unused);
    }
  };
}
