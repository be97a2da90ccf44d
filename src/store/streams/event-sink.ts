import { truncateSync } from 'node:fs';
import { Appender } from '../root/append.js';
import { type RunRef, runFile } from '../root/layout.js';
import { parseLines, readBytes } from '../root/read-file.js';
import { flushFile, patiently } from '../run/flush.js';
import type { Manifest } from '../run/manifest.js';
import type { RunEvent } from './events.js';
import { stampEvent } from './stamp.js';

/** Stamps and appends a run's events: `run-started` first, and `run-completed` last and once. */
export class EventSink {
  readonly #file: Appender;
  readonly #listeners: ((event: RunEvent) => void)[] = [];
  #seq: number;
  #completed: boolean;
  #isSent = false;
  #unsent: RunEvent | undefined;
  /** The `run-started` event. */
  readonly first: RunEvent;
  readonly #run: RunRef;

  /** For the lock's holder. It carries on after the events that are there. */
  constructor(run: RunRef, { kind, request }: Manifest) {
    this.#run = run;
    const path = runFile(run, 'events');
    const bytes = readBytes(path) ?? Buffer.alloc(0);
    const size = bytes.lastIndexOf('\n') + 1;
    // No cursor is past the last newline, so no reader can tell that a torn line was cut.
    if (size < bytes.length) truncateSync(path, size);
    const earlier = parseLines<RunEvent>(bytes);
    this.#file = new Appender(path, size);
    this.#seq = earlier.at(-1)?.seq ?? 0;
    this.#completed = earlier.at(-1)?.type === 'run-completed';
    this.first = earlier[0] ?? this.#send(this.#stamp('run-started', { kind, labels: request.labels }));
  }

  get failed(): boolean {
    return this.#file.failed;
  }

  /** Some events are missing from the file, or may be. */
  markIncomplete(): void {
    this.#file.failed = true;
  }

  /** Sees every later event, `run-completed` included. */
  subscribe(listener: (event: RunEvent) => void): void {
    this.#listeners.push(listener);
  }

  /** The fields must be fit to publish. Undefined once the run has completed. */
  emit(type: string, fields: object = {}): RunEvent | undefined {
    return this.#completed ? undefined : this.#send(this.#stamp(type, fields));
  }

  /** Fixes the last event. It reaches the file with `sendCompletion`, once the manifest that agrees with it is safe. */
  complete(
    result: Pick<Manifest, 'verdict' | 'outcome' | 'exitCode' | 'stopReason'>,
    fields: object = {},
  ): RunEvent | undefined {
    if (this.#completed) return undefined;
    this.#completed = true;
    const { verdict, outcome, exitCode, stopReason } = result;
    this.#unsent = this.#stamp('run-completed', { verdict, outcome, exitCode, stopReason, ...fields });
    return this.#unsent;
  }

  /** Resolves when every event is safe on disk, or `failed` is set. */
  async sendCompletion(): Promise<void> {
    if (this.#isSent) return;
    this.#isSent = true;
    if (this.#unsent) this.#send(this.#unsent);
    await this.#file.drained();
    // No other flush comes between this one and the manifest's rename.
    await patiently(() => flushFile(runFile(this.#run, 'events'), 'now')).catch(() => this.markIncomplete());
    this.close();
  }

  close(): void {
    this.#file.close();
  }

  #stamp(type: string, fields: object): RunEvent {
    const event = stampEvent(this.#run.id, ++this.#seq, type, fields);
    for (const listener of this.#listeners) listener(event);
    return event;
  }

  #send(event: RunEvent): RunEvent {
    this.#file.append(`${JSON.stringify(event)}\n`);
    return event;
  }
}
