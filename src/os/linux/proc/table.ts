import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { koffiObstacle } from '../../libc.js';
import { markerFileName } from '../../portable/session/marker-file.js';
import type { DescriptorTable, EnvironmentBlock, ProcessTable } from '../../portable/types.js';
import { unless } from '../../system-error.js';
import { C } from '../../unix/abi.js';
import { isRecent, lastPid, sweep, watchForTurn } from '../lineage/sweep.js';
import { flagsOf, procHolders } from './holders.js';
import { openFiles, targetsOf, UNREADABLE } from './open-files.js';
import { commandLine, inspect, pidScope, statFields } from './proc.js';
import { identify, reserveDescriptors, withSpareDescriptors } from './reserve.js';

// Fields of proc_pid_stat(5), counted from the state.
const [MEMORY_SIZE, START_OF_CODE] = [20, 23];
const READS = 3;

/** An exec gives a process its new memory first, then its environment, and says where its code starts last. */
function isLoading(pid: number | 'self'): boolean {
  const fields = statFields(pid);
  return fields[MEMORY_SIZE] !== '0' && fields[START_OF_CODE] === '0';
}

function environment(pid: number): EnvironmentBlock {
  // An exec between the opening and the reading also leaves nothing to read.
  for (let read = 0; read < READS; read++) {
    const bytes = unless(['ENOENT', 'ESRCH', 'EACCES', 'EPERM'], () => readFileSync(`/proc/${pid}/environ`));
    if (bytes === undefined) break;
    if (bytes.length > 0) return bytes;
    // An emulated kernel may show no start of code for any process.
    if (isLoading(pid) && !isLoading('self')) return 'changing';
  }
  return 'blank';
}

function holdsMarkerFile(pid: number, marker: string, fd?: number): boolean {
  // Most strangers have no such descriptor, and an error of `fs` costs more than this question.
  if (fd !== undefined && !existsSync(`/proc/${pid}/fdinfo/${fd}`)) return false;
  const files =
    fd === undefined
      ? [...openFiles(pid)]
      : [{ fd, target: unless(UNREADABLE, () => readlinkSync(`/proc/${pid}/fd/${fd}`)) }];
  const ending = `/${markerFileName(marker)} (deleted)`;
  // A launch from another thread of the host has a close-on-exec copy, between its fork and its exec.
  return files.some((file) => file.target?.endsWith(ending) && (flagsOf(pid, file.fd) & C.O_CLOEXEC) === 0);
}

function obstacle(): string | null {
  const self = unless(['ENOENT', 'EINVAL'], () => readlinkSync('/proc/self'));
  return self === String(process.pid) ? koffiObstacle() : "it needs this pid namespace's own /proc";
}

const descriptors: DescriptorTable = { ...procHolders, holdsMarkerFile };

export const procTable: ProcessTable = {
  obstacle,
  pidScope,
  inspect,
  identify,
  commandLine,
  environment,
  descriptors: () => descriptors,
  sweep: (visit, birth) => sweep(birth ?? null, visit),
  isRecent,
  lastPid,
  watchForTurn,
  signsOn(pid) {
    // The descriptors come first: a process that loses them by exiting has by then no environment either.
    const [targets, variables] = [targetsOf(pid), environment(pid)];
    return typeof variables === 'string' ? undefined : `${targets}\n${variables.toString('latin1')}`;
  },
  prepare: reserveDescriptors,
  reading: withSpareDescriptors,
};
