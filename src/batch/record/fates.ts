// What a batch's record says of its jobs.
import type { Verdict } from '../../lifecycle/outcome.js';
import type { RunRef } from '../../store/root/layout.js';
import type { Held } from './held.js';
import { readJobLines } from './job-file.js';

export type Fate = { readonly verdict: Verdict; readonly message?: string } | 'started';

/** One object for all, since there may be millions. */
export const PASSED: Fate = { verdict: 'PASS' };

export interface Fates {
  /** By the item's number. */
  readonly fates: ReadonlyMap<number, Fate>;
  /** The output of passed jobs that was not shown. */
  readonly unshown: ReadonlyMap<number, Held>;
  /** The first this many items that can be run were allowed to start. */
  readonly mayStart: number;
  readonly isInputWhole: boolean;
}

export async function readFates(run: RunRef): Promise<Fates> {
  const fates = new Map<number, Fate>();
  const unshown = new Map<number, Held>();
  let [mayStart, items, isInputWhole] = [0, 0, false];
  for await (const lines of readJobLines(run)) {
    for (const line of lines) {
      if ('held' in line && line.held) {
        const number = 'end' in line ? line.end : line.number;
        unshown.set(number, line.held);
        fates.set(number, PASSED);
      }
      if ('item' in line) items++;
      else if ('items' in line) isInputWhole = line.whole && line.items === items;
      else if ('mayStart' in line) mayStart = line.mayStart;
      else if ('start' in line) fates.set(line.start, 'started');
      else if ('unstarted' in line) fates.delete(line.unstarted);
      else if ('shown' in line) for (const number of line.shown) unshown.delete(number);
      else fates.set(line.end, line.verdict === 'PASS' ? PASSED : line);
    }
  }
  return { fates, unshown, mayStart, isInputWhole };
}
