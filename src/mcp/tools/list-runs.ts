import * as z from 'zod/v4';
import { listCursorOf } from '../../api/internal/serving/workspace.js';
import type { RunSummary } from '../../api/recorded.js';
import { LIST } from '../../options/queries.js';
import { fitting } from '../answers/budget.js';
import { listedStatus, rowOf } from '../answers/describe.js';
import { callOf, sentences } from '../answers/run-answer.js';
import { cursor, runOutput } from '../fields.js';
import { fieldsOf, optionsOf } from '../options.js';
import { defineTool, READS } from '../tool.js';

export const listRunsTool = defineTool({
  name: 'list_runs',
  title: 'List runs',
  description: "List this workspace's runs, newest first, those of earlier conversations and of the CLI too.",
  input: { ...fieldsOf(LIST, 'list_runs'), cursor },
  output: {
    runs: z.array(z.looseObject({ ...runOutput, command: z.string(), createdAt: z.string() })),
    nextCursor: z.string().optional().describe('Present when there are older runs'),
  },
  annotations: READS,
  handle(query, { workspace }) {
    const { limit } = query;
    const found = workspace.list({ ...optionsOf(LIST, 'list_runs', query), limit: limit + 1 }, query.cursor);
    const entries = found.slice(0, limit).map((run) => listedStatus(run, workspace));
    return {
      render(room) {
        const runs = fitting(entries, room);
        const shown = found.slice(0, runs.length);
        const nextCursor = shown.length < found.length ? listCursorOf(shown.at(-1) as RunSummary) : undefined;
        const older = nextCursor && `For older ones: ${callOf('list_runs', { ...query, cursor: nextCursor })}.`;
        return {
          summary: sentences(`Runs: ${runs.length}.`, older),
          isVerbatim: true,
          body: shown.map(rowOf).join('\n'),
          data: { runs, nextCursor },
        };
      },
    };
  },
});
