import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { BATCH, type BatchSettings, JOB } from '../options/batch.js';
import { HOSTS, type HostsOptions } from '../options/spread.js';
import { type Checked, type Given, pickOptions, readOptions } from '../options/table.js';
import type { ProcessIdentity } from '../os/types.js';
import { type CommandSpec, planCommand } from '../recorded/launcher/command-plan.js';
import type { RemoteSpec } from '../recorded/launcher/remote-spec.js';
import { type RecordingPlan, workingDirectory } from '../recorded/launcher/request.js';
import { commandTemplate } from './command.js';

export interface BatchSpec extends Checked<typeof BATCH> {
  readonly jobs: number;
  /** With `{}` still in it. */
  readonly command: CommandSpec;
  /** The batch whose remaining items this one runs. */
  readonly resumes?: { readonly runId: string; readonly rerunUnknown: boolean };
  /** For a batch on other machines, where `jobs` counts for each. `hostOptions` is what they were planned from. */
  readonly hosts?: readonly RemoteSpec[];
  readonly hostOptions?: HostsOptions;
  /** It is the worker of a batch on another machine, and gets its jobs from there. */
  readonly isWorker?: boolean;
  /** The launcher of a detached batch, which goes on sending items. */
  readonly sender?: ProcessIdentity;
}

declare module '../recorded/launcher/request.js' {
  interface Specs {
    batch: BatchSpec;
  }
}

const JOBS_A_HOST = 4;
const onHosts = (): typeof import('./spread/plan.js') => require('./spread/plan.js');

/** Refuses whatever would be refused for every job, and starts nothing. */
export function planBatch(file: string, args: readonly string[], settings: BatchSettings): RecordingPlan<'batch'> {
  const given: Given<typeof JOB> = pickOptions(JOB, settings);
  // A later `resume` may come from anywhere.
  const workspace = given.workspace && resolve(given.workspace);
  const hostOptions = pickOptions(HOSTS, settings);
  const spread =
    Object.keys(hostOptions).length > 0 ? onHosts().planJobsOnHosts(file, args, given, hostOptions) : undefined;
  const { spec, command, cwd, env, budgetMs, published, remote } = spread?.plan ?? planCommand(file, args, given);
  const options = { ...spec.options, workspace, cwd: workspace ? given.cwd : cwd };
  commandTemplate(file, args, given.shell === true);
  const { jobs = spread ? JOBS_A_HOST : availableParallelism(), junit, ...rest } = readOptions(BATCH, settings);
  return {
    ...{ kind: 'batch', command, cwd, env, remote },
    // The jobs are stopped first, and then the daemons that nothing ties to any one of them.
    budgetMs: 2 * budgetMs,
    spec: {
      ...rest,
      ...spread?.spec,
      jobs,
      junit: junit && resolve(workingDirectory(), junit),
      command: { file, args, options },
    },
    published: { ...published, jobs, ...rest },
  };
}
