import { now } from '../../base/clock.js';
import { retry, whenChanged } from '../../store/root/changes.js';
import type { RunRef } from '../../store/root/layout.js';
import { isReserved, isSupervised } from '../../store/root/locks.js';
import { isCutOff } from '../../store/run/attended.js';
import { isTerminal, type Manifest, readManifest } from '../../store/run/manifest.js';
import { reattach } from '../../store/run/reattach.js';
import { isLive, mustObserve } from '../../store/run/status.js';
import { OutOfReach } from './remains.js';

/**
 * A remote run whose supervisor died is not over, so it gets a new one, which takes the result and gives the host back.
 * It counts as reaped if that is done within the caller's patience.
 */
export async function reapRemote(
  run: RunRef,
  manifest: Manifest,
  { dryRun, patienceMs = 0 }: { readonly dryRun?: boolean; readonly patienceMs?: number },
): Promise<Manifest | undefined> {
  if (dryRun) return isTerminal(manifest) ? { ...manifest, teardown: 'reaped' } : undefined;
  // The housekeeping of a launch does not wait for a host that has failed to answer before.
  if (patienceMs === 0 && isTerminal(manifest)) return undefined;
  const deadline = now() + patienceMs;
  function isDecided(): true | undefined {
    const observed = mustObserve(run);
    return !isLive(observed) || isCutOff(observed) || undefined;
  }
  const isFree = (): true | undefined => (!isReserved(run) && !isSupervised(run)) || undefined;
  do {
    const failure = await reattach(run);
    if (failure !== undefined) throw new OutOfReach(`${manifest.remote?.host} could not be cleared: ${failure}`);
    await whenChanged([run.path], isDecided, { timeoutMs: Math.max(0, deadline - now()) });
    const last = readManifest(run);
    if (last === undefined || !isTerminal(last)) return undefined;
    if (last.teardown !== 'pending') return last;
    // Another reaper is clearing the host, or a new supervisor could not. Only a try of this one's own gives the reason.
  } while ((await retry(deadline - now(), isFree)) && now() < deadline);
  throw new OutOfReach(`${manifest.remote?.host} is not cleared yet: reap again`);
}
