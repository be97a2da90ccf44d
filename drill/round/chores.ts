// The verbs that act on a whole root, and so on other runs than the one that they were planned with.
import type { Account } from '../oracle/trial.js';
import { ask, askVerb, hasEnded } from './ask.js';
import type { Job } from './job.js';
import { until } from './patience.js';

/** Enough that most runs are read before they are pruned. */
const KEEP = 6;

const jobOf = ({ round }: Job, id: string): Job | undefined => round.jobs.find((job) => job.id === id);

export async function reap(job: Job): Promise<void> {
  await ask(job, 'reap', async (agent) => {
    const result = (await agent.call('verb', job.disk.root, 'reap')) as Record<'failed' | 'damaged', unknown[]>;
    const problems = [...result.failed, ...result.damaged];
    if (problems.length > 0) throw new Error(JSON.stringify(problems));
  });
}

const prunesUnderWay = new Set<Job>();

async function prune(job: Job): Promise<void> {
  // Pruning frees an id, so a call that is repeated afterwards rightly starts a new run.
  const isRepeating = ({ disk, plan, isLaunching, trial }: Job): boolean =>
    disk === job.disk && plan.way === 'mcp' && isLaunching && trial.suffered('launcher-killed');
  if (!(await until(() => !job.round.jobs.some(isRepeating)))) return;
  job.disk.pruning.begin();
  prunesUnderWay.add(job);
  const result = await askVerb<{ pruned: string[] }>(job, 'prune', { keep: KEEP });
  prunesUnderWay.delete(job);
  if (![...prunesUnderWay].some(({ disk }) => disk === job.disk)) job.disk.pruning.end();
  for (const id of result?.pruned ?? []) jobOf(job, id)?.trial.expectGone('it was pruned');
}

async function list(job: Job): Promise<void> {
  const result = await askVerb<{ runs: (Account & { runId: string })[] }>(job, 'list', { limit: 6 });
  for (const run of result?.runs.filter(hasEnded) ?? []) jobOf(job, run.runId)?.trial.hear('list', run);
}

export async function doChore(job: Job): Promise<void> {
  const { chore } = job.plan;
  if (chore === undefined) return;
  await job.reach('launch', chore.afterMs);
  await { reap, prune, list }[chore.verb](job);
}
