import type { Termination } from '../lifecycle/outcome.js';
import type { Cause } from '../lifecycle/stop-reason.js';
import type { LiveProcess, TreeState } from '../tree/doing.js';
import type { RunReport } from './report.js';

const MOST_NAMED = 8;

/** To end a sentence about a command with. Empty unless the OOM killer struck while it ran. */
function oomClause(termination: Termination | null | undefined): string {
  const kills = termination && 'oomKills' in termination ? termination.oomKills : undefined;
  if (kills === undefined) return '';
  const victims = kills === 1 ? 'a process' : `${kills} processes`;
  return `, after the kernel's OOM killer ended ${victims} in its cgroup for lack of memory`;
}

export function describeTermination(termination: Termination): string {
  switch (termination.kind) {
    case 'exited':
      return `exited with code ${termination.code}${oomClause(termination)}`;
    case 'signaled':
      return `died of ${termination.signal}${oomClause(termination)}`;
    case 'launch_failed':
      return `did not start: ${termination.message}`;
    case 'not_started':
      return 'was not started';
    case 'unknown':
      return 'ended in a way that could not be observed';
  }
}

interface Exit extends Pick<RunReport, 'termination' | 'limits'> {
  readonly stopReason?: RunReport['stopReason'] | null;
  readonly tree?: Pick<RunReport['tree'], 'stopped'> | null;
}

/** A limit that the tree passed says more than the way in which its command then ended. */
export function describeExit({ termination, limits, stopReason, tree }: Exit): string {
  const exit = limits?.passed?.message ?? describeTermination(termination);
  if (stopReason !== 'leftovers' || !tree) return exit;
  return `${exit}, but runhold had to stop ${describeProcesses(tree.stopped, 'leftover')}`;
}

const CAUSE_TEXT: Record<Cause, string> = {
  deadline_exceeded: 'timed out',
  user_request: 'was cancelled',
  owner_shutdown: 'was stopped because its owner shut down',
};

export const describeCause = (cause: Cause, termination: Termination | null | undefined): string =>
  CAUSE_TEXT[cause] + oomClause(termination);

/** A process chooses its own name, so that is made harmless. */
function describeProcess({ pid, name, ports, doing }: LiveProcess): string {
  const listening = ports && `${ports.length === 1 ? 'port' : 'ports'} ${ports.join(', ')}`;
  return `${name.replace(/\p{Cc}/gu, '?')} (${[`pid ${pid}`, listening, doing].filter(Boolean).join(', ')})`;
}

/** `2 leftover processes: sleep (pid 7), node (pid 9)`. */
export function describeProcesses(processes: readonly LiveProcess[], adjective: string): string {
  // Those with a port come first, so that they are never among the unnamed.
  const names = processes
    .toSorted((a, b) => Number(b.ports !== undefined) - Number(a.ports !== undefined))
    .slice(0, MOST_NAMED)
    .map(describeProcess);
  if (processes.length > MOST_NAMED) names.push(`and ${processes.length - MOST_NAMED} more`);
  return `${processes.length} ${adjective} ${processes.length === 1 ? 'process' : 'processes'}: ${names.join(', ')}`;
}

/** One clause, or none for no process. Those that were not asleep come first, since a long list is cut. */
export function liveLines(processes: readonly LiveProcess[] = [], verb: 'has' | 'had' = 'has'): string[] {
  const rank = ({ doing }: LiveProcess): number => ['running', 'stopped', 'reading input'].indexOf(doing ?? '');
  const sorted = processes.toSorted((a, b) => rank(b) - rank(a));
  return sorted.length === 0 ? [] : [`it ${verb} ${describeProcesses(sorted, 'live')}`];
}

/** The process that waits for input, and where. */
export const describeWaiter = ({ prompt, ...reader }: NonNullable<TreeState['waiting']>): string =>
  `${describeProcess(reader)}${prompt && ` at ${JSON.stringify(prompt)}`}`;

/**
 * What a tree left behind, one clause for each list that has something in it. Unless the command ended by itself, it
 * is among the stopped processes, which are then not called leftovers.
 */
export function treeLines(
  { stopped = [], spared = [], survivors = [] }: Partial<RunReport['tree']>,
  endedByItself: boolean,
  sparedAs = 'spared',
): string[] {
  const lines: string[] = [];
  if (stopped.length > 0 && endedByItself) lines.push(`stopped ${describeProcesses(stopped, 'leftover')}`);
  if (spared.length > 0) lines.push(`left ${describeProcesses(spared, sparedAs)}`);
  if (survivors.length > 0) lines.push(`could not stop ${describeProcesses(survivors, 'surviving')}`);
  return lines;
}

/** How a run ended, as the rest of a sentence about its command. */
export function describeEnding({
  outcome,
  cause,
  termination,
  tree,
  errors,
  limits,
  stopReason,
  liveAtTimeout,
}: Pick<
  RunReport,
  'outcome' | 'cause' | 'termination' | 'tree' | 'errors' | 'limits' | 'stopReason' | 'liveAtTimeout'
>): string {
  const primary =
    cause !== undefined
      ? describeCause(cause, termination)
      : outcome === 'rejected'
        ? 'was rejected'
        : describeExit({ termination, limits, stopReason, tree });
  const survivors = tree.survivors.length > 0 ? [describeProcesses(tree.survivors, 'surviving')] : [];
  return [primary, ...liveLines(liveAtTimeout, 'had'), ...errors.map(({ message }) => message), ...survivors].join(
    '; ',
  );
}
