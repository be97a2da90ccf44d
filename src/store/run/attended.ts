import { now } from '../../base/clock.js';
import type { RunRef } from '../root/layout.js';
import { mustObserve, type Observed } from './status.js';

const RETRY_MS = 2000;
/** By the run's path, when this process may next try to give it a supervisor. */
const nextTry = new Map<string, number>();

/** Whether a live supervisor has tried to reach the run's host, and failed. */
export const isCutOff = ({ state, supervisor, remote }: Observed): boolean =>
  state === 'unreachable' && supervisor !== null && remote?.note !== undefined;

/** As `mustObserve`, for a caller that waits: a remote run whose supervisor has died is given a new one. */
export function observeAttended(run: RunRef): Observed {
  const observed = mustObserve(run);
  if (observed.state !== 'unreachable' || observed.supervisor !== null) nextTry.delete(run.path);
  else if (now() >= (nextTry.get(run.path) ?? 0)) {
    nextTry.set(run.path, now() + RETRY_MS);
    void import('./reattach.js').then(({ reattach }) => reattach(run));
  }
  return observed;
}
