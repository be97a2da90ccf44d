import { join } from 'node:path';
import { forOwnProgram } from '../../runtime/variables.js';

const nameOf = (entry: string): string => entry.slice(0, entry.indexOf('=', 1)).toUpperCase();

/** `name` is in upper case. The last entry wins. */
export function variable(env: readonly string[], name: string): string | undefined {
  return env.findLast((entry) => nameOf(entry) === name)?.slice(name.length + 1);
}

export const entriesOf = (env: Readonly<Record<string, string | undefined>>): string[] =>
  Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));

/** A worker's `process.env` is a copy, in which case matters. */
export const systemRoot = (): string => variable(entriesOf(process.env), 'SYSTEMROOT') ?? 'C:\\Windows';
export const systemProgram = (name: string): string => join(systemRoot(), 'System32', name);

/** As CreateProcessW wants it: each name once, sorted without regard to case. */
export function environmentBlock(env: readonly string[]): Buffer {
  const entries = new Map(env.map((entry) => [nameOf(entry), entry]));
  // Without it a program can use neither sockets nor cryptography, and Node aborts as it starts.
  if (!entries.has('SYSTEMROOT')) entries.set('SYSTEMROOT', `SystemRoot=${systemRoot()}`);
  const sorted = [...entries.keys()].sort().map((name) => entries.get(name));
  return Buffer.from(`${sorted.join('\0')}\0\0`, 'utf16le');
}

/** The host's, less what would slow or alter a Node process of our own. */
export const helperEnvironment = (): Record<string, string | undefined> => forOwnProgram(Object.entries(process.env));
