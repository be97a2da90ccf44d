import * as z from 'zod/v4';
import { labelOf, logTotals, sizeOfFile } from '../../api/internal/logs.js';
import { type RunRef, readStatus, wholeOf } from '../../api/internal/status.js';
import type { RunStatus } from '../../api/recorded.js';
import { refuse } from '../../base/errors.js';
import { fitting } from '../answers/budget.js';
import { briefStatus, describeService, shortId } from '../answers/describe.js';
import { callOf, sentences } from '../answers/run-answer.js';
import { cursor, runId, runOutput } from '../fields.js';
import { reportsOf, uriOf } from '../resources.js';
import { defineTool, READS } from '../tool.js';

const LISTS = ['reports', 'services', 'serviceLogs'] as const;

interface Entry {
  readonly list: (typeof LISTS)[number];
  readonly fields: object;
  readonly line: string;
}

function entriesOf(run: RunRef, status: RunStatus): Entry[] {
  const { resources = [], serviceLogs = [] } = status;
  const reports = reportsOf(status).map((report): Entry => {
    const bytes = sizeOfFile(run, report.name);
    return { list: 'reports', fields: { ...report, bytes }, line: `report: ${report.uri} (${bytes} bytes)` };
  });
  const services = resources.map(
    (service): Entry => ({ list: 'services', fields: service, line: `service: ${describeService(service)}` }),
  );
  const logs = serviceLogs.map((entry): Entry => {
    const { file, ...log } = entry;
    const isShared = serviceLogs.some((other) => other.name === log.name && other.file !== file);
    const resource = (isShared && labelOf(entry)) || log.name;
    return {
      list: 'serviceLogs',
      fields: { ...log, resource, uri: uriOf(run.id, 'services', resource) },
      line: `service log: read_output with resource ${JSON.stringify(resource)}`,
    };
  });
  return [...reports, ...services, ...logs];
}

export const getRunArtifactsTool = defineTool({
  name: 'get_run_artifacts',
  title: 'Get artifacts',
  description: "List a run's log and reports as resource URIs, and a suite's services, ports and service logs.",
  input: { runId, cursor },
  output: {
    ...runOutput,
    log: z.looseObject({ uri: z.string() }),
    reports: z.array(z.object({ name: z.string(), uri: z.string(), mimeType: z.string(), bytes: z.number() })),
    services: z.array(z.looseObject({ name: z.string(), ports: z.record(z.string(), z.number()) })),
    serviceLogs: z.array(z.looseObject({ name: z.string(), resource: z.string(), uri: z.string() })),
    unwritten: z.array(z.string()),
    nextCursor: z.string().optional(),
  },
  annotations: READS,
  handle({ runId, cursor = 'a0' }, { workspace }) {
    if (!/^a\d{1,9}$/.test(cursor)) refuse('cursor', cursor, 'give a nextCursor of get_run_artifacts');
    const run = wholeOf(workspace.findTarget(runId));
    const status = readStatus(run);
    const first = Number(cursor.slice(1));
    const entries = entriesOf(run, status).slice(first);
    const log = { uri: uriOf(run.id, 'log'), ...logTotals(run, status) };
    const unwritten = status.unwritten.slice(0, 20);
    return {
      render(room) {
        const shown = fitting(entries, room);
        const nextCursor = shown.length < entries.length ? `a${first + shown.length}` : undefined;
        const lists = LISTS.map((name) => [
          name,
          shown.filter(({ list }) => list === name).map(({ fields }) => fields),
        ]);
        const logLine = `log: ${log.uri} (${log.stdout.bytes} bytes of stdout, ${log.stderr.bytes} of stderr)`;
        return {
          summary: sentences(
            `Run ${shortId(run.id)} is ${status.state}.`,
            unwritten.length > 0 && `Could not be written: ${unwritten.join(', ')}.`,
            nextCursor &&
              `For the rest: ${callOf('get_run_artifacts', { runId: shortId(run.id), cursor: nextCursor })}.`,
          ),
          body: [logLine, ...shown.map(({ line }) => line)].join('\n'),
          data: { ...briefStatus(status), log, ...Object.fromEntries(lists), unwritten, nextCursor },
        };
      },
    };
  },
});
