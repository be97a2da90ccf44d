import { onAbort } from '../../base/abort.js';
import type { JobQueue } from '../../suite/scenarios/scheduler.js';
import type { Item } from '../record/job-file.js';

/** Input is read ahead of the jobs, so that the total is known and a crash loses no item. An endless one stops here. */
const MOST_WAITING_BYTES = 32 * 1024 * 1024;
/** What an item costs in memory, beside its text. */
const ITEM_BYTES = 64;

const sizeOf = ({ item }: Item): number => item.length + ITEM_BYTES;

/** The items that have been read and not yet started. */
export class ItemQueue implements JobQueue<Item> {
  /** Items are added to one, and taken from the end of the other. */
  #incoming: Item[] = [];
  #outgoing: Item[] = [];
  #bytes = 0;
  #hasEnded = false;
  readonly #takers: ((next: IteratorResult<Item, undefined>) => void)[] = [];
  #onRoom: (() => void) | undefined;

  /** Once `closed` aborts, nobody waits for an item any more. */
  constructor(closed: AbortSignal) {
    onAbort(closed, () => this.end());
  }

  /** A promise asks the caller to wait before it adds more. */
  add(items: readonly Item[]): Promise<void> | undefined {
    for (const item of items) {
      const taker = this.#takers.shift();
      if (taker) taker({ value: item });
      else {
        this.#incoming.push(item);
        this.#bytes += sizeOf(item);
      }
    }
    if (this.#bytes <= MOST_WAITING_BYTES) return undefined;
    return new Promise((resolve) => {
      this.#onRoom = resolve;
    });
  }

  /** Lets whoever waits to add more go on. */
  release(): void {
    this.#onRoom?.();
    this.#onRoom = undefined;
  }

  end(): void {
    this.#hasEnded = true;
    for (const taker of this.#takers.splice(0)) taker({ done: true, value: undefined });
  }

  /** Always a promise, so that callers go on in the order of their items. */
  next(): Promise<IteratorResult<Item, undefined>> {
    return new Promise((resolve) => {
      if (this.#outgoing.length === 0) [this.#outgoing, this.#incoming] = [this.#incoming.reverse(), []];
      const value = this.#outgoing.pop();
      if (value === undefined) {
        if (this.#hasEnded) resolve({ done: true, value });
        else this.#takers.push(resolve);
        return;
      }
      resolve({ value });
      this.#bytes -= sizeOf(value);
      if (this.#bytes <= MOST_WAITING_BYTES) this.release();
    });
  }
}
