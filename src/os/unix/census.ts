// A host with n trees has at least n processes, so if each tree swept the table by itself, stopping them all would take
// n² steps. In such a crowd one sweep, the census, sorts the processes by tree. Each tree then judges, by its own rules
// and as they are now, only those that may be its members.
import { now } from '../../base/clock.js';
import { isSameProcess } from '../processes.js';
import type { Child, ProcessIdentity, ProcessRecord } from '../types.js';
import { peekExited } from './launch/wait.js';

/** Up to this many trees sweep by themselves. */
const CROWD = 16;
/** A census is not used for longer, since it shows none of the members born after it. */
const GOOD_FOR_MS = 100;
/** On an overloaded machine, it lasts this many times what it took, or the host would do little but take them. */
const GOOD_FOR_COSTS = 4;

/** Where a search can start: no member's pid was allocated before `pid`, which was allocated after `time`. */
export interface FirstPid {
  readonly time: number;
  readonly pid: number;
}

/** A kernel hands out pids under one global lock. No machine comes near a million a second. */
export const MAX_PIDS_PER_MS = 1000;
/** A task can keep three numbers in use: its own, its group's and its session's. */
export const PIDS_PER_TASK = 3;

/** `listed` is what `inspect` gave at the time of the listing, on a system whose listing tells that too. */
export type Visitor = (pid: number, listed?: ProcessRecord | null) => boolean;

export interface CensusTable {
  inspect(pid: number): ProcessRecord | null;
  /** As `ProcessTable.sweep`. */
  sweep(visit: Visitor): boolean;
  /** A text that holds every sign by which a tree could know the process. Without one, each tree judges it. */
  signsOn?(pid: number): string | undefined;
}

/** A tree whose command this thread has launched. */
export interface Household {
  readonly leader: ProcessIdentity;
  /** The launch, or the tree's last sweep of its own. An earlier census would lack members that the tree knows. */
  notBefore: number;
  /** Its members have outrun a census, as one does that keeps forking a successor. It uses none from then on. */
  isRestless: boolean;
  /** The looks put off since a census last settled one. */
  looksPutOff: number;
  /** The candidates that an earlier look took for ended, as it does any with an empty environment. */
  followedUp: ReadonlySet<string>;
  /** Whether the leader is uncollected, so that its pid is nobody else's, as a process or as a session. */
  isPinned(): boolean;
  /** The start time of each member last seen. */
  known(): ReadonlyMap<number, number>;
  /** Whether the process is a member even if its start time says that it is older than the leader. */
  vouchesFor?(record: ProcessRecord): boolean;
}

export interface Unclaimed {
  readonly record: ProcessRecord;
  readonly bears: string | undefined;
}

export interface Census {
  readonly table: CensusTable;
  readonly began: number;
  readonly ended: number;
  readonly conclusive: boolean;
  /** The live processes that are proven to be one tree's, and so are no other's. */
  readonly claimed: ReadonlyMap<Household, readonly ProcessIdentity[]>;
  readonly unclaimed: readonly Unclaimed[];
}

const households = new Set<Household>();
let latest: Census | undefined;

export const isCrowded = (): boolean => households.size > CROWD;

/** Undefined for a command whose identity cannot be read. Its tree sweeps by itself. */
export function enrol(child: Child, tree: Pick<Household, 'isPinned' | 'known' | 'vouchesFor'>): Household | undefined {
  let leader: ProcessIdentity | null;
  try {
    leader = child.identity();
  } catch {
    return undefined;
  }
  if (leader === null) return undefined;
  const household = {
    leader,
    notBefore: now(),
    isRestless: false,
    looksPutOff: 0,
    followedUp: new Set<string>(),
    ...tree,
  };
  households.add(household);
  return household;
}

export function withdraw(household: Household | undefined): void {
  if (household !== undefined) households.delete(household);
  if (households.size === 0) latest = undefined;
}

function takeCensus(table: CensusTable): Census {
  const began = now();
  const [byLeader, byMember] = [new Map<number, Household>(), new Map<number, Household>()];
  let firstStart = Number.POSITIVE_INFINITY;
  for (const household of households) {
    firstStart = Math.min(firstStart, household.leader.startTime);
    if (household.isPinned()) byLeader.set(household.leader.pid, household);
    for (const pid of household.known().keys()) byMember.set(pid, household);
  }
  const claimed = new Map<Household, ProcessIdentity[]>();
  const unclaimed: Unclaimed[] = [];
  const claim = (household: Household, member: ProcessIdentity): void =>
    void (claimed.get(household)?.push(member) ?? claimed.set(household, [member]));
  const conclusive = table.sweep((pid, listed) => {
    const led = byLeader.get(pid);
    // Asking after a child of our own is far cheaper than reading its record.
    if (led !== undefined && peekExited(pid) === 0) {
      claim(led, led.leader);
      return false;
    }
    const record = listed === undefined ? table.inspect(pid) : listed;
    if (record === null) return true;
    const knower = byMember.get(pid);
    const household = knower?.known().get(pid) === record.startTime ? knower : byLeader.get(record.sessionId);
    if (household !== undefined) {
      claim(household, record);
      return false;
    }
    const bears = record.startTime >= firstStart ? table.signsOn?.(pid) : undefined;
    // A process loses its signs by exiting.
    if (bears !== undefined && !isSameProcess(table.inspect(pid), record)) return true;
    unclaimed.push({ record, bears });
    return false;
  });
  return { table, began, ended: now(), conclusive, claimed, unclaimed };
}

/** The `since` of a look that must only come after the leader's exit, which has happened. */
export function sinceExitOf(household: Household): number {
  const sawNoLeader = latest?.claimed.get(household)?.some(({ pid }) => pid === household.leader.pid) !== true;
  return latest !== undefined && sawNoLeader ? latest.began : now();
}

/** The latest census if it is fit for this tree, and otherwise a new one. */
export function censusFor(table: CensusTable, household: Household, since: number): Census {
  const isUsable = ({ began, ended }: Census): boolean =>
    began >= Math.max(since, household.notBefore) &&
    now() - ended <= Math.max(GOOD_FOR_MS, GOOD_FOR_COSTS * (ended - began));
  if (latest?.table !== table || !isUsable(latest)) latest = takeCensus(table);
  return latest;
}
