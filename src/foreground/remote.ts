import { fstatSync } from 'node:fs';
import { isatty } from 'node:tty';
import { say } from '../base/say.js';
import type { BackgroundOptions } from '../options/recording.js';
import { planRemoteCommand } from '../recorded/launcher/remote-plan.js';
import { admit } from '../recorded/launcher/request.js';
import { RemoteCommand } from '../remote/command.js';
import type { Hosting } from '../run/hosting.js';
import type { RunReport } from '../run/report.js';
import { findRoot } from '../store/root/root.js';
import { describeRun } from '../store/run/describe.js';
import { readStatus } from '../store/run/status.js';
import { closingLines, witnessLines } from './closing-lines.js';
import { leavePending } from './pending.js';
import { whoAnswers } from './queries.js';
import { type RecordIn, supervise } from './recorded.js';
import { RemoteTerminal } from './remote-terminal.js';
import { ReportFile } from './report-file.js';
import { type Exit, Wrapper } from './wrapper.js';

/** A terminal or /dev/null is no input to pass on. */
function hasInput(): boolean {
  try {
    return !fstatSync(0).isCharacterDevice();
  } catch {
    return false;
  }
}

/** Supervises a command on another machine from this process, passes on its input and output, and ends as it ended. */
export async function runRemotely(
  [file, ...args]: readonly [string, ...string[]],
  given: BackgroundOptions,
  settings: { readonly record: RecordIn; readonly report?: string; readonly shutdownOnStdinEof?: boolean },
): Promise<never> {
  const { record, shutdownOnStdinEof } = settings;
  const queries = given.pty ? whoAnswers() : undefined;
  const options = queries ? { ...given, answerQueries: queries.answerQueries } : given;
  const isTyped = Boolean(given.pty) && isatty(0) && !shutdownOnStdinEof;
  const plan = planRemoteCommand(file, args, { ...options, stdin: isTyped ? 'open' : 'closed' });
  const reportFile = await ReportFile.open({ ...record, report: settings.report }, options);
  const admission = await admit(findRoot(record.root), plan, record);
  const { run } = admission.request;
  say(`recording run ${run.id}`);
  let onOutputEnd = (): void => {};
  const wrapper = new Wrapper({
    observed: true,
    outlived: false,
    shutdownOnStdinEof,
    onOutputEnd: () => onOutputEnd(),
  });
  const terminal = isTyped ? new RemoteTerminal(wrapper.stdin) : undefined;
  const plain: Hosting = { sink: (bytes, stream) => wrapper.send(bytes, stream) };
  const relayed = queries?.relaying(plain) ?? plain;
  const { sink } = reportFile?.watching(relayed) ?? relayed;
  const exit: Exit = await supervise(wrapper, admission, (recording, spec) => {
    // No SIGPIPE can reach the command.
    onOutputEnd = () => recording.requestStop('user_request');
    let isLeaving = false;
    const leaveIfPending = (): void => {
      const { remote, phase } = recording.manifest.current;
      if (isLeaving || !recording.stop || !remote?.unreachableSince || phase === 'preparing') return;
      isLeaving = true;
      void leavePending(wrapper, recording);
    };
    recording.onStop(leaveIfPending);
    return new RemoteCommand(recording, {
      show: (bytes, stream) => sink?.(bytes, stream) as Promise<void> | undefined,
      showSetup: (bytes) => wrapper.send(bytes, 'stderr'),
      onLoss() {
        if (!wrapper.hasLostOutput) say("some output is lost: the host's log dropped it before it was read");
        wrapper.hasLostOutput = true;
      },
      input: hasInput() && !shutdownOnStdinEof ? wrapper.stdin.iterator({ destroyOnReturn: false }) : undefined,
      onLaunch: (tell) => terminal?.connect(tell),
      onContact(trouble) {
        terminal?.passKeys(trouble === undefined);
        leaveIfPending();
      },
    }).run(spec);
  });
  terminal?.passKeys(false);
  const status = readStatus(run);
  const report = status.report as RunReport | null;
  const lines = report
    ? [...closingLines(report), ...witnessLines((reportFile ? [] : options.witnesses) ?? [], report)]
    : [`run ${run.id} ${describeRun(status)}`];
  const failure = report && reportFile?.write(report, wrapper.write);
  return wrapper.leave({ ...exit, lines: failure ? [...lines, failure] : lines });
}
