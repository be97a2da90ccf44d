import type { FaultKind, FaultPlan } from '../../plan/plan.js';
import type { Job } from '../job.js';
import { delay } from '../patience.js';
import { DISK_FAULTS } from './disk.js';
import { ENDING_FAULTS } from './ending.js';
import { pauseFinalization } from './finalization.js';
import { REMOTE_FAULTS } from './remote.js';
import { SIGNAL_FAULTS } from './signals.js';
import { SURROUNDING_FAULTS } from './surroundings.js';

/** False when its target was not there to be hit. A function undoes it. */
export type Struck = boolean | (() => unknown);
export type Fault = (job: Job, plan: FaultPlan) => Struck | Promise<Struck>;

const FAULTS = {
  ...SIGNAL_FAULTS,
  ...SURROUNDING_FAULTS,
  ...DISK_FAULTS,
  ...ENDING_FAULTS,
  ...REMOTE_FAULTS,
  'pause-finalization': pauseFinalization,
} satisfies Record<FaultKind, Fault>;

/** Only a fault that really struck is counted. */
export async function inject(job: Job): Promise<void> {
  const { fault } = job.plan;
  if (fault === undefined) return;
  await job.reach(fault.from, fault.afterMs);
  const struck = !job.isOver && (await FAULTS[fault.kind](job, fault));
  job.isFaultSpent = true;
  if (fault.from === 'gate') job.openGate();
  if (struck === false) return;
  job.trial.note(fault.kind);
  job.round.count('faults', fault.kind);
  if (struck === true) return;
  await delay(fault.holdMs);
  await struck();
  job.trial.note(`${fault.kind} is over`);
}
