// local/held/: a scrubbed copy of each passed job's output, until its reader and the log have it. Such a job is never
// run again, so after a crash this copy is what `resume` shows. Jobs share files, since a file costs too much for a short job.
import { closeSync, createReadStream, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nextTurn } from '../../base/clock.js';
import { createDirectory, openPrivate } from '../../os/files/private.js';
import type { StreamName } from '../../os/types.js';
import { STREAMS } from '../../output/log/format.js';
import { REDACTED, Scrubber, type Secrets } from '../../output/scrub/scrub.js';
import { encodeFrame, frameReader } from '../../remote/channel/frames.js';
import { type RunRef, runFile } from '../../store/root/layout.js';
import type { Printed } from '../output.js';
import type { JobRunner, OutputSink } from '../runner.js';
import type { Spool } from '../spool.js';

/** Where one job's output is, as frames that each name their stream. */
export interface Held {
  readonly file: number;
  readonly offset: number;
  readonly length: number;
  /** It had a secret, so the copy differs from what the job printed. */
  readonly scrubbed?: true;
}

interface HeldFile {
  readonly number: number;
  /** Only while it takes more. */
  fd: number | undefined;
  size: number;
  /** How many of its jobs are still to be shown. */
  jobs: number;
}

/** A file takes no more jobs past this size. A job with more has a file to itself, and lets the event loop turn. */
const FILE_BYTES = 4 * 1024 * 1024;

const pathOf = (run: RunRef, file: number): string => join(runFile(run, 'held'), String(file));

const bytesOf = (run: RunRef, { file, offset, length }: Held): AsyncIterable<Buffer> =>
  createReadStream(pathOf(run, file), { start: offset, end: offset + length - 1 });

export const isHeldWhole = (run: RunRef, { file, offset, length }: Held): boolean =>
  (statSync(pathOf(run, file), { throwIfNoEntry: false })?.size ?? 0) >= offset + length;

export async function readHeld(run: RunRef, held: Held, sink: OutputSink): Promise<void> {
  const read = frameReader<{ stream: StreamName }>(({ stream }, body) => sink(body, stream));
  for await (const bytes of bytesOf(run, held)) read(bytes);
}

/** Stands in for a job that passed before a crash: it gives the job's output again, and starts nothing. */
export const replaying = (run: RunRef, held: Held): Pick<JobRunner, 'run'> => ({
  async run(_command, sink) {
    await readHeld(run, held, sink);
    return { verdict: 'PASS', termination: { kind: 'exited', code: 0 }, peakMemoryBytes: null };
  },
});

export class HeldOutput {
  readonly #run: RunRef;
  readonly #secrets: Secrets;
  readonly #files = new Map<number, HeldFile>();
  #opened = 0;
  #shared: HeldFile | undefined;

  constructor(run: RunRef, secrets: Secrets) {
    this.#run = run;
    this.#secrets = secrets;
  }

  /** It rejects when the disk does not take the output. */
  async add(spool: Spool, printed: Printed): Promise<Held> {
    const isLarge = printed.reduce((sum, { piece }) => sum + piece.length, 0) > FILE_BYTES;
    const scrubbers = { stdout: new Scrubber(this.#secrets), stderr: new Scrubber(this.#secrets) };
    const file = this.#reserve(isLarge);
    const offset = file.size;
    let scrubbed: true | undefined;
    const put = (stream: StreamName, clean: Buffer, given?: Buffer): void => {
      if (clean !== given && clean.includes(REDACTED)) scrubbed = true;
      if (clean.length > 0) this.#write(file, encodeFrame({ stream }, clean));
    };
    for (const { stream, piece } of printed) {
      const bytes = spool.read(piece);
      put(stream, scrubbers[stream].push(bytes), bytes);
      if (isLarge) await nextTurn();
    }
    for (const stream of STREAMS) put(stream, scrubbers[stream].end());
    return this.#finish(file, { offset, scrubbed });
  }

  /** Takes over what an earlier batch held. No `add` may be under way. */
  async copy(from: RunRef, held: Held): Promise<Held> {
    const file = this.#reserve(false);
    const offset = file.size;
    for await (const bytes of bytesOf(from, held)) this.#write(file, bytes);
    return this.#finish(file, { offset, scrubbed: held.scrubbed });
  }

  /** Call it once the record says that the output was shown. */
  release(held: Held): void {
    const file = this.#files.get(held.file) as HeldFile;
    file.jobs--;
    this.#removeIfSpent(file);
  }

  close(): void {
    for (const file of this.#files.values()) this.#seal(file);
  }

  #reserve(isLarge: boolean): HeldFile {
    const file = isLarge ? this.#open() : (this.#shared ?? this.#open());
    if (!isLarge) this.#shared = file;
    file.jobs++;
    return file;
  }

  #open(): HeldFile {
    const number = ++this.#opened;
    createDirectory(runFile(this.#run, 'held'));
    const file = { number, fd: openPrivate(pathOf(this.#run, number)), size: 0, jobs: 0 };
    this.#files.set(number, file);
    return file;
  }

  #write(file: HeldFile, bytes: Buffer): void {
    try {
      writeFileSync(file.fd as number, bytes);
    } catch (error) {
      // The file's size is no longer known.
      file.jobs--;
      this.#seal(file);
      throw error;
    }
    file.size += bytes.length;
  }

  #finish(file: HeldFile, { offset, scrubbed }: Pick<Held, 'offset' | 'scrubbed'>): Held {
    if (file !== this.#shared || file.size >= FILE_BYTES) this.#seal(file);
    return { file: file.number, offset, length: file.size - offset, scrubbed };
  }

  #seal(file: HeldFile): void {
    if (file.fd !== undefined) closeSync(file.fd);
    file.fd = undefined;
    if (file === this.#shared) this.#shared = undefined;
    this.#removeIfSpent(file);
  }

  #removeIfSpent({ number, fd, jobs }: HeldFile): void {
    if (fd !== undefined || jobs > 0) return;
    this.#files.delete(number);
    rmSync(pathOf(this.#run, number), { force: true });
  }
}
