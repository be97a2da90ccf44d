// Where a batch's jobs run.
import type { Termination, Verdict } from '../lifecycle/outcome.js';
import { JOB } from '../options/batch.js';
import { readOptions } from '../options/table.js';
import type { StreamName } from '../os/types.js';
import { describeEnding, treeLines } from '../run/describe.js';
import type { StackContext } from '../stack/context.js';
import { Runner } from '../stack/runner.js';
import { judge } from '../stack/task.js';
import type { Slot } from '../suite/scenarios/scheduler.js';
import type { JobCommand } from './command.js';
import type { BatchSpec } from './plan.js';

/** How one launch of a job ended. */
export interface JobAttempt {
  readonly verdict: Verdict;
  /** Why it did not pass, such as "exited with code 1". It has no path, so an event may carry it. */
  readonly message?: string;
  /** The whole reason, where that has more to say. */
  readonly detail?: string;
  readonly termination: Termination;
  readonly peakMemoryBytes: number | null;
  /** It may have run, and there is no result. It is never retried unasked. */
  readonly isUnknown?: boolean;
  /** No host was left to start it. */
  readonly isUnstarted?: boolean;
  /** For the user to hear whatever the verdict, such as what it left behind. */
  readonly remarks?: readonly string[];
}

/** `chunk` is valid only during the call. */
export type OutputSink = (chunk: Buffer, stream: StreamName) => void;

/** One place that runs jobs. The batch never gives it more than `slots` at a time. */
export interface JobRunner extends Slot {
  readonly slots: number;
  /** Resolves when it can take a job, or is gone. */
  open?(): Promise<void>;
  /** Resolves when the job's tree is gone and `sink` has had all its output. It stops the job when `signal` aborts. */
  run(command: JobCommand, sink: OutputSink, signal: AbortSignal, number: number): Promise<JobAttempt>;
  /** Called once, after the last job. What may be left behind is told to `context.failTeardown`. */
  close(): Promise<void>;
}

/** Runs each job on this machine, as a suite runs a step. */
export function localRunner(context: StackContext, { jobs, command: { options } }: BatchSpec): JobRunner {
  const runner = new Runner(context, 1);
  return {
    slots: jobs,
    async run({ file, args, env }, sink, signal) {
      const settings = { ...options, env: env ? { ...options.env, ...env } : options.env, signal };
      const report = await runner.command([file, ...args], settings, { sink, measures: false }).done;
      const { outcome, termination, tree, usage, stopReason } = report;
      const remarks = treeLines({ stopped: tree.stopped }, stopReason === 'finished');
      const facts = { termination, peakMemoryBytes: usage.peakMemoryBytes, remarks };
      if (outcome === 'succeeded') return { verdict: 'PASS', ...facts };
      const [verdict, message] = judge(report, stopReason === 'idle-timeout' ? options.idleTimeout : options.timeout);
      const isExplained = outcome === 'command_failed' || outcome === 'cancelled';
      return { verdict, message, detail: isExplained ? undefined : describeEnding(report), ...facts };
    },
    close: () => context.orphans.stop(readOptions(JOB, options).grace),
  };
}
