// The pipes and terminals through which a host can give its commands input.
import { closeSync, constants, openSync } from 'node:fs';
import { cVariadic, lastErrno } from '../../libc.js';
import { unless } from '../../system-error.js';
import { accessOf, openFiles, UNREADABLE } from '../proc/open-files.js';
import { read, readProcFile, statFields } from '../proc/proc.js';

const ioctl = cVariadic('int ioctl(int, unsigned long, ...)', 'void *');

// Fields of proc_pid_stat(5), counted from the state.
const [GROUP, TERMINAL, FOREGROUND_GROUP] = [2, 4, 5];
const PTS_MAJOR = 136;
const TCGETS = 0x5401;
/** Of `c_lflag`, the fourth word of the kernel's `termios`. */
const [LOCAL_MODES, ICANON] = [3, 0o2];

export const isTerminal = (target: string): boolean => target.startsWith('/dev/pts/');

/** What `/dev/tty` means to the process, if that is a pseudo-terminal, and whether it may read from it. */
export function controllingTerminal(pid: number): { path: string; isInForeground: boolean } | undefined {
  const fields = statFields(pid);
  const device = Number(fields[TERMINAL]);
  if (((device >>> 8) & 0xfff) !== PTS_MAJOR) return undefined;
  const minor = (device & 0xff) | ((device >>> 12) & 0xfff00);
  return { path: `/dev/pts/${minor}`, isInForeground: fields[GROUP] === fields[FOREGROUND_GROUP] };
}

/**
 * As /proc/PID/fd names them: the pipes that the host can write to, the terminals that it has made, and its own stdin
 * and terminal, which it may have lent. A pipe or a terminal between two members of a tree is none of these.
 */
function readInputs(hostPid: number): Set<string> {
  const inputs = [...openFiles(hostPid)].flatMap(({ fd, target }) => {
    if (target.endsWith('/ptmx')) {
      const index = /^tty-index:\s*(\d+)/m.exec(readProcFile(hostPid, `fdinfo/${fd}`) ?? '')?.[1];
      return index === undefined ? [] : `/dev/pts/${index}`;
    }
    if (fd === 0) return target.startsWith('/') && !isTerminal(target) ? [] : target;
    return fd > 2 && target.startsWith('pipe:') && accessOf(hostPid, fd)?.writes ? target : [];
  });
  const own = controllingTerminal(hostPid);
  return new Set(own ? [...inputs, own.path] : inputs);
}

const justRead = new Map<number, ReadonlySet<string>>();

/** Trees that are looked into in one go share a reading, since a host with many runs has thousands of descriptors. */
export function inputsOf(hostPid: number): ReadonlySet<string> {
  const inputs = justRead.get(hostPid) ?? readInputs(hostPid);
  justRead.set(hostPid, inputs);
  void Promise.resolve().then(() => justRead.clear());
  return inputs;
}

function askTerminal(path: string, ask: (fd: number) => boolean): boolean {
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
  const fd = unless([...UNREADABLE, 'EIO', 'ENXIO', 'EBUSY'], () => openSync(path, flags));
  if (fd === undefined) return false;
  try {
    return ask(fd);
  } finally {
    closeSync(fd);
  }
}

/** Whether the terminal hands over single keys, as line editors and full-screen programs have it do. */
export const takesKeys = (path: string): boolean =>
  askTerminal(path, (fd) => {
    const modes = new Uint32Array(16);
    return ioctl(fd, TCGETS, modes) === 0 && ((modes[LOCAL_MODES] ?? ICANON) & ICANON) === 0;
  });

/** A blocked reader holds the terminal's read lock. So a read of no bytes, which takes nothing, fails just then. */
export const hasBlockedReader = (path: string): boolean =>
  askTerminal(path, (fd) => read(fd, Buffer.alloc(1), 0) < 0 && lastErrno() === 'EAGAIN');
