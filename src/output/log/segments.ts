import * as fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errorCode } from '../../os/system-error.js';
import type { StreamName } from '../../os/types.js';
import {
  type Arrival,
  encodeArrivals,
  encodeTurns,
  orderName,
  type Position,
  segmentName,
  segmentStarts,
  timesName,
} from './format.js';

// Every call runs on the thread pool: a disk that hangs must not stop the event loop's timers.
const open = promisify(fs.open);
const fchmod = promisify(fs.fchmod);
const write = promisify(fs.write);
const close = promisify(fs.close);
const unlink = promisify(fs.unlink);

const HEAD_SHARE = 1 / 4;
const SEGMENT_SHARE = 1 / 16;
/** A segment records this many turns, and one more for each few bytes in it. Past that, its order gets coarser. */
const FREE_TURNS = 4096;
const BYTES_PER_TURN = 8;
/** The same for arrivals. Past that, its times are only to the second. */
const FREE_ARRIVALS = 4096;
const BYTES_PER_ARRIVAL = 16;
const COARSE_MS = 1000;

interface Segment {
  readonly start: number;
  size: number;
  turns: number;
  arrivals: number;
}

async function createPrivate(path: string): Promise<number> {
  const fd = await open(path, 'wx', 0o600);
  // The umask may have taken the owner's bits. Where modes cannot be set, the file is still no more open than asked.
  await fchmod(fd, 0o600).catch(() => {});
  return fd;
}

async function writeAll(fd: number, bytes: Buffer): Promise<void> {
  for (let at = 0; at < bytes.length; ) at += (await write(fd, bytes, at)).bytesWritten;
}

async function removeIfPresent(path: string): Promise<void> {
  await unlink(path).catch((error: unknown) => {
    if (errorCode(error) !== 'ENOENT') throw error;
  });
}

/** One stream's files: the first segment stays, and the oldest of the others makes room. One call at a time. */
export class SegmentWriter {
  keptBytes = 0;
  readonly #segments: Segment[] = [];
  readonly #headBytes: number;
  readonly #segmentBytes: number;
  #dataFd: number | undefined;
  #orderFd: number | undefined;
  #timesFd: number | undefined;
  #stdoutBefore = 0;
  /** Of the latest arrival that was offered, and of the latest that was recorded. */
  #offeredTime = 0;
  #recordedTime = 0;
  readonly #folder: string;
  readonly #stream: StreamName;
  readonly #maxBytes: number;

  constructor(folder: string, stream: StreamName, maxBytes: number) {
    this.#folder = folder;
    this.#stream = stream;
    this.#maxBytes = maxBytes;
    this.#headBytes = Math.floor(maxBytes * HEAD_SHARE);
    this.#segmentBytes = Math.ceil(maxBytes * SEGMENT_SHARE);
  }

  /** Takes over the segments that a dead writer left, and returns where the stream ends. */
  adopt(): number {
    for (const start of segmentStarts(fs.readdirSync(this.#folder), this.#stream)) {
      const { size } = fs.statSync(join(this.#folder, segmentName(this.#stream, start)));
      // Counts above 0, so that its records are removed with it.
      this.#segments.push({ start, size, turns: Number(this.#stream === 'stderr'), arrivals: 1 });
      this.keptBytes += size;
    }
    const last = this.#segments.at(-1);
    return last === undefined ? 0 : last.start + last.size;
  }

  /** `arrivals` and `turns` are those within these bytes. After a failure the next call starts a new segment, which leaves a gap. */
  async append(bytes: Buffer, offset: number, arrivals: readonly Arrival[], turns: readonly Position[]): Promise<void> {
    const end = offset + bytes.length;
    try {
      for (let at = offset; at < end; ) {
        // What the rest of these bytes would evict is not worth writing.
        if (at >= this.#headBytes) at = Math.max(at, end - (this.#maxBytes - this.#headBytes));
        const segment = await this.#segmentAt(at);
        const next = Math.min(end, this.#limitOf(segment));
        if (this.keptBytes + next - at > this.#maxBytes) await this.#evict(next - at);
        if (this.#stream === 'stderr') await this.#recordTurns(segment, turns, at, next);
        await this.#recordArrivals(segment, arrivals, at, next);
        while (at < next) {
          const { bytesWritten } = await write(this.#dataFd as number, bytes, at - offset, next - at);
          segment.size += bytesWritten;
          this.keptBytes += bytesWritten;
          at += bytesWritten;
        }
      }
    } catch (error) {
      this.#stdoutBefore = turns.at(-1)?.stdout ?? this.#stdoutBefore;
      await this.#closeFiles();
      // Live readers would otherwise wait for these bytes before they show any later stderr.
      await this.finish(end).catch(() => {});
      throw error;
    } finally {
      this.#offeredTime = arrivals.at(-1)?.time ?? this.#offeredTime;
    }
  }

  /** Where the last bytes could not be written, an empty segment tells readers how long the stream was. */
  async finish(end: number): Promise<void> {
    const last = this.#segments.at(-1);
    if (end > (last === undefined ? 0 : last.start + last.size)) await this.#segmentAt(end);
    await this.#closeFiles();
  }

  #limitOf({ start }: Segment): number {
    return start < this.#headBytes ? this.#headBytes : start + this.#segmentBytes;
  }

  async #segmentAt(start: number): Promise<Segment> {
    const last = this.#segments.at(-1);
    const fits = last !== undefined && last.start + last.size === start && (start < this.#limitOf(last) || !last.size);
    if (fits && this.#dataFd !== undefined) return last;
    await this.#closeFiles();
    if (last?.size === 0) await this.#remove(last);
    this.#dataFd = await createPrivate(join(this.#folder, segmentName(this.#stream, start)));
    const segment = { start, size: 0, turns: 0, arrivals: 0 };
    this.#segments.push(segment);
    return segment;
  }

  async #evict(incoming: number): Promise<void> {
    while (this.keptBytes + incoming > this.#maxBytes) {
      await this.#remove(this.#segments.find(({ start }) => start >= this.#headBytes) as Segment);
    }
  }

  async #remove(segment: Segment): Promise<void> {
    await removeIfPresent(join(this.#folder, segmentName(this.#stream, segment.start)));
    this.#segments.splice(this.#segments.indexOf(segment), 1);
    this.keptBytes -= segment.size;
    if (segment.turns > 0) await removeIfPresent(join(this.#folder, orderName(segment.start)));
    if (segment.arrivals > 0) await removeIfPresent(join(this.#folder, timesName(this.#stream, segment.start)));
  }

  /** Written before the bytes that they date, so that no reader sees those with an earlier time. */
  async #recordArrivals(segment: Segment, arrivals: readonly Arrival[], from: number, to: number): Promise<void> {
    const records: Arrival[] = [];
    const record = (arrival: Arrival): void => {
      records.push(arrival);
      segment.arrivals++;
      this.#recordedTime = arrival.time;
    };
    // A segment's times must not depend on an older one, which may be dropped.
    const first = segment.size === 0 ? from + 1 : from;
    if (first > from) {
      record({ offset: from, time: arrivals.findLast(({ offset }) => offset <= from)?.time ?? this.#offeredTime });
    }
    for (const arrival of arrivals) {
      if (arrival.offset < first || arrival.offset >= to) continue;
      const allowed = FREE_ARRIVALS + (arrival.offset - segment.start) / BYTES_PER_ARRIVAL;
      if (segment.arrivals < allowed || arrival.time - this.#recordedTime >= COARSE_MS) record(arrival);
    }
    if (records.length === 0) return;
    this.#timesFd ??= await createPrivate(join(this.#folder, timesName(this.#stream, segment.start)));
    await writeAll(this.#timesFd, encodeArrivals(records));
  }

  /** Written before the bytes that they place, so that no reader sees those out of order. */
  async #recordTurns(segment: Segment, turns: readonly Position[], from: number, to: number): Promise<void> {
    const records: Position[] = [];
    for (const turn of turns) {
      if (turn.stderr >= to) break;
      this.#stdoutBefore = turn.stderr <= from ? turn.stdout : this.#stdoutBefore;
      const allowed = FREE_TURNS + (turn.stderr - segment.start) / BYTES_PER_TURN;
      if (turn.stderr >= from && segment.turns + records.length < allowed) records.push(turn);
    }
    // A segment's order must not depend on an older one, which may be dropped.
    if (segment.size === 0 && this.#stdoutBefore > 0 && records[0]?.stderr !== from) {
      records.unshift({ stdout: this.#stdoutBefore, stderr: from });
    }
    this.#stdoutBefore = turns.findLast((turn) => turn.stderr < to)?.stdout ?? this.#stdoutBefore;
    if (records.length === 0) return;
    segment.turns += records.length;
    this.#orderFd ??= await createPrivate(join(this.#folder, orderName(segment.start)));
    await writeAll(this.#orderFd, encodeTurns(records));
  }

  async #closeFiles(): Promise<void> {
    const fds = [this.#dataFd, this.#orderFd, this.#timesFd].filter((fd) => fd !== undefined);
    this.#dataFd = this.#orderFd = this.#timesFd = undefined;
    await Promise.all(fds.map((fd) => close(fd)));
  }
}
