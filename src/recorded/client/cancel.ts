import { CANCEL, type CancelOptions } from '../../options/queries.js';
import { readOptions } from '../../options/table.js';
import type { RunRef } from '../../store/root/layout.js';
import { isSettled } from '../../store/run/manifest.js';
import {
  hasRequest,
  isLive,
  makeRequest,
  mustObserve,
  type RunStatus,
  readStatus,
  timeToStop,
  whenOver,
} from '../../store/run/status.js';

export type CancelResult = RunStatus & {
  readonly answer: 'requested' | 'already-requested' | 'already-finished' | 'crashed';
  /** Proven: nothing of the run is left, but what it released. */
  readonly treeGone: boolean;
  /** The supervisor had to be killed. */
  readonly forced: boolean;
};

function request(run: RunRef): CancelResult['answer'] {
  const observed = mustObserve(run);
  if (!isLive(observed)) return observed.state === 'crashed' ? 'crashed' : 'already-finished';
  if (hasRequest(run, 'cancel')) return 'already-requested';
  makeRequest(run, 'cancel');
  return 'requested';
}

export async function cancel(run: RunRef, options: CancelOptions = {}): Promise<CancelResult> {
  const { wait, force, timeout: timeoutMs = Number.POSITIVE_INFINITY, signal } = readOptions(CANCEL, options);
  const answer = request(run);
  let forced = false;
  if (mustObserve(run).remote)
    await (await import('./cancel-remote.js')).deliverCancel(run, wait || force, { timeoutMs, signal });
  else if (wait || force) {
    const forceAfterMs = force ? timeToStop(mustObserve(run)) : Number.POSITIVE_INFINITY;
    const over = await whenOver(run, { timeoutMs: Math.min(timeoutMs, forceAfterMs), signal });
    // These load the code that signals, which the usual cancel has no use for.
    if (!over && forceAfterMs <= timeoutMs) forced = await (await import('../reaper/force.js')).endSupervisor(run);
    if ((over || forceAfterMs <= timeoutMs) && !isSettled(mustObserve(run))) {
      await (await import('../reaper/force.js')).reapOnceFree(run);
    }
  }
  const status = readStatus(run);
  return { ...status, answer, treeGone: status.teardown !== 'pending', forced };
}
