import { existsSync, mkdirSync, readdirSync, rmdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { quote, Refusal } from '../../../base/errors.js';
import { once } from '../../../base/once.js';
import type { Limits, TreeUsage } from '../../limits.js';
import { isSameProcess } from '../../processes.js';
import { errorCode } from '../../system-error.js';
import type {
  Boundary,
  BoundaryDriver,
  BoundaryRequest,
  Child,
  ChildListener,
  LaunchSpec,
  MemberList,
  ProcessIdentity,
  ProcessRecord,
  TreeIdentity,
} from '../../types.js';
import { signalProcess, watchProcess } from '../proc/pidfd.js';
import { inspect, pidScope } from '../proc/proc.js';
import { identify, withSpareDescriptors } from '../proc/reserve.js';
import { adoptOrphans } from '../spawn/children.js';
import { launchChild } from '../spawn/launch.js';
import { kernelObstacle } from '../spawn/support.js';
import { limitsOn, readControl, readCounter, readList, unlessGone, writeControl } from './control.js';
import type { GroupLimits } from './limits.js';
import {
  folderOf,
  GROUP_PREFIX,
  groupOf,
  HOST_GROUP,
  inheritedGroup,
  isWithin,
  parentGroup,
  writeDenial,
} from './place.js';

const delegation = () => require('./delegation.js') as typeof import('./delegation.js');

/** A process that is moved out takes only itself: what it forked meanwhile needs another round. */
const MAX_MOVE_ROUNDS = 32;

/** The folder and all below it, deepest first. */
function withSubgroups(folder: string): string[] {
  const entries = unlessGone(() => readdirSync(folder, { withFileTypes: true }), []);
  return [...entries.flatMap((entry) => (entry.isDirectory() ? withSubgroups(join(folder, entry.name)) : [])), folder];
}

const isPopulated = (folder: string): boolean => readControl(folder, 'cgroup.events').includes('populated 1');

/** A tree that is one cgroup v2 group, with the groups of the runs nested in it. */
class Cgroup implements Boundary {
  readonly identity: TreeIdentity;
  readonly watch = watchProcess;
  limits: GroupLimits | undefined;
  readonly #group: string;
  readonly #folder: string;
  /** The command stays a member even if it moves itself to another group, as `systemd-run --scope` does. */
  #leader: ProcessIdentity | null;

  constructor(group: string, folder: string, leader: ProcessIdentity | null = null) {
    this.#group = group;
    this.#folder = folder;
    this.#leader = leader;
    this.identity = { boundary: 'cgroup', key: group, pidScope: pidScope() };
  }

  /** Before the launch. */
  limit(limits: Limits): void {
    const { GroupLimits } = require('./limits.js') as typeof import('./limits.js');
    const held = new GroupLimits(this.#folder, limits, () => withSpareDescriptors(() => this.#pids().length));
    if (held.enforced.length > 0) this.limits = held;
  }

  usage(): TreeUsage {
    return withSpareDescriptors(() => {
      const microseconds = readCounter(this.#folder, 'cpu.stat', 'usage_usec');
      // The peak includes the file cache, which is worth reporting only against a limit that includes it too.
      const peak = this.limits?.enforced.includes('maxMemory') ? readControl(this.#folder, 'memory.peak') : '';
      return {
        cpuMs: microseconds === undefined ? undefined : microseconds / 1000,
        peakMemoryBytes: peak === '' ? undefined : Number(peak),
        peakProcesses: this.limits?.peakProcesses(),
      };
    });
  }

  launch(spec: LaunchSpec, listener: ChildListener): Child {
    const child = launchChild(spec, listener, { cgroupFolder: this.#folder });
    this.#leader = child.identity();
    return child;
  }

  #pids(): string[] {
    return [...new Set(withSubgroups(this.#folder).flatMap((folder) => readList(folder, 'cgroup.procs')))];
  }

  /** The kernel's own flag is the proof of emptiness. A listing is not atomic. */
  #inside(): MemberList {
    if (!isPopulated(this.#folder)) return { members: [], conclusive: true };
    const records = this.#pids().map((pid) => inspect(Number(pid)));
    // A pid may have changed hands since the listing.
    const members = records.filter((record) => record !== null).filter(({ pid }) => this.#contains(pid));
    return { members, conclusive: members.length > 0 && members.length === records.length };
  }

  #liveLeader(): ProcessRecord | null {
    const record = this.#leader && inspect(this.#leader.pid);
    return record !== null && isSameProcess(this.#leader, record) ? record : null;
  }

  #contains(pid: number): boolean {
    return isWithin(groupOf(pid) ?? '', this.#group);
  }

  #holds(member: ProcessIdentity): boolean {
    return isSameProcess(this.#leader, member) || this.#contains(member.pid);
  }

  listMembers(): MemberList {
    return withSpareDescriptors(() => {
      const { members, conclusive } = this.#inside();
      const leader = this.#liveLeader();
      const strayed = leader !== null && !members.some(({ pid }) => pid === leader.pid);
      return { members: strayed ? [leader, ...members] : members, conclusive };
    });
  }

  askToStop(member: ProcessRecord, signal: string): boolean {
    return signalProcess(member, [signal, 'SIGCONT'], () => this.#holds(member));
  }

  /** Moves members to the group that they would be in without this run. */
  #letOut(isWanted: (member: ProcessRecord) => boolean): void {
    for (let round = 0; round < MAX_MOVE_ROUNDS && isPopulated(this.#folder); round++) {
      const { members, conclusive } = this.#inside();
      const leaving = members.filter(isWanted);
      if (leaving.length === 0 && conclusive) return;
      const leaf = join(dirname(this.#folder), HOST_GROUP);
      const outside = existsSync(leaf) ? leaf : dirname(this.#folder);
      // The kernel moves only by pid.
      for (const { pid } of leaving) writeControl(outside, 'cgroup.procs', pid, () => this.#contains(pid));
    }
  }

  kill(isExempt: (member: ProcessRecord) => boolean): readonly ProcessRecord[] {
    return withSpareDescriptors(() => {
      // `cgroup.kill` makes no exceptions.
      this.#letOut(isExempt);
      const { members } = this.listMembers();
      writeControl(this.#folder, 'cgroup.kill', 1);
      if (this.#leader !== null) signalProcess(this.#leader, ['SIGKILL']);
      return members;
    });
  }

  dispose(): void {
    withSpareDescriptors(() => {
      this.#letOut(() => true);
      const nested = unlessGone(() => statSync(this.#folder).nlink > 2, false);
      for (const folder of nested ? withSubgroups(this.#folder) : [this.#folder])
        unlessGone(() => rmdirSync(folder), undefined);
    });
  }
}

function obstacle(): string | null {
  const unsupported = kernelObstacle();
  if (unsupported !== null) return unsupported;
  const parent = parentGroup();
  const folder = parent === null ? null : folderOf(parent);
  if (folder === null) return 'no cgroup v2 hierarchy is mounted';
  const denial = writeDenial(folder);
  return denial === null ? null : `this user may not make a group in ${quote(folder)} (${denial})`;
}

function prepare({ limits, mayMoveHost }: BoundaryRequest): void {
  if (limits !== undefined && mayMoveHost && kernelObstacle() === null) delegation().takeControllers();
}

/** Whether a group made in this folder would lack the file in which a runtime looks for one of these limits. */
function wouldHide(folder: string, enclosing: ReturnType<typeof limitsOn>): boolean {
  const given = enclosing.length === 0 ? [] : readList(folder, 'cgroup.subtree_control');
  return enclosing.some(([name]) => !given.includes(name.slice(0, name.indexOf('.'))));
}

/** A group's name ends with the process that made it. */
const signatureOf = ({ pid, startTime }: ProcessIdentity): string => `.${pid}.${startTime}`;
const ownSignature = once(() => signatureOf(identify(process.pid) as ProcessIdentity));

function create(
  { name, adoptsOrphans, limits, mayMoveHost, announce }: BoundaryRequest,
  hasFallback = false,
): Boundary {
  const borrowed = limits !== undefined && !mayMoveHost ? delegation().borrowScope() : null;
  const group = join(borrowed ?? parentGroup() ?? '/', GROUP_PREFIX + name + ownSignature());
  const folder = folderOf(group);
  if (folder === null || existsSync(folder))
    throw new Refusal(`the cgroup ${quote(group)} already exists`, 'unavailable');
  const enclosing = limitsOn(dirname(folder));
  if (hasFallback && wouldHide(dirname(folder), enclosing))
    throw new Refusal("it would hide this cgroup's limits from the command", 'unavailable');
  const cgroup = new Cgroup(group, folder);
  announce(cgroup.identity);
  try {
    mkdirSync(folder, 0o755);
  } catch (error) {
    throw new Refusal(`the cgroup ${quote(group)} cannot be made (${errorCode(error)})`, 'unavailable');
  }
  if (!existsSync(join(folder, 'cgroup.kill'))) {
    rmdirSync(folder);
    throw new Refusal('it needs cgroup.kill, from Linux 5.14', 'unavailable');
  }
  try {
    for (const [file, text] of enclosing) writeControl(folder, file, text);
    if (limits !== undefined) cgroup.limit(limits);
  } catch (error) {
    rmdirSync(folder);
    throw new Refusal(`the limits of the cgroup ${quote(group)} cannot be set (${errorCode(error)})`, 'unavailable');
  }
  // Adoption is not needed to find members, but init may take seconds to collect the killed ones.
  if (adoptsOrphans) adoptOrphans();
  return cgroup;
}

/** Null for a group that runhold did not make, or that no mount shows. */
const folderOfRun = (key: string): string | null => (basename(key).startsWith(GROUP_PREFIX) ? folderOf(key) : null);

function reopen({ key, leader }: TreeIdentity): Boundary {
  const folder = folderOfRun(key);
  if (folder === null)
    throw new Refusal(`${quote(key)} is not a cgroup that runhold made and can reach from here`, 'unavailable');
  return new Cgroup(key, folder, leader);
}

function removeUnlessInUse({ key }: Pick<TreeIdentity, 'key'>): 'gone' | 'in-use' | 'unseen' {
  const folder = folderOfRun(key);
  // In a cgroup namespace of its own, a reaper finds nothing under the name of a group that is alive.
  if (folder === null || !existsSync(folder)) return 'unseen';
  if (isPopulated(folder)) return 'in-use';
  new Cgroup(key, folder).dispose();
  return 'gone';
}

/** Those owners inherited this process's group, so the groups that they made are directly below it. */
function removeMadeBy(owners: readonly ProcessIdentity[]): void {
  const signatures = new Set(owners.map(signatureOf));
  const parent = inheritedGroup();
  const folder = parent === null ? null : folderOf(parent);
  if (parent === null || folder === null) return;
  for (const name of readdirSync(folder)) {
    if (signatures.has(name.slice(name.indexOf('.')))) removeUnlessInUse({ key: join(parent, name) });
  }
}

export const cgroupDriver: BoundaryDriver = {
  prepare,
  obstacle,
  limitsObstacle: (mayDetach) => kernelObstacle() ?? delegation().controllersObstacle(mayDetach),
  create,
  reopen,
  removeUnlessInUse,
  removeMadeBy,
};
