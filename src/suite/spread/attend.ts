// Follows one attempt at a shard to its end, and brings its record here.
import type { Position } from '../../output/log/format.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import type { LentHost } from '../../remote/lent-host.js';
import { RUN_FILES } from '../../store/root/layout.js';
import { parseLines } from '../../store/root/read-file.js';
import type { RunStatus } from '../../store/run/status.js';
import type { RunEvent } from '../../store/streams/events.js';
import { SUMMARY_FILE } from '../reports/stored.js';
import { type Attempt, folderOf, idOf, type Journal } from './journal.js';
import type { ShardView } from './view.js';

export interface Cursor {
  readonly from: Position;
  readonly events: number;
}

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
  cursor: Cursor = { from: { stdout: 0, stderr: 0 }, events: 0 },
): Promise<RunStatus> {
  const id = idOf(attempt);
  const from = { ...cursor.from };
  let { events } = cursor;
  let isCatchUpDue = false;
  let caughtUp = Promise.resolve();

  async function readEvents(): Promise<void> {
    isCatchUpDue = false;
    for (let length = 1; length > 0; events += length) {
      const { body } = await host.call('get', { run: id, path: RUN_FILES.events, offset: events }, signal);
      length = body.lastIndexOf('\n') + 1;
      for (const event of parseLines<RunEvent>(body.subarray(0, length))) view.hear(attempt.shard, event);
    }
    journal.add({ read: id, from, events });
  }
  /** Each scenario's start and end is in the log, so the events need no watch of their own. They decide nothing. */
  function catchUp(): Promise<void> {
    if (!isCatchUpDue) caughtUp = caughtUp.then(readEvents).catch(() => {});
    isCatchUpDue = true;
    return caughtUp;
  }

  const sources = view.sourcesOf(`[shard ${attempt.shard}] `);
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
  }
}
