import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { now } from '../../../base/clock.js';
import { untilIdle } from '../../host/idle.js';
import { unlessHidden } from '../../system-error.js';
import { type FirstPid, MAX_PIDS_PER_MS, PIDS_PER_TASK } from '../../unix/census.js';
import { listPids } from '../proc/proc.js';

/** After a wrap, the kernel skips these. */
const RESERVED_PIDS = 300;
/** Trying every number in a range longer than this many times the tasks costs more than listing /proc. */
const RANGE_TO_TASKS = 2;
const RECENT_PIDS = 64;
const MAX_ROUNDS = 64;
const COUNTER = '/proc/loadavg';

function openCounter(): { fd: number; pidMax: number } | null {
  try {
    const pidMax = Number(readFileSync('/proc/sys/kernel/pid_max', 'latin1'));
    // lxcfs mounts a file of its own here, whose last field follows other pids.
    return statSync(COUNTER).dev === statSync('/proc/self').dev ? { fd: openSync(COUNTER, 'r'), pidMax } : null;
  } catch {
    return null;
  }
}

const counterFile = untilIdle(openCounter, (file) => file && closeSync(file.fd));
const line = Buffer.alloc(128);

interface Counter {
  readonly lastPid: number;
  readonly tasks: number;
  readonly pidMax: number;
}

/** Null where /proc/loadavg does not follow our pids, as under gVisor, which prints zeroes. */
function readCounter(): Counter | null {
  const file = counterFile();
  if (file === null) return null;
  const fields = line.toString('latin1', 0, readSync(file.fd, line, 0, line.length, 0)).split(/[ /]/);
  const lastPid = Number(fields[5]);
  return lastPid > 0 ? { lastPid, tasks: Number(fields[4]), pidMax: file.pidMax } : null;
}

export const lastPid = (): number | undefined => readCounter()?.lastPid;

/** The counter must hand out at least this many pids to come back to where it is. */
const freePids = ({ pidMax, tasks }: Counter): number => pidMax - RESERVED_PIDS - tasks * PIDS_PER_TASK;

/** Those of the whole machine, threads too. */
const countForks = (): number =>
  Number(/^processes (\d+)/m.exec(unlessHidden(() => readFileSync('/proc/stat', 'latin1')) ?? '')?.[1]);

export function watchForTurn(): (() => boolean) | undefined {
  const [before, counter] = [countForks(), readCounter()];
  return before > 0 && counter !== null ? () => countForks() - before >= freePids(counter) : undefined;
}

function range(first: number, last: number): number[] {
  const pids: number[] = [];
  for (let pid = first; pid <= last; pid++) pids.push(pid);
  return pids;
}

/** Whether the counter went past a pid between two readings, perhaps by way of a wrap. */
function wasPassed(pid: number, from: number | undefined, to: number | undefined): boolean {
  if (from === undefined || to === undefined) return false;
  return from <= to ? pid > from && pid <= to : pid > from || pid <= to;
}

/**
 * Shows `visit` every pid that may be a member's, and says whether none can have been missed.
 *
 * No look at the process table is atomic: a member can fork behind the look and exit ahead of it. `visit` returns true
 * for a pid that may have done so, having vanished or died, and the sweep goes on until a round has no such pid.
 */
export function sweep(birth: FirstPid | null, visit: (pid: number) => boolean): boolean {
  const visitAll = (pids: readonly number[]): boolean => pids.filter((pid) => visit(pid)).length > 0;
  const listed = new Set<number>();
  let covered = birth;
  let mustList = birth === null;
  let beforeListing: number | undefined;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const time = now();
    const counter = readCounter();
    let unsettled: boolean;
    if (counter !== null && covered !== null && !mustList && isRangeComplete(covered, counter)) {
      unsettled = visitAll(range(covered.pid, counter.lastPid));
    } else {
      const [pids, after] = [listPids(), lastPid()];
      const isFirst = listed.size === 0;
      // A listed process that was just ahead of the counter may have ended, and its pid be a member's by now.
      for (const pid of listed) if (wasPassed(pid, beforeListing, after)) listed.delete(pid);
      beforeListing = counter?.lastPid;
      const fresh = pids.filter((pid) => !listed.has(pid));
      for (const pid of fresh) listed.add(pid);
      const hasWrapped = after !== undefined && after < (beforeListing ?? 0);
      mustList = visitAll(fresh) || hasWrapped;
      // A first listing is always followed up: after a wrap, a child's place in it is before its parent's.
      unsettled = mustList || isFirst;
    }
    if (!unsettled) return true;
    covered = counter && { time, pid: counter.lastPid + 1 };
  }
  return false;
}

/** Whether so few pids have been handed out since a birth that trying each costs less than a share in a census. */
export function isRecent(birth: FirstPid): boolean {
  const counter = readCounter();
  return counter !== null && counter.lastPid - birth.pid < RECENT_PIDS && isRangeComplete(birth, counter);
}

/** Whether the pids since a birth are one short range, because the counter cannot have gone round. */
function isRangeComplete(birth: FirstPid, counter: Counter): boolean {
  const length = counter.lastPid + 1 - birth.pid;
  const isShort = length >= 0 && length <= counter.tasks * RANGE_TO_TASKS;
  return isShort && (now() - birth.time) * MAX_PIDS_PER_MS < freePids(counter);
}
