import { EXIT } from '../lifecycle/exit-code.js';
import type { StartOptions } from '../options/command.js';
import type { SecretOptions } from '../options/recording.js';
import type { Hosting } from '../run/hosting.js';
import { withPorts } from '../run/options/command.js';
import { type Lend, Owner } from '../run/owner.js';
import type { RunReport } from '../run/report.js';
import { closingLines, witnessLines } from './closing-lines.js';
import type { RecordIn } from './recorded.js';
import { ReportFile } from './report-file.js';
import { type Exit, Wrapper } from './wrapper.js';

export interface ForegroundRun extends SecretOptions {
  /** Variables that each get an unused TCP port. */
  readonly freePort?: readonly string[];
  /** A file for the report, as JSON. */
  readonly report?: string;
  readonly shutdownOnStdinEof?: boolean;
  readonly record?: RecordIn;
}

/** Runs a command as if it were this process, and ends this process as the command ended. */
export async function runInForeground(
  command: readonly [string, ...string[]],
  given: StartOptions,
  settings: ForegroundRun,
): Promise<never> {
  const [file, ...args] = command;
  const terminal = given.pty ? (await import('./queries.js')).whoAnswers() : undefined;
  const options = terminal ? { ...given, answerQueries: terminal.answerQueries } : given;
  const { freePort, record, shutdownOnStdinEof } = settings;
  const freePorts = freePort && (await (await import('../ready/ports.js')).portsFor(freePort, options.env));
  const reportFile = await ReportFile.open(settings, options);
  const admission = record && (await (await import('./recorded.js')).admitCommand(command, options, freePorts, record));

  const { pty, idleTimeout, witnesses, leftovers } = options;
  const observed = Boolean(record || reportFile || pty || witnesses) || idleTimeout !== undefined;
  const outlived = leftovers === 'leave';
  const wrapper = new Wrapper({ command, observed, outlived, pty: Boolean(pty), shutdownOnStdinEof });
  const lend: Lend = (start) =>
    wrapper.lend((streams, input) => {
      const lent = terminal?.relaying(streams) ?? streams;
      return start(reportFile?.watching(lent) ?? lent, input);
    });

  function exitFor(report: RunReport): Exit {
    const lines = closingLines(report);
    if (reportFile === null) lines.push(...witnessLines(witnesses ?? [], report));
    const failure = reportFile?.write(report, wrapper.write);
    if (!failure) return { exitCode: report.exitCode, lines };
    // A recorded run has its report in the record, with which the exit code must agree.
    const exitCode = admission ? report.exitCode : report.exitCode || EXIT.executionFailed;
    return { exitCode, lines: [...lines, failure] };
  }

  if (admission) {
    const { report, ...exit } = await (await import('./recorded.js')).superviseCommand(wrapper, admission, lend);
    return wrapper.leave({ ...exit, ...(report && exitFor(report)) });
  }
  const report = await lend((lent, input) => {
    const hosting: Hosting = { ...lent, prefersCgroup: true, adoptsOrphans: true };
    const owner = new Owner(file, args, { ...withPorts(options, freePorts), input, maxOutput: 0 }, hosting);
    wrapper.onStop((cause) => owner.cancel(cause));
    return owner;
  });
  return wrapper.leave(exitFor(report));
}
