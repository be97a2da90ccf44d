import { messageOf } from '../../base/errors.js';
import { RUN_STATES } from '../../lifecycle/phases.js';
import { LIST, type ListOptions } from '../../options/queries.js';
import { readOptions } from '../../options/table.js';
import type { Root, RunRef } from '../root/layout.js';
import { projectOf } from '../root/project.js';
import { hasLabels } from '../run/labels.js';
import { isLive, type Observed, observe, type RunState, type RunSummary, summarize } from '../run/status.js';
import { markedLive } from './live.js';
import { bySecond } from './order.js';

export interface DamagedRun {
  readonly runId: string;
  readonly problem: string;
}

export interface RunList {
  /** Newest first. */
  readonly runs: RunSummary[];
  /** The runs that the listing met and could not read. */
  readonly damaged: DamagedRun[];
}

export interface ListScope {
  /** A filter that is applied first, so that the manifests of the runs that it rules out are never read. */
  readonly among?: (run: RunRef) => boolean;
  readonly visible?: (run: RunSummary) => boolean;
}

/** A run that was told to stop has not failed for that, and a crash or a timeout is a failure. */
function hasFailed(run: Observed): boolean {
  const { verdict, cause, exitCode } = run;
  if (verdict === null) return !isLive(run);
  if (verdict === 'INCONCLUSIVE') return cause !== 'user_request' && cause !== 'owner_shutdown';
  return verdict !== 'PASS' || exitCode !== 0;
}

/** With only live states, this reads the live index and nothing else. */
export function listRuns(root: Root, options: ListOptions = {}, { among, visible }: ListScope = {}): RunList {
  const {
    state = RUN_STATES,
    labels,
    failed,
    here,
    since = Number.NEGATIVE_INFINITY,
    limit = Number.POSITIVE_INFINITY,
  } = readOptions(LIST, options);
  const states: readonly RunState[] = state.includes('running') ? [...state, 'draining', 'unreachable', 'kept'] : state;
  const project = here ? projectOf(process.cwd()) : undefined;
  const runs: RunSummary[] = [];
  const problems = new Map<string, DamagedRun>();

  function read(run: RunRef): Observed | undefined {
    try {
      return observe(run);
    } catch (error) {
      problems.set(run.id, { runId: run.id, problem: messageOf(error) });
      return undefined;
    }
  }

  const onlyLive = states.every((state) => isLive({ state }));
  for (const group of onlyLive ? [markedLive(root)] : bySecond(root, (run) => read(run)?.createdAt)) {
    const found = group.flatMap((run) => {
      const observed = (among?.(run) ?? true) && read(run);
      return observed ? [{ run, observed, time: Date.parse(observed.createdAt) }] : [];
    });
    for (const { run, observed, time } of found.sort((a, b) => b.time - a.time)) {
      if (runs.length >= limit || time < since) break;
      if (!states.includes(observed.state) || !hasLabels(observed.request.labels, labels)) continue;
      if (failed && !hasFailed(observed)) continue;
      const summary = summarize(run, observed);
      if (here && summary.project !== project) continue;
      if (visible?.(summary) ?? true) runs.push(summary);
    }
    if (runs.length >= limit) break;
  }
  return { runs, damaged: [...problems.values()] };
}

export const liveRuns = (root: Root): RunSummary[] => listRuns(root, { state: 'running' }).runs;
