// No byte lost or repeated. Every line that a command prints names its run, its stream and its place.
import type { Account, Trial } from './trial.js';

export const STREAMS = ['stdout', 'stderr'] as const;
export type Stream = (typeof STREAMS)[number];

/** Some bytes, with the sizes of the gaps that the product says are somewhere among them. */
export interface Page {
  readonly text: string;
  readonly gaps: readonly number[];
}

/** All that was printed. A leftover may have been killed between one more line and its word of that. */
function expectedText({ plan, journal }: Trial, stream: Stream, unconfirmed: 0 | 1): string {
  const lineEnd = plan.kind === 'terminal' ? '\r\n' : '\n';
  const lines = (word: string, length: number): string =>
    Array.from({ length }, (_, at) => `${plan.index} ${word} ${at + 1}${lineEnd}`).join('');
  const errors = lines('err', plan.lines.stderr);
  // A terminal has one output, and MCP joins the two.
  const isJoined = plan.kind === 'terminal' || plan.way === 'mcp';
  if (stream === 'stderr') return isJoined ? '' : errors;
  const late = plan.fault?.kind === 'writing-leftover' ? journal.said('wrote').length + unconfirmed : 0;
  return lines('out', plan.lines.stdout) + (isJoined ? errors : '') + lines('late', late);
}

/** Whether the gaps can be placed so that the text is what was printed from `offset` on. */
function fits(expected: string, offset: number, text: string, [gap, ...rest]: readonly number[]): boolean {
  if (gap === undefined) return offset <= expected.length && expected.startsWith(text, offset);
  let shared = 0;
  while (shared < text.length && text[shared] === expected[offset + shared]) shared++;
  for (let cut = shared; cut >= 0; cut--) if (fits(expected, offset + cut + gap, text.slice(cut), rest)) return true;
  return false;
}

function flawIn(
  trial: Trial,
  stream: Stream,
  pages: readonly Page[],
  account: Account,
  cap: number,
): string | undefined {
  const expected = expectedText(trial, stream, 1);
  let offset = 0;
  let lost = 0;
  for (const { text, gaps } of pages) {
    if (!fits(expected, offset, text, gaps))
      return `is wrong in the page from byte ${offset}: ${JSON.stringify(text.slice(0, 40))}`;
    const missing = gaps.reduce((sum, gap) => sum + gap, 0);
    offset += text.length + missing;
    lost += missing;
  }
  const hadTrouble = trial.suffered('disk-full', 'starved');
  // A supervisor that dies takes with it what it had not yet written, and the chance to say so.
  const isAdmitted = account.outcome === null || account.unwritten?.includes('local/logs') === true;
  if (hadTrouble && isAdmitted) return undefined;
  if (lost > 0 && expected.length <= cap) return `dropped ${lost} bytes, though all ${expected.length} fit the cap`;
  if (account.outcome === null || trial.journal.said('printed').length === 0) return undefined;
  const { length } = expectedText(trial, stream, 0);
  if (offset < length) return `ends after ${offset} of ${length} bytes`;
  const printed = expected.slice(0, offset);
  const kept = pages.map(({ text }) => text).join('');
  const hasBothEnds = kept.startsWith(printed.slice(0, 1000)) && kept.endsWith(printed.slice(-1000));
  return hasBothEnds ? undefined : 'lacks its start or its newest output';
}

export function judgeOutput(
  trial: Trial,
  source: string,
  stream: Stream,
  pages: readonly Page[],
  account: Account,
  cap = Number.POSITIVE_INFINITY,
): void {
  const flaw = flawIn(trial, stream, pages, account, cap);
  if (flaw) trial.violate('output', `${stream} in ${source} ${flaw}`);
}

/** For a log that was read after the run's end, when no byte can have been read before it was dropped. */
export function judgeCap(trial: Trial, stream: Stream, pages: readonly Page[], cap: number): void {
  const kept = pages.reduce((sum, { text }) => sum + text.length, 0);
  if (kept > cap) trial.violate('output', `the log keeps ${kept} bytes of ${stream}, over its cap of ${cap}`);
}
