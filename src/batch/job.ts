// One item's job: its attempts, and then its turn to be heard.
import { messageOf, quote } from '../base/errors.js';
import { DEFAULT_MAX_OUTPUT } from '../options/command.js';
import { Capture } from '../output/capture.js';
import type { StackContext } from '../stack/context.js';
import type { JobCommand } from './command.js';
import type { BatchJunit } from './junit.js';
import { type Printed, type Turn, type Write, writeOut } from './output.js';
import type { Item } from './record/job-file.js';
import type { JobResult } from './result.js';
import type { JobAttempt, JobRunner, OutputSink } from './runner.js';
import type { Spool } from './spool.js';

/** What all jobs of one batch share. */
export interface JobContext {
  readonly context: StackContext;
  readonly commandOf: (item: string) => JobCommand;
  readonly retries: number;
  readonly spool: Spool;
  readonly write: Write;
  readonly junit: BatchJunit | undefined;
  readonly onJob: ((job: JobResult) => unknown) | undefined;
}

export interface EndedJob {
  readonly last: JobAttempt;
  readonly attempts: number;
  readonly durationMs: number;
  /** A stop of the batch ended it, or took away a retry. */
  readonly wasCutShort: boolean;
  /** By the last attempt. It can be read until the turn is taken. */
  readonly printed: Printed;
  readonly turn: Turn;
}

/** The scrub comes first, since quoting would change a secret, and a cut would leave half of one. */
export const nameOf = ({ host }: StackContext, { number, item }: Item): string =>
  `item ${number} ${quote(host.secrets.scrub(item))}`;

async function attemptOnce(
  shared: JobContext,
  item: Item,
  runner: Pick<JobRunner, 'run'>,
): Promise<[JobAttempt, Printed]> {
  const { context, spool, junit } = shared;
  const printed: Printed = [];
  const forReport = junit?.newOutput();
  const report = forReport?.hosting({}).sink;
  const sink: OutputSink = (chunk, stream) => {
    report?.(chunk, stream);
    printed.push({ stream, piece: spool.put(chunk) });
  };
  const startMs = context.elapsedMs();
  const attempt = await runner.run(shared.commandOf(item.item), sink, context.halt, item.number);
  if (forReport) junit?.noteAttempt(item, attempt, startMs, forReport);
  return [attempt, printed];
}

function tell(context: StackContext, item: Item, { remarks = [], message, detail }: JobAttempt, next = ''): void {
  const lines = message === undefined ? remarks : [...remarks, `${detail ?? message}${next}`];
  for (const line of lines) context.host.printer.print(context.safe(`${nameOf(context, item)} ${line}`));
}

/** Writes the last attempt's output, and hands the job with that output to a library's caller. */
async function writeAndReport(
  { context, spool, write, onJob }: JobContext,
  job: Omit<JobResult, 'stdout' | 'stderr'>,
  printed: Printed,
): Promise<void> {
  const captures = { stdout: new Capture(DEFAULT_MAX_OUTPUT), stderr: new Capture(DEFAULT_MAX_OUTPUT) };
  await writeOut(spool, printed, (bytes, stream) => {
    captures[stream].append(bytes);
    return write(bytes, stream);
  });
  try {
    await onJob?.({ ...job, stdout: captures.stdout.report(), stderr: captures.stderr.report() });
  } catch (error) {
    throw new Error(`onJob failed for ${nameOf(context, job)}: ${messageOf(error)}`);
  }
}

export async function runJob(shared: JobContext, item: Item, runner: Pick<JobRunner, 'run'>): Promise<EndedJob> {
  const { context, spool, write } = shared;
  const began = context.elapsedMs();
  const retried: [JobAttempt, Printed][] = [];
  const wantsRetry = ({ verdict, isUnknown, isUnstarted }: JobAttempt): boolean =>
    // After ENV_ERROR, the earlier tree may still be at work.
    verdict !== 'PASS' && verdict !== 'ENV_ERROR' && !isUnknown && !isUnstarted && retried.length < shared.retries;
  let [last, printed] = await attemptOnce(shared, item, runner);
  while (wantsRetry(last) && !context.halt.aborted) {
    retried.push([last, printed]);
    [last, printed] = await attemptOnce(shared, item, runner);
  }
  if (last.isUnstarted) [last, printed] = retried.pop() ?? [last, printed];
  const [attempts, durationMs] = [retried.length + 1, context.elapsedMs() - began];
  const turn: Turn = async () => {
    for (const [attempt, output] of retried) {
      // Stdout is the batch's result, and has each item's share only once.
      await writeOut(spool, output, (bytes) => write(bytes, 'stderr'));
      tell(context, item, attempt, '; trying again');
    }
    if (shared.onJob === undefined) await writeOut(spool, printed, write);
    else {
      const { verdict, termination, detail, message } = last;
      const facts = { verdict, message: detail ?? message, termination, attempts, durationMs };
      await writeAndReport(shared, { number: item.number, item: item.item, ...facts }, printed);
    }
    tell(context, item, last);
  };
  const wasCutShort = context.halt.aborted && (wantsRetry(last) || last.verdict === 'INCONCLUSIVE');
  return { last, attempts, durationMs, wasCutShort, printed, turn };
}
