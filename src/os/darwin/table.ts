import { now } from '../../base/clock.js';
import { once } from '../../base/once.js';
import { cFunction, koffiObstacle } from '../libc.js';
import { argumentsRoom, query, readWhole, recordsIn, setting, sweepListings } from '../portable/sysctl.js';
import type { EnvironmentBlock, ProcessTable } from '../portable/types.js';
import { unlessHidden } from '../system-error.js';
import type { ProcessIdentity, ProcessRecord } from '../types.js';
import { UNKNOWN_BOOT } from '../types.js';
import type { FirstPid, Visitor } from '../unix/census.js';
import { readField, textOf } from '../unix/layout.js';
import { C, STRUCTS } from './abi.js';
import { darwinHolders } from './holders.js';
import { listPids, pidsBy, pidsSince } from './pids.js';

const getsid = cFunction('int getsid(int)');

const { size, fields } = STRUCTS.kinfo_proc;
const INT_BYTES = 4;
const FIRST_TABLE_BYTES = 1024 * 1024;
const READS = 3;
/** After this, asking about each pid that may be new costs more than reading the whole table. */
const RECENT_MS = 20;
/** Never a session's id, nor a pid. */
const NO_SESSION = -1;

const infoBuffer = Buffer.alloc(size);
/** The kernel refuses a larger buffer, and fills a smaller one with the end of the strings. */
const argumentsBuffer = once(argumentsRoom);

/** Unlike proc_pidinfo, this also tells of zombies and of other users' processes. It is empty for a pid not in use. */
function readInfo(pid: number): Buffer | null {
  const info = query([C.CTL_KERN, C.KERN_PROC, C.KERN_PROC_PID, pid], infoBuffer, ['ESRCH', 'EPERM']);
  return info?.length === size ? info : null;
}

const identityOf = (info: Buffer): ProcessIdentity => ({
  pid: readField(info, fields['kp_proc.p_pid']),
  startTime:
    readField(info, fields['kp_proc.p_starttime.tv_sec']) * 1e6 +
    readField(info, fields['kp_proc.p_starttime.tv_usec']),
});

function recordOf(info: Buffer | null): ProcessRecord | null {
  if (info === null || readField(info, fields['kp_proc.p_stat']) === C.SZOMB) return null;
  const identity = identityOf(info);
  return {
    ...identity,
    name: textOf(info, fields['kp_proc.p_comm']),
    parentPid: readField(info, fields['kp_eproc.e_ppid']),
    groupId: readField(info, fields['kp_eproc.e_pgid']),
    // The structure has no session id. The call fails for a process that has begun to exit.
    sessionId: Math.max(getsid(identity.pid), NO_SESSION),
  };
}

const inspect = (pid: number): ProcessRecord | null => recordOf(readInfo(pid));

/** KERN_PROCARGS2 gives argc, the executable's path, NULs for alignment, the arguments and then the environment. */
function splitArguments(area: Buffer): { argv: string[]; environment: Buffer } {
  const argv: string[] = [];
  let start = area.indexOf(0, INT_BYTES);
  if (start < 0) return { argv, environment: Buffer.alloc(0) };
  while (area[start] === 0) start++;
  for (let left = area.readInt32LE(); left > 0 && start < area.length; left--) {
    const nul = area.indexOf(0, start);
    const end = nul < 0 ? area.length : nul;
    argv.push(area.toString('utf8', start, end));
    start = end + 1;
  }
  return { argv, environment: Buffer.from(area.subarray(start)) };
}

/** Null for a process that has gone or is another user's. The read can also fail for a moment during an exec. */
function readArguments(pid: number): ReturnType<typeof splitArguments> | null {
  for (let read = 0; read < READS; read++) {
    const area = query([C.CTL_KERN, C.KERN_PROCARGS2, pid], argumentsBuffer(), ['EINVAL', 'EIO', 'ESRCH', 'EPERM']);
    if (area !== null) return splitArguments(area);
  }
  return null;
}

/** The whole table, in one call: the kernel walks all of it to answer for one pid, too. Undefined where it is denied. */
const readTable = (): Buffer | undefined =>
  unlessHidden(() =>
    readWhole(FIRST_TABLE_BYTES, (into) => query([C.CTL_KERN, C.KERN_PROC, C.KERN_PROC_ALL], into, ['ENOMEM'])),
  );

/** The Seatbelt profiles of coding agents deny `kern.proc.all`, and allow a list of pids and a question about each. */
const showsWholeTable = once(() => readTable() !== undefined);

const showsPids = once(() => pidsBy(C.PROC_ALL_PIDS, 0).length > 0);

function sweep(visit: Visitor, birth?: FirstPid): boolean {
  if (birth && now() - birth.time < RECENT_MS && showsPids()) return sweepListings(() => pidsSince(birth), visit);
  if (!showsWholeTable()) return sweepListings(listPids, visit);
  const infos = new Map<number, Buffer>();
  const list = (): number[] => {
    infos.clear();
    const table = readTable();
    if (table === undefined) return listPids();
    for (const info of recordsIn(table, size)) infos.set(readField(info, fields['kp_proc.p_pid']), info);
    return [...infos.keys()];
  };
  return sweepListings(list, (pid) => visit(pid, recordOf(infos.get(pid) ?? readInfo(pid))));
}

/** A run in a sandbox that hides every process would be started, and then could not be proved empty. */
const sandboxObstacle = once((): string | null =>
  readInfo(process.pid) !== null && (showsWholeTable() || showsPids())
    ? null
    : 'this sandbox hides the process table: allow process-info-listpids, and sysctl-read of kern.proc.pid',
);

export const darwinTable: ProcessTable = {
  obstacle: () => koffiObstacle() ?? sandboxObstacle(),
  pidScope: once(
    () =>
      unlessHidden(() => setting('kern.bootsessionuuid'))
        ?.toString()
        .replace(/\0.*/s, '') ?? UNKNOWN_BOOT,
  ),
  inspect,
  identify(pid) {
    const info = readInfo(pid);
    return info && identityOf(info);
  },
  commandLine: (pid) => readArguments(pid)?.argv ?? [],
  // With System Integrity Protection, the kernel leaves out the environment of Apple's own programs.
  environment: (pid): EnvironmentBlock => readArguments(pid)?.environment ?? 'blank',
  sweep,
  descriptors: once(() => darwinHolders(darwinTable)),
  forks: () => (require('./forks.js') as typeof import('./forks.js')).darwinForks,
  prepare() {},
  reading: (work) => work(),
};
