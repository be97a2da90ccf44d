import { whenChanged } from '../../store/root/changes.js';
import type { RunRef } from '../../store/root/layout.js';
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
  const failure = await reattach(run);
  if (failure !== undefined) throw new OutOfReach(`${manifest.remote?.host} could not be cleared: ${failure}`);
  function isDecided(): true | undefined {
    const observed = mustObserve(run);
    return !isLive(observed) || isCutOff(observed) || undefined;
  }
  await whenChanged([run.path], isDecided, { timeoutMs: patienceMs });
  const last = readManifest(run);
  if (last === undefined || !isTerminal(last)) return undefined;
  if (last.teardown === 'pending') throw new OutOfReach(`${last.remote?.host} is not cleared: ${last.remote?.note}`);
  return last;
}
