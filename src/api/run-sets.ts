// The calls that act on several runs at once.
import { Refusal, refuse, spell } from '../base/errors.js';
import { type CancelOptions, type ListOptions, PRUNE, type PruneOptions } from '../options/queries.js';
import { RUN_SET, type RunSet } from '../options/run-sets.js';
import { checkOptions, type Given, pickOptions } from '../options/table.js';
import type { CancelResult } from '../recorded/client/cancel.js';
import type { PruneResult } from '../store/index/prune.js';
import { mustBeRun } from '../store/index/target.js';
import { idOf, type Root, type RunRef, runRef } from '../store/root/layout.js';
import { isSettled } from '../store/run/manifest.js';
import { mustObserve } from '../store/run/status.js';

type Find = (id: string) => RunRef;

export interface PruneSetOptions extends PruneOptions, Given<typeof RUN_SET> {}

/** The named runs in their order, and then the other labelled ones from the oldest on. */
async function runsIn(root: Root, find: Find, set: RunSet, state?: ListOptions['state']): Promise<RunRef[]> {
  const { ids = [], labels } = checkOptions(
    RUN_SET,
    Array.isArray(set) ? { ids: set } : (set as Given<typeof RUN_SET>),
  );
  // No label at all would select every run.
  if (labels && Object.keys(labels).length === 0) refuse('labels', labels, 'give at least one');
  if (ids.length === 0 && !labels) throw new Refusal(`give at least one id, or ${spell('labels')}`);
  const named = ids.map(find);
  if (!labels) return named;
  const known = new Set(named.map(idOf));
  const listed = (await import('../store/index/list.js')).listRuns(root, { labels, state }).runs.reverse();
  return [...named, ...listed.flatMap(({ runId }) => (known.has(runId) ? [] : runRef(root, runId)))];
}

/** A run that has ended counts too, or a quick one would be missed. */
export async function runsToWaitFor(root: Root, find: Find, set: RunSet): Promise<RunRef[]> {
  const runs = await runsIn(root, find, set);
  if (runs.length === 0) throw new Refusal('no run has those labels', 'no_such_run');
  return runs;
}

export async function cancelOne(run: RunRef, options: CancelOptions): Promise<CancelResult> {
  if (run.service === undefined) return (await import('../recorded/client/cancel.js')).cancel(run, options);
  return (await import('../stack/up/cancel.js')).cancelService(run, run.service, options);
}

/** All stop side by side, and one that cannot be cancelled does not spare the others. */
export async function cancelSet(root: Root, find: Find, set: RunSet, options: CancelOptions): Promise<CancelResult[]> {
  const cancels = (await runsIn(root, find, set, 'running')).map((run) => cancelOne(run, options));
  await Promise.allSettled(cancels);
  return Promise.all(cancels);
}

/** A named run that cannot be pruned is refused before any is deleted. A labelled one is passed over. */
export async function pruneSet(root: Root, find: Find, options: PruneSetOptions): Promise<PruneResult> {
  const { ids, labels } = checkOptions({ ...PRUNE, ...RUN_SET }, options);
  const { prune } = await import('../store/index/prune.js');
  if (ids === undefined && labels === undefined) return prune(root, options);
  const findOver: Find = (id) => {
    const run = mustBeRun(find(id));
    if (isSettled(mustObserve(run))) return run;
    throw new Refusal(`run ${run.id} is not over, so nothing was pruned: cancel or reap it first`, 'wrong_state');
  };
  return prune(root, pickOptions(PRUNE, options), await runsIn(root, findOver, { ids, labels }));
}
