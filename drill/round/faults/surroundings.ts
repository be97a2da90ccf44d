// Faults in what the product stands on. Each reaches only this round's own processes, mounts and namespaces.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { descriptorsOf } from '../../oracle/leaks.js';
import { everyProcess, isAlive, procText, type Seen } from '../../oracle/processes.js';
import type { FaultPlan } from '../../plan/plan.js';
import type { Job } from '../job.js';
import { until } from '../patience.js';
import type { Fault, Struck } from './inject.js';
import { alone, findOwner, guardiansOf, owningHost } from './signals.js';
import { squat } from './squat.js';

const CLOCK_OFFSETS = ['+90', '-90', '+1h', '-1h', '+2d', '-2d', '+30d', '-30d', '+10y', '-10y'];

function setLimit(resource: string, target: Seen, soft: number | string): boolean {
  return isAlive(target) && spawnSync('prlimit', [`--pid=${target.pid}`, `--${resource}=${soft}:`]).status === 0;
}

function tasksOf(uid: number): number {
  const statuses = everyProcess().map(({ pid }) => procText(pid, 'status'));
  const own = statuses.filter((status) => status.includes(`\nUid:\t${uid}\t`));
  return own.reduce((sum, status) => sum + Number(/^Threads:\s*(\d+)/m.exec(status)?.[1]), 0);
}

/** Before the command has started it is the launcher's limit, which all that it starts inherits, and later the owner's. */
async function starve(
  job: Job,
  { from }: FaultPlan,
  resource: string,
  label: string,
  limitFor: (target: Seen) => number,
): Promise<Struck> {
  const isEarly = from === 'before' || from === 'launch';
  const host = isEarly
    ? (job.launcher ?? (job.plan.way === 'mcp' ? job.round.server(job.disk) : job.round.agent(job.plan.agent)))
    : owningHost(job);
  const target = host ? host.process : await findOwner(job);
  const usual = new RegExp(`^Max ${label} +(\\w+)`, 'm').exec(procText(target?.pid ?? 0, 'limits'))?.[1];
  if (target === undefined || usual === undefined) return false;
  // What a limit does to a CLI's Node before it has loaded anything says nothing about the product.
  const hasLoaded = (): boolean => procText(target.pid, 'maps').includes('koffi') || !isAlive(target);
  if (host) await (host.started ?? until(hasLoaded));
  return alone(host, () => {
    if (!setLimit(resource, target, limitFor(target))) return false;
    host?.starving.begin();
    for (const trial of host?.guests.keys() ?? [job.trial]) trial.harm('starved');
    return () => {
      setLimit(resource, target, usual);
      for (const guardian of guardiansOf(target)) setLimit(resource, guardian, usual);
      host?.starving.end();
    };
  });
}

function limitWatches({ round }: Job, { degree }: FaultPlan): Struck {
  if (round.isWatchLimited) return false;
  round.isWatchLimited = true;
  const file = `/proc/sys/user/max_inotify_${degree % 2 === 0 ? 'watches' : 'instances'}`;
  const usual = readFileSync(file);
  writeFileSync(file, '0');
  return () => {
    writeFileSync(file, usual);
    round.isWatchLimited = false;
  };
}

async function jumpClock({ round, plan }: Job, { degree }: FaultPlan): Promise<Struck> {
  round.arena.setClock(CLOCK_OFFSETS[degree] as string);
  const theirs = await round.agent(plan.agent).call('now').catch(Date.now);
  return Math.abs(theirs - Date.now()) > 60_000;
}

/** Its command's pid, and with that its session's id, goes to a bystander while its leftovers are still being stopped. */
async function reusePid(job: Job): Promise<Struck> {
  await job.reach('start', 0);
  const pid = Number(job.trial.journal.said('started')[0]);
  if (!pid) return false;
  await until(
    () => !existsSync(`/proc/${pid}`),
    () => job.isOver,
  );
  return squat(job.round, pid);
}

export const SURROUNDING_FAULTS = {
  'descriptor-limit': (job, plan) =>
    starve(job, plan, 'nofile', 'open files', ({ pid }) => Math.max(descriptorsOf(pid).length, 20) + plan.degree),
  'process-limit': (job, plan) =>
    starve(job, plan, 'nproc', 'processes', () =>
      plan.degree < 4 ? 1 : tasksOf(job.round.arena.uid) + 3 * (plan.degree - 4),
    ),
  'watch-limit': limitWatches,
  'clock-jump': jumpClock,
  'pid-reuse': reusePid,
} satisfies Record<string, Fault>;
