import { now } from '../../base/clock.js';
import { cFunction, lastErrno } from '../libc.js';
import { readWhole, recordsIn } from '../portable/sysctl.js';
import { SystemError } from '../system-error.js';
import { type FirstPid, MAX_PIDS_PER_MS, PIDS_PER_TASK } from '../unix/census.js';
import { C } from './abi.js';

const procListPids = cFunction('int proc_listpids(uint32_t, uint32_t, void *, int)');

const PID_BYTES = 4;
const FIRST_LIST_BYTES = 16 * 1024;

/** `kind` is a `PROC_` constant that says what `value` selects. A failure looks like an empty list. */
export function pidsBy(kind: number, value: number): number[] {
  const pids = readWhole(FIRST_LIST_BYTES, (into) =>
    into.subarray(0, Math.max(procListPids(kind, value, into, into.length), 0)),
  );
  return Array.from(recordsIn(pids, PID_BYTES), (pid) => pid.readInt32LE());
}

export function listPids(): number[] {
  const pids = pidsBy(C.PROC_ALL_PIDS, 0);
  if (pids.length === 0) throw new SystemError('proc_listpids', lastErrno());
  return pids;
}

/** XNU counts up to this, and then starts again at `FIRST_REUSED_PID`. */
const PID_MAX = 99_999;
const FIRST_REUSED_PID = 100;

/** The pids in use that the counter can have reached since a birth. */
export function pidsSince(birth: FirstPid): number[] {
  const pids = listPids();
  const reach = (now() - birth.time) * MAX_PIDS_PER_MS + pids.length * PIDS_PER_TASK + FIRST_REUSED_PID;
  return pids.filter((pid) => (pid - birth.pid + PID_MAX) % PID_MAX <= reach);
}
