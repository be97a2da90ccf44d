import * as z from 'zod/v4';
import { toldBy } from '../../api/internal/serving/news.js';
import { idOf } from '../../api/internal/status.js';
import { CANCEL } from '../../options/queries.js';
import { briefStatus, headline } from '../answers/describe.js';
import { sentences } from '../answers/run-answer.js';
import { runId, runOutput } from '../fields.js';
import { fieldsOf, optionsOf } from '../options.js';
import { defineTool } from '../tool.js';

/** It leaves time to clean up after a supervisor that had to be killed. */
const PATIENCE_SECONDS = 40;

export const cancelRunTool = defineTool({
  name: 'cancel_run',
  title: 'Cancel a run',
  description: 'Stop a run or a service, and every process that it started.',
  input: { runId, ...fieldsOf(CANCEL, 'cancel_run') },
  output: {
    ...runOutput,
    answer: z.enum(['requested', 'already-requested', 'already-finished', 'crashed']),
    treeGone: z.boolean(),
  },
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  async handle(args, { workspace, signal, msLeftOf, waitsFor }) {
    const run = workspace.findTarget(args.runId);
    waitsFor(run, 'stop');
    const result = await workspace.runs.cancel(idOf(run), {
      ...optionsOf(CANCEL, 'cancel_run', args),
      wait: true,
      timeout: msLeftOf(PATIENCE_SECONDS),
      signal,
    });
    const { answer, treeGone, tree } = result;
    const gone = tree?.spared.length ? 'The rest of its tree is proven gone.' : 'Its tree is proven gone.';
    const summary = sentences(
      answer === 'already-finished' && 'It had already ended.',
      headline(result),
      treeGone
        ? gone
        : result.state !== 'unreachable' && 'Processes may be left: call again, with force if it stays so.',
    );
    return { told: toldBy(result), render: () => ({ summary, data: { ...briefStatus(result), answer, treeGone } }) };
  },
});
