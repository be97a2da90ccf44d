// Deno's `fs` knows only the descriptors that it opened itself, not those that were inherited or that C opened.
import { closeSync, openSync } from 'node:fs';
import { checked } from '../libc.js';
import { close, copyOnto, track, untrack } from '../unix/tracked.js';
import { RUNTIME } from './current.js';

function copyForFs(fd: number): number {
  const copy = openSync('/dev/null', 'r+');
  try {
    return checked('dup', copyOnto(fd, copy));
  } catch (error) {
    closeSync(copy);
    throw error;
  }
}

/** Calls `use` with a number by which `fs` knows the open file. */
export function throughFs<T>(fd: number, use: (fd: number) => T): T {
  if (RUNTIME !== 'deno') return use(fd);
  const copy = copyForFs(fd);
  try {
    return use(copy);
  } finally {
    closeSync(copy);
  }
}

/** Moves the open file to such a number for good. */
export function moveToFs(fd: number): number {
  if (RUNTIME !== 'deno') return fd;
  try {
    return track(copyForFs(fd));
  } finally {
    close(fd);
  }
}

/** Moves a file that `fs` opened to a number that a socket can own. */
export const moveFromFs = (fd: number): number => (RUNTIME === 'deno' ? untrack(track(fd)) : fd);

/** Deno's `fs` knows an inherited descriptor only if Deno passed it on, and must then be the one to close it. */
export function closeInheritedFile(fd: number): void {
  try {
    closeSync(fd);
  } catch {
    if (RUNTIME === 'deno') close(fd);
  }
}
