import { rmSync } from 'node:fs';
import { appendPrivate, flushDirectoryAhead, writeDurably } from '../../os/files/private.js';
import type { LockFile } from '../../os/files/types.js';
import { platform } from '../../os/platform.js';
import { journalEnding } from '../index/journal.js';
import { unmarkLive } from '../index/live.js';
import { RUN_FILES, type RunRef, runFile } from '../root/layout.js';
import { stillCovers } from '../root/locks.js';
import type { EventSink } from '../streams/event-sink.js';
import { flushFolders, patiently } from './flush.js';
import type { KindPart, RunKind } from './kinds.js';
import { type CommonFields, isSettled, isTerminal, type Manifest } from './manifest.js';

/** Enough for a terminal manifest with every label at its limit. */
const RESERVED_BYTES = 48 * 1024;

/** The fields that can change during a run of that kind. */
export type ManifestFields<Kind extends RunKind = RunKind> = Partial<CommonFields & KindPart<Kind, 'manifest'>>;

/** The only code that writes run.json. Writes go one at a time, and each carries every change made so far. */
export class ManifestWriter {
  #queue: Promise<unknown> = Promise.resolve();
  #waiting: Promise<void> | undefined;
  #seq: number;
  #sealed = false;
  readonly #run: RunRef;
  readonly #lock: LockFile;
  current: Manifest;

  constructor(run: RunRef, lock: LockFile, current: Manifest) {
    this.#run = run;
    this.#lock = lock;
    this.current = current;
    this.#seq = current.seq;
  }

  /** Takes the disk space for the result now, so that a command that fills the disk still gets one. */
  reserveSpace(): void {
    appendPrivate(runFile(this.#run, 'finalManifest'), ' '.repeat(RESERVED_BYTES));
  }

  /** Throws once the directory is gone, or is a new run's: nothing may be written there any more. */
  checkDirectory(): void {
    if (!stillCovers(this.#lock, this.#run)) throw new Error(`the directory of run ${this.#run.id} was removed`);
  }

  /** The one setting that can change during a run. The next write says it. */
  setBudget(budgetMs: number): void {
    if (!this.#sealed)
      this.current = Object.assign({}, this.current, { request: { ...this.current.request, budgetMs } });
  }

  /** Changes what the next write will say. */
  set(fields: ManifestFields): void {
    if (!this.#sealed) this.current = Object.assign({}, this.current, fields);
  }

  /** Resolves when the fields are on disk. After the terminal write it does nothing. */
  update(fields: ManifestFields = {}): Promise<void> {
    this.set(fields);
    this.#waiting ??= this.#enqueue(async () => {
      this.#waiting = undefined;
      if (this.#sealed) return;
      await this.#stage('nextManifest', this.current);
      await this.#publish('nextManifest');
    });
    return this.#waiting;
  }

  /**
   * Publishes a result, with the last event. The manifest is flushed before that event and renamed after it, so a
   * crash in between leaves a reaper the whole result, and the two never disagree.
   */
  conclude(fields: ManifestFields, events: EventSink): Promise<void> {
    return this.#enqueue(async () => {
      if (this.#sealed) return;
      this.set(fields);
      this.#sealed = isTerminal(this.current);
      const stage = (): Promise<void> => patiently(() => this.#stage('finalManifest', this.current));
      await Promise.all([flushFolders(this.#run, this.current.files), stage()]);
      await events.sendCompletion();
      if (events.failed && !this.current.unwritten.includes(RUN_FILES.events)) {
        const { files: listed, unwritten } = this.current;
        const written = listed.filter((name) => name !== RUN_FILES.events);
        this.current = { ...this.current, files: written, unwritten: [...unwritten, RUN_FILES.events] };
        await stage();
      }
      // Before the rename, so that whoever sees the result finds it notified too.
      const journalled = journalEnding(this.#run, this.current.createdAt, 'ahead');
      await this.#publish('finalManifest');
      if (!this.#sealed) return;
      rmSync(runFile(this.#run, 'nextManifest'), { force: true });
      // A run stays marked until its ending is safe in the journal, so that a reaper can make up for a failure.
      if ((await journalled) && isSettled(this.current)) unmarkLive(this.#run);
    });
  }

  #enqueue(write: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(write);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #stage(draft: 'nextManifest' | 'finalManifest', manifest: Manifest): Promise<void> {
    this.checkDirectory();
    await writeDurably(runFile(this.#run, draft), `${JSON.stringify({ ...manifest, seq: this.#seq + 1 }, null, 2)}\n`);
  }

  async #publish(draft: 'nextManifest' | 'finalManifest'): Promise<void> {
    await platform.files.replace(runFile(this.#run, draft), runFile(this.#run, 'manifest'));
    this.#seq++;
    // A power cut may undo a later rename at no cost, but not the one that says that a command may have run.
    const { path, root } = this.#run;
    if (this.#seq === 1) await Promise.all([flushDirectoryAhead(path), platform.files.flushDirectory(root.path)]);
    else if (draft === 'finalManifest') await patiently(() => platform.files.flushDirectory(path));
  }
}
