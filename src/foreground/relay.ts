import { type BigIntStats, fstatSync, write, writeSync } from 'node:fs';
import { at, now } from '../base/clock.js';
import { startThreadPool } from '../os/files/async.js';
import { BUSY_BYTES } from '../os/files/pipe.js';
import { isSameFile } from '../os/files/types.js';
import { platform } from '../os/platform.js';
import { errorCode } from '../os/system-error.js';
import type { OutputMode, StreamName } from '../os/types.js';
import { Holdback } from '../run/streams/holdback.js';

export const DESCRIPTOR: Record<StreamName, number> = { stdout: 1, stderr: 2 };
/** A descriptor that someone else made non-blocking gives no way to wait on it but to try again. */
const RETRY_MS = 2;

export interface RelayEvents {
  /** Nothing reads that stream any more. */
  readerGone(stream: StreamName): void;
  failed(stream: StreamName, error: unknown): void;
}

export interface RelayNeeds {
  /** The output passes through runhold, because a record, a report or a limit needs to see it. */
  readonly observed: boolean;
  /** Processes may go on writing after runhold has exited. */
  readonly outlived: boolean;
}

/** Writes in the thread pool, so that a reader that stalls cannot hold up a deadline or a signal. */
async function writeFully(fd: number, bytes: Buffer): Promise<void> {
  for (let offset = 0; offset < bytes.length; ) {
    offset += await new Promise<number>((resolve, reject) =>
      write(fd, bytes, offset, bytes.length - offset, null, (error, written) => {
        if (error === null) resolve(written);
        else if (error.code === 'EAGAIN') at(now() + RETRY_MS, () => resolve(0));
        else reject(error);
      }),
    );
  }
}

/** Gives a command runhold's own stdout and stderr, or passes on what it writes to pipes in their place. */
export class Relay {
  readonly stdout: Exclude<OutputMode, 'merge'>;
  readonly stderr: OutputMode;
  readonly #targets = { stdout: fstatSync(1, { bigint: true }), stderr: fstatSync(2, { bigint: true }) };
  readonly #events: RelayEvents;
  readonly #sameTarget: boolean;
  /** By descriptor: the last write that is still on its way. */
  readonly #queues: (Promise<void> | undefined)[] = [];
  readonly #eagerWriters: Partial<Record<StreamName, (bytes: Buffer) => number>> = {};
  readonly #broken = new Set<StreamName>();
  readonly #holdback = new Holdback();

  constructor({ observed, outlived }: RelayNeeds, events: RelayEvents) {
    this.#events = events;
    const { stdout, stderr } = this.#targets;
    this.#sameTarget = isSameFile(stdout, stderr);
    // Opening /dev/stderr fails on a socket and truncates a file, so the command gets a pipe in place of either.
    const modeFor = (target: BigIntStats): 'pipe' | 'inherit' =>
      observed || target.isSocket() || (target.isFile() && !outlived) ? 'pipe' : 'inherit';
    this.stdout = modeFor(stdout);
    // One pipe for both keeps the order in which they were written.
    this.stderr = this.#sameTarget && !observed && this.stdout === 'pipe' ? 'merge' : modeFor(stderr);
    if ([stdout, stderr].some((target) => modeFor(target) === 'pipe' && !target.isFile())) startThreadPool();
  }

  /** `chunk` need only be valid during the call. A promise means that the reader has not taken it yet. */
  send(chunk: Buffer, stream: StreamName): Promise<void> | undefined {
    if (this.#broken.has(stream)) return undefined;
    if (this.#targets[stream].isFile()) return void this.#sendToFile(chunk, stream);
    const lane = this.#sameTarget ? 1 : DESCRIPTOR[stream];
    const earlier = this.#queues[lane];
    const written = earlier === undefined ? this.#writeEagerly(chunk, stream) : 0;
    if (written === chunk.length) return undefined;
    const rest = Buffer.from(chunk.subarray(written));
    const sent: Promise<void> = (earlier ?? Promise.resolve())
      .then(() => writeFully(DESCRIPTOR[stream], rest))
      .catch((error) => this.#break(stream, error))
      .then(() => {
        if (this.#queues[lane] === sent) this.#queues[lane] = undefined;
      });
    this.#queues[lane] = sent;
    return this.#holdback.until(sent);
  }

  /** Saves a busy stream the copy and the trip to the thread pool. An error is left for that trip to meet. */
  #writeEagerly(chunk: Buffer, stream: StreamName): number {
    if (chunk.length >= BUSY_BYTES) this.#eagerWriters[stream] ??= platform.files.eagerWriter?.(DESCRIPTOR[stream]);
    return this.#eagerWriters[stream]?.(chunk) ?? 0;
  }

  /** Writes synchronously, so that a full disk is known before the outcome is. */
  #sendToFile(chunk: Buffer, stream: StreamName): void {
    try {
      for (let offset = 0; offset < chunk.length; ) offset += writeSync(DESCRIPTOR[stream], chunk, offset);
    } catch (error) {
      this.#break(stream, error);
    }
  }

  #break(stream: StreamName, error: unknown): void {
    if (this.#broken.has(stream)) return;
    this.#broken.add(stream);
    // EIO is a terminal that has hung up, and EOF is Windows' word for a broken pipe.
    const readerGone =
      ['EPIPE', 'ECONNRESET', 'EIO', 'EOF'].includes(errorCode(error) ?? '') && !this.#targets[stream].isFile();
    if (readerGone) this.#events.readerGone(stream);
    else this.#events.failed(stream, error);
  }

  /** A stream that broke under runhold's own text must not swallow a command's output unnoticed. */
  retryBrokenStreams(): void {
    this.#broken.clear();
  }

  /** The tree is gone, so only a pipe's worth can still come. That waits in memory, and a slow reader cannot delay the run's end. */
  stopHoldingBack(): void {
    this.#holdback.end();
  }

  async delivered(): Promise<void> {
    await Promise.all(this.#queues);
  }
}
