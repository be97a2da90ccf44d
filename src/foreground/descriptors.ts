import { fstatSync } from 'node:fs';
import { sharesWithParent } from '../os/host/own-start.js';
import { throughFs } from '../os/runtime/fs-numbers.js';

function isOpen(fd: number): boolean {
  try {
    return throughFs(fd, fstatSync) !== undefined;
  } catch {
    return false;
  }
}

/** What a shell's `<(...)` opened for the command. */
function namedIn(words: readonly string[]): number[] {
  const paths = words.flatMap((word) => [...word.matchAll(/\/(?:dev|proc\/self)\/fd\/(\d{1,4})\b/g)]);
  return paths.map(([, fd]) => Number(fd)).filter(isOpen);
}

/** The pipe from which `make -j` hands out job slots. make names it even to a recipe from which it withholds it. */
function jobServer(): number[] {
  const named = [...(process.env.MAKEFLAGS ?? '').matchAll(/--jobserver-(?:auth|fds)=(\d+),(\d+)/g)].at(-1);
  const ends = named?.slice(1).map(Number) ?? [];
  return ends.every(sharesWithParent) ? ends : [];
}

/** The descriptors beyond the standard three that are meant for the command. Node keeps no list of those it inherited. */
export function descriptorsFor(words: readonly string[]): number[] {
  return [...new Set([...namedIn(words), ...jobServer()])].filter((fd) => fd > 2);
}
