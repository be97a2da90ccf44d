import { briefDuration, shellLine } from '../../base/wording.js';
import type { StopReason } from '../../lifecycle/stop-reason.js';
import { describeCause, describeExit, liveLines, treeLines } from '../../run/describe.js';
import { describeCounts } from './batch-fields.js';
import { sandboxClause } from './sandbox.js';
import { hasFailed, isLost } from './service-status.js';
import type { RunStatus, RunSummary } from './status.js';

/** Nobody knows when a crashed run ended. */
export function elapsed({ state, stopReason, createdAt, finishedAt }: RunSummary): string {
  if (state === 'crashed' || state === 'abandoned' || stopReason === 'crashed') return '-';
  return briefDuration((finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(createdAt));
}

export const commandLine = ({ command = [] }: RunSummary): string => shellLine(command.map(String));

const MONITOR_STOPS: Partial<Record<StopReason, string>> = {
  'max-events': 'stopped at max-events',
  'idle-timeout': 'timed out with no output',
  'watch-failed': 'could not go on watching',
};

function describeUnreachable({ remote, supervisor, stopRequested }: RunStatus): string {
  const why =
    supervisor === null ? 'its supervisor here died, and "runhold wait" reattaches' : (remote?.note ?? 'reattaching');
  return `is unreachable on ${remote?.host} (${why})${stopRequested ? ', so its cancel is pending' : ''}`;
}

function describeOwn(run: RunStatus): string {
  const { state, stopReason, verdict, cause, exitCode } = run;
  if (stopReason === 'not-started') return 'was never started';
  if (stopReason === 'host-lost') return `has no verdict, as it was lost with ${run.remote?.host}: ${run.remote?.note}`;
  if (state === 'unreachable') return describeUnreachable(run);
  if (verdict === null && (state === 'crashed' || state === 'abandoned')) {
    return `has no verdict: its supervisor died${sandboxClause(run)}`;
  }
  if (verdict === null) return `is still ${state}`;
  const termination = run.report?.termination ?? run.termination;
  const tree = run.report?.tree ?? run.tree;
  let how = termination ? describeExit({ termination, limits: run.limits, stopReason, tree }) : 'ended';
  if (cause) how = describeCause(cause, termination);
  if (stopReason === 'backstop') how = 'overran its teardown';
  how = (stopReason && MONITOR_STOPS[stopReason]) ?? how;
  return [`${how} (${verdict}, exit code ${exitCode})`, ...liveLines(run.report?.liveAtTimeout, 'had')].join('; ');
}

const MOST_LOST = 5;

/** How a run stands, as the rest of a sentence about it. A verdict alone would hide a service that was lost since. */
export function describeRun(run: RunStatus): string {
  const { service, state } = run;
  if (service && state !== 'crashed' && state !== 'abandoned') {
    return (
      (isLost(service) && service.message) || (service.state === 'completed' ? 'has completed' : `is ${service.state}`)
    );
  }
  const lost = (run.services ?? []).filter((service) => (run.kind === 'stack' ? hasFailed(service) : isLost(service)));
  const clauses = lost.slice(0, MOST_LOST).map(({ name, message }) => `; service ${name} ${message}`);
  // What a dead supervisor last counted no longer holds.
  if (run.jobs && state !== 'crashed' && state !== 'abandoned') clauses.push(`; ${describeCounts(run.jobs)}`);
  return `${describeOwn(run)}${clauses.join('')}`;
}

/** To end a sentence about a run with. Empty unless it spared something. */
export function sparedClause({ report, tree }: RunStatus): string {
  const [line] = treeLines({ spared: (report?.tree ?? tree)?.spared }, false);
  return line ? `; ${line}` : '';
}
