// What a child of the main thread would inherit now, beside its arguments, variables, directory and descriptors.
import { statSync } from 'node:fs';
import { cFunction } from '../../libc.js';
import { ABI } from '../abi.js';
import { readProcFile, statFields } from '../proc/proc.js';

const readlink = cFunction('long readlink(const char *, void *, size_t)');
const syscall = cFunction('long syscall(long, long, long)');

const STATUS_LINES = /^(?:Umask|Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp|Speculation|THP_|Cpus_allowed|Mems_allowed).*/gm;
const FILES = [
  ...['limits', 'cgroup', 'oom_score_adj', 'personality', 'timerslack_ns', 'coredump_filter', 'loginuid'],
  ...['attr/current', 'attr/exec'],
];
const NAMESPACES = ['mnt', 'net', 'uts', 'ipc', 'user', 'cgroup', 'pid_for_children', 'time_for_children'];
// Fields of proc_pid_stat(5), counted from the state.
const [NICE, REALTIME_PRIORITY, POLICY] = [16, 37, 38];
const IOPRIO_WHO_PROCESS = 1;

const target = Buffer.allocUnsafeSlow(4096);

/** Empty when the link cannot be read. */
export function readProcLink(pid: number | 'self', name: string): string {
  return target.toString('latin1', 0, Math.max(0, readlink(`/proc/${pid}/${name}`, target, target.length)));
}

function readOwn(name: string): string | null {
  try {
    return readProcFile('self', name);
  } catch (error) {
    // Without a security module, these files exist but cannot be read.
    if (name.startsWith('attr/')) return null;
    throw error;
  }
}

/** The root has the same name after a chroot. */
function identityOf(path: string): string {
  const { dev, ino } = statSync(path, { bigint: true });
  return `${dev}:${ino}`;
}

/** A text that changes when any of it does. */
export function inheritance(): string {
  const stat = statFields('self');
  return [
    readOwn('status')?.match(STATUS_LINES),
    ...FILES.map(readOwn),
    ...NAMESPACES.map((name) => readProcLink('self', `ns/${name}`)),
    ...[stat[NICE], stat[REALTIME_PRIORITY], stat[POLICY], syscall(ABI.ioprioGet, IOPRIO_WHO_PROCESS, 0)],
    identityOf('/'),
  ].join('\n');
}
