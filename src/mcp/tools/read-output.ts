import * as z from 'zod/v4';
import { beforeTail, cutText, describeLongLines, excerptOf, searchLog } from '../../api/internal/logs.js';
import { readScreen, type Screen } from '../../api/internal/screen.js';
import { type Told, toldBy } from '../../api/internal/serving/news.js';
import type { Showing } from '../../api/internal/serving/shown.js';
import {
  hasEnded,
  idOf,
  isLive,
  mustObserve,
  type Observed,
  type RunRef,
  readStatus,
} from '../../api/internal/status.js';
import { Refusal } from '../../base/errors.js';
import { GREP, LOG_CHOICE, LOGS } from '../../options/queries.js';
import { briefStatus, headline, shortId } from '../answers/describe.js';
import { callForObservations } from '../answers/news.js';
import { callOf, excerptAnswer, lossSentence, sentences } from '../answers/run-answer.js';
import { screenAnswer } from '../answers/screen.js';
import { maxBytes, runId, runOutput, textOutput } from '../fields.js';
import { fieldsOf, optionsOf } from '../options.js';
import { type Answer, defineTool, READS, type Reply } from '../tool.js';
import type { Workspace } from '../workspace.js';

/** As the description of `tailLines` says, in options/queries.ts. */
const DEFAULT_TAIL = 200;
const SEARCH_SECONDS = 54;

const input = {
  runId,
  ...fieldsOf(LOGS, 'read_output'),
  grep: z.string().optional().describe('Regex'),
  ...fieldsOf(GREP, 'read_output'),
  ...fieldsOf(LOG_CHOICE, 'read_output'),
  screen: z.boolean().optional().describe('Of a pty run: what its terminal shows'),
  maxBytes,
};
type Query = z.output<z.ZodObject<typeof input>>;

function checkCombination(query: Query): void {
  const given = (['tailLines', 'headLines', 'grep', 'screen'] as const).filter(
    (name) => query[name] !== undefined && query[name] !== false,
  );
  if (given.length > 1) throw new Refusal(`give one of ${given.join(' and ')}, not both`);
  if (query.screen && (query.cursor ?? query.resource) !== undefined)
    throw new Refusal('screen takes no cursor or resource: give a service as runId');
  if (query.context !== undefined && query.grep === undefined) throw new Refusal('context goes with grep: give both');
}

const tailOf = ({ tailLines, headLines, cursor, grep }: Query): number | undefined =>
  tailLines ?? ((headLines ?? cursor ?? grep) === undefined ? DEFAULT_TAIL : undefined);

function cutLine(line: string, room: number): string {
  const bytes = Buffer.byteLength(line);
  if (bytes <= room) return line;
  return `${cutText(line, Math.floor((line.length * room) / bytes))}… [cut: a larger maxBytes shows more]\n`;
}

interface Page {
  readonly text: string;
  readonly nextCursor: string;
  readonly more: boolean;
  readonly lostBytes: number;
  readonly matches?: number;
  readonly longLines?: number;
  readonly hint?: string;
}

function pageAnswer({ tailLines: _, headLines: __, ...query }: Query, page: Page): Answer {
  const { text: output, nextCursor, more, lostBytes, matches, longLines = 0 } = page;
  return {
    summary: sentences(
      matches !== undefined && `Matching lines: ${matches}.`,
      page.hint !== undefined && `Note that ${page.hint}.`,
      lossSentence(lostBytes),
      longLines > 0 && `${describeLongLines(longLines)}.`,
      more && `More follows: ${callOf('read_output', { ...query, cursor: nextCursor })}.`,
    ),
    body: output,
    data: { output, nextCursor, more, matches, lostBytes: lostBytes || undefined, longLines: longLines || undefined },
  };
}

/** A read counts as shown only when it has every line from its cursor on. */
const showsOf = (run: RunRef, { stream, resource, cursor }: Query, to: string): Showing[] =>
  (stream ?? resource) === undefined ? [{ run, from: cursor, to }] : [];

function tailAnswer(run: RunRef, observed: Observed, query: Query, tail: number, room: number): Answer {
  const { stream, cursor, resource } = query;
  const selection = { stream, cursor, resource, tail, maxBytes: room };
  const before = beforeTail(run, selection, observed);
  const answer = excerptAnswer(shortId(idOf(run)), excerptOf(run, selection, observed), stream, resource);
  const reads = callOf('read_output', { runId: shortId(idOf(run)), resource, stream, cursor: before.cursor });
  const earlier =
    before.bytes > 0 && `${before.bytes} bytes come before these ${tail} lines: ${reads}, or give it grep.`;
  const data = { ...answer.data, more: false };
  const shows = before.bytes === 0 ? showsOf(run, query, (data as Page).nextCursor) : [];
  return { ...answer, summary: sentences(earlier, answer.summary), data, shows };
}

/** A read tells how a command ended, since a notification of that would repeat the output beside it. */
function standingOf(run: RunRef, observed: Observed, workspace: Workspace): { standing: string; told?: Told[] } {
  const standing = `Run ${shortId(idOf(run))} is ${observed.state}.`;
  if (observed.kind !== 'command' || observed.service) return { standing };
  const told = toldBy(observed);
  return { standing: hasEnded(observed) ? workspace.shorten(headline(readStatus(run, observed))) : standing, told };
}

function screenReply(run: RunRef, screen: Screen, maxBytes: number | undefined, workspace: Workspace): Reply {
  const observed = mustObserve(run);
  const { standing, told } = standingOf(run, observed, workspace);
  return {
    told,
    maxBytes,
    render(room) {
      const { summary, body, data } = screenAnswer(screen, room);
      return {
        summary: sentences(standing, summary),
        body,
        data: { ...briefStatus(observed), ...data, more: false },
      };
    },
  };
}

export const readOutputTool = defineTool({
  name: 'read_output',
  title: 'Read output',
  description: "Read a run's or a service's output, during or after it. Never waits.",
  input,
  output: {
    ...runOutput,
    ...textOutput,
    more: z.boolean(),
    matches: z.number().optional(),
    longLines: z.number().optional().describe('Searched only up to 1 MiB'),
  },
  annotations: READS,
  async handle(query, { workspace, signal, msLeftOf }) {
    checkCombination(query);
    const { resource, grep, maxBytes } = query;
    const run = workspace.findTarget(query.runId);
    if (query.screen) return screenReply(run, await readScreen(run, signal), maxBytes, workspace);
    const observed = mustObserve(run);
    const tail = tailOf(query);

    async function read(room: number): Promise<Answer> {
      const selection = { resource, maxBytes: room };
      if (grep !== undefined) {
        // Half, since a page that proves too large is searched for again.
        const searchMs = msLeftOf(SEARCH_SECONDS) / 2;
        const page = await searchLog(run, {
          ...optionsOf(GREP, 'read_output', query),
          ...selection,
          grep,
          searchMs,
          signal,
        });
        // A page has its first match whatever its size.
        return pageAnswer(query, { ...page, text: cutLine(page.text, room) });
      }
      if (tail !== undefined) return tailAnswer(run, observed, query, tail, room);
      const page = await workspace.runs.logs(idOf(run), { ...optionsOf(LOGS, 'read_output', query), ...selection });
      return { ...pageAnswer(query, page), shows: showsOf(run, query, page.nextCursor) };
    }

    const { standing, told } = standingOf(run, observed, workspace);
    return {
      told,
      maxBytes,
      async render(room) {
        const { summary, body, data, shows } = await read(room);
        const { nextCursor, more } = data as Page;
        const isMerged = query.stream !== undefined && (observed.request as { stderr?: string }).stderr === 'stdout';
        const end = sentences(
          !body && grep === undefined && 'No output.',
          isMerged && 'Its stderr went to stdout: separateStreams keeps them apart.',
          !more && (isLive(observed) || query.headLines !== undefined) && `nextCursor: ${nextCursor}`,
        );
        const observations = observed.kind === 'monitor' && `For its observations: ${callForObservations(run)}.`;
        return {
          summary: sentences(standing, summary, observations, end),
          isVerbatim: true,
          body,
          data: { ...briefStatus(observed), ...data },
          shows,
        };
      },
    };
  },
});
