// What this process was started with, where Node's account of it has lost something. Only Linux shows the original.
import '../runtime/checked.js';
import { constants, fstatSync, lstatSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { once } from '../../base/once.js';
import { isSameFile } from '../files/types.js';
import { fromBytes, toBytes } from './raw-bytes.js';

const REPLACEMENT = '\ufffd';

function original(file: 'cmdline' | 'environ'): string[] {
  try {
    return fromBytes(readFileSync(`/proc/self/${file}`))
      .split('\0')
      .slice(0, -1);
  } catch {
    return [];
  }
}

const asNodeReads = (exact: string): string => toBytes(exact).toString();

/** Restores the bytes that are not UTF-8 in `words`, which must be the last words of `process.argv`. */
export function exactArguments(words: readonly string[]): readonly string[] {
  if (!words.some((word) => word.includes(REPLACEMENT))) return words;
  const exact = original('cmdline').slice(-words.length);
  // Setting the process's title overwrites the original.
  return exact.map(asNodeReads).join('\0') === words.join('\0') ? exact : words;
}

export type Variable = readonly [name: string, value: string];

const byNodeName = (variables: readonly Variable[]): Map<string, Variable> =>
  new Map(variables.map((variable) => [asNodeReads(variable[0]), variable]));

let originalVariables = once(() =>
  byNodeName(
    original('environ').flatMap((entry): Variable[] => {
      const equals = entry.indexOf('=');
      return equals > 0 ? [[entry.slice(0, equals), entry.slice(equals + 1)]] : [];
    }),
  ),
);

/** Restores the bytes that are not UTF-8 in a variable's value, unless the host has changed it since its start. */
export function exactValue(name: string, value: string): string {
  const exact = value.includes(REPLACEMENT) ? originalVariables().get(name)?.[1] : undefined;
  return exact !== undefined && asNodeReads(exact) === value ? exact : value;
}

/** Reads the variables that are set. `Object.keys` is avoided, as it asks of each name whether it is enumerable. */
export function readVariables(names: readonly string[] = Object.getOwnPropertyNames(process.env)): Variable[] {
  const host = process.env;
  const variables: Variable[] = [];
  for (const name of names) {
    const value = host[name];
    if (typeof value === 'string') variables.push([name, exactValue(name, value)]);
    else if (/^\d+$|\ufffd/.test(name)) {
      // Node lists a name that is a number or not UTF-8, but can neither read nor change it.
      const unreadable = originalVariables().get(name);
      if (unreadable !== undefined) variables.push(unreadable);
    }
  }
  return variables;
}

let heldVariables: (() => readonly Variable[]) | undefined;

/**
 * Caches the variables, for runhold's own programs, where they do not change. Reading n takes the C library n² steps.
 */
export function readVariablesOnce(): void {
  heldVariables = once(readVariables);
}

/** Makes this process behave as if it had been started with exactly these. They do not change afterwards. */
export function replaceVariables(variables: readonly Variable[]): void {
  const wanted = byNodeName(variables);
  for (const name of Object.getOwnPropertyNames(process.env)) if (!wanted.has(name)) delete process.env[name];
  for (const [name, [, value]] of wanted) if (process.env[name] !== value) process.env[name] = value;
  originalVariables = () => wanted;
  heldVariables = () => variables;
}

export const hostVariables = (): readonly Variable[] => (heldVariables ?? readVariables)();

/** Whether the parent has the same file under that number. If so, it is not one that Node opened for itself. */
export function sharesWithParent(fd: number): boolean {
  try {
    return isSameFile(fstatSync(fd, { bigint: true }), statSync(`/proc/${process.ppid}/fd/${fd}`, { bigint: true }));
  } catch {
    return false;
  }
}

/** Node undoes the ignoring of SIGHUP. What remains of nohup(1) at a terminal is a stdin of /dev/null, write-only. */
export const isUnderNohup: () => boolean = once(() => {
  try {
    const link = '/proc/self/fd/0';
    return (lstatSync(link).mode & constants.S_IRUSR) === 0 && readlinkSync(link) === '/dev/null';
  } catch {
    return false;
  }
});

/** Set to 1, it makes Linux take the path that macOS takes. */
export const PORTABLE_VARIABLE = 'RUNHOLD_PORTABLE';

/** Read once, since a process cannot change paths while it has children. */
export const isPortableForced: boolean = process.env[PORTABLE_VARIABLE] === '1';
