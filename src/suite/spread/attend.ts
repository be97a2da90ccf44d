// Follows one attempt at a shard to its end, and brings its record here.
import type { StreamName } from '../../os/types.js';
import { STREAMS } from '../../output/log/format.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import type { LentHost } from '../../remote/lent-host.js';
import { RUN_FILES } from '../../store/root/layout.js';
import { parseLines } from '../../store/root/read-file.js';
import { flushListed } from '../../store/run/flush.js';
import type { RunStatus } from '../../store/run/status.js';
import type { RunEvent } from '../../store/streams/events.js';
import { SUMMARY_FILE } from '../reports/stored.js';
import { type Cursor, isPassedOn, START } from './cursors.js';
import { type Attempt, folderOf, idOf, type Journal } from './journal.js';
import type { ShardView } from './view.js';

export interface Attendance {
  readonly recording: Recording;
  readonly journal: Journal;
  readonly view: ShardView;
  readonly signal: AbortSignal;
}

/** If the status has a verdict, the attempt's files are safe here. Rejects with `HostGone`. */
export async function attend(
  { recording, journal, view, signal }: Attendance,
  host: LentHost,
  attempt: Attempt,
  cursor: Cursor = START,
): Promise<RunStatus> {
  const id = idOf(attempt);
  const from = { ...cursor.from };
  const events = { bytes: 0, count: 0 };
  let isCatchUpDue = false;
  let caughtUp = Promise.resolve();

  async function readEvents(): Promise<void> {
    isCatchUpDue = false;
    for (let length = 1; length > 0; events.bytes += length) {
      const { body } = await host.call('get', { run: id, path: RUN_FILES.events, offset: events.bytes }, signal);
      length = body.lastIndexOf('\n') + 1;
      for (const event of parseLines<RunEvent>(body.subarray(0, length))) {
        if (isPassedOn(event) && ++events.count > cursor.events) view.hear(attempt, event);
      }
    }
  }
  /** Each scenario's start and end is in the log, so the events need no watch of their own. They decide nothing. */
  function catchUp(): Promise<void> {
    if (!isCatchUpDue) caughtUp = caughtUp.then(readEvents).catch(() => {});
    isCatchUpDue = true;
    return caughtUp;
  }

  function noteLogged(stream: StreamName, held: number, logged = recording.log.totals()[stream].bytes): void {
    try {
      journal.add({ read: id, stream, from: from[stream] - held, logged });
    } catch {
      // A later supervisor would only repeat these lines.
    }
  }

  // An earlier supervisor may have noted more than it wrote, and the log will now grow past those notes.
  for (const stream of STREAMS) noteLogged(stream, 0, 0);
  const sources = view.sourcesOf(`[shard ${attempt.shard}] `, noteLogged);
  const idle = view.busy(`shard ${attempt.shard}`);
  try {
    const status = await host.follow(id, {
      from,
      signal,
      onOutput(bytes, stream) {
        from[stream] += bytes.length;
        void catchUp();
        return sources[stream].write(bytes);
      },
      onLoss(length, stream) {
        from[stream] += length;
        return sources[stream].write(Buffer.from(`runhold: the host's log dropped ${length} bytes\n`));
      },
    });
    await catchUp();
    if (status.verdict === null) return status;
    const keepsAll = (status.serviceLogs?.length ?? 0) > 0;
    await host.collect(
      id,
      folderOf(recording.run, attempt),
      keepsAll ? [''] : [RUN_FILES.manifest, SUMMARY_FILE],
      signal,
    );
    return status;
  } finally {
    idle();
    sources.stdout.end();
    sources.stderr.end();
    // Nobody reads an attempt again once its end is on record.
    await recording.log.written();
    await flushListed(recording.run, RUN_FILES.logs).catch(() => {});
  }
}
