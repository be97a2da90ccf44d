import { Excerpt } from '../output/text/excerpt.js';

const WINDOW_BYTES = 64 * 1024;

/** An excerpt of what one environment's services print, in memory, for the reports. It takes scrubbed output. */
export class Transcripts {
  readonly #whole = new Map<string, Excerpt>();
  #window: Map<string, Excerpt> | undefined;

  /** From now on, keeps up to `limit` bytes of that service's output, over all its attempts. */
  keep(service: string, limit: number): void {
    this.#whole.set(service, new Excerpt(limit));
  }

  add(service: string, bytes: Buffer): void {
    this.#whole.get(service)?.append(bytes);
    if (this.#window === undefined) return;
    if (!this.#window.has(service)) this.#window.set(service, new Excerpt(WINDOW_BYTES));
    this.#window.get(service)?.append(bytes);
  }

  whole(service: string): string {
    return this.#whole.get(service)?.text() ?? '';
  }

  /** Forgets the last window, and begins another. */
  openWindow(): void {
    this.#window = new Map();
  }

  closeWindow(): void {
    this.#window = undefined;
  }

  /** What each service has printed since `openWindow`. One that was silent is left out. */
  inWindow(): { service: string; output: string }[] {
    return [...(this.#window ?? [])]
      .map(([service, excerpt]) => ({ service, output: excerpt.text() }))
      .filter(({ output }) => output.trim() !== '');
  }
}
