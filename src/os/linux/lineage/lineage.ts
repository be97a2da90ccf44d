import { now } from '../../../base/clock.js';
import { quote, Refusal } from '../../../base/errors.js';
import { cFunction } from '../../libc.js';
import { isYounger } from '../../processes.js';
import type {
  Boundary,
  BoundaryDriver,
  Child,
  ChildListener,
  KillSteps,
  LaunchSpec,
  MemberList,
  ProcessIdentity,
  ProcessRecord,
  TreeIdentity,
} from '../../types.js';
import type { CensusTable, FirstPid, Household } from '../../unix/census.js';
import { enrol, isCrowded, sinceExitOf, withdraw } from '../../unix/census.js';
import { sweepHousehold } from '../../unix/census-look.js';
import { freezeAndKill, withoutPause } from '../../unix/freeze.js';
import { inheritedOutput, writtenOutputs } from '../../unix/holders.js';
import { holdsSession, type KinTable, withKin } from '../../unix/kin.js';
import { procHolders } from '../proc/holders.js';
import { targetsOf } from '../proc/open-files.js';
import { signalProcess, watchProcess } from '../proc/pidfd.js';
import { inspect, pidScope } from '../proc/proc.js';
import { identify, withSpareDescriptors } from '../proc/reserve.js';
import { adoptOrphans, isAdoptedOrphan } from '../spawn/children.js';
import { launchChild } from '../spawn/launch.js';
import { kernelObstacle } from '../spawn/support.js';
import { isRecent, sweep } from './sweep.js';
import { keysOn, Tag, tagObstacle } from './tag.js';

const getsid = cFunction('int getsid(int)');

const NOBODY: MemberList = { members: [], conclusive: true };
const TABLE: CensusTable & KinTable = {
  inspect,
  identify,
  sweep: (visit) => sweep(null, visit),
  signsOn(pid) {
    const keys = keysOn(pid);
    return keys && `${keys}\n${targetsOf(pid)}`;
  },
};

/**
 * A tree known by its tag, its sessions, its parent chain and the holders of its output, and in a subreaper by
 * adoption too.
 */
class Lineage implements Boundary {
  readonly identity: TreeIdentity;
  readonly watch = watchProcess;
  readonly isCrowded = isCrowded;
  #birth: FirstPid | null = null;
  #household: Household | undefined;
  #child: Child | undefined;
  #leaderPid: number | undefined;
  /** Until the leader is collected, its pid can be nobody else's, as a process or as a session. */
  #leaderPinned = false;
  #leaderExited = false;
  /** Other code in the host collected the leader, so whoever is left in its session may be ours or a stranger. */
  #isSessionInDoubt = false;
  /** The start time of each member last seen, which keeps it a member after it loses its tag and its parent. */
  #known = new Map<number, number>();
  /** Set once the tree is proven empty. It then stays empty, since nobody is left to fork. */
  #isOver = false;
  readonly #tag: Tag;
  readonly #ownsOrphans: boolean;

  constructor(tag: Tag, ownsOrphans: boolean, leader?: ProcessIdentity) {
    this.#tag = tag;
    this.#ownsOrphans = ownsOrphans;
    this.identity = { boundary: 'lineage', key: tag.key, pidScope: pidScope() };
    this.#leaderPid = leader?.pid;
    if (leader !== undefined) this.#known.set(leader.pid, leader.startTime);
  }

  launch(spec: LaunchSpec, listener: ChildListener): Child {
    const time = now();
    const child = launchChild(spec, listener, { tag: this.#tag }, () => {
      this.#leaderExited = true;
      try {
        this.listMembers(this.#household && sinceExitOf(this.#household));
      } finally {
        this.#leaderPinned = false;
      }
    });
    this.#birth = { time, pid: child.pid };
    this.#child = child;
    this.#leaderPid = child.pid;
    this.#leaderPinned = true;
    // An adopted orphan is a member even if it is older than the leader.
    if (!this.#ownsOrphans)
      this.#household = enrol(child, { isPinned: () => this.#leaderPinned, known: () => this.#known });
    return child;
  }

  /** Whether a cheap test shows the process to be a member. Null when no process has that pid. */
  #isMarked(pid: number): boolean | null {
    const tagged = this.#tag.isOn(pid);
    if (tagged !== false) return tagged;
    const isLed = this.#leaderPinned && (pid === this.#leaderPid || getsid(pid) === this.#leaderPid);
    if (isLed && this.#child?.holdsPid?.()) return true;
    this.#isSessionInDoubt ||= isLed;
    // A boundary that launched nothing takes only the orphans that carry no tag of the host's other runs.
    if (this.#ownsOrphans && isAdoptedOrphan(pid) && (this.#child || !this.#tag.hasPeerOn(pid))) return true;
    return this.#known.has(pid) && inspect(pid)?.startTime === this.#known.get(pid);
  }

  listMembers(since = now(), onSight?: (member: ProcessRecord) => void): MemberList {
    if (this.#isOver) return NOBODY;
    const list = withSpareDescriptors(() => this.#count(since, onSight));
    // Only the first listing may try just the pids since the launch. For most runs it is also the last.
    this.#birth = null;
    this.#known = new Map(list.members.map(({ pid, startTime }) => [pid, startTime]));
    this.#isOver = list.conclusive && list.members.length === 0;
    return list;
  }

  #sweep(since: number, outputs: readonly string[], visit: (pid: number) => boolean): boolean {
    const [birth, household] = [this.#birth, this.#household];
    if (household !== undefined && isCrowded() && !(birth && isRecent(birth))) {
      return sweepHousehold(TABLE, household, [this.#tag.key, ...outputs], since, visit);
    }
    if (household !== undefined) household.notBefore = now();
    // A leader that died before the sweep began cannot have forked behind it.
    const deadLeader = this.#leaderPinned && this.#leaderExited ? this.#leaderPid : undefined;
    return sweep(birth, (pid) => pid !== deadLeader && visit(pid));
  }

  #hasDoubtfulMates(unmarked: ReadonlyMap<number, unknown>): boolean {
    // A stranger has the leader's pid, which no session of ours would have allowed.
    if (!this.#isSessionInDoubt || unmarked.has(this.#leaderPid as number)) return false;
    return [...unmarked.keys()].some((pid) => getsid(pid) === this.#leaderPid && inspect(pid) !== null);
  }

  #count(since: number, onSight?: (member: ProcessRecord) => void): MemberList {
    const marked = new Map<number, ProcessRecord>();
    const unmarked = new Map<number, ProcessRecord | undefined>();
    // A descendant that resets its limits, as `su` does, loses its tag. Adoption finds it without its outputs.
    const outputs = this.#ownsOrphans ? [] : writtenOutputs(procHolders, this.#child);
    const leader = outputs.length > 0 ? this.#child?.identity() : null;
    const conclusive = this.#sweep(since, outputs, (pid) => {
      if (pid === process.pid) return false;
      const isMarked = this.#isMarked(pid);
      if (isMarked === null) return true;
      if (!isMarked && (!leader || this.#tag.hasPeerOn(pid))) {
        unmarked.set(pid, undefined);
        return false;
      }
      const record = inspect(pid);
      if (record === null) return true;
      if (leader && !isMarked) {
        if (!inheritedOutput(procHolders, record, leader, outputs)) {
          unmarked.set(pid, record);
          return isYounger(record, leader) && inspect(pid) === null;
        }
        this.#known.set(pid, record.startTime);
      }
      // Asked again, so that the record is not of a stranger who took the pid in between.
      if (!this.#isMarked(pid)) return true;
      marked.set(pid, record);
      onSight?.(record);
      return false;
    });
    if (marked.size === 0) return { members: [], conclusive: conclusive && !this.#hasDoubtfulMates(unmarked) };

    const roots = [...marked.values()];
    const others = [...unmarked].flatMap(([pid, record]) => record ?? inspect(pid) ?? []);
    const mates = others.filter(({ sessionId }) => sessionId === this.#leaderPid);
    if (mates.length > 0 && holdsSession(TABLE, roots, this.#leaderPid)) roots.push(...mates);
    return { members: withKin(TABLE, roots, others), conclusive };
  }

  askToStop(member: ProcessRecord, signal: string): boolean {
    return signalProcess(member, [signal, 'SIGCONT']);
  }

  kill(isExempt: (member: ProcessRecord) => boolean): readonly ProcessRecord[] {
    return withoutPause(this.killInSteps(isExempt));
  }

  killInSteps(isExempt: (member: ProcessRecord) => boolean): KillSteps {
    return freezeAndKill(
      {
        listMembers: (since, onSight) => this.listMembers(since, onSight),
        send: (member, signal) => signalProcess(member, [signal]),
      },
      isExempt,
    );
  }

  /** A tag is never used again, so there is nothing to remove. */
  dispose(): void {
    withdraw(this.#household);
  }
}

export const lineageDriver: BoundaryDriver = {
  obstacle: () => kernelObstacle() ?? tagObstacle(),
  create({ adoptsOrphans, announce }) {
    const tag = Tag.mint();
    if (tag === null) throw new Refusal(`no tag can be set: ${tagObstacle()}`, 'unavailable');
    const lineage = new Lineage(tag, adoptsOrphans && adoptOrphans());
    announce(lineage.identity);
    return lineage;
  },
  reopen({ key, leader }) {
    const tag = Tag.parse(key);
    if (tag === null) throw new Refusal(`${quote(key)} is not a tag that runhold made`, 'unavailable');
    return new Lineage(tag, false, leader);
  },
};
