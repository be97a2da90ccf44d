// The ways in which a handle's holder reads the output: by lines, as streams, or whole.
import type { Readable } from 'node:stream';
import { LINES, type LinesOptions } from '../../options/command.js';
import { checkOptions } from '../../options/table.js';
import type { StreamName } from '../../os/types.js';
import { describeEnding } from '../describe.js';
import type { Owner } from '../owner.js';
import type { RunReport } from '../report.js';
import { type Call, runError } from '../run.js';
import type { OutputFeed } from './feed.js';
import { Lines } from './lines.js';
import { mustBeRead, Subscription } from './subscription.js';

export interface Started {
  readonly owner: Owner;
  readonly feed: OutputFeed;
  readonly call: Call;
  /** Rejects when a check fails. */
  readonly done: Promise<RunReport>;
  readonly streamed: Set<StreamName>;
}

function subscribe({ owner, feed, streamed }: Started, streams: readonly StreamName[]): Subscription {
  for (const stream of streams) streamed.add(stream);
  return new Subscription(owner, feed, streams);
}

/** Even with no check, a command that never ran must not pass for one that printed nothing. */
async function reportIfRun({ done, call }: Started): Promise<RunReport> {
  const report = await done;
  if (report.outcome !== 'rejected' && report.termination.kind !== 'launch_failed') return report;
  throw await runError(call, report, describeEnding(report));
}

/** The loop throws what `done` rejects with, so nobody need await that too. */
export function linesOf(started: Started, options: LinesOptions = {}): AsyncIterableIterator<string> {
  started.done.catch(() => {});
  const { stream } = checkOptions(LINES, options);
  return new Lines(subscribe(started, stream === 'both' ? ['stdout', 'stderr'] : [stream]), () => reportIfRun(started));
}

export function streamOf(started: Started, stream: StreamName): Readable {
  const { OutputStream } = require('./readable.js') as typeof import('./readable.js');
  return new OutputStream(subscribe(started, [stream]), () => started.done.catch(() => {}));
}

/** A text with a part left out is never the answer, whatever `check` says. */
export async function wholeStdout(started: Started): Promise<string> {
  const report = await reportIfRun(started);
  mustBeRead(started.owner, ['stdout']);
  if (!report.stdout.truncated) return report.stdout.text;
  throw await runError(
    started.call,
    report,
    'printed more than maxOutput, and some was left out: raise it, or use lines()',
  );
}
