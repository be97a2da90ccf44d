import { type WaitLimits, whenChanged } from '../../store/root/changes.js';
import type { RunRef } from '../../store/root/layout.js';
import { isCutOff, observeAttended } from '../../store/run/attended.js';
import { reattach } from '../../store/run/reattach.js';
import { isLive, mustObserve } from '../../store/run/status.js';
import { reapOnceFree } from '../reaper/force.js';

/**
 * Sees to it that a remote run has a supervisor to carry its cancel. The wait ends when the host is found unreachable,
 * since that may last for days, and the request stands meanwhile. Killing the supervisor here would stop nothing.
 */
export async function deliverCancel(run: RunRef, waits: boolean, limits: WaitLimits): Promise<void> {
  if (isLive(mustObserve(run))) await reattach(run);
  if (!waits) return;
  function isDecided(): true | undefined {
    const observed = observeAttended(run);
    return !isLive(observed) || isCutOff(observed) || undefined;
  }
  await whenChanged([run.path], isDecided, limits);
  const observed = mustObserve(run);
  if (!isLive(observed) && observed.teardown === 'pending') await reapOnceFree(run);
}
