import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { BATCH, type BatchSettings, JOB } from '../options/batch.js';
import { type Checked, type Given, pickOptions, readOptions } from '../options/table.js';
import type { ProcessIdentity } from '../os/types.js';
import { type CommandSpec, planCommand } from '../recorded/launcher/command-plan.js';
import { type RecordingPlan, workingDirectory } from '../recorded/launcher/request.js';
import { commandTemplate } from './command.js';

export interface BatchSpec extends Checked<typeof BATCH> {
  readonly jobs: number;
  /** With `{}` still in it. */
  readonly command: CommandSpec;
  /** The batch whose remaining items this one runs. */
  readonly resumes?: { readonly runId: string; readonly rerunUnknown: boolean };
  /** The launcher of a detached batch, which goes on sending items. */
  readonly sender?: ProcessIdentity;
}

declare module '../recorded/launcher/request.js' {
  interface Specs {
    batch: BatchSpec;
  }
}

/** Refuses whatever would be refused for every job, and starts nothing. */
export function planBatch(file: string, args: readonly string[], settings: BatchSettings): RecordingPlan<'batch'> {
  const given: Given<typeof JOB> = pickOptions(JOB, settings);
  // A later `resume` may come from anywhere.
  const workspace = given.workspace && resolve(given.workspace);
  const { spec, command, cwd, env, budgetMs, published } = planCommand(file, args, given);
  const options = { ...spec.options, workspace, cwd: workspace ? given.cwd : cwd };
  commandTemplate(file, args, given.shell === true);
  const { jobs = availableParallelism(), junit, ...rest } = readOptions(BATCH, settings);
  return {
    ...{ kind: 'batch', command, cwd, env },
    // The jobs are stopped first, and then the daemons that nothing ties to any one of them.
    budgetMs: 2 * budgetMs,
    spec: { ...rest, jobs, junit: junit && resolve(workingDirectory(), junit), command: { file, args, options } },
    published: { ...published, jobs, ...rest },
  };
}
