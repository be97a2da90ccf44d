import { chmodSync, mkdirSync } from 'node:fs';
import { RECORD } from '../../options/recording.js';
import { readOptions } from '../../options/table.js';
import { errorCode } from '../../os/system-error.js';
import type { StreamName } from '../../os/types.js';
import { Scrubber, type Secrets } from '../scrub/scrub.js';
import { type Arrival, type LogTotals, type Position, STREAMS } from './format.js';
import { SegmentWriter } from './segments.js';

/** With this much waiting for the disk, the pipe is paused. */
const PAUSE_BYTES = 1024 * 1024;
const PAUSE_RECORDS = 4096;

export interface LogWriterOptions {
  readonly secrets: Secrets;
  /** The cap of each stream. */
  readonly maxBytes?: number;
  /** It goes on at the end of what the folder holds. */
  readonly resumes?: boolean;
  /** Called once, at the first write that fails. Later output is still tried. */
  readonly onFailure?: (error: unknown) => void;
  /** Sees each byte that the log is offered, after the scrub and before the cap. `bytes` is valid during the call. */
  readonly onScrubbed?: (bytes: Buffer, stream: StreamName) => void;
  /** Called when readers can see more than before. */
  readonly onWritten?: () => void;
}

/** The latest arrival at any log of this process. */
let latest: { readonly files?: SegmentWriter; readonly ms: number; readonly time: number } = { ms: 0, time: 0 };
/** Added to the time of an arrival within the same millisecond, so that the times alone put several logs in order. */
const TIE_MS = 1 / 1024;

/** One stream on its way to the disk. Two buffers take turns: one fills while the other is written. */
class Lane {
  /** How many bytes of the stream have been accepted. */
  end = 0;
  waiting = 0;
  arrivals: Arrival[] = [];
  #filling = Buffer.alloc(0);
  #spare = Buffer.alloc(0);
  readonly scrubber: Scrubber;
  readonly files: SegmentWriter;

  constructor(scrubber: Scrubber, files: SegmentWriter) {
    this.scrubber = scrubber;
    this.files = files;
  }

  #noteArrival(): void {
    const ms = Date.now();
    if (ms === latest.ms && this.files === latest.files) return;
    latest = { files: this.files, ms, time: ms === latest.ms ? latest.time + TIE_MS : ms };
    this.arrivals.push({ offset: this.end, time: latest.time });
  }

  add(bytes: Buffer): void {
    this.#noteArrival();
    const size = this.waiting + bytes.length;
    if (size > this.#filling.length) {
      const larger = Buffer.allocUnsafeSlow(2 * size);
      this.#filling.copy(larger, 0, 0, this.waiting);
      this.#filling = larger;
    }
    this.#filling.set(bytes, this.waiting);
    this.waiting = size;
    this.end += bytes.length;
  }

  /** Frees up to several MiB, since a run holds on to the closed logs of all its services. */
  freeBuffers(): void {
    this.#filling = this.#spare = Buffer.alloc(0);
  }

  take(): [bytes: Buffer, offset: number, arrivals: Arrival[]] {
    const bytes = this.#filling.subarray(0, this.waiting);
    [this.#filling, this.#spare] = [this.#spare, this.#filling];
    this.waiting = 0;
    return [bytes, this.end - bytes.length, this.arrivals.splice(0)];
  }
}

/** Scrubs both streams of a command and keeps them in a folder. No failure of the disk reaches the command. */
export class LogWriter {
  /** The first error, if some output could not be written. */
  failure: unknown;
  /** How long each stream was when this writer took it up. */
  readonly found: Position;
  readonly #lanes: Record<StreamName, Lane>;
  #turns: Position[] = [];
  #stdoutAtLastTurn = 0;
  #flushing: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #paused: (() => void)[] = [];
  readonly #awaitingWrite: (() => void)[] = [];
  readonly #options: LogWriterOptions;

  constructor(folder: string, options: LogWriterOptions) {
    this.#options = options;
    const { secrets, maxBytes = readOptions(RECORD, {}).maxLog } = options;
    const lane = (stream: StreamName): Lane =>
      new Lane(new Scrubber(secrets), new SegmentWriter(folder, stream, maxBytes));
    this.#lanes = { stdout: lane('stdout'), stderr: lane('stderr') };
    if (options.resumes) for (const lane of Object.values(this.#lanes)) lane.end = lane.files.adopt();
    this.found = { stdout: this.#lanes.stdout.end, stderr: this.#lanes.stderr.end };
    try {
      mkdirSync(folder, 0o700);
      chmodSync(folder, 0o700);
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') this.#fail(error);
    }
  }

  /** Copies what it needs of `chunk`. A promise asks the caller to pause until it resolves. */
  readonly write = (chunk: Buffer, stream: StreamName): Promise<void> | undefined => {
    return this.#closing === undefined ? this.copy(this.#lanes[stream].scrubber.push(chunk), stream) : undefined;
  };

  /** As `write`, for bytes of another log, which are scrubbed already and must keep their offsets. */
  copy(bytes: Buffer, stream: StreamName): Promise<void> | undefined {
    if (this.#closing !== undefined) return undefined;
    const lane = this.#lanes[stream];
    this.#accept(bytes, stream);
    if (lane.waiting < PAUSE_BYTES && this.#turns.length + lane.arrivals.length < PAUSE_RECORDS) return undefined;
    return new Promise((resume) => this.#paused.push(resume));
  }

  /** Leaves a gap, for bytes that another log has dropped. Nothing may be written until it resolves. */
  async skip(length: number, stream: StreamName): Promise<void> {
    await this.#flushing;
    this.#lanes[stream].end += length;
  }

  /** Resolves when the write under way is over. Undefined when readers can see all that it has accepted. */
  nextWrite(): Promise<void> | undefined {
    return this.#flushing && new Promise((resolve) => this.#awaitingWrite.push(resolve));
  }

  /** Resolves when all that it has accepted so far is written, whatever comes meanwhile. */
  async written(): Promise<void> {
    // The write under way, and the one with what has come since it began.
    await this.nextWrite();
    await this.nextWrite();
  }

  /** Resolves when everything is in the files or known to be lost. */
  close(): Promise<void> {
    this.#closing ??= this.#finish();
    return this.#closing;
  }

  /** Exact once closed. Until then, bytes on their way to the disk count as dropped. */
  totals(): LogTotals {
    const of = ({ end, files }: Lane): LogTotals[StreamName] => ({ bytes: end, droppedBytes: end - files.keptBytes });
    return { stdout: of(this.#lanes.stdout), stderr: of(this.#lanes.stderr) };
  }

  #accept(bytes: Buffer, stream: StreamName): void {
    if (bytes.length === 0) return;
    const { stdout, stderr } = this.#lanes;
    if (stream === 'stderr' && stdout.end > this.#stdoutAtLastTurn) {
      this.#turns.push({ stdout: stdout.end, stderr: stderr.end });
      this.#stdoutAtLastTurn = stdout.end;
    }
    this.#lanes[stream].add(bytes);
    this.#flushing ??= this.#flush();
    this.#options.onScrubbed?.(bytes, stream);
  }

  async #flush(): Promise<void> {
    const { stdout, stderr } = this.#lanes;
    while (stdout.waiting + stderr.waiting > 0) {
      const [out, err, turns] = [stdout.take(), stderr.take(), this.#turns];
      this.#turns = [];
      for (const resume of this.#paused.splice(0)) resume();
      // Stderr goes first. Its turns tell a reader to wait for earlier stdout, while nothing tells it the reverse.
      await stderr.files.append(...err, turns).catch(this.#fail);
      await stdout.files.append(...out, []).catch(this.#fail);
      this.#options.onWritten?.();
      for (const resolve of this.#awaitingWrite.splice(0)) resolve();
    }
    this.#flushing = undefined;
  }

  async #finish(): Promise<void> {
    for (const stream of STREAMS) this.#accept(this.#lanes[stream].scrubber.end(), stream);
    await this.#flushing;
    for (const lane of Object.values(this.#lanes)) lane.freeBuffers();
    await Promise.all(Object.values(this.#lanes).map(({ files, end }) => files.finish(end).catch(this.#fail)));
  }

  readonly #fail = (error: unknown): void => {
    if (this.failure !== undefined) return;
    this.failure = error;
    this.#options.onFailure?.(error);
  };
}
