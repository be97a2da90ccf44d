import { EXIT } from '../../lifecycle/exit-code.js';
import { WAIT, type WaitOptions } from '../../options/queries.js';
import { readOptions } from '../../options/table.js';
import { whenChanged } from '../../store/root/changes.js';
import type { RunRef } from '../../store/root/layout.js';
import { observeAttended } from '../../store/run/attended.js';
import { isLive, type Observed, type RunStatus, readStatus } from '../../store/run/status.js';

export interface WaitResult {
  /** What `runhold wait` exits with. */
  readonly exitCode: number;
  readonly timedOut: boolean;
  /** In the order asked. */
  readonly runs: RunStatus[];
}

/** Whether the run has its result, as a kept run does too, or will never get one. */
export const hasEnded = (run: Observed): boolean => run.exitCode !== null || !isLive(run);

export const exitCodeOf = (run: Observed): number => run.exitCode ?? EXIT.inconclusive;
const endTime = ({ finishedAt }: Observed): number => (finishedAt ? Date.parse(finishedAt) : Date.now());

export async function waitFor(runs: readonly RunRef[], options: WaitOptions = {}): Promise<WaitResult> {
  const { timeout: timeoutMs, signal, any } = readOptions(WAIT, options);
  const statuses = new Map<RunRef, RunStatus>();
  function endedRuns(): RunStatus[] | undefined {
    for (const run of runs) {
      // A result is read at once and kept, since the run may be pruned while the others go on.
      const known = statuses.get(run);
      if (known === undefined || !hasEnded(known)) statuses.set(run, readStatus(run, observeAttended(run)));
    }
    const ended = [...statuses.values()].filter(hasEnded);
    if (any && ended.length > 0) return ended.sort((a, b) => endTime(a) - endTime(b)).slice(0, 1);
    return ended.length === statuses.size ? ended : undefined;
  }
  const directories = runs.map((run) => run.path);
  const ended = await whenChanged(directories, endedRuns, { timeoutMs, signal });
  const exitCode = ended ? (ended.map(exitCodeOf).find((code) => code !== 0) ?? EXIT.success) : EXIT.waitTimedOut;
  return { exitCode, timedOut: ended === undefined, runs: [...statuses.values()] };
}
