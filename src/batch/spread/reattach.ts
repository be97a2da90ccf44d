import { whenChanged } from '../../store/root/changes.js';
import type { RunRef } from '../../store/root/layout.js';
import { isCutOff } from '../../store/run/attended.js';
import { reattach } from '../../store/run/reattach.js';
import { isLive, mustObserve } from '../../store/run/status.js';

/** Gives the batch a new supervisor, and waits until that has ended it or cannot reach a host. */
export async function awaitRecovery(run: RunRef): Promise<void> {
  if ((await reattach(run)) !== undefined) return;
  await whenChanged([run.path], () => !isLive(mustObserve(run)) || isCutOff(mustObserve(run)) || undefined, {});
}
