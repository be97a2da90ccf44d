// Which of a run's logs is a service's. Each is a folder inside the run's own log folder, and listed in the manifest.
import { quote, Refusal, spell } from '../../base/errors.js';
import { RUN_FILES, type RunRef } from '../root/layout.js';
import { hasServices } from '../run/kinds.js';
import { readOrigin } from '../run/local.js';
import type { Observed } from '../run/status.js';
import type { ServiceLogEntry } from '../run/suite-fields.js';

const LOG_PATH = /^local\/logs\/(\d+-[a-z0-9-]+)(?:\.log)?$/;
const MAX_CHOICES = 20;

export const serviceLogFolder = (ordinal: number, name: string): string =>
  `${RUN_FILES.logs}/${String(ordinal).padStart(2, '0')}-${name.toLowerCase().replace(/[^a-z0-9]/g, '-')}`;

/** `NN-name`, which tells apart the logs of a service that ran in several environments. */
export const labelOf = ({ file }: ServiceLogEntry): string | undefined => LOG_PATH.exec(file)?.[1];

/** The manifest is data: only a name of the right form may become a path. */
export const serviceLogsOf = (run: Observed): ServiceLogEntry[] =>
  (run.serviceLogs ?? []).filter((entry) => labelOf(entry) !== undefined);

/** `resource` is a service's name or a label. */
export const matchingLogs = (run: Observed, resource: string): ServiceLogEntry[] =>
  serviceLogsOf(run).filter((entry) => entry.name === resource || labelOf(entry) === resource);

/** More services may yet start, and get a log. */
export const awaitsServiceLogs = (run: Observed): boolean =>
  hasServices(run) && run.request.captureLogs !== 'off' && run.verdict === null;

const choices = (names: readonly unknown[]): string => [...new Set(names)].slice(0, MAX_CHOICES).map(quote).join(', ');

export function refuseServiceLog(run: RunRef, resource: string, reason: string): never {
  throw new Refusal(`run ${run.id} has no log of ${quote(resource)}: ${reason}`, 'no_such_log');
}

/** For a follower, which would otherwise wait until the verdict for a service that the suite does not have. */
export function checkServiceName(run: RunRef, resource: string): void {
  const names = readOrigin(run)?.serviceNames ?? [];
  const mayBeLabel = /^\d+-/.test(resource);
  if (names.length === 0 || names.includes(resource) || mayBeLabel) return;
  refuseServiceLog(run, resource, `choose from ${choices(names)}`);
}

export function findServiceLog(run: RunRef, observed: Observed, resource: string): ServiceLogEntry {
  const matches = matchingLogs(observed, resource);
  if (matches.length === 1) return matches[0] as ServiceLogEntry;
  const fail = (reason: string): never => refuseServiceLog(run, resource, reason);
  if (matches.length > 1) fail(`it ran in several environments, so choose from ${choices(matches.map(labelOf))}`);
  if (!hasServices(observed)) return fail('only a suite or a stack has services');
  const { captureLogs } = observed.request;
  if (captureLogs === 'off') fail(`run it with ${spell('captureLogs')} always or on-failure`);
  if (observed.verdict === 'PASS' && captureLogs === 'on-failure') fail('it passed, and captured logs only on failure');
  if (observed.remote) fail("its services ran on other machines, and each shard's logs come to its local/shards/");
  const names = serviceLogsOf(observed).map(({ name }) => name);
  return fail(names.length > 0 ? `choose from ${choices(names)}` : 'no service has started');
}
