// The one way from a description of work to a detached run. The steps are apart for the MCP server, which checks its
// quota between them, and for the CLI, which prints the id before it waits for readiness.

import type { MonitorSource } from '../../monitor/plan.js';
import type { BackgroundOptions, MonitorOptions, RecordOptions } from '../../options/recording.js';
import type { CommandSpec } from '../../recorded/launcher/command-plan.js';
import type { Launch } from '../../recorded/launcher/launch.js';
import type { RecordingPlan } from '../../recorded/launcher/request.js';
import { planDetached, startDetached } from '../../recorded/launcher/start.js';
import type { Root } from '../../store/root/layout.js';
import type { SuiteRequest } from '../../suite/request.js';

/** A suite's `shown` is its command in `list` and `status`. */
export type Work =
  | {
      readonly kind: 'command';
      readonly file: string;
      readonly args: readonly string[];
      options: BackgroundOptions;
      readonly session?: CommandSpec['session'];
    }
  | { readonly kind: 'monitor'; readonly source: MonitorSource; options: MonitorOptions }
  | { readonly kind: 'suite'; readonly request: SuiteRequest; readonly shown: readonly string[] };

/** Refuses whatever is wrong with the work, and starts nothing. */
export async function planWork(work: Work): Promise<RecordingPlan> {
  if (work.kind === 'command') {
    const plan = await planDetached(work.file, work.args, work.options);
    return { ...plan, spec: { ...plan.spec, session: work.session } };
  }
  if (work.kind === 'monitor') return (await import('../../monitor/plan.js')).planMonitor(work.source, work.options);
  return (await import('../../suite/recorded.js')).recordingPlan(work.request, work.shown);
}

/** Resolves when the work has been launched or has failed to. It does not wait for `ready`. */
export async function launchWork(root: Root, work: Work, options: RecordOptions): Promise<Launch> {
  return startDetached(root, await planWork(work), options);
}
