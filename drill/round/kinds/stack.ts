import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../oracle/processes.js';
import type { Account } from '../../oracle/trial.js';
import type { Job } from '../job.js';
import { until } from '../patience.js';
import { projectOf } from './requests.js';

/** Looks for the run that names the stack's project, and says whether it is there. */
export function findStack(job: Job): boolean {
  const { root } = job.disk;
  const isIt = (name: string): boolean | undefined =>
    /^\d/.test(name) &&
    attempt(() => readFileSync(join(root, name, 'local/command.json'), 'utf8'))?.includes(projectOf(job));
  const id = attempt(() => readdirSync(root))?.find(isIt);
  if (id !== undefined) job.manifest.folder = join(root, id);
  return id !== undefined;
}

/** For half of the stacks: waits until all is up, restarts a service, and ends it by `down`. Says whether it did. */
export async function takeDown(job: Job): Promise<boolean> {
  const { plan, trial, round, disk } = job;
  if (plan.fault?.from === 'gate')
    await until(
      () => job.isFaultSpent,
      () => job.isOver,
    );
  if (plan.index % 2 === 1) return false;
  await until(() => !job.isLaunching);
  const agent = round.agent(plan.agent);
  const wasStarving = agent.starving.fromNow();
  const where = { cwd: projectOf(job) };
  const starts = (): number => trial.journal.said('started', 'api').length;
  try {
    const before = starts();
    round.count('operations', 'restart');
    await agent.call('verb', disk.root, 'restartService', 'api', where);
    const hasRestarted = await until(
      () => starts() > before,
      () => trial.harms.size > 0,
    );
    if (!hasRestarted && trial.harms.size === 0) trial.violate('outcome', 'restart started nothing');
    job.askToStop('down');
    round.count('operations', 'down');
    const { gone, stack } = (await agent.call('verb', disk.root, 'down', where)) as { gone: boolean; stack?: Account };
    if (gone && stack) trial.hear('down', stack);
    return gone && Boolean(stack);
  } catch (error) {
    const failure = `restart or down failed: ${(error as Error).message}`;
    trial.note(failure);
    if (trial.harms.size === 0 && !agent.hasExited && !wasStarving()) trial.violate('error', failure);
    return false;
  }
}
