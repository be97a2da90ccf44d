import * as z from 'zod/v4';
import { fitting } from '../answers/budget.js';
import { fullStatus, headline, oneLine } from '../answers/describe.js';
import { runId, runOutput, waitingOutput } from '../fields.js';
import { defineTool, READS } from '../tool.js';

const IN_HEADLINE = ['runId', 'name', 'kind'];

export const getRunStatusTool = defineTool({
  name: 'get_run_status',
  title: 'Get status',
  description: "A run's recorded state, outcome, verdict and exit code, and while it is live its ports and processes.",
  input: { runId },
  output: {
    ...runOutput,
    ...waitingOutput,
    command: z.string(),
    cwd: z.string().optional(),
    createdAt: z.string(),
    finishedAt: z.string().nullable(),
    teardown: z.string(),
    receipt: z.looseObject({ pid: z.number(), boundary: z.string() }).nullable(),
    ports: z.array(z.number()),
    processes: z.array(z.object({ pid: z.number(), name: z.string(), doing: z.string().optional() })),
    processCount: z.number(),
    using: z.looseObject({ cpuMs: z.number(), memoryBytes: z.number() }).optional(),
  },
  annotations: READS,
  async handle(args, { workspace }) {
    const status = await workspace.runs.status(args.runId);
    const processes = status.processes.map(({ pid, name, doing }) => ({ pid, name: oneLine(name), doing }));
    return {
      render(room) {
        const data = {
          ...fullStatus(status, workspace, room / 3),
          ports: fitting(status.ports, room / 10),
          processes: fitting(processes, room / 5),
          processCount: processes.length,
          waitingFor: status.waitingFor,
          waiting: status.waiting,
          using: status.using ?? undefined,
        };
        const rows = Object.entries(data)
          .filter(([name, value]) => !IN_HEADLINE.includes(name) && value !== null && value !== undefined)
          .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`);
        return { summary: headline(status), body: rows.join('\n'), data };
      },
    };
  },
});
