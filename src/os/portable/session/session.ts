import { now } from '../../../base/clock.js';
import { quote, Refusal } from '../../../base/errors.js';
import { isSameProcess, isYounger, mayDescendFromHost } from '../../processes.js';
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
import type { FirstPid, Household, Visitor } from '../../unix/census.js';
import { enrol, isCrowded, sinceExitOf, withdraw } from '../../unix/census.js';
import { sweepHousehold } from '../../unix/census-look.js';
import { freezeAndKill, withoutPause } from '../../unix/freeze.js';
import { inheritedOutput, writtenOutputs } from '../../unix/holders.js';
import { holdsSession, withKin } from '../../unix/kin.js';
import { SHELL } from '../../unix/launch/scripts.js';
import { close } from '../../unix/tracked.js';
import type { ProcessControl, ProcessTable } from '../types.js';
import { ForkFollower } from './forks.js';
import { SessionIdGuard } from './id-guard.js';
import { carriesMarker, isMarker, MARKER_BYTES, withMarker } from './marker.js';
import { openMarkerFile } from './marker-file.js';

export interface SessionSystem {
  readonly table: ProcessTable;
  readonly control: ProcessControl;
  randomHex(bytes: number): string;
}

const NOTHING: LaunchSpec = {
  path: SHELL,
  argv: ['sh', '-c', ':'],
  env: [],
  cwd: '/',
  stdin: 'closed',
  stdout: 'pipe',
  stderr: 'merge',
  terminal: 'none',
  passedDescriptors: [],
};

/** Starts a process that does nothing, to learn where the system's pid counter stands. */
export function nextPid(control: ProcessControl): number | null {
  try {
    // It keeps its thread alive until it is collected: a worker that ended first would leave it as the host's zombie.
    const child: Child = control.launch(NOTHING, { output() {}, exit: () => child.dispose(), fault() {} });
    return child.pid;
  } catch {
    return null;
  }
}

/** `changing`: it cannot be told yet. `blank`: the process may have ended, and so have forked behind the look. */
type Marking = 'marked' | 'unmarked' | 'changing' | 'blank';

/**
 * A tree known by its POSIX session, its parent chain, a marker in its environment and in a descriptor, the holders of
 * its output, and a look at each fork.
 */
class Session implements Boundary {
  readonly identity: TreeIdentity;
  readonly isCrowded = isCrowded;
  #birth: FirstPid | undefined;
  #household: Household | undefined;
  /** The start time of each member last seen, which keeps it a member after it loses its marker and its parent. */
  #known = new Map<number, number>();
  /** The command's own session, until that is seen to have ended. */
  #sessionId: number | undefined;
  /** Until the leader is collected, its pid can be nobody else's, as a process or as a session. */
  #leaderState: 'running' | 'exited' | 'collected' = 'collected';
  /** Set only in the owner. A reaper has not followed the pid counter, and so cannot trust the session id. */
  #idGuard: SessionIdGuard | undefined;
  #isOver = false;
  #child: Child | undefined;
  /** The number under which the command got the marker's file. A reaper does not know it. */
  #markerFd: number | undefined;
  #follower: ForkFollower | undefined;
  readonly #system: SessionSystem;
  readonly #marker: string;
  #leader: ProcessIdentity | undefined;

  constructor(system: SessionSystem, marker: string, leader?: ProcessIdentity) {
    this.#system = system;
    this.#marker = marker;
    this.#leader = leader;
    this.identity = { boundary: 'session', key: marker, pidScope: system.table.pidScope() };
    this.#sessionId = leader?.pid;
    if (leader !== undefined) this.#known.set(leader.pid, leader.startTime);
  }

  launch(spec: LaunchSpec, listener: ChildListener): Child {
    const { control, table } = this.#system;
    const markerFd = table.descriptors && openMarkerFile(this.#marker);
    const env = withMarker(spec.env, this.#marker);
    const passedDescriptors = spec.passedDescriptors.concat(markerFd ?? []);
    const time = now();
    let child: Child;
    try {
      child = control.launch({ ...spec, env, passedDescriptors }, listener, () => this.#lookBeforeCollecting());
    } finally {
      if (markerFd !== undefined) close(markerFd);
    }
    this.#child = child;
    this.#birth = { time, pid: child.pid };
    this.#markerFd = markerFd;
    this.#leaderState = 'running';
    // At the host's terminal there is no such session, unless the command itself goes on to start it.
    this.#sessionId = child.pid;
    // A probe is the last resort: a worker that is terminated beside one leaves it as the host's zombie.
    this.#idGuard = new SessionIdGuard(child.pid, () => table.lastPid?.() ?? nextPid(control), table.watchForTurn);
    this.#leader = child.identity() ?? undefined;
    this.#household = enrol(child, {
      isPinned: () => this.#leaderState !== 'collected',
      known: () => this.#known,
      vouchesFor: (record) => this.#follower?.has(record) === true,
    });
    this.#followForks();
    return child;
  }

  #followForks(): void {
    const { table } = this.#system;
    if (table.forks === undefined || this.#leader === undefined) return;
    try {
      this.#follower = new ForkFollower(table, table.forks());
      this.#follower.follow(this.#leader);
    } catch {
      // The command is running, so a host with no descriptor left for the watch goes on with the other evidence.
    }
  }

  #lookBeforeCollecting(): void {
    this.#leaderState = 'exited';
    try {
      this.listMembers(this.#household && sinceExitOf(this.#household));
    } finally {
      this.#leaderState = 'collected';
    }
  }

  #isPinned(): boolean {
    return this.#leaderState !== 'collected' && this.#child?.holdsPid?.() === true;
  }

  #isProven(record: ProcessRecord): boolean {
    const { pid, sessionId, startTime } = record;
    if (this.#known.get(pid) === startTime || this.#follower?.has(record)) return true;
    return (pid === this.#sessionId || sessionId === this.#sessionId) && this.#isPinned();
  }

  /** A descriptor can be handed to a process that was there before, so only one that is younger than the run counts. */
  #inheritedDescriptor(record: ProcessRecord, outputs: readonly string[]): boolean {
    const [descriptors, leader] = [this.#system.table.descriptors?.(), this.#leader];
    if (descriptors === undefined || leader === undefined || !isYounger(record, leader)) return false;
    return (
      descriptors.holdsMarkerFile(record.pid, this.#marker, this.#markerFd) ||
      inheritedOutput(descriptors, record, leader, outputs)
    );
  }

  #marking(record: ProcessRecord, outputs: readonly string[]): Marking {
    const { table } = this.#system;
    const leader = this.#leader;
    if (leader !== undefined && record.startTime < leader.startTime) return 'unmarked';
    // The descriptors come first: a process that loses them by exiting has by then no environment either.
    if (!this.#inheritedDescriptor(record, outputs)) {
      const environment = table.environment(record.pid);
      if (typeof environment === 'string') return environment;
      if (!carriesMarker(environment, this.#marker)) return 'unmarked';
      if (table.descriptors?.().wasOpened?.(record, leader)) return 'unmarked';
    }
    // What was read must not have been of a process that took the pid in between.
    if (!isSameProcess(table.inspect(record.pid), record)) return 'blank';
    const isOwner = this.#idGuard !== undefined && leader !== undefined;
    return !isOwner || mayDescendFromHost(table, record, leader.startTime) ? 'marked' : 'unmarked';
  }

  /** The unmarked processes in the command's session. Null when that id may by now be a stranger's session. */
  #sessionMates(roots: readonly ProcessRecord[], others: readonly ProcessRecord[]): ProcessRecord[] | null {
    const inSession = ({ sessionId }: ProcessRecord): boolean => sessionId === this.#sessionId;
    const mates = others.filter(inSession);
    const isHeld = (): boolean => this.#isPinned() || holdsSession(this.#system.table, roots, this.#sessionId);
    if (roots.some(inSession)) {
      if (this.#leaderState !== 'running') this.#idGuard?.renew(isHeld);
      if (mates.length === 0 || isHeld()) return mates;
    }
    // A stranger has the leader's pid, which no session of that id would have allowed.
    if (others.some(({ pid }) => pid === this.#sessionId)) this.#sessionId = undefined;
    if (this.#sessionId === undefined || this.#idGuard === undefined || mates.length === 0) return [];
    return this.#idGuard.holds() ? mates : null;
  }

  #sweep(since: number, outputs: readonly string[], visit: Visitor): boolean {
    const [{ table }, birth, household] = [this.#system, this.#birth, this.#household];
    if (household !== undefined && isCrowded() && !(birth && table.isRecent?.(birth))) {
      return sweepHousehold(table, household, [this.#marker, ...outputs], since, visit);
    }
    if (household !== undefined) household.notBefore = now();
    // A leader that died before the sweep began cannot have forked behind it.
    const deadLeader = this.#leaderState === 'exited' ? this.#child?.pid : undefined;
    return table.sweep((pid, listed) => pid !== deadLeader && visit(pid, listed), birth);
  }

  #count(since: number, onSight?: (member: ProcessRecord) => void): MemberList {
    const { table } = this.#system;
    const roots: ProcessRecord[] = [];
    const others: ProcessRecord[] = [];
    let everyMarkRead = true;
    const outputs = table.descriptors ? writtenOutputs(table.descriptors(), this.#child) : [];
    const swept = this.#sweep(since, outputs, (pid, record = table.inspect(pid)) => {
      if (pid === process.pid) return false;
      if (record === null) return true;
      const marking = this.#isProven(record) ? 'marked' : this.#marking(record, outputs);
      (marking === 'marked' ? roots : others).push(record);
      if (marking === 'marked') onSight?.(record);
      if (marking === 'changing') everyMarkRead = false;
      return marking === 'blank';
    });
    const mates = this.#sessionMates(roots, others);
    const members = withKin(table, [...roots, ...(mates ?? [])], others);
    const sessionIsEmpty = swept && mates !== null && members.every(({ sessionId }) => sessionId !== this.#sessionId);
    if (sessionIsEmpty && this.#leaderState !== 'running') this.#sessionId = undefined;
    return { members, conclusive: swept && everyMarkRead && mates !== null };
  }

  listMembers(since = now(), onSight?: (member: ProcessRecord) => void): MemberList {
    if (this.#isOver) return { members: [], conclusive: true };
    const list = this.#system.table.reading(() => this.#count(since, onSight));
    // Only the first listing may try just the pids since the launch. For most runs it is also the last.
    this.#birth = undefined;
    this.#known = new Map(list.members.map(({ pid, startTime }) => [pid, startTime]));
    this.#isOver = list.conclusive && list.members.length === 0;
    return list;
  }

  askToStop(member: ProcessRecord, signal: string): boolean {
    return this.#system.control.signal(member, [signal, 'SIGCONT']);
  }

  kill(isExempt: (member: ProcessRecord) => boolean): readonly ProcessRecord[] {
    return withoutPause(this.killInSteps(isExempt));
  }

  killInSteps(isExempt: (member: ProcessRecord) => boolean): KillSteps {
    const send = (member: ProcessRecord, signal: string): boolean => this.#system.control.signal(member, [signal]);
    return freezeAndKill({ listMembers: (since, onSight) => this.listMembers(since, onSight), send }, isExempt);
  }

  /** A marker is never used again, so there is nothing to remove. */
  dispose(): void {
    withdraw(this.#household);
    this.#follower?.stop();
  }
}

export function sessionDriver(system: SessionSystem): BoundaryDriver {
  return {
    obstacle: () => system.table.obstacle(),
    create({ adoptsOrphans, announce }) {
      if (adoptsOrphans && process.pid === 1) system.control.collectOrphans();
      const session = new Session(system, system.randomHex(MARKER_BYTES));
      announce(session.identity);
      return session;
    },
    reopen({ key, leader }) {
      if (!isMarker(key)) throw new Refusal(`${quote(key)} is not a marker that runhold made`, 'unavailable');
      return new Session(system, key, leader);
    },
  };
}
