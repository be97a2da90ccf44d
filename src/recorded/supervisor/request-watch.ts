import { watchDirectories } from '../../os/files/changes.js';
import type { LockFile } from '../../os/files/types.js';
import type { RunRef } from '../../store/root/layout.js';
import { stillCovers } from '../../store/root/locks.js';
import { hasRequest } from '../../store/run/status.js';

/** A supervisor's one watch on its own directory, for the `NAME.request` files that other processes make there. */
export class RequestWatch {
  readonly #awaited = new Set<{ readonly name: string; readonly act: () => void }>();
  readonly close: () => void;
  readonly #run: RunRef;
  readonly #lock: LockFile;
  readonly #onLost: (() => void)[];

  /** `onLost`: the directory was removed, and whatever is under its name from now on is another run's. */
  constructor(run: RunRef, lock: LockFile, onLost: () => void) {
    this.#run = run;
    this.#lock = lock;
    this.#onLost = [onLost];
    this.close = watchDirectories([run.path], () => this.check());
  }

  /** Acts once, and at once if the request is already there. */
  on(name: string, act: () => void): void {
    this.#awaited.add({ name, act });
    this.check();
  }

  onLost(listener: () => void): void {
    this.#onLost.push(listener);
  }

  /** For a moment at which a request must not be missed merely because its notice is still on the way. */
  check(): void {
    if (!stillCovers(this.#lock, this.#run)) {
      for (const listener of this.#onLost) listener();
      return;
    }
    for (const request of this.#awaited) {
      if (!hasRequest(this.#run, request.name)) continue;
      this.#awaited.delete(request);
      request.act();
    }
  }
}
