import { STOP_REASON_OF } from '../lifecycle/stop-reason.js';
import { Secrets } from '../output/scrub/scrub.js';
import { mintRunId } from '../run/id.js';
import { stampEvent } from '../store/streams/stamp.js';
import { endingOf } from './ending.js';
import { ReportFiles } from './reports/files.js';
import type { SuiteRequest } from './request.js';
import type { SuiteResult } from './result.js';
import type { Caller } from './suite-run.js';
import { SuiteRun } from './suite-run.js';

export async function runUnrecorded(request: SuiteRequest, caller: Caller): Promise<SuiteResult> {
  const { printer = { print() {} }, isDedicated = false, onEvent } = caller;
  const id = mintRunId();
  const reports = new ReportFiles(request.reports, undefined, (message) => run.context.warn(message));
  let seq = 0;
  let isComplete = false;
  function emit(type: string, fields: object): void {
    if (isComplete) return;
    isComplete = type === 'run-completed';
    const event = stampEvent(id, ++seq, type, fields);
    reports.add(event);
    onEvent?.(event);
  }
  const host = { id, secrets: new Secrets(), printer, isDedicated, recording: undefined, emit };
  const run = new SuiteRun(request, host, caller);
  reports.keepCurrent(run.snapshot);
  emit('run-started', { kind: 'suite', labels: {} });
  caller.onStart?.((cause) => run.stop(cause, STOP_REASON_OF[cause]), run);

  const conclusion = await run.run();
  const { verdict, outcome, exitCode, stopReason, teardown, event } = endingOf(conclusion);
  emit('run-completed', { verdict, outcome, exitCode, stopReason, ...event });
  const written = await reports.finish(conclusion.summary);
  return { ...conclusion.summary, stopReason, teardown, ...written, lastLines: run.context.lastLines || undefined };
}
