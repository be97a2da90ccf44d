import * as z from 'zod/v4';
import { unlessInputIsNeeded } from '../../api/internal/quiet.js';
import { awaitNews, type NewsTarget, targetsOf } from '../../api/internal/serving/news.js';
import type { Search } from '../../api/internal/serving/shown.js';
import { idOf, type RunRef, readStatus } from '../../api/internal/status.js';
import { type News, newsOf } from '../answers/news.js';
import { outputSince, type RunAnswer, waitHint, withLive, withReadiness } from '../answers/run-answer.js';
import { drawingSince } from '../answers/screen.js';
import * as fields from '../fields.js';
import { defineTool, READS } from '../tool.js';

const MAX_RUNS = 12;
/** A pattern may never match, so such a wait does not take all of a long `--max-wait` unasked. */
const READY_SECONDS = 30;

async function newsOrScreen(target: NewsTarget, monitors: number): Promise<News> {
  const { run, cursor, observed } = target;
  const status = readStatus(run);
  const news = newsOf(target, status, monitors);
  const drawing = observed === undefined ? await drawingSince(run, status, cursor) : undefined;
  return drawing ? { ...news, render: (room) => outputSince(run, status, room, cursor, drawing) } : news;
}

export const waitTool = defineTool({
  name: 'wait',
  title: 'Wait for runs',
  description:
    'Block until a run ends or needs input, ready holds or a monitor observes something. Returns unseen output. Stops nothing.',
  input: {
    runIds: z.array(z.string(), `give 1 to ${MAX_RUNS} ids or names`).min(1).max(MAX_RUNS).describe('Ids or names'),
    cursor: fields.cursor.describe('Instead go on from this nextCursor'),
    ready: fields.readyInput('wait').describe('As in run, but only unseen output matches'),
    waitSeconds: fields.waitSeconds(`Default and most ${fields.MAX_WAIT}; with ready, default ${READY_SECONDS}`),
  },
  output: {
    ...fields.runOutput,
    ...fields.textOutput,
    reason: z.enum(['ended', 'ready', 'observed', 'input', 'timeout']),
    ready: fields.readyOutput,
    others: z.array(z.looseObject({ ...fields.runOutput, output: z.string() })).optional(),
  },
  // `ready.url` may be anywhere.
  annotations: { ...READS, openWorldHint: true },
  async handle({ runIds, cursor, ready, waitSeconds }, { workspace, inbox, shown, signal, msLeftOf, waitsFor }) {
    const runs = [...new Map(runIds.map((text) => workspace.findTarget(text)).map((run) => [idOf(run), run])).values()];
    const given = targetsOf(runs, cursor, (run) => Math.max(inbox.observed(run), shown.observedOf(run)));
    const positions = given.map((target) => ({ ...target, cursor: target.cursor ?? shown.cursorOf(target.run) }));
    const searches = new Map<RunRef, Search>();
    for (const { run, cursor: from } of ready?.output === undefined ? [] : given) {
      const pattern = String(ready?.output);
      searches.set(run, from === undefined ? await shown.searchOf(run, pattern) : { pattern, from });
    }
    for (const run of runs) waitsFor(run, ready ? 'be ready' : 'have news');
    const targets = given.map((target) => ({ ...target, cursor: searches.get(target.run)?.from }));
    const timeout = msLeftOf(waitSeconds ?? (ready ? READY_SECONDS : Number.POSITIVE_INFINITY));
    const mayAsk = runs.filter((run) => !searches.get(run)?.metPrompt);
    const { result, waiter } = await unlessInputIsNeeded(mayAsk, { timeout, signal }, (own) =>
      awaitNews(targets, { ready, ...own }),
    );
    const { reason, runId } = waiter && result.reason === 'timeout' ? { reason: 'input', runId: waiter.id } : result;
    const readiness = runId === result.runId ? result.readiness : undefined;

    const monitors = positions.filter(({ observed }) => observed !== undefined).length;
    positions.sort((a, b) => Number(b.run.id === runId) - Number(a.run.id === runId));
    const news = await Promise.all(positions.map((position) => newsOrScreen(position, monitors)));
    return {
      told: news.map(({ told }) => told),
      render(room) {
        // The run that ended the wait has half of the room, and the others share the rest.
        const shareOf = (index: number): number =>
          news.length === 1 ? room : room / 2 / ((index && news.length - 1) || 1);
        const answers = news.map((each, index) => {
          const answer = each.render(shareOf(index));
          const run = reason === 'timeout' && !(readiness && index === 0) && positions[index]?.run;
          return run ? withLive(answer, run) : answer;
        }) as [RunAnswer, ...RunAnswer[]];
        const answer = withReadiness(waitHint(answers), readiness, searches);
        return { ...answer, data: { ...answer.data, reason } };
      },
    };
  },
});
