import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { LOG_CHOICE, LogQuery } from '../../options/queries.js';
import type { Given } from '../../options/table.js';
import { readExcerpt } from '../../output/log/excerpt.js';
import { isSingleFile } from '../../output/log/format.js';
import { type LogPage, LogReader, type LogSource, wakeUps } from '../../output/log/reader.js';
import { changesIn } from '../root/changes.js';
import { type RunRef, runFile, wholeOf } from '../root/layout.js';
import { observeAttended } from '../run/attended.js';
import { isLive, mustObserve, type Observed } from '../run/status.js';
import { awaitsServiceLogs, checkServiceName, findServiceLog, matchingLogs, refuseServiceLog } from './service-logs.js';

export interface LogChoice extends Given<typeof LOG_CHOICE> {}

export interface RunLogQuery extends LogQuery, LogChoice {}

export interface OpenLog {
  readonly reader: LogReader;
  readonly path: string;
  /** Nothing more will be written. */
  readonly ended: boolean;
}

/** The run's own log, or its service's. Its cursors fit no other run, not even a later one under the same id. */
export const logReaderOf = (run: RunRef, observed?: Observed): LogReader => openLog(run, undefined, observed).reader;

/** The services' logs end at the verdict, unless the services are kept. */
export const hasLogEnded = (run: Observed, resource: string | undefined): boolean =>
  !isLive(run) || (resource !== undefined && !awaitsServiceLogs(run) && run.keptUntil === undefined);

/** The log of a run, or of one of its services. */
export function openLog(run: RunRef, chosen: string | undefined, observed: Observed = mustObserve(run)): OpenLog {
  const resource = chosen ?? run.service;
  const ended = hasLogEnded(observed, resource);
  if (resource === undefined) {
    const path = runFile(run, 'logs');
    return {
      reader: new LogReader(path, `${run.id} ${observed.createdAt}`, observed.logBytes ?? undefined),
      path,
      ended,
    };
  }
  const { file, logBytes } = findServiceLog(run, observed, resource);
  const path = join(run.path, file);
  if (isSingleFile(path) && !existsSync(path)) {
    // Such a log has no length on record, so a reader could not tell how much is lost.
    const why = observed.files.includes(file) ? 'was dropped to bound the size of the root' : 'could not be written';
    refuseServiceLog(run, resource, `it ${why}`);
  }
  return { reader: new LogReader(path, `${run.id} ${observed.createdAt} ${file}`, logBytes), path, ended };
}

/** What the followers of output/ need of a run. Close it afterwards. */
export function logSourceOf(
  run: RunRef,
  signal?: AbortSignal,
  resource: string | undefined = run.service,
  path: string = run.service === undefined ? runFile(run, 'logs') : openLog(run, resource).path,
): LogSource & { close(): void } {
  const closing = new AbortController();
  const changes = changesIn([run.path, path], { signal: closing.signal });
  return {
    signal,
    // A service that has ended may be started again.
    ended: () => hasLogEnded(observeAttended(wholeOf(run)), resource),
    changed: async () => void (await changes.next()),
    close() {
      // The first ends a wait that is under way, and the second one that is between two calls.
      closing.abort();
      void changes.return(undefined);
    },
  };
}

/** One bounded page. */
export function readLogs(run: RunRef, query: RunLogQuery = {}): LogPage & { readonly done: boolean } {
  const { reader, ended } = openLog(run, query.resource);
  const page = reader.read({ ...query, ended });
  return { ...page, done: ended && !page.more };
}

/** All that the log holds now. */
export function logPages(run: RunRef, query: RunLogQuery): Iterable<LogPage> {
  const { reader, ended } = openLog(run, query.resource);
  return reader.pages({ ...query, ended });
}

/** Resolves when the service has a log, or never will. */
async function serviceStarted(run: RunRef, resource: string, signal: AbortSignal | undefined): Promise<void> {
  checkServiceName(run, resource);
  const source = logSourceOf(wholeOf(run), signal, resource);
  try {
    for await (const _ of wakeUps(source)) {
      const observed = mustObserve(run);
      if (matchingLogs(observed, resource).length > 0 || !awaitsServiceLogs(observed)) return;
    }
  } finally {
    source.close();
  }
}

/** Ends with the log, or when the signal aborts. */
export async function* followLogs(run: RunRef, query: RunLogQuery, signal?: AbortSignal): AsyncGenerator<LogPage> {
  const { resource = run.service } = query;
  if (resource !== undefined) await serviceStarted(run, resource, signal);
  if (signal?.aborted) return;
  const { reader, path } = openLog(run, resource);
  const source = logSourceOf(run, signal, resource, path);
  try {
    yield* reader.follow(query, source);
  } finally {
    source.close();
  }
}

/** The last lines of the cleaned output, or of what follows the cursor, bounded. */
export function logTail(run: RunRef, tail: number, maxBytes: number, cursor?: string): string {
  const observed = mustObserve(run);
  return readExcerpt(logReaderOf(run, observed), { cursor, tail, maxBytes, ended: !isLive(observed) }).text;
}
