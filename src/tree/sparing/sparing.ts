import { once } from '../../base/once.js';
import { isSupervisor, ROLE } from '../../os/host/installation.js';
import { platform } from '../../os/platform.js';
import { withDescendants } from '../../os/processes.js';
import type { BoundaryKind, ProcessRecord } from '../../os/types.js';
import { Exemption } from './exemption.js';
import { type CommandSession, matchesEntry, namesOf, programIn, type Traits, traitsOf } from './list.js';
import { type Daemon, mayComeFrom, multiplexersOf } from './orphans.js';

/** The command that a member is judged against. Only a pipeline has more than one. */
export type Origin = (member?: ProcessRecord) => CommandSession;

export interface SparePolicy {
  readonly spare: readonly string[];
  /** The marks of tmux and screen in the command's own environment. Absent when they are not known. */
  readonly startedIn?: readonly string[];
}

const leadsOwnSession = ({ pid, sessionId }: ProcessRecord): boolean => pid === sessionId;
const hasEnded = (pid: number): boolean => platform.inspect(pid) === null;

/** Decides which members of a tree are not the run's to stop: shared daemons, detached runs, and what those started. */
export class Sparing {
  readonly #spared = new Exemption((member) => this.#isDaemon(member));
  /** The daemons by pid. One that has ended stays, since its orphans may not have. */
  readonly #daemons = new Map<number, Daemon>();
  #members = new Map<number, ProcessRecord>();
  /** The members found to be the run's. Stopping makes orphans of them, which must not change that. */
  #own = new Map<number, { readonly startTime: number; readonly wasOrphan: boolean }>();
  #ownSessions = new Set<number>();
  /** The spare list, parsed only for a tree that has members left. */
  readonly #entries = once(() =>
    this.#policy.spare.map((entry) => ({ entry, program: programIn(entry), traits: traitsOf(entry) })),
  );
  readonly #policy: SparePolicy;
  readonly #origin: Origin;
  readonly #boundary: BoundaryKind;

  constructor(policy: SparePolicy, origin: Origin, boundary: BoundaryKind) {
    this.#policy = policy;
    this.#origin = origin;
    this.#boundary = boundary;
  }

  #leftSession(member: ProcessRecord): boolean {
    const { pid, sessionId } = member;
    const { leaderPid, hostSession } = this.#origin(member);
    return pid !== leaderPid && sessionId !== (hostSession?.sessionId ?? leaderPid);
  }

  #isKnownAsOwn({ pid, startTime }: ProcessRecord): boolean {
    return this.#own.get(pid)?.startTime === startTime;
  }

  /** Whether the member had lost its parent when it was first seen. */
  #isOrphan(member: ProcessRecord): boolean {
    if (this.#isKnownAsOwn(member)) return this.#own.get(member.pid)?.wasOrphan === true;
    const parent = this.#members.get(member.parentPid);
    if (parent === undefined || parent.startTime > member.startTime) return true;
    // A parent in another session has only adopted it, as a nested runhold or `tini -s` does.
    return !leadsOwnSession(member) && parent.sessionId !== member.sessionId;
  }

  #runsAsDaemon(member: ProcessRecord, { shownBy }: Traits): boolean {
    const { pid, parentPid, groupId, sessionId } = member;
    if (shownBy === 'arguments') return true;
    if (shownBy === 'opened') {
      return this.#leftSession(member) || this.#isOrphan(member) || this.#members.get(parentPid)?.name === 'xdg-open';
    }
    // Only a double fork leaves a daemon in the session of a process that has ended.
    const startedSession = pid === sessionId || (hasEnded(sessionId) && (groupId === pid || hasEnded(groupId)));
    if (this.#leftSession(member) && startedSession) return true;
    // `set -m` and ninja give each job a group, and then wait for it.
    return groupId === pid && (shownBy === 'group' || this.#isOrphan(member));
  }

  #traitsAsDaemon(member: ProcessRecord): Traits | undefined {
    const { pid, name } = member;
    const leftGroup = this.#leftGroup(member);
    // Most members need no look at their arguments. The kernel cuts a long name short.
    if (!leftGroup && !this.#entries().some(({ program, traits }) => traits.shownBy && program.startsWith(name)))
      return;
    const commandLine = platform.commandLine(pid);
    if (commandLine[3] === ROLE.drain && leftGroup) return { leavesNoOrphans: true };
    if (isSupervisor(commandLine) && leadsOwnSession(member)) {
      // Except on the portable path, a supervisor adopts its command's orphans.
      return this.#boundary === 'session' || this.#boundary === 'job' ? {} : { leavesNoOrphans: true };
    }
    const names = namesOf(name, commandLine);
    return this.#entries().find(
      ({ entry, program, traits }) =>
        names.includes(program) && matchesEntry(entry, name, commandLine) && this.#runsAsDaemon(member, traits),
    )?.traits;
  }

  #leftGroup(member: ProcessRecord): boolean {
    const { leaderPid, hostSession } = this.#origin(member);
    return this.#leftSession(member) || member.groupId !== (hostSession?.groupId ?? leaderPid);
  }

  #isDaemon(member: ProcessRecord): boolean {
    const traits = member.pid === this.#origin(member).leaderPid ? undefined : this.#traitsAsDaemon(member);
    if (traits !== undefined) this.#daemons.set(member.pid, { process: member, traits });
    return traits !== undefined;
  }

  /**
   * Whether the member runs in a window of a tmux or screen that is not the run's, which may have ended before any look.
   * One that runs in the foreground is the run's, with its windows.
   */
  #comesFromWindow({ pid }: ProcessRecord, spared: ReadonlySet<number>): boolean {
    const { spare, startedIn } = this.#policy;
    const isOwn = (server: number): boolean =>
      server === this.#origin().leaderPid ||
      this.#own.has(server) ||
      (this.#members.has(server) && !spared.has(server));
    return startedIn !== undefined && multiplexersOf(pid, spare, startedIn).some((server) => !isOwn(server));
  }

  /** Whether a daemon may have started this member, though no chain of parents or sessions ties it to one. */
  #mayBeForeign(member: ProcessRecord, spared: ReadonlySet<number>): boolean {
    if (this.#isKnownAsOwn(member) || !this.#leftSession(member)) return false;
    if (this.#comesFromWindow(member, spared)) return true;
    return this.#isOrphan(member) && [...this.#daemons.values()].some((daemon) => mayComeFrom(member, daemon));
  }

  #outside(exempt: readonly ProcessRecord[]): ProcessRecord[] {
    const pids = new Set(exempt.map(({ pid }) => pid));
    return [...this.#members.values()].filter(({ pid }) => !pids.has(pid));
  }

  /** Those of a whole member list that are spared. */
  among(members: readonly ProcessRecord[]): ProcessRecord[] {
    this.#members = new Map(members.map((member) => [member.pid, member]));
    let spared = this.#spared.among(members);
    const sparedPids = new Set(spared.map(({ pid }) => pid));
    const suspects = this.#outside(spared).filter((member) => this.#mayBeForeign(member, sparedPids));
    // A session can only be inherited, so if one process in it is the run's, all are.
    const cleared = this.#outside([...spared, ...withDescendants(suspects, members)]);
    this.#ownSessions = new Set(cleared.map(({ sessionId }) => sessionId));
    const foreign = suspects.filter(({ sessionId }) => !this.#ownSessions.has(sessionId));
    for (const member of foreign) this.#spared.add(member);
    if (foreign.length > 0) spared = this.#spared.among(members);
    this.#own = new Map(this.#outside(spared).map((member) => [member.pid, this.#asOwn(member)]));
    return spared;
  }

  #asOwn(member: ProcessRecord): { startTime: number; wasOrphan: boolean } {
    return { startTime: member.startTime, wasOrphan: this.#isOrphan(member) };
  }

  /** Whether one process is spared. It may have been born since the last member list. */
  covers(member: ProcessRecord): boolean {
    this.#members.set(member.pid, member);
    if (this.#spared.covers(member)) return true;
    if (!this.#ownSessions.has(member.sessionId) && this.#mayBeForeign(member, new Set(this.#daemons.keys()))) {
      this.#spared.add(member);
      return true;
    }
    this.#own.set(member.pid, this.#asOwn(member));
    return false;
  }

  /** Spares each of the run's own members that has made itself a daemon and has a client outside the run. */
  async addServers(): Promise<void> {
    const own = [...this.#members.values()].filter((member) => this.#isKnownAsOwn(member));
    const daemons = own.filter((member) => this.#leftSession(member) && !this.#members.has(member.parentPid));
    if (daemons.length === 0 || this.#policy.spare.length === 0) return;
    const servers = (await import('./serving.js')).servingOutsiders(daemons, own);
    for (const server of servers) {
      this.#spared.add(server);
      this.#daemons.set(server.pid, { process: server, traits: {} });
    }
    // The other orphans were judged before it was known that these may have started them.
    if (servers.length > 0) this.#own.clear();
  }
}
