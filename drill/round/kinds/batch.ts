import { existsSync } from 'node:fs';
import { judgeResumption } from '../../oracle/parts.js';
import type { Account } from '../../oracle/trial.js';
import { ask } from '../ask.js';
import type { Job } from '../job.js';

/** Each job that passed printed one line, and a job that failed none. */
async function judgeLog(job: Job, { outcome }: Account): Promise<void> {
  const { trial, plan, disk } = job;
  const pages = await ask(job, 'logs', (agent) =>
    agent.call('readLog', disk.root, job.id, 'stdout', plan.pageBytes, false),
  );
  if (!pages || outcome === null || outcome === 'cancelled' || trial.harms.size > 0 || !existsSync(job.manifest.folder))
    return;
  const logged = pages.flatMap(({ text }) => text.split('\n').filter(Boolean)).sort();
  const due = plan.parts
    .filter(({ name }) => trial.journal.ending(name) === 'exited 0')
    .map(({ name }) => `${name} is up`);
  if (logged.join() !== due.join()) trial.violate('output', `its log has ${logged}, and its jobs printed ${due}`);
}

/** For a batch that is over, in whatever way. */
export async function resumeBatch(job: Job, first: Account): Promise<void> {
  const { trial, disk, round } = job;
  trial.isResuming = true;
  if (disk.full.isOn) trial.harm('disk-full');
  await judgeLog(job, first);
  if (first.outcome !== 'succeeded' && !trial.suffered('root-deleted')) {
    round.count('operations', 'resume');
    const lines = trial.journal.turnPage();
    const { host } = job.startCli([
      'each',
      '--resume',
      job.id,
      '--run-id',
      `${job.id}-again`,
      '--artifacts-dir',
      disk.root,
    ]);
    const { code } = await host.exited;
    trial.note(`resumed, with exit code ${code}: ${lines().join(', ')}: ${host.stderr.slice(-400)}`);
    const foundNoRun = code === 2 || (code === 4 && lines().length === 0 && host.stderr.includes('has been removed'));
    const wasPruned = foundNoRun && job.mayBePruned() && !existsSync(job.manifest.folder);
    if (!wasPruned) judgeResumption(trial, first, lines(), code);
  }
  trial.isResuming = false;
  trial.expectGone('it is over, with any resumption');
}
