// Which process is which, and which descends from which.
import type { ProcessIdentity, ProcessRecord } from './types.js';

/** A pid is used again after its process has ended, so the start times must agree too. */
export const isSameProcess = (seen: ProcessIdentity | null | undefined, known: ProcessIdentity): boolean =>
  seen?.pid === known.pid && seen.startTime === known.startTime;

export const keyOf = ({ pid, startTime }: ProcessIdentity): string => `${pid}:${startTime}`;

/** Whether `a` started after `b`. Start times are coarse, and within one tick pids rise. */
export const isYounger = (a: ProcessIdentity, b: ProcessIdentity): boolean =>
  (a.startTime - b.startTime || a.pid - b.pid) > 0;

/**
 * The roots and every candidate that provably descends from one: a child, or anyone in a session that one leads.
 * A session can only be inherited, and its id cannot be reused while anyone is in it.
 * `mayVouch` is asked of each process before any is added on its account.
 */
export function withDescendants(
  roots: readonly ProcessRecord[],
  candidates: readonly ProcessRecord[],
  mayVouch: (ancestor: ProcessRecord) => boolean = () => true,
): ProcessRecord[] {
  const dependents = new Map<number, ProcessRecord[]>();
  for (const candidate of candidates) {
    for (const ancestor of [candidate.parentPid, candidate.sessionId]) {
      const list = dependents.get(ancestor) ?? [];
      dependents.set(ancestor, list);
      list.push(candidate);
    }
  }
  const family = new Map(roots.map((root) => [root.pid, root]));
  // A Map's iterator also visits what is added on the way.
  for (const ancestor of family.values()) {
    const younger = dependents.get(ancestor.pid)?.filter(({ startTime }) => startTime >= ancestor.startTime) ?? [];
    if (younger.length === 0 || !mayVouch(ancestor)) continue;
    for (const dependent of younger) family.set(dependent.pid, dependent);
  }
  return [...family.values()];
}

const INIT_PID = 1;

type Table = { inspect(pid: number): ProcessRecord | null };

/** The process's parents, nearest first, as far as they can be followed. */
export function* ancestorsOf(table: Table, start: ProcessRecord | null): Generator<ProcessRecord> {
  const seen = new Set<number>();
  for (let child = start; child !== null && child.parentPid > 0 && !seen.has(child.pid); ) {
    seen.add(child.pid);
    child = table.inspect(child.parentPid);
    if (child !== null) yield child;
  }
}

/** Whether an orphan of the host's descendants may be given to this process: the host, an ancestor of it, or init. */
export function isAdopter(table: Table, pid: number): boolean {
  if (pid === process.pid || pid === INIT_PID) return true;
  return [...ancestorsOf(table, table.inspect(process.pid))].some((ancestor) => ancestor.pid === pid);
}

/**
 * A command can hand its environment, marker and all, to a server that was there before it, as a terminal's or an
 * editor's client does. What that server starts is not the command's. A real descendant hangs from the host, or as an
 * orphan from one of the host's ancestors or from init.
 */
export function mayDescendFromHost(table: Table, record: ProcessRecord, leaderStartTime: number): boolean {
  for (const { pid, startTime } of ancestorsOf(table, record)) {
    if (pid === process.pid || pid === INIT_PID || startTime < leaderStartTime) return isAdopter(table, pid);
  }
  return true;
}

/** Under Wine a process has no name while it is being created, and may yet turn out to be a console host. */
export const countProcesses = (members: readonly ProcessRecord[]): number =>
  members.filter(({ name }) => name !== '').length;
