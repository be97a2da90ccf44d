// Why a run is quiet, and the waits that end early because only input would move it on.
import { onAbort } from '../../base/abort.js';
import { now } from '../../base/clock.js';
import { stateOfRun, whenWaitingForInput } from '../../recorded/client/doing.js';
import type { RunRef } from '../../store/root/layout.js';
import { isLive, mustObserve, type Observed } from '../../store/run/status.js';
import type { TreeState } from '../../tree/doing.js';

export { stateOfRun };

/** Enough for readiness conditions to be tried once more. */
const LAST_TRY_MS = 100;

const takesInput = (run: RunRef, observed: Observed = mustObserve(run)): boolean =>
  isLive(observed) && (run.service !== undefined || observed.request.stdin === 'open');

/** The process that waits for input which can be sent, if there is one. */
export const waiterOf = (run: RunRef, observed: Observed): TreeState['waiting'] =>
  takesInput(run, observed) ? stateOfRun(run).waiting : undefined;

/** Does the wait, but lets its time run out early when one of the runs, the `waiter`, needs input. */
export async function unlessInputIsNeeded<Result>(
  runs: readonly RunRef[],
  limits: { readonly timeout: number; readonly signal: AbortSignal },
  wait: (limits: { timeout: number; signal: AbortSignal }) => Promise<Result>,
): Promise<{ readonly result: Result; readonly waiter?: RunRef }> {
  const { timeout, signal } = limits;
  signal.throwIfAborted();
  const deadline = now() + timeout;
  const over = new AbortController();
  const stopListening = onAbort(signal, () => over.abort(signal.reason));
  const waits = [
    wait({ timeout, signal: over.signal }).then((result) => ({ result })),
    ...runs.filter((run) => takesInput(run)).map((run) => whenWaitingForInput(run, over.signal).then(() => run)),
  ];
  const first = await Promise.race(waits).finally(() => {
    stopListening();
    over.abort();
    return Promise.allSettled(waits);
  });
  if ('result' in first) return first;
  const rest = Math.max(0, Math.min(LAST_TRY_MS, deadline - now()));
  return { result: await wait({ timeout: rest, signal }), waiter: first };
}
