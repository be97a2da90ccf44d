import { Capture } from '../output/capture.js';
import { cleanText } from '../output/text/text-view.js';

const WINDOW_BYTES = 64 * 1024;

const textOf = (capture: Capture | undefined): string => cleanText(capture?.report().text ?? '');

/** The head and tail of what one environment's services print, in memory, for the reports. It takes scrubbed output. */
export class Transcripts {
  readonly #whole = new Map<string, Capture>();
  #window: Map<string, Capture> | undefined;

  /** From now on, keeps up to `limit` bytes of that service's output, over all its attempts. */
  keep(service: string, limit: number): void {
    this.#whole.set(service, new Capture(limit));
  }

  add(service: string, bytes: Buffer): void {
    this.#whole.get(service)?.append(bytes);
    if (this.#window === undefined) return;
    if (!this.#window.has(service)) this.#window.set(service, new Capture(WINDOW_BYTES));
    this.#window.get(service)?.append(bytes);
  }

  whole(service: string): string {
    return textOf(this.#whole.get(service));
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
      .map(([service, capture]) => ({ service, output: textOf(capture) }))
      .filter(({ output }) => output.trim() !== '');
  }
}
