import * as z from 'zod/v4';
import { mustObserve, wholeOf } from '../../api/internal/status.js';
import { EVENTS } from '../../options/queries.js';
import { fitting } from '../answers/budget.js';
import { briefStatus, shortId } from '../answers/describe.js';
import { callOf } from '../answers/run-answer.js';
import { runId, runOutput } from '../fields.js';
import { fieldsOf, optionsOf } from '../options.js';
import { defineTool, READS } from '../tool.js';

export const getRunEventsTool = defineTool({
  name: 'get_run_events',
  title: 'Get events',
  description: "Page through a run's events: its phases, and a suite's scenarios, steps and attempts.",
  input: { runId, ...fieldsOf(EVENTS, 'get_run_events') },
  output: {
    ...runOutput,
    events: z.array(z.looseObject({ type: z.string(), seq: z.number(), ts: z.string() })),
    nextCursor: z.string(),
    done: z.boolean().describe('No event will follow'),
  },
  annotations: READS,
  async handle(args, { workspace }) {
    const run = wholeOf(workspace.findTarget(args.runId));
    const query = optionsOf(EVENTS, 'get_run_events', args);
    const whole = await workspace.runs.events(run.id, query);
    const observed = mustObserve(run);
    return {
      async render(room) {
        const { length } = fitting(whole.events, room);
        const page =
          length < whole.events.length ? await workspace.runs.events(run.id, { ...query, limit: length }) : whole;
        const next = callOf('get_run_events', { runId: shortId(run.id), cursor: page.nextCursor });
        const rest = page.done ? 'These are its last.' : `For later ones: ${next}.`;
        return {
          summary: `Run ${shortId(run.id)} is ${observed.state}. Events: ${page.events.length}. ${rest}`,
          body: page.events.map(({ v: _, runId: __, ...event }) => JSON.stringify(event)).join('\n'),
          data: { ...briefStatus(observed), ...page },
        };
      },
    };
  },
});
