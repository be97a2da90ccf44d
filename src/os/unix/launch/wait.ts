// Waiting for the host's own children, and reading how they ended.
import type { Termination } from '../../../lifecycle/outcome.js';
import { cFunction, lastErrno } from '../../libc.js';
import { signalName } from '../../signals.js';
import type { ExitStatus } from '../../types.js';
import { C, SIGINFO } from '../abi.js';
import { type Field, readField } from '../layout.js';

/** A pid, or on Linux a pidfd, which cannot come to mean another process after other code has collected the child. */
export type WaitTarget = number | { readonly pidfd: number };

const waitid = cFunction('int waitid(int, long, void *, int)');
const wait4 = cFunction('int wait4(int, void *, int, void *)');

const P_PIDFD = 3;
const isDarwin = process.platform === 'darwin';

/** The same on every 64-bit Unix, except that macOS pads its microseconds. */
export const rusageLayout = (microsecondBytes: number) =>
  ({
    size: 144,
    fields: {
      'ru_utime.tv_sec': [0, 8],
      'ru_utime.tv_usec': [8, microsecondBytes],
      'ru_stime.tv_sec': [16, 8],
      'ru_stime.tv_usec': [24, microsecondBytes],
      ru_maxrss: [32, 8],
    },
  }) as const;

const { size, fields } = rusageLayout(isDarwin ? 4 : 8);
const MAXRSS_UNIT = isDarwin ? 1 : 1024;
const RUSAGE_SELF = 0;

const getrusage = cFunction('int getrusage(int, void *)');

const childUsage: Buffer = Buffer.alloc(size);
const hostUsage = Buffer.alloc(size);

/** What `childUsage` says of the child that was just collected. */
function readChildUsage(): Omit<ExitStatus, 'termination'> {
  const read = (field: Field): number => readField(childUsage, field);
  const seconds = read(fields['ru_utime.tv_sec']) + read(fields['ru_stime.tv_sec']);
  const microseconds = read(fields['ru_utime.tv_usec']) + read(fields['ru_stime.tv_usec']);
  // A child starts with its parent's peak as its own, so only a higher figure says anything about the command.
  const peak = read(fields.ru_maxrss);
  // The host's peak only rises, so the last reading mostly settles it.
  if (peak > readField(hostUsage, fields.ru_maxrss)) getrusage(RUSAGE_SELF, hostUsage);
  return {
    cpuMs: (seconds * 1e6 + microseconds) / 1000,
    peakMemoryBytes: peak > readField(hostUsage, fields.ru_maxrss) ? peak * MAXRSS_UNIT : null,
  };
}

/** Every Unix packs a status alike. */
export function decodeStatus(status: number): Termination {
  const signal = status & 0x7f;
  return signal === 0
    ? { kind: 'exited', code: (status >> 8) & 0xff }
    : { kind: 'signaled', signal: signalName(signal) };
}

const info = Buffer.alloc(SIGINFO.size);
const infoField = (name: keyof typeof SIGINFO.fields): number => readField(info, SIGINFO.fields[name]);
const status = new Int32Array(1);

function uninterrupted(call: () => number): number {
  for (;;) {
    const result = call();
    if (result >= 0 || lastErrno() !== 'EINTR') return result;
  }
}

/** Fills `info`, which macOS leaves as it was when there is nothing to report. False when there is no such child. */
function ask(target: WaitTarget | 'any', options: number): boolean {
  const kind = target === 'any' ? C.P_ALL : typeof target === 'number' ? C.P_PID : P_PIDFD;
  const id = target === 'any' ? 0 : typeof target === 'number' ? target : target.pidfd;
  return uninterrupted(() => waitid(kind, id, info.fill(0), options)) === 0;
}

/** The pid of a child that has exited, 0 for none yet, or -1 when there is no such child. Nothing is collected. */
export function peekExited(target: WaitTarget | 'any'): number {
  if (!ask(target, C.WEXITED | C.WNOWAIT | C.WNOHANG)) return -1;
  // macOS also reports a child that is only stopped.
  return infoField('si_code') <= C.CLD_DUMPED ? infoField('si_pid') : 0;
}

/** The signal that has stopped the child since this was last asked, or null. */
export function newStopSignal(target: WaitTarget): string | null {
  const isStopped = ask(target, C.WSTOPPED | C.WNOHANG) && infoField('si_code') === C.CLD_STOPPED;
  return isStopped ? signalName(infoField('si_status')) : null;
}

/** Waits for a child to end, and collects it. How it ended is unknown if other code in the host collected it first. */
export function collect(target: WaitTarget): ExitStatus {
  // Only wait4 gives the resource usage, and it takes no pidfd. A zombie's pid is still its own.
  const pid = typeof target === 'number' ? target : ask(target, C.WEXITED | C.WNOWAIT) ? infoField('si_pid') : 0;
  if (pid <= 0 || uninterrupted(() => wait4(pid, status, 0, childUsage)) !== pid) {
    return { termination: { kind: 'unknown' }, cpuMs: null, peakMemoryBytes: null };
  }
  return { termination: decodeStatus(status[0] as number), ...readChildUsage() };
}
