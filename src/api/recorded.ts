import { type OpenOptions, ROOT } from '../options/recording.js';
import { checkOptions } from '../options/table.js';
import type { Runs } from './runs.js';

export type { StopReason } from '../lifecycle/stop-reason.js';
export type { Notification, NotificationPage } from '../notify/notifications.js';
export type {
  CancelOptions,
  EventsOptions,
  ListOptions,
  MergedLogsOptions,
  NotificationQuery,
  PsOptions,
  ReapOptions,
  SendOptions,
  WaitOptions,
} from '../options/queries.js';
export type { Labels, MonitorOptions, WatchOptions } from '../options/recording.js';
export type { RunSet } from '../options/run-sets.js';
export type { ServiceChoice, StackOptions, WhichStack } from '../options/stack.js';
export type { GrepPage } from '../output/log/grep.js';
export type { LogLoss, LogPage } from '../output/log/reader.js';
export type { Screen } from '../output/screen/types.js';
export { envelopeOf } from '../output/text/envelope.js';
export type { CancelResult } from '../recorded/client/cancel.js';
export type { Inspection } from '../recorded/client/inspect.js';
export type { LiveEntry, LiveList, Ownership } from '../recorded/client/live.js';
export type { RunReadiness } from '../recorded/client/ready.js';
export type { Sent } from '../recorded/client/send.js';
export type { WaitResult } from '../recorded/client/wait.js';
export type { Launch } from '../recorded/launcher/launch.js';
export type { ReapedRun, ReapResult } from '../recorded/reaper/reap.js';
export type { DownResult } from '../stack/up/down.js';
export { StackError, type StackResult } from '../stack/up/result.js';
export type { DamagedRun, RunList } from '../store/index/list.js';
export type { PruneResult } from '../store/index/prune.js';
export type { RunKind, StoredReport } from '../store/run/kinds.js';
export type { Manifest, Receipt, Teardown } from '../store/run/manifest.js';
export type { ServiceState, ServiceStatus } from '../store/run/service-status.js';
export type { ServiceReport } from '../store/run/services.js';
export type { RunState, RunStatus, RunSummary } from '../store/run/status.js';
export type { EventPage, RunEvent } from '../store/streams/events.js';
export type { RunLogQuery as LogQuery } from '../store/streams/logs.js';
export type { LogEntry } from '../store/streams/merged-logs.js';
export type { StoredObservation as Observation } from '../store/streams/observations.js';
export type { LiveProcess, TreeState } from '../tree/doing.js';
export type { DetachedRun, Logs, Waited } from './detached-run.js';
export type { PruneSetOptions as PruneOptions } from './run-sets.js';
export type {
  DetachOptions,
  Following,
  MonitorCommandOptions,
  Runs,
} from './runs.js';

export type { OpenOptions };

/**
 * Opens the recorded runs of a root. It checks that the root is safe, and creates nothing until a run is started.
 * @example
 * const runs = await openRuns();
 * const job = await runs.start('npm', ['test'], { name: 'tests' });
 * const { verdict } = await job.wait();
 */
export async function openRuns(options: OpenOptions = {}): Promise<Runs> {
  checkOptions(ROOT, options);
  const [{ Runs }, { findRoot }] = await Promise.all([import('./runs.js'), import('../store/root/root.js')]);
  return new Runs(findRoot(options.root));
}
