import { durationInWords } from '../base/wording.js';
import type { Verdict } from '../lifecycle/outcome.js';
import type { StartOptions } from '../options/command.js';
import type { LabelledSource } from '../output/text/labelled.js';
import { describeEnding, describeExit, liveLines } from '../run/describe.js';
import type { RunReport } from '../run/report.js';
import type { StackContext } from './context.js';
import type { CommandPlan } from './file/plan.js';
import { CommandOutput, logAndShow } from './output.js';
import type { Runner } from './runner.js';

export interface TaskResult {
  readonly report: RunReport;
  readonly verdict: Verdict;
  /** Why it did not pass, such as "exited with code 1". It has no path or output, so an event may carry it. */
  readonly message?: string;
  /** What a task that did not pass printed, or why it could not start. */
  readonly output?: string;
}

export const WAS_CANCELLED = 'was cancelled';

/** The verdict of a task that did not succeed, and why. */
export function judge(report: RunReport, timeout: StartOptions['timeout']): [Verdict, string] {
  const { outcome, cause, termination } = report;
  if (cause === 'deadline_exceeded') {
    const clauses = [`timed out after ${durationInWords(Number(timeout))}`, ...liveLines(report.liveAtTimeout, 'had')];
    return ['INCONCLUSIVE', clauses.join('; ')];
  }
  if (cause !== undefined) return ['INCONCLUSIVE', WAS_CANCELLED];
  if (outcome === 'command_failed') return ['FAIL', describeExit(report)];
  // A missing program is FAIL, as under a shell. As ENV_ERROR, `failOnEnvError: false` would let a typo pass.
  const isItsOwn = outcome === 'rejected' || (termination.kind === 'launch_failed' && termination.step !== 'setup');
  return isItsOwn ? ['FAIL', 'could not be started'] : ['ENV_ERROR', 'could not be supervised to its end'];
}

/** Judges a task that has ended. */
export function concludeTask(
  context: StackContext,
  report: RunReport,
  output: CommandOutput,
  timeout: StartOptions['timeout'],
): TaskResult {
  // The run's timer may be late, and no further step or attempt may start past the deadline.
  context.checkDeadline();
  output.end();
  if (report.outcome === 'succeeded') return { report, verdict: 'PASS' };
  const [verdict, message] = judge(report, timeout);
  const isExplained = report.outcome === 'command_failed' || report.outcome === 'cancelled';
  const explanation = isExplained ? '' : context.safe(`it ${describeEnding(report)}`);
  // The message may name a process.
  return { report, verdict, message: context.safe(message), output: `${output.text()}${explanation}` };
}

export interface TaskObserver {
  /** Takes the scrubbed output as it comes. */
  readonly shown?: LabelledSource;
  /** Called before the launch, with what will hold the output so far. */
  onOutput?(output: CommandOutput): void;
}

/** Runs a step, a reset or a stop command to its end. Its output goes to the run's log. */
export async function runTask(
  context: StackContext,
  runner: Runner,
  command: CommandPlan,
  options: StartOptions,
  outputLimit?: number,
  { shown, onOutput }: TaskObserver = {},
): Promise<TaskResult> {
  const { secrets, recording } = context.host;
  const output = new CommandOutput(secrets, logAndShow(recording?.log, shown), outputLimit);
  onOutput?.(output);
  // One pipe keeps the order of its two streams.
  const report = await runner.command(command, options, output.hosting({ stderr: 'merge' })).done;
  const result = concludeTask(context, report, output, options.timeout);
  shown?.end();
  // What follows in the log starts a line of its own.
  if (output.isMidLine) void recording?.log.write(Buffer.from('\n'), 'stdout');
  return result;
}
