import { jsonLine, withoutWorkflowCommands } from '../base/say.js';
import { EXIT } from '../lifecycle/exit-code.js';
import type { OutputChoice } from '../options/steps.js';
import type { Lend } from '../run/owner.js';
import type { Printer } from '../stack/context.js';
import { findRoot } from '../store/root/root.js';
import { Display } from '../suite/reports/display.js';
import { needsRecording, type SuiteRequest } from '../suite/request.js';
import type { SuiteResult } from '../suite/result.js';
import type { Caller } from '../suite/suite-run.js';
import { closingLines } from './closing-lines.js';
import { leaveOnceCancelIsPending } from './pending.js';
import type { RecordIn } from './recorded.js';
import { Wrapper } from './wrapper.js';

export interface ForegroundSuite {
  /** Its command in `list` and `status`. */
  readonly shown: readonly string[];
  /** The words of the command of `with`, which is lent the streams and the terminal. */
  readonly command?: readonly string[];
  /** Makes what shows the progress, given the way to write. */
  readonly printer: (write: Wrapper['write']) => Printer;
  readonly output?: OutputChoice;
  /** Prints the result on stdout. */
  readonly json?: boolean;
  readonly shutdownOnStdinEof?: boolean;
  /** Asks for a record. Some suites need one anyway. */
  readonly record: boolean;
  readonly recordIn: RecordIn;
}

async function runRecorded(request: SuiteRequest, settings: ForegroundSuite, caller: Caller): Promise<SuiteResult> {
  const { shown, recordIn } = settings;
  const recorded = await import('../suite/recorded.js');
  const admission = await recorded.admitSuite(findRoot(recordIn.root), request, shown, recordIn);
  return recorded.runRecorded(admission, caller, (await import('./recorded.js')).FOREGROUND_HOST);
}

/** Runs a suite, or a command beside its service, and ends this process with the result. */
export async function suiteInForeground(request: SuiteRequest, settings: ForegroundSuite): Promise<never> {
  const { command, json, shutdownOnStdinEof } = settings;
  const isRecorded = settings.record || needsRecording(request);
  const observed = isRecorded || request.reports.junit !== undefined || request.reports.html !== undefined;
  const wrapper = new Wrapper({ command, observed, outlived: false, shutdownOnStdinEof });
  const shown = settings.printer(wrapper.write);
  const printer: Printer = { ...shown, print: (text, verdict) => shown.print(withoutWorkflowCommands(text), verdict) };
  const drained = (): Promise<void> | undefined => wrapper.send(Buffer.alloc(0), json ? 'stderr' : 'stdout');
  const display = command ? undefined : new Display({ print: shown.print, drained }, request, settings.output);
  const lend: Lend = async (start) => {
    const report = await wrapper.lend(start);
    // Without a cause of the run's, the command was stopped because its service died, which has been said.
    if (report.cause === undefined) for (const line of closingLines(report)) printer.print(line);
    return report;
  };
  const caller: Caller = {
    isDedicated: true,
    printer,
    display,
    foreground: command && lend,
    onStart: (stop) => wrapper.onStop(stop),
    onSpread(recording) {
      printer.print(`recording run ${recording.run.id}`);
      wrapper.onStop((cause) => recording.requestStop(cause));
      leaveOnceCancelIsPending(wrapper, recording);
    },
  };
  const result = isRecorded
    ? await runRecorded(request, settings, caller)
    : await (await import('../suite/unrecorded.js')).runUnrecorded(request, caller);

  const { cause, directory, stopReason, unwritten } = result;
  if (json) wrapper.write(jsonLine(result), 'stdout');
  else if (directory !== undefined) printer.print(`recorded in ${directory}`);
  await wrapper.flush();
  // A recorded run has its own copy of each report.
  const hasLostReport = !isRecorded && unwritten.length > 0 && result.exitCode === EXIT.success;
  const hasLostResult = hasLostReport || (wrapper.hasLostOutput && cause === undefined);
  return wrapper.leave({
    // 1 and 3 would blame a scenario or a service for what is runhold's own failure.
    exitCode: hasLostResult ? EXIT.executionFailed : result.exitCode,
    ignoresSignal: cause === undefined || stopReason === 'backstop',
  });
}
