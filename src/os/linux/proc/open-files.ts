// What a process has open, as /proc/PID/fd shows it.
import { readdirSync, readlinkSync } from 'node:fs';
import { unless } from '../../system-error.js';
import { readProcFile } from './proc.js';

/** The process or the descriptor has gone, or the process is another user's. */
export const UNREADABLE: readonly string[] = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM'];
const ACCESS_MODE = 0o3;
const [READ_ONLY, WRITE_ONLY] = [0, 1];

export interface OpenFile {
  readonly fd: number;
  /** A path, `pipe:[INODE]`, `socket:[INODE]` or `anon_inode:KIND`. */
  readonly target: string;
}

/** Each is read only when it is asked for. Nothing for a process that cannot be looked into. */
export function* openFiles(pid: number): Generator<OpenFile> {
  for (const fd of unless(UNREADABLE, () => readdirSync(`/proc/${pid}/fd`)) ?? []) {
    const target = unless(UNREADABLE, () => readlinkSync(`/proc/${pid}/fd/${fd}`));
    if (target !== undefined) yield { fd: Number(fd), target };
  }
}

export function* socketInodes(pid: number): Generator<string> {
  for (const { target } of openFiles(pid)) if (target.startsWith('socket:[')) yield target.slice('socket:['.length, -1);
}

/** How a descriptor was opened. Null when it has been closed. */
export function accessOf(pid: number, fd: number): { reads: boolean; writes: boolean } | null {
  const flags = /^flags:\s*(\d+)/m.exec(readProcFile(pid, `fdinfo/${fd}`) ?? '')?.[1];
  if (flags === undefined) return null;
  const mode = Number.parseInt(flags, 8) & ACCESS_MODE;
  return { reads: mode !== WRITE_ONLY, writes: mode !== READ_ONLY };
}

export function hasOutputWithheldFrom(pid: number, otherPid: number): boolean {
  const targetsOf = (holder: number): string[] => [...openFiles(holder)].map(({ target }) => target);
  const outputs = [...openFiles(pid)].filter(
    ({ fd, target }) => (fd === 1 || fd === 2) && /^(pipe|socket):/.test(target),
  );
  if (outputs.length === 0) return false;
  const [host, other] = [targetsOf(process.pid), targetsOf(otherPid)];
  return other.length > 0 && outputs.some(({ target }) => host.includes(target) && !other.includes(target));
}

/** What a process has open, one to a line. */
export const targetsOf = (pid: number): string => Array.from(openFiles(pid), ({ target }) => target).join('\n');
