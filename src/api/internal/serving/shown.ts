// How much of each run's output a host has shown its client, so that a wait neither skips output nor matches it again.
import { type Position, STREAMS } from '../../../output/log/format.js';
import type { LogReader } from '../../../output/log/reader.js';
import { LF } from '../../../output/text/controls.js';
import { compilePattern } from '../../../output/text/pattern.js';
import { cleanText } from '../../../output/text/text-view.js';
import { idOf, type RunRef } from '../../../store/root/layout.js';
import { mustObserve } from '../../../store/run/status.js';
import { logReaderOf } from '../../../store/streams/logs.js';

/** A wait for a pattern, and the cursor from which it looked. */
export interface Search {
  readonly pattern: string;
  readonly from: string | undefined;
  /** It ended with the run at a prompt. Whoever takes it up again knows of that, and waits all the same. */
  readonly metPrompt?: boolean;
}

/** What one result shows of one run. */
export interface Showing {
  readonly run: RunRef;
  /** The cursor at which its output ends. */
  readonly to?: string;
  /** Of a page: where it starts. It counts only if all that comes before it has been shown. */
  readonly from?: string;
  /** Of a monitor: how many of its observations the result reaches. */
  readonly observed?: number;
  /** The result's wait ran out of time. */
  readonly unfinished?: Search;
}

interface Mark extends Omit<Showing, 'run' | 'from'> {}

const MOST_RUNS = 10_000;
/** Of a line that was shown before it had ended, a pattern sees this much again. */
const OPEN_LINE_BYTES = 4096;

const positionOf = (reader: LogReader, cursor: string | undefined): Position =>
  reader.begin({ cursor, ended: false }).position;

const isPast = (a: Position, b: Position): boolean => STREAMS.some((stream) => a[stream] > b[stream]);

/** An id may be used again once its run is pruned. */
const keyOf = (run: RunRef): string => `${idOf(run)} ${mustObserve(run).createdAt}`;

/** The bytes between the start of a stream's line and a position in it. */
function lineBefore(reader: LogReader, position: Position, stream: keyof Position): Buffer {
  const length = Math.min(position[stream], OPEN_LINE_BYTES);
  const cursor = reader.cursorAt({ ...position, [stream]: position[stream] - length });
  const page = reader.read({ cursor, stream, raw: true, maxBytes: 2 * OPEN_LINE_BYTES, ended: false });
  if (page.lostBytes > 0 || page.bytes.length < length) return Buffer.alloc(0);
  const before = page.bytes.subarray(0, length);
  return before.subarray(before.lastIndexOf(LF) + 1);
}

export class ShownOutput {
  /** In the order of their last use. */
  readonly #marks = new Map<string, Mark>();

  /** Undefined when nothing of the run has been shown. */
  cursorOf(run: RunRef): string | undefined {
    return this.#marks.get(keyOf(run))?.to;
  }

  observedOf(run: RunRef): number {
    return this.#marks.get(keyOf(run))?.observed ?? 0;
  }

  /** Where a wait for this pattern starts to look. */
  async searchOf(run: RunRef, pattern: string): Promise<Search> {
    const { to, unfinished } = this.#marks.get(keyOf(run)) ?? {};
    // Its line may have been shown without counting: it came as the time ran out, or another condition did not hold.
    if (unfinished?.pattern === pattern) return unfinished;
    const reader = logReaderOf(run);
    const position = positionOf(reader, to);
    const { service } = mustObserve(run);
    // What an earlier attempt of a service printed says nothing of this one, whose start the wait finds by itself.
    const isOld =
      service && (!service.startedAt || !isPast(position, reader.positionAt(Date.parse(service.startedAt))));
    if (to === undefined || isOld) return { pattern, from: undefined };
    const compiled = await compilePattern('output', pattern);
    const start = { ...position };
    for (const stream of STREAMS) {
      // Half a line must be matched together with its rest, unless it matches by itself, as an old prompt does.
      const half = lineBefore(reader, position, stream);
      if (!compiled.test(cleanText(half.toString()))) start[stream] -= half.length;
    }
    return { pattern, from: reader.cursorAt(start) };
  }

  /** Call it once the result has been sent. A mark never moves back, whichever of two results is sent first. */
  note({ run, to, from, observed = 0, unfinished }: Showing): void {
    const key = keyOf(run);
    let mark = this.#marks.get(key) ?? {};
    if (to !== undefined) {
      const reader = logReaderOf(run);
      const reached = positionOf(reader, mark.to);
      const leavesGap = from !== undefined && isPast(positionOf(reader, from), reached);
      if (!leavesGap && !isPast(reached, positionOf(reader, to))) mark = { to, unfinished, observed: mark.observed };
    }
    this.#marks.delete(key);
    this.#marks.set(key, { ...mark, observed: Math.max(observed, mark.observed ?? 0) });
    if (this.#marks.size > MOST_RUNS) this.#marks.delete(this.#marks.keys().next().value as string);
  }
}
