import type { SuiteWork } from '../api/internal/suite.js';
import { type ForegroundSuite, suiteInForeground } from '../api/wrapped.js';
import { Refusal } from '../base/errors.js';
import { suitePrinter } from './progress.js';
import { asksForRecording, recordInOf, type SuiteFlags } from './run-flags.js';

/** Runs a suite in the way that the flags ask. `command` is that of `with`. */
export async function launch(work: SuiteWork, flags: SuiteFlags, command?: readonly string[]): Promise<void> {
  const { request, shown } = work;
  const isAsked = asksForRecording({ ...flags, json: undefined });
  if (flags.detach && flags.shutdownOnStdinEof) {
    throw new Refusal('--shutdown-on-stdin-eof needs the foreground: leave out --detach, or use --owner-pid');
  }
  if (flags.detach) return (await import('./detach.js')).detach(work, flags);
  const { json, shutdownOnStdinEof, output } = flags;
  const stream = json ? 'stderr' : 'stdout';
  const printer: ForegroundSuite['printer'] = (write) =>
    command
      ? { print: (text) => write(`runhold: ${text}\n`, 'stderr') }
      : suitePrinter(stream, (text) => write(text, stream));
  const recordIn = recordInOf(flags);
  return suiteInForeground(request, {
    shown,
    command,
    printer,
    output,
    json,
    shutdownOnStdinEof,
    record: isAsked,
    recordIn,
  });
}
