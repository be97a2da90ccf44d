// Runs, logs and reports as resources.

import {
  type McpServer,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
  ResourceTemplate,
} from '@modelcontextprotocol/server';
import { excerptOf, sizeOfFile, textOfFile } from '../api/internal/logs.js';
import { mustObserve, type Observed, type RunRef, readStatus } from '../api/internal/status.js';
import { quote, Refusal } from '../base/errors.js';
import { briefCommand, fullStatus } from './answers/describe.js';
import type { Workspace } from './workspace.js';

const LOG_BYTES = 256 * 1024;
/** With its escapes, it stays under the 10 MB at which the SDK's clients hang up. */
const FILE_BYTES = 4 * 1024 * 1024;
const LISTED_RUNS = 30;

/** The files of a run that are meant for others to read. No other name ever becomes a path. */
const REPORT_TYPES = new Map([
  ['events.live.jsonl', 'application/jsonl'],
  ['events.jsonl', 'application/jsonl'],
  ['results.xml', 'application/xml'],
  ['report.html', 'text/html'],
]);
const LIVE_EVENTS = 'events.live.jsonl';

const PREFIX = 'runhold://runs/';
export const uriOf = (runId: string, ...parts: string[]): string =>
  PREFIX + [runId, ...parts.map(encodeURIComponent)].join('/');

export function parseUri(uri: string): { readonly runId: string; readonly part: string | undefined } | undefined {
  const [runId, part] = uri.startsWith(PREFIX) ? uri.slice(PREFIX.length).split('/') : [];
  return runId ? { runId, part } : undefined;
}

/** A report is nobody's result until the manifest lists it. */
export const reportsOf = ({ runId, files }: Observed): (Resource & { mimeType: string })[] =>
  [...REPORT_TYPES]
    .filter(([name]) => name === LIVE_EVENTS || files.includes(name))
    .map(([name, mimeType]) => ({ name, mimeType, uri: uriOf(runId, 'reports', name) }));

interface Content {
  readonly mimeType: string;
  readonly text: string;
}

function logOf(run: RunRef, resource?: string): Content {
  const { text } = excerptOf(run, { resource, maxBytes: resource === undefined ? LOG_BYTES : FILE_BYTES });
  return { mimeType: 'text/plain', text };
}

function reportOf(run: RunRef, name: string): Content {
  const report = reportsOf(mustObserve(run)).find((each) => each.name === name);
  if (report === undefined) throw new Refusal(`run ${run.id} has no report ${quote(name)}`, 'no_such_log');
  if (sizeOfFile(run, name) > FILE_BYTES) {
    throw new Error(`${name} is over 4 MiB: page through get_run_events, or open it in the run's directory`);
  }
  return { mimeType: report.mimeType, text: textOfFile(run, name, FILE_BYTES) };
}

export function listed(workspace: Workspace): Resource[] {
  return workspace.list({ limit: LISTED_RUNS }).flatMap((run) => {
    const { runId } = run;
    const reports = reportsOf(run).filter(({ name }) => name !== LIVE_EVENTS);
    return [
      { name: runId, uri: uriOf(runId), mimeType: 'application/json' },
      { name: `${runId} log`, uri: uriOf(runId, 'log'), mimeType: 'text/plain' },
      ...reports.map((report) => ({ ...report, name: `${runId} ${report.name}` })),
    ].map((resource) => ({ ...resource, description: briefCommand(run) }));
  });
}

export function registerResources(server: McpServer, workspace: Workspace): void {
  function register(
    name: string,
    path: string,
    description: string,
    read: (run: RunRef, name: string) => Content,
  ): void {
    const list = path === '' ? () => ({ resources: listed(workspace) }) : undefined;
    const template = new ResourceTemplate(`${PREFIX}{runId}${path}`, { list });
    server.registerResource(name, template, { description }, ({ href: uri }, variables): ReadResourceResult => {
      try {
        const run = workspace.find(String(variables.runId));
        return { contents: [{ uri, ...read(run, decodeURIComponent(String(variables.name))) }] };
      } catch (error) {
        if (error instanceof URIError) throw new ResourceNotFoundError(uri, 'the URI has a bad percent escape');
        throw error instanceof Refusal ? new ResourceNotFoundError(uri, workspace.shorten(error.message)) : error;
      }
    });
  }

  register('run', '', "A run's status", (run) => ({
    mimeType: 'application/json',
    text: JSON.stringify(fullStatus(readStatus(run), workspace)),
  }));
  register('log', '/log', "A run's cleaned output: all of it, or its head and tail", (run) => logOf(run));
  register('report', '/reports/{name}', `One of ${[...REPORT_TYPES.keys()].join(', ')}`, reportOf);
  register('service-log', '/services/{name}', "The captured log of a suite's service", logOf);
}
