import { at, now } from '../base/clock.js';
import { platform } from '../os/platform.js';
import { isSameProcess, keyOf, withDescendants } from '../os/processes.js';
import { outlastShortage } from '../os/shortage.js';
import { type Boundary, type BoundaryKind, MAX_LOOKS_PUT_OFF, type ProcessRecord } from '../os/types.js';
import { type Exemption, nestedGuardians } from './sparing/exemption.js';
import { type Origin, type SparePolicy, Sparing } from './sparing/sparing.js';
import { inTurn } from './turns.js';

export interface NamedProcess {
  readonly pid: number;
  readonly name: string;
  /** Under `leftovers: "fail"`, the TCP ports on which a stopped leftover listened, if it had any. */
  readonly ports?: readonly number[];
}

export interface TreeReport {
  /** Null when the run ended before it had one. */
  readonly boundary: BoundaryKind | null;
  /** Proven: no member is alive, the spared aside. */
  readonly empty: boolean;
  /** What runhold signalled and saw end. */
  readonly stopped: readonly NamedProcess[];
  readonly spared: readonly NamedProcess[];
  readonly survivors: readonly NamedProcess[];
}

export interface StopPolicy extends SparePolicy {
  readonly stopSignal: string;
  readonly stopTarget: 'tree' | 'leader';
  readonly graceMs: number;
}

/** The time that finalization has beyond the grace. */
export const KILL_MARGIN_MS = 2000;
/** The part of that margin in which a nested run's guardian may remove its cgroups and containers. */
const NESTED_CLEANUP_MS = 1000;
/** A host that was itself stopped past the deadline still kills, and gives the kernel this long to act on it. */
const LAST_KILL_MS = 200;
const KILL_AGAIN_MS = 25;
/** Of this many looks in a row, one is not put off. */
const SURE_LOOKS = MAX_LOOKS_PUT_OFF + 1;

// The members are listed less often as a wait goes on. Where an exit ends the sleep, polling only has to catch a
// member that becomes spared.
const POLL_MS = { watched: { least: 25, most: 5000 }, unwatched: { least: 2, most: 250 } } as const;
const POLL_SHARE_OF_WAIT = 0.25;

const named = ({ pid, name }: ProcessRecord): NamedProcess => ({ pid, name });

/** A command's processes, and the one routine that stops them. */
export class Tree {
  readonly #spare: Sparing;
  readonly #signalled = new Map<string, ProcessRecord>();
  #live: readonly ProcessRecord[] = [];
  #spared: readonly ProcessRecord[] = [];
  #empty = false;
  #hasGrace = true;
  #endSleep: (() => void) | null = null;
  readonly #boundary: Boundary;
  readonly #policy: StopPolicy;
  readonly #origin: Origin;

  constructor(boundary: Boundary, policy: StopPolicy, origin: Origin) {
    this.#boundary = boundary;
    this.#policy = policy;
    this.#origin = origin;
    this.#spare = new Sparing(policy, origin, boundary.identity.boundary);
  }

  /** Lists the members, and says whether it proves the tree empty. A caller with a `since` must be ready to ask again. */
  look(since?: number): boolean {
    const most = since === undefined && this.#isCrowded() ? SURE_LOOKS : 1;
    this.#lookOnce(since);
    for (let looks = 1; looks < most && this.#isInDoubt(); looks++) this.#lookOnce();
    return this.#empty;
  }

  #isInDoubt(): boolean {
    return !this.#empty && this.#live.length === 0;
  }

  #lookOnce(since?: number): void {
    this.#empty = false;
    const { members, conclusive } = this.#boundary.listMembers(since);
    const spared = new Map(this.#spare.among(members).map((member) => [member.pid, member]));
    this.#live = members.filter(({ pid }) => !spared.has(pid));
    // A boundary may let the spared out before it kills, and then no longer counts them.
    const letOut = this.#spared.filter(
      (member) => !spared.has(member.pid) && isSameProcess(platform.inspect(member.pid), member),
    );
    this.#spared = [...spared.values(), ...letOut];
    this.#empty = conclusive && this.#live.length === 0;
  }

  #isCrowded(): boolean {
    return this.#boundary.isCrowded?.() === true;
  }

  /** Does a step that lists the members: at once, or in its turn if the host has many trees. */
  paced<T>(step: (since?: number) => T): T | Promise<T> {
    return this.#isCrowded() ? inTurn(step) : step();
  }

  /** The members that the last look found, without the spared. */
  get live(): readonly ProcessRecord[] {
    return this.#live;
  }

  /** Whether the process was among `live` at the last look. */
  has(known: ProcessRecord): boolean {
    return this.#live.some((member) => isSameProcess(member, known));
  }

  /** Makes a wait that is in progress check its condition now. */
  wake(): void {
    this.#endSleep?.();
  }

  /** A stop, even one that is under way, now kills at once. A tree that is past a limit would go on growing meanwhile. */
  denyGrace(): void {
    this.#hasGrace = false;
    this.wake();
  }

  /** Waits for emptiness, the deadline or `isOver`, and says whether the tree is empty. */
  async emptiesBy(deadline: number, isOver: () => boolean = () => false, watchPid?: number): Promise<boolean> {
    const began = now();
    for (;;) {
      const isEmpty = this.#isCrowded() ? await inTurn((since) => this.look(since)) : this.look();
      if (isEmpty || isOver() || now() >= deadline) return this.#empty;
      // All must end, so any one will do to wait for. The youngest was signalled last.
      const awaited = this.#live.find(({ pid }) => pid === watchPid) ?? this.#live.at(-1);
      const { least, most } = awaited !== undefined && this.#boundary.watch ? POLL_MS.watched : POLL_MS.unwatched;
      const pause = Math.min(Math.max((now() - began) * POLL_SHARE_OF_WAIT, least), most);
      await this.#sleep(Math.min(now() + pause, deadline), awaited);
    }
  }

  async #sleep(until: number, awaited: ProcessRecord | undefined): Promise<void> {
    let disarm: (() => void) | undefined;
    let unwatch: (() => void) | undefined;
    await new Promise<void>((wake) => {
      this.#endSleep = wake;
      disarm = at(until, wake);
      try {
        unwatch = awaited && this.#boundary.watch?.(awaited, wake);
      } catch {
        // There is no descriptor left to watch with, so only the timer ends the sleep.
      }
    });
    disarm?.();
    unwatch?.();
  }

  #ask(members: readonly ProcessRecord[]): void {
    // Parents first: a shell that saw its child die would start its next command.
    for (const member of members.toSorted((a, b) => a.startTime - b.startTime || a.pid - b.pid)) {
      if (this.#signalled.has(keyOf(member))) continue;
      if (this.#boundary.askToStop(member, this.#policy.stopSignal)) this.#signalled.set(keyOf(member), member);
    }
  }

  async #askAll(killAt: number): Promise<void> {
    const { leaderPid } = this.#origin();
    const leader = this.#policy.stopTarget === 'leader' ? this.#live.find(({ pid }) => pid === leaderPid) : undefined;
    if (leader !== undefined) {
      this.#ask([leader]);
      const leaderHasGone = (): boolean => !this.#live.some(({ pid }) => pid === leaderPid);
      await this.emptiesBy(killAt, () => leaderHasGone() || !this.#hasGrace, leaderPid);
      if (!leaderHasGone()) return;
    }
    this.#ask(this.#live);
  }

  async #kill(isExempt: (member: ProcessRecord) => boolean): Promise<readonly ProcessRecord[]> {
    if (!this.#isCrowded()) return this.#boundary.kill(isExempt);
    const steps = this.#boundary.killInSteps?.(isExempt);
    if (steps === undefined) return inTurn(() => this.#boundary.kill(isExempt));
    let step = steps.next();
    while (!step.done) step = await inTurn((since) => steps.next(since));
    return step.value;
  }

  async #killUntil(deadline: number, exempt?: Exemption): Promise<void> {
    do {
      exempt?.among(this.#live);
      const killed = await this.#kill((member) => this.#spare.covers(member) || exempt?.covers(member) === true);
      for (const member of killed) this.#signalled.set(keyOf(member), member);
    } while (!(await this.emptiesBy(Math.min(now() + KILL_AGAIN_MS, deadline))) && now() < deadline);
  }

  /** Signals the members of this moment once, waits up to the grace, kills what is left, and waits for emptiness. */
  stop(deadline: number): Promise<void> {
    // The reserve of descriptors is no help against the system's limits, nor against one that was lowered below it.
    return outlastShortage(deadline, () => this.#stopOnce(deadline));
  }

  async #stopOnce(deadline: number): Promise<void> {
    let killAt = deadline;
    // In one step, so that the signals follow the look at once, and the grace does not run while they are queued.
    const begin = (since?: number): Promise<void> | undefined => {
      killAt = Math.min(now() + this.#policy.graceMs, deadline);
      return !this.look(since) && this.#hasGrace ? this.#askAll(killAt) : undefined;
    };
    try {
      await this.paced(begin);
      if (this.#empty) return;
      if (this.#hasGrace && (await this.emptiesBy(killAt, () => !this.#hasGrace))) return;
      // A nested run's cgroup is inside a cgroup of ours and goes with it. Under any other boundary it would be left.
      if (this.#boundary.identity.boundary !== 'cgroup') {
        await this.#killUntil(Math.min(now() + NESTED_CLEANUP_MS, deadline), nestedGuardians());
      }
    } finally {
      if (!this.#empty) await this.#killUntil(Math.max(deadline, now() + LAST_KILL_MS));
      for (let looks = 0; looks < SURE_LOOKS && this.#isInDoubt(); looks++)
        await this.paced((since) => this.look(since));
      this.#clearUpAfterNestedRuns();
    }
  }

  /** Signals the other members of this moment, and kills those that outlast the grace. `stop` must still follow. */
  async stopAllBut(kept: readonly ProcessRecord[], isOver: () => boolean): Promise<void> {
    this.look();
    const stillKept = kept.filter((member) => this.has(member));
    const keptPids = new Set(withDescendants(stillKept, this.#live).map(({ pid }) => pid));
    const others = this.#live.filter(({ pid }) => !keptPids.has(pid));
    const keys = new Set(others.map(keyOf));
    const remaining = (): ProcessRecord[] => this.#live.filter((member) => keys.has(keyOf(member)));
    this.#ask(others);
    await this.emptiesBy(now() + this.#policy.graceMs, () => isOver() || remaining().length === 0, others.at(-1)?.pid);
    if (isOver()) return;
    const guardians = new Set(nestedGuardians().among(this.#live));
    // One by one, since a boundary that kills all at once would have to let the kept ones out.
    for (const member of remaining()) if (!guardians.has(member)) this.#boundary.askToStop(member, 'SIGKILL');
    this.#clearUpAfterNestedRuns();
  }

  /** Removes the cgroups of nested runs. Their guardians may have been killed, or starved of time or processes. */
  #clearUpAfterNestedRuns(): void {
    if (this.#signalled.size === 0 || this.#boundary.identity.boundary === 'cgroup') return;
    try {
      platform.boundaries.cgroup?.removeMadeBy?.([...this.#signalled.values()]);
    } catch {
      // This run needs no cgroup, and must not fail where the hierarchy is closed to it.
    }
  }

  /** After a command that ended by itself: spares the daemons of the last look that have a client outside the tree. */
  spareServers(): Promise<void> {
    // A host with no descriptor left cannot read the sockets, and must still stop the tree.
    return this.#spare.addServers().catch(() => {});
  }

  /** Lets every member go. */
  release(): void {
    this.look();
    this.#spared = [...this.#spared, ...this.#live];
    this.#live = [];
    this.#empty = true;
  }

  /** What the last look found, and what has been stopped so far. */
  report(): TreeReport {
    const alive = new Set([...this.#live, ...this.#spared].map(keyOf));
    return {
      boundary: this.#boundary.identity.boundary,
      empty: this.#empty,
      stopped: [...this.#signalled].filter(([key]) => !alive.has(key)).map(([, member]) => named(member)),
      spared: this.#spared.map(named),
      survivors: this.#live.map(named),
    };
  }
}
