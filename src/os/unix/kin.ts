// A look reads one process after another, and may be held up for any time in between. Meanwhile a member can end and
// its pid, or its session's id, pass to a stranger. So a member vouches for others only if it is still there once
// they have all been read.
import { isSameProcess, withDescendants } from '../processes.js';
import type { ProcessIdentity, ProcessRecord } from '../types.js';

export interface KinTable {
  inspect(pid: number): ProcessRecord | null;
  /** Also of a zombie, which still has its pid. */
  identify(pid: number): ProcessIdentity | null;
}

/** Whether a member that was seen in the session still is, so that its id cannot have changed hands since. */
export function holdsSession(table: KinTable, members: readonly ProcessRecord[], id: number | undefined): boolean {
  return members.some((member) => {
    const record = member.sessionId === id ? table.inspect(member.pid) : null;
    return isSameProcess(record, member) && record?.sessionId === id;
  });
}

/** The members, and those of the `others` that descend from one. Call it when both have been read. */
export const withKin = (
  table: KinTable,
  members: readonly ProcessRecord[],
  others: readonly ProcessRecord[],
): ProcessRecord[] =>
  withDescendants(members, others, (ancestor) => isSameProcess(table.identify(ancestor.pid), ancestor));
