import { existsSync } from 'node:fs';
import type { Account } from '../../oracle/trial.js';
import { ask } from '../ask.js';
import type { Job } from '../job.js';

/** Each line that matches is observed once and in order. Only a crash or a disk that fails may cost the last ones. */
export async function judgeMonitor(job: Job, { outcome }: Account): Promise<void> {
  const { trial, plan, disk } = job;
  const observed = await ask(job, 'observations', (agent) => agent.call('observedLines', disk.root, job.id));
  if (!observed || trial.suffered('root-deleted') || !existsSync(job.manifest.folder)) return;
  const due = Array.from({ length: Math.min(plan.lines.stdout, 9) }, (_, at) => `${plan.index} out ${at + 1}`);
  const mayLack = outcome === null || outcome === 'execution_failed' || !trial.journal.anySaid('printed');
  if (observed.join() !== due.slice(0, mayLack ? observed.length : undefined).join()) {
    trial.violate('output', `it observed ${JSON.stringify(observed)} of ${due.length} lines`);
  }
}
