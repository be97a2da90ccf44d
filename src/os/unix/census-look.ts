// How one tree of a crowd finds its members by the census, and when it must sweep the table after all.
import { now } from '../../base/clock.js';
import { isSameProcess, keyOf } from '../processes.js';
import { MAX_LOOKS_PUT_OFF, type ProcessIdentity } from '../types.js';
import { type Census, type CensusTable, censusFor, type Household, type Unclaimed, type Visitor } from './census.js';

/** A tree whose members outrun this many censuses in one look sweeps by itself. */
const MAX_ROUNDS = 2;

/** A process that may be a member, with what tied it to the tree when the census saw it. */
interface Candidate extends ProcessIdentity {
  readonly sessionId?: number;
  readonly boreSign?: boolean;
  /** Nothing tied it: its signs, or an ancestor's, could not be read. Every older tree has it as a candidate. */
  readonly isUnreadable?: boolean;
}

const hasSign = (bears: string | undefined, signs: readonly string[]): boolean =>
  signs.some((sign) => bears?.includes(sign));

function candidatesOf(household: Household, signs: readonly string[], census: Census): Candidate[] {
  const { leader } = household;
  const found = new Map<number, Candidate>(census.claimed.get(household)?.map((member) => [member.pid, member]));
  const others: Unclaimed[] = [];
  for (const other of census.unclaimed) {
    const { record, bears } = other;
    const isYoung = record.startTime >= leader.startTime;
    const boreSign = isYoung && hasSign(bears, signs);
    const isKnown = household.known().has(record.pid) || household.vouchesFor?.(record);
    if (boreSign || isKnown || record.sessionId === leader.pid) found.set(record.pid, { ...record, boreSign });
    else if (isYoung) others.push(other);
  }
  for (const isUnreadable of [false, true]) {
    for (let before = -1; before < found.size; ) {
      before = found.size;
      for (const { record, bears } of others) {
        const isCandidate =
          (isUnreadable && bears === undefined) || found.has(record.parentPid) || found.has(record.sessionId);
        if (isCandidate && !found.has(record.pid)) found.set(record.pid, { ...record, isUnreadable });
      }
    }
  }
  return [...found.values()];
}

/** One look of one tree, which shows each process to `visit` once, however many censuses list it. */
class Look {
  /** The candidates that `visit` took for ended. */
  readonly ended = new Set<string>();
  readonly #visited = new Map<number, number>();

  constructor(
    private readonly table: CensusTable,
    private readonly household: Household,
    private readonly signs: readonly string[],
    private readonly visit: Visitor,
  ) {}

  /** Visits the candidates, and returns those that may have forked behind the census. */
  unsettledIn(census: Census): Candidate[] {
    return candidatesOf(this.household, this.signs, census).filter((candidate) => this.#mayHaveForked(candidate));
  }

  #mayHaveForked(candidate: Candidate): boolean {
    const { table, household } = this;
    const { pid, startTime, sessionId, boreSign } = candidate;
    if (this.#visited.get(pid) === startTime) return false;
    this.#visited.set(pid, startTime);
    if (this.visit(pid)) {
      this.ended.add(keyOf(candidate));
      return true;
    }
    if (candidate === household.leader && household.isPinned()) return false;
    const record = table.inspect(pid);
    // A stranger who has taken its pid would hide its end.
    if (!isSameProcess(record, candidate)) return true;
    if (household.known().get(pid) === startTime) return false;
    // One that has left the tree since the census is as good as ended: it may have forked first.
    return record?.sessionId !== sessionId || (boreSign === true && !hasSign(table.signsOn?.(pid), this.signs));
  }

  /** It only looks ended, and its census began after the look that first said so. */
  isFollowedUp(candidate: Candidate): boolean {
    return (
      this.household.followedUp.has(keyOf(candidate)) && isSameProcess(this.table.inspect(candidate.pid), candidate)
    );
  }

  /** Sweeps the table for the processes that no census has shown. */
  sweepTheRest(): boolean {
    const { table, visit } = this;
    const isVisited = (pid: number): boolean =>
      this.#visited.has(pid) && this.#visited.get(pid) === table.inspect(pid)?.startTime;
    return table.sweep((pid, listed) => !isVisited(pid) && visit(pid, listed));
  }
}

/** `outrun` by the tree's own members, or in `doubt` for a reason that every tree of the host shares. */
function consultCensus(
  table: CensusTable,
  household: Household,
  look: Look,
  since: number,
): 'settled' | 'doubt' | 'outrun' {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const census = censusFor(table, household, round === 0 ? since : Number.POSITIVE_INFINITY);
    const unsettled = look.unsettledIn(census);
    if (unsettled.some(({ isUnreadable }) => !isUnreadable)) continue;
    return census.conclusive && unsettled.every((candidate) => look.isFollowedUp(candidate)) ? 'settled' : 'doubt';
  }
  return 'outrun';
}

/**
 * Shows `visit` every pid that may be a member's, from a census that began no earlier than `since`, and says whether
 * none can have been missed. `visit` returns true for a process that has ended, and so may have forked behind the census.
 * `signs` are the tree's mark and its outputs, as `signsOn` would give them.
 *
 * False may only mean that the look was put off, and must be made again. Where no census will do, it sweeps the table.
 */
export function sweepHousehold(
  table: CensusTable,
  household: Household,
  signs: readonly string[],
  since: number,
  visit: Visitor,
): boolean {
  const look = new Look(table, household, signs, visit);
  const finding = household.isRestless ? 'outrun' : consultCensus(table, household, look, since);
  if (finding === 'settled') {
    household.looksPutOff = 0;
    return true;
  }
  household.notBefore = now();
  if (finding === 'outrun') household.isRestless = true;
  else household.followedUp = look.ended;
  if (finding === 'outrun' || household.looksPutOff === MAX_LOOKS_PUT_OFF) return look.sweepTheRest();
  // If each tree took a new census now, none would serve a second tree.
  household.looksPutOff++;
  return false;
}
