// The control files of a cgroup v2 group.
import { closeSync, constants, existsSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unless } from '../../system-error.js';

/** A nested run may remove its own group at any moment, and a threaded group lists no processes. */
const NOTHING_THERE = ['ENOENT', 'ENODEV', 'EOPNOTSUPP', 'ENOTSUP', 'ESRCH'];

export const unlessGone = <T>(work: () => T, otherwise: T): T => unless(NOTHING_THERE, work) ?? otherwise;

/** Empty when the group, or the file's controller, is not there. */
export const readControl = (folder: string, name: string): string =>
  unlessGone(() => readFileSync(join(folder, name), 'utf8'), '');

/** Does nothing when the group, or the file's controller, is not there. `isWanted` is asked at the last moment. */
export const writeControl = (
  folder: string,
  name: string,
  value: number | string,
  isWanted = (): boolean => true,
): void =>
  unlessGone(() => {
    // Only root may open `cgroup.kill` for reading too, and `w` would try to create a file that is missing.
    const fd = openSync(join(folder, name), constants.O_WRONLY);
    try {
      if (isWanted()) writeFileSync(fd, String(value));
    } finally {
      closeSync(fd);
    }
  }, undefined);

/** The pids or controllers in a file that lists them. */
export const readList = (folder: string, name: string): string[] => readControl(folder, name).match(/\S+/g) ?? [];

/** One number from a file of `key value` lines. */
export function readCounter(folder: string, name: string, key: string): number | undefined {
  const line = readControl(folder, name)
    .split('\n')
    .find((each) => each.startsWith(`${key} `));
  return line === undefined ? undefined : Number(line.slice(key.length));
}

/** The files by which runtimes size their heaps and thread pools. Node and Go read only those of their own group. */
const SIZING_FILES = ['memory.max', 'memory.high', 'cpu.max'];

/** The group's own limits on memory and CPU, as each file's name and text. */
export function limitsOn(folder: string): [name: string, text: string][] {
  // Every launch asks, and a read that throws costs many times this look.
  return SIZING_FILES.filter((name) => existsSync(join(folder, name)))
    .map((name): [string, string] => [name, readControl(folder, name)])
    .filter(([, text]) => /^\d/.test(text));
}

/** The amount in a limit's file, which for `cpu.max` is in processors. Infinite when there is no limit. */
export function readLimit(folder: string, name: string): number {
  const [amount = Number.NaN, period = 1] = readList(folder, name).map(Number);
  return Number.isNaN(amount) ? Number.POSITIVE_INFINITY : amount / period;
}
