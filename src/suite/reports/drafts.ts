import { clearTimeout, now, setTimeout } from '../../base/clock.js';

/** Events that come close together share one draft, and a run that is over by then needs none. */
const SOON_MS = 200;
/** With no event, output may still come. The pause before a draft grows with the silence, between these. */
const QUIET_MS = { least: 1000, most: 30_000 };
/** The pause after a draft is at least this many times as long as the draft took. */
const REST = 20;

/** Decides when the reports of a run that is under way are written again. */
export class Drafts {
  readonly #write: () => Promise<void>;
  #changedAt = now();
  #restsUntil = 0;
  #dueAt = Number.POSITIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> | undefined;
  #isStopped = false;

  /** If `write` rejects, there are no more drafts. */
  constructor(write: () => Promise<void>) {
    this.#write = write;
  }

  changed(): void {
    this.#changedAt = now();
    this.#plan(SOON_MS);
  }

  #plan(delayMs: number): void {
    const dueAt = Math.max(now() + delayMs, this.#restsUntil);
    if (this.#isStopped || this.#writing || dueAt >= this.#dueAt) return;
    clearTimeout(this.#timer);
    this.#dueAt = dueAt;
    const begin = (): void => {
      this.#writing = this.#draft().catch(() => {
        this.#isStopped = true;
      });
    };
    // A run that breaks off may never call `stop`, and must not keep its host alive.
    this.#timer = setTimeout(begin, dueAt - now()).unref();
  }

  async #draft(): Promise<void> {
    const began = now();
    await this.#write();
    const ended = now();
    this.#restsUntil = ended + Math.min(REST * (ended - began), QUIET_MS.most);
    this.#dueAt = Number.POSITIVE_INFINITY;
    this.#writing = undefined;
    const quietMs = Math.min(Math.max((ended - this.#changedAt) / 4, QUIET_MS.least), QUIET_MS.most);
    this.#plan(this.#changedAt >= began ? SOON_MS : quietMs);
  }

  /** Resolves when no draft is being written, and none will be. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.#writing;
  }
}
