/** Backpressure with an end: a slow sink pauses the command's pipes, but cannot delay the end of the run. */
export class Holdback {
  #over = false;
  readonly #releases = new Set<() => void>();

  /** The promise for a sink to return. It resolves with `work`, or when `end` is called. */
  until(work: Promise<unknown> | undefined): Promise<void> | undefined {
    if (work === undefined || this.#over) return undefined;
    return new Promise((release) => {
      this.#releases.add(release);
      void work.then(() => this.#releases.delete(release) && release());
    });
  }

  /** Call this from `beforeLastRead`. Only a pipe's worth of output can still come then, and that fits in memory. */
  readonly end = (): void => {
    this.#over = true;
    for (const release of this.#releases) release();
  };
}
