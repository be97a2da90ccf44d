// The answer that most tools give: how a run stands, and what it has printed.
import type { ReadyResult } from '../../api/foreground.js';
import { excerptOf, type LogExcerpt } from '../../api/internal/logs.js';
import { stateOfRun, waiterOf } from '../../api/internal/quiet.js';
import type { Search } from '../../api/internal/serving/shown.js';
import { hasEnded, idOf, type RunRef } from '../../api/internal/status.js';
import { describeWaiter, liveLines } from '../../api/internal/wording.js';
import type { RunStatus } from '../../api/recorded.js';
import type { Answer } from '../tool.js';
import { LEAST_ROOM } from './budget.js';
import { asSentence, briefStatus, handleOf, headline, oneLine, shortId } from './describe.js';

/** A call that a model can copy. */
export const callOf = (tool: string, args: object): string => `${tool} ${JSON.stringify(args)}`;

export const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ');

export const lossSentence = (lostBytes: number): string | false =>
  lostBytes > 0 && `${lostBytes} bytes were dropped under the log's cap and cannot be read.`;

/** `runId` is what the hint calls the run. */
export function excerptAnswer(runId: string, excerpt: LogExcerpt, stream?: string, resource?: string): Answer {
  const { text, nextCursor, leftOut, lostBytes } = excerpt;
  const reads = leftOut && callOf('read_output', { runId, resource, stream, cursor: leftOut.cursor });
  // The summary has the cursor.
  const output = leftOut ? text.replace(`: read them from cursor ${leftOut.cursor}]`, ']') : text;
  return {
    summary: sentences(!!leftOut && `For what is left out: ${reads}, or give it grep.`, lossSentence(lostBytes)),
    body: output,
    data: { output, nextCursor, leftOut: leftOut ?? undefined, lostBytes: lostBytes || undefined },
  };
}

/** An answer about one run, which may be one of several. */
export interface RunAnswer extends Answer {
  /** What a hint calls the run. */
  readonly handle: string;
  readonly nextCursor: string;
  /** There is nothing more to wait for, at least until it is given input. */
  readonly isOver: boolean;
}

/** A run's screen within this room, in place of its output up to `nextCursor`. */
export type Drawing = (room: number) => Answer & { readonly nextCursor: string };

function printedSince(run: RunRef, status: RunStatus, maxBytes: number, cursor?: string): ReturnType<Drawing> {
  const excerpt = excerptOf(run, { cursor, maxBytes }, status);
  const answer = excerptAnswer(shortId(idOf(run)), excerpt);
  const summary = sentences(answer.summary, answer.body === '' && (cursor ? 'No new output.' : 'No output.'));
  return { ...answer, summary, nextCursor: excerpt.nextCursor };
}

/** `status` is read first, so the output of a run that has ended is whole. */
export function outputSince(
  run: RunRef,
  status: RunStatus,
  room: number,
  cursor?: string,
  drawing?: Drawing,
): RunAnswer {
  const maxBytes = Math.max(LEAST_ROOM, Math.floor(room));
  // Before the output is read, so that this has the prompt.
  const waiter = waiterOf(run, status);
  // The last line of a drawing's output is no prompt.
  const waiting = waiter && drawing ? { ...waiter, prompt: '' } : waiter;
  const { summary, body, data, nextCursor } = drawing?.(maxBytes) ?? printedSince(run, status, maxBytes, cursor);
  return {
    handle: handleOf(status),
    nextCursor,
    isOver: hasEnded(status) || waiting !== undefined,
    summary: sentences(
      headline(status),
      waiting && `It is waiting for input: ${describeWaiter(waiting)}. Answer with send_input.`,
      summary,
    ),
    body,
    data: { ...briefStatus(status), waitingFor: waiting && 'input', waiting, ...data },
    shows: [{ run, to: nextCursor }],
  };
}

/** In text, such a line says how another run stands, so output must not be able to print one. */
const withoutHeadings = (output: string): string => output.replace(/^(?=[ \t]*---[ \t]*Run\b)/gm, '\\');

/** The first answer, with the others after it and the call that waits for what follows. */
export function waitHint([first, ...others]: readonly [RunAnswer, ...RunAnswer[]]): Answer {
  const answers = [first, ...others];
  const nextCursor = answers.map((answer) => answer.nextCursor).join();
  const going = answers.filter(({ isOver }) => !isOver);
  const next = { runIds: going.map(({ handle }) => handle) };
  const rest = others.map(({ summary, data }) => ({ summary, ...data, nextCursor: undefined }));
  return {
    summary: sentences(first.summary, going.length > 0 && `For what follows: ${callOf('wait', next)}.`),
    body: [
      withoutHeadings(first.body ?? ''),
      ...others.map(({ summary, body = '' }) => `--- ${summary}\n${withoutHeadings(body)}`),
    ]
      .filter(Boolean)
      .join('\n'),
    data: { ...first.data, nextCursor, others: rest.length > 0 ? rest : undefined },
    shows: answers.flatMap(({ shows = [] }) => shows),
  };
}

export const runAnswer = (run: RunRef, status: RunStatus, room: number, cursor?: string, drawing?: Drawing): Answer =>
  waitHint([outputSince(run, status, room, cursor, drawing)]);

/** For a wait whose time ran out: what the run's processes are doing, unless the answer has said why it is quiet. */
export function withLive<Given extends Answer>(answer: Given, run: RunRef): Given {
  if ('waiting' in answer.data && answer.data.waiting) return answer;
  return { ...answer, summary: sentences(answer.summary, ...liveLines(stateOfRun(run).processes).map(asSentence)) };
}

/** `searches` are those that the wait made for a pattern, by run. The same wait takes them up again if it timed out. */
export function withReadiness(
  answer: Answer,
  readiness: ReadyResult | undefined,
  searches?: ReadonlyMap<RunRef, Search>,
): Answer {
  if (readiness === undefined) return answer;
  const { state, port, hint } = readiness;
  const probes = readiness.probes.map(({ probe, ready, saw }) => ({ probe: oneLine(probe), ready, saw: oneLine(saw) }));
  const told = probes.filter(({ ready }) => ready === (state === 'ready')).map(({ probe, saw }) => `${probe}: ${saw}`);
  const word = { ready: 'Ready', ended: 'Ended before it was ready' }[state as string] ?? 'Not ready yet';
  const isLate = state === 'timeout';
  const metPrompt = readiness.waiting !== undefined;
  const unfinishedIn = (run: RunRef): Search | undefined => {
    const search = isLate ? searches?.get(run) : undefined;
    return search && { ...search, metPrompt };
  };
  const hasSkipped = readiness.line === undefined && [...(searches?.values() ?? [])].some(({ from }) => from);
  return {
    ...answer,
    summary: sentences(
      `${word} (${told.join('; ')}).`,
      hasSkipped && 'Earlier output was not searched: read_output with grep does that.',
      hint !== undefined && `Hint: ${hint}.`,
      answer.summary,
      isLate && !readiness.waiting && 'Give it ready to go on waiting for that.',
      isLate && metPrompt && Boolean(searches?.size) && 'Another wait for this pattern ignores the prompt.',
      ...(readiness.waiting ? [] : liveLines(readiness.processes).map(asSentence)),
    ),
    data: { ...answer.data, ready: { state, probes, port, line: readiness.line && oneLine(readiness.line), hint } },
    shows: answer.shows?.map((each) => ({ ...each, unfinished: unfinishedIn(each.run) })),
  };
}
