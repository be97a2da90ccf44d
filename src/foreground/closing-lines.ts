import { quote } from '../base/errors.js';
import { describeCause, describeExit, describeTermination, liveLines, treeLines } from '../run/describe.js';
import type { RunReport } from '../run/report.js';

/** runhold says nothing of a death by one of these, as a shell does not. */
const QUIET_SIGNALS = ['SIGPIPE', 'SIGINT'];

/** What the command's own output and exit code do not already say. */
export function closingLines({
  cause,
  termination,
  tree,
  errors,
  limits,
  stopReason,
  liveAtTimeout,
}: RunReport): string[] {
  const lines: string[] = [];
  if (cause !== undefined)
    lines.push([`the command ${describeCause(cause, termination)}`, ...liveLines(liveAtTimeout, 'had')].join('; '));
  if (termination.kind === 'launch_failed') lines.push(termination.message);
  const isNoteworthy =
    'oomKills' in termination ||
    (termination.kind === 'signaled' ? !QUIET_SIGNALS.includes(termination.signal) : termination.kind === 'unknown');
  const isOverruled = Boolean(limits?.passed) || stopReason === 'leftovers';
  const endedByItself = cause === undefined && errors.length === 0 && !isOverruled;
  if (isOverruled) lines.push(`the command ${describeExit({ termination, limits, stopReason, tree })}`);
  if (isNoteworthy && endedByItself) lines.push(`the command ${describeTermination(termination)}`);
  lines.push(...errors.map(({ message }) => message));
  return [...lines, ...treeLines(tree, endedByItself)];
}

export function witnessLines(texts: readonly string[], { witnesses, termination }: RunReport): string[] {
  if (termination.kind === 'not_started' || termination.kind === 'launch_failed') return [];
  const seen = new Set(witnesses.map(({ text }) => text));
  return [
    ...witnesses.map(({ text, stream, offset }) => `saw ${quote(text)} on ${stream} at byte ${offset}`),
    ...texts.filter((text) => !seen.has(text)).map((text) => `did not see ${quote(text)}`),
  ];
}
