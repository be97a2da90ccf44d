import { Budget } from '../../base/budget.js';

/** An owner reports its own overrun at the end of the budget. The backstop is for when even that does not come. */
const MARGIN_MS = 750;

/** The limit on a run's teardown. The writing of its result has none. */
export class Backstop {
  /** Resolves when the teardown has run out of time. The supervisor then records what it knows so far. */
  readonly overrun: Promise<void>;
  #ring!: () => void;
  #budget: Budget | undefined;

  constructor() {
    this.overrun = new Promise((ring) => {
      this.#ring = ring;
    });
  }

  /** Only the first call counts. */
  arm(budgetMs: number): void {
    this.#budget ??= new Budget(budgetMs + MARGIN_MS);
    void this.#budget.spent.then(this.#ring);
  }

  /** Stops the clock during a wait that has its own limit. Returns a function that restarts it. */
  pause(): (() => void) | undefined {
    return this.#budget?.pause();
  }

  /** Call this once the teardown is over, so that `overrun` never resolves. */
  disarm(): void {
    this.#budget?.close();
  }
}
