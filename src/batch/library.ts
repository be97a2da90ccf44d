import { onAbort } from '../base/abort.js';
import { messageOf } from '../base/errors.js';
import { type DetachedEachOptions, RECORDED_BATCH, RESUME } from '../options/batch.js';
import { RECORD } from '../options/recording.js';
import { checkOptions, type Given, pickOptions, type Table } from '../options/table.js';
import * as is from '../options/values.js';
import type { Launch } from '../recorded/launcher/launch.js';
import { admit, type RecordingPlan } from '../recorded/launcher/request.js';
import { record } from '../recorded/supervisor/record.js';
import type { Recording, Work } from '../recorded/supervisor/recording.js';
import { findTarget, mustBeRun } from '../store/index/target.js';
import { runRef } from '../store/root/layout.js';
import { findRoot } from '../store/root/root.js';
import { BatchRun } from './batch-run.js';
import { groupsOf, type ItemGroups, type Items } from './items/items.js';
import { sendItems } from './items/sending.js';
import { launchBatch } from './launch.js';
import { planBatch } from './plan.js';
import { planResumed } from './record/resume.js';
import type { BatchResult, JobResult } from './result.js';

/** What a batch takes only when it runs in the caller's process. */
const ATTACHED_ONLY = {
  /** Cancels as `user_request`. */
  signal: { type: is.abortSignal },
  /** Gets each job that has ended, with its output. A promise that it returns holds the batch back. */
  onJob: { type: is.callback<(job: JobResult) => unknown>() },
} satisfies Table;

const ATTACHED = { ...RECORDED_BATCH, ...ATTACHED_ONLY };
const RESUMED = { ...ATTACHED, ...RESUME };

export interface EachOptions extends DetachedEachOptions, Given<typeof ATTACHED_ONLY> {}
export interface ResumeOptions extends EachOptions, Given<typeof RESUME> {}

async function host(plan: RecordingPlan<'batch'>, options: EachOptions, items?: ItemGroups): Promise<BatchResult> {
  const { signal, onJob } = options;
  const admission = await admit(findRoot(options.root), plan, pickOptions(RECORD, options));
  const obeySignal = (recording: Recording): (() => void) => {
    if (signal?.aborted) recording.requestStop('user_request');
    return onAbort(signal, () => recording.requestStop('user_request'));
  };
  let batch: BatchRun | undefined;
  const work: Work<'batch'> = (recording, spec) => {
    batch = new BatchRun(recording, spec, { isDedicated: false, items, onJob });
    return batch.run();
  };
  let lastWords = 'it broke off';
  const say = (message: string): void => {
    lastWords = message;
  };
  const { exitCode, runId } = await record(admission, work, { detached: false, companions: [obeySignal], say });
  if (batch?.result === undefined) throw new Error(`run ${runId} has no result: ${lastWords}`);
  return { ...batch.result, exitCode };
}

export function hostBatch(items: Items, file: string, args: string[], options: EachOptions): Promise<BatchResult> {
  checkOptions(ATTACHED, options);
  return host(planBatch(file, args, options), options, groupsOf(items));
}

export async function hostResumed(id: string, options: ResumeOptions): Promise<BatchResult> {
  checkOptions(RESUMED, options);
  return host(await planResumed(mustBeRun(findTarget(findRoot(options.root), id)), [], options), options);
}

export async function detachBatch(
  items: Items,
  file: string,
  args: string[],
  options: DetachedEachOptions,
): Promise<Launch> {
  checkOptions(RECORDED_BATCH, options);
  const [root, groups] = [findRoot(options.root), groupsOf(items)];
  const launch = await launchBatch(root, planBatch(file, args, options), pickOptions(RECORD, options));
  if (launch.launch === 'not-started') return launch;
  // Jobs may have run, so the caller must get the id whatever became of the input.
  const problem = await sendItems(runRef(root, launch.runId), groups).then(
    (tookAll) => (tookAll ? undefined : 'it ended before its input did'),
    (error: unknown) => `its input broke off: ${messageOf(error)}`,
  );
  return problem ? { ...launch, warning: [launch.warning, problem].filter(Boolean).join(', and ') } : launch;
}
