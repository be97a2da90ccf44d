import { isatty } from 'node:tty';
import { clearInterval, setInterval } from '../base/clock.js';
import { say } from '../base/say.js';
import { BatchRun } from '../batch/batch-run.js';
import type { ItemGroups } from '../batch/items/items.js';
import type { Write } from '../batch/output.js';
import type { BatchResult } from '../batch/result.js';
import type { StreamName } from '../os/types.js';
import { admit, type RecordingPlan } from '../recorded/launcher/request.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { Holdback } from '../run/streams/holdback.js';
import { findRoot } from '../store/root/root.js';
import { describeCounts } from '../store/run/batch-fields.js';
import { ProgressLine } from './batch-progress.js';
import { leaveOnceCancelIsPending } from './pending.js';
import { type RecordIn, supervise } from './recorded.js';
import { Wrapper } from './wrapper.js';

const REDRAW_MS = 200;
/** Jobs go on while this much of their output waits for its reader. */
const MOST_UNREAD_BYTES = 256 * 1024;
/** What a write that waits costs in memory, beside its bytes. */
const WRITE_BYTES = 256;

function paced(wrapper: Wrapper, holdback: Holdback): { write: Write; drained(): Promise<unknown> } {
  let unread = 0;
  const lastSent: Partial<Record<StreamName, Promise<void>>> = {};
  const write: Write = (bytes, stream) => {
    const sent = wrapper.send(bytes, stream);
    if (sent === undefined) return undefined;
    lastSent[stream] = sent;
    const cost = bytes.length + WRITE_BYTES;
    unread += cost;
    void sent.then(() => {
      unread -= cost;
    });
    return unread > MOST_UNREAD_BYTES ? holdback.until(sent) : undefined;
  };
  return { write, drained: () => Promise.all(Object.values(lastSent)) };
}

function closingLine({ id, jobs }: BatchResult, hasLostOutput: boolean): string {
  const hasMore = hasLostOutput || jobs.failed + jobs.notStarted > 0;
  return `${describeCounts(jobs)}${hasMore ? `; to go on: runhold each --resume ${id}` : ''}`;
}

/** Hosts a batch in this process. `split` makes the items of stdin, and a resumed batch has none. */
export async function batchInForeground(
  plan: RecordingPlan<'batch'>,
  split: ((stdin: AsyncIterable<Buffer>) => ItemGroups) | undefined,
  recordIn: RecordIn,
): Promise<never> {
  let current: Recording | undefined;
  let hasOutputEnded = false;
  const onOutputEnd = (): void => {
    hasOutputEnded = true;
    current?.requestStop('user_request');
  };
  const wrapper = new Wrapper({ observed: true, outlived: false, onOutputEnd });
  const items = split?.(wrapper.stdin);
  const admission = await admit(findRoot(recordIn.root), plan, recordIn);
  const isTyped = split !== undefined && isatty(0);
  say(`recording run ${admission.request.run.id}${isTyped ? '; type its items, and end with Ctrl-D' : ''}`);

  const holdback = new Holdback();
  const { write, drained } = paced(wrapper, holdback);
  const delivered = (): Promise<boolean> => drained().then(() => !hasOutputEnded);
  const line = isatty(2) && process.env.TERM !== 'dumb' && !isTyped ? new ProgressLine(write) : undefined;
  let batch: BatchRun | undefined;
  const exit = await supervise(wrapper, admission, async (recording, spec) => {
    current = recording;
    // A reader that has stalled must not keep a cancelled batch from recording its result.
    recording.onStop(holdback.end);
    if (spec.hosts) leaveOnceCancelIsPending(wrapper, recording);
    const run = new BatchRun(recording, spec, { isDedicated: true, items, write: line?.write ?? write, delivered });
    batch = run;
    const redrawing = line && setInterval(() => line.draw(run.progress()), REDRAW_MS);
    try {
      return await run.run();
    } finally {
      current = undefined;
      clearInterval(redrawing);
      line?.erase();
    }
  });
  await wrapper.flush();
  if (!hasOutputEnded) batch?.noteDelivered();
  return wrapper.leave({ ...exit, lines: batch?.result && [closingLine(batch.result, wrapper.hasLostOutput)] });
}
