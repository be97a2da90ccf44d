import { descriptorsOf } from '../../oracle/leaks.js';
import { type Seen, see, send, withWords } from '../../oracle/processes.js';
import { type FaultPlan, isDetached, isRecorded } from '../../plan/plan.js';
import type { Agent } from '../agent.js';
import type { Host } from '../host.js';
import type { Job } from '../job.js';
import { delay, until } from '../patience.js';
import type { Fault, Struck } from './inject.js';

/** Longer than the finalization budget, against which it must not count. */
export const STALL_MS = 3200;

/** Its owner as soon as there is one. */
export const findOwner = (job: Job): Promise<Seen | undefined> =>
  until(
    () => job.owner(),
    () => job.isOver || !job.isLaunching,
  );

export const guardiansOf = (owner: Seen): Seen[] =>
  withWords('runhold-guardian').filter(({ parent }) => parent === owner.pid);

async function findGuardian(job: Job): Promise<Seen | undefined> {
  const owner = await findOwner(job);
  return (
    owner &&
    until(
      () => guardiansOf(owner)[0],
      () => job.isOver || job.hasStarted(),
    )
  );
}

/** Holds off other faults from the host until this one is undone. */
export async function alone(host: Host | undefined, strike: () => Struck | Promise<Struck>): Promise<Struck> {
  if (host === undefined) return strike();
  if (host.isUnderFault || host.wasKilled) return false;
  host.isUnderFault = true;
  const undo = await strike();
  if (typeof undo !== 'function') {
    host.isUnderFault = false;
    return undo;
  }
  return async () => {
    await undo();
    host.isUnderFault = false;
  };
}

export const owningHost = (job: Job): Host | undefined => (isDetached(job.plan.way) ? undefined : job.launcher);

export const suspend = (target: Seen | undefined): Struck => send(target, 'SIGSTOP') && (() => send(target, 'SIGCONT'));

function killLauncher(job: Job): Promise<Struck> {
  const { launcher, plan, trial } = job;
  return alone(launcher, () => {
    if (plan.way !== 'thread') return launcher?.kill() ?? false;
    trial.harm('owner-killed');
    (launcher as Agent).terminatedThreads++;
    return (launcher as Agent).call('terminateThread', plan.id).catch(() => false);
  });
}

/** Its runs stop when their lease is over, unless the next server has taken them by then. */
async function killServer(job: Job): Promise<Struck> {
  const struck = await killLauncher(job);
  const hosted = job.round.liveJobs().filter(({ plan, disk }) => plan.way === 'mcp' && disk === job.disk);
  if (struck) for (const other of hosted) other.askToStop('owner_shutdown');
  return struck;
}

const stopLauncher: Fault = ({ launcher }) => alone(launcher, () => suspend(launcher?.process));

export async function killSupervisor(job: Job): Promise<boolean> {
  const host = owningHost(job);
  if (host) return host.kill();
  const isKilled = send(await findOwner(job), 'SIGKILL');
  // A remote command's owner is on its host, so its result must outlast this.
  if (isKilled) job.trial.harm(job.plan.kind === 'remote' ? 'out-of-contact' : 'owner-killed');
  return isKilled;
}

async function stopSupervisor(job: Job, { degree }: FaultPlan): Promise<Struck> {
  const resume = suspend(await findOwner(job));
  if (typeof resume !== 'function' || degree < 7) return resume;
  return () => delay(STALL_MS).then(resume);
}

function killGuardian(job: Job): Promise<Struck> {
  const host = owningHost(job);
  return alone(host, async () => {
    const guardian = await findGuardian(job);
    // With its root gone too, nothing would be left that knows of the tree.
    if (job.trial.suffered('root-deleted') || !send(guardian, 'SIGKILL')) return false;
    job.trial.harm('guardian-killed');
    if (isRecorded(job.plan.way)) return true;
    // A host that is killed before it has replaced its guardian leaves its runs with none.
    const unguarded = [...(host?.guests.keys() ?? [])];
    return () => until(() => !unguarded.some((trial) => host?.guests.has(trial)));
  });
}

/** One that has no run yet is only a saving, so its death must cost nothing. */
async function killWaitingSupervisor({ round }: Job): Promise<boolean> {
  const hasNoRun = ({ pid }: Seen): boolean =>
    !descriptorsOf(pid).some((file) => file.startsWith(`${round.arena.folder}/`));
  const waiting = withWords('runhold-supervisor').findLast(
    (seen) => seen.argv.at(-1)?.startsWith('(waiting)') && hasNoRun(seen),
  );
  if (waiting === undefined || !send(waiting, 'SIGSTOP')) return false;
  const isStopped = await until(() => see(waiting.pid)?.state === 'T', undefined, 500);
  const isKilled = isStopped === true && hasNoRun(waiting) && send(waiting, 'SIGKILL');
  send(waiting, 'SIGCONT');
  return isKilled;
}

export const SIGNAL_FAULTS = {
  'kill-waiting-supervisor': killWaitingSupervisor,
  'kill-launcher': killLauncher,
  'stop-launcher': stopLauncher,
  'kill-mcp-server': killServer,
  'stop-mcp-server': stopLauncher,
  'kill-supervisor': killSupervisor,
  'stop-supervisor': stopSupervisor,
  'kill-guardian': killGuardian,
  'stop-guardian': (job) => alone(owningHost(job), async () => suspend(await findGuardian(job))),
  async 'kill-supervisor-and-guardian'(job) {
    // A supervisor that can run would replace its guardian in between.
    const resume = (await findGuardian(job)) !== undefined && suspend(job.owner());
    if (typeof resume !== 'function') return false;
    const struck = (await killGuardian(job)) && (await killSupervisor(job));
    await resume();
    return struck;
  },
  /** It stays stopped until `cancel --force` ends it. */
  'wedge-supervisor'(job) {
    if (job.trial.suffered('root-deleted') || !send(job.owner(), 'SIGSTOP')) return false;
    job.trial.harm('wedged');
    return true;
  },
} satisfies Record<string, Fault>;
