import type { Pipe } from './types.js';

/** A read or write of this size shows that a pipe is busy. */
export const BUSY_BYTES = 32 * 1024;

/** Wraps two descriptors so that each is closed at most once: a second close could hit another file of that number. */
export function pipeOf(ends: Pick<Pipe, 'read' | 'write'>, close: (fd: number) => void): Pipe {
  const open = new Set([ends.read, ends.write]);
  return { ...ends, close: (end) => void (open.delete(ends[end]) && close(ends[end])) };
}
