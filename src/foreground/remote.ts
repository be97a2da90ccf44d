import { fstatSync } from 'node:fs';
import { Refusal, spell } from '../base/errors.js';
import { say } from '../base/say.js';
import type { BackgroundOptions } from '../options/recording.js';
import { planRemoteCommand } from '../recorded/launcher/remote-plan.js';
import { admit } from '../recorded/launcher/request.js';
import { RemoteCommand } from '../remote/command.js';
import type { RunReport } from '../run/report.js';
import { findRoot } from '../store/root/root.js';
import { describeRun } from '../store/run/describe.js';
import { readStatus } from '../store/run/status.js';
import { closingLines, witnessLines } from './closing-lines.js';
import { leavePending } from './pending.js';
import { type RecordIn, supervise } from './recorded.js';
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
  options: BackgroundOptions,
  settings: { readonly record: RecordIn; readonly report?: string; readonly shutdownOnStdinEof?: boolean },
): Promise<never> {
  const { record, report: reportFile, shutdownOnStdinEof } = settings;
  const plan = planRemoteCommand(file, args, { ...options, stdin: 'closed' });
  if (reportFile !== undefined) {
    throw new Refusal(`${spell('on')} cannot go with --report: "runhold status ID --json" prints the report`);
  }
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
      show: (bytes, stream) => wrapper.send(bytes, stream),
      onLoss() {
        if (!wrapper.hasLostOutput) say("some output is lost: the host's log dropped it before it was read");
        wrapper.hasLostOutput = true;
      },
      input: hasInput() && !shutdownOnStdinEof ? wrapper.stdin.iterator({ destroyOnReturn: false }) : undefined,
      onTrouble: leaveIfPending,
    }).run(spec);
  });
  const status = readStatus(run);
  const report = status.report as RunReport | null;
  const lines = report
    ? [...closingLines(report), ...witnessLines(options.witnesses ?? [], report)]
    : [`run ${run.id} ${describeRun(status)}`];
  return wrapper.leave({ ...exit, lines });
}
