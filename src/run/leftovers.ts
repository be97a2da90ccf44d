// What becomes of the processes that outlive a command which ended by itself.

import { now } from '../base/clock.js';
import { platform } from '../os/platform.js';
import { errorCode } from '../os/system-error.js';
import type { ProcessRecord } from '../os/types.js';
import type { PipeReaders, Readers } from '../tree/pipe-readers.js';
import type { Tree } from '../tree/tree.js';
import { describeProcesses } from './describe.js';

/** How long any leftover gets to finish by itself. */
const PATIENCE_MS = 500;
/** How long a leftover gets that is still working through what the command piped to it. */
const READER_PATIENCE_MS = 30_000;
const LOOK_AGAIN_MS = 250;

const NO_READERS: Readers = { working: [], waiting: [] };

export interface LeftoverWait {
  readonly tree: Tree;
  readonly stdinPipe: string | undefined;
  /** The timeout has come, or a request to stop. */
  isOver(): boolean;
  /** Stops the clocks of finalization, and returns the way to restart them. */
  pauseBudgets(): () => void;
  /** Some of the tree's live members are about to be stopped. */
  beforeStop(): Promise<void>;
}

async function openReaders({ tree, stdinPipe }: LeftoverWait): Promise<PipeReaders | undefined> {
  const table = await platform.activity();
  if (table === null) return undefined;
  return new (await import('../tree/pipe-readers.js')).PipeReaders(table, tree.live, stdinPipe);
}

/** Returns the readers that were still at work when the time was up. */
async function waitForReaders(wait: LeftoverWait, limit: number): Promise<readonly ProcessRecord[]> {
  const { tree, isOver } = wait;
  const readers = await openReaders(wait);
  let [hasWaited, hasStoppedOthers] = [false, false];
  for (;;) {
    const { working, waiting } = (await readers?.among(tree.live)) ?? NO_READERS;
    if (isOver() || now() >= limit) return tree.look() ? [] : working.filter((reader) => tree.has(reader));
    const [first] = working;
    if (first !== undefined) {
      const hasNews = (): boolean => isOver() || !tree.has(first);
      if (await tree.emptiesBy(Math.min(now() + LOOK_AGAIN_MS, limit), hasNews, first.pid)) return [];
      hasWaited = true;
    } else if (hasWaited) {
      // What follows a reader that has finished, such as the next command of a pipeline, has had no time yet.
      if (await tree.emptiesBy(now() + PATIENCE_MS, isOver)) return [];
      hasWaited = false;
    } else if (waiting.length > 0 && !hasStoppedOthers) {
      await tree.spareServers();
      await wait.beforeStop();
      await tree.stopAllBut(waiting, isOver);
      hasWaited = hasStoppedOthers = true;
    } else {
      return [];
    }
  }
}

/** Gives the leftovers their time. Returns a check for after the stop, which throws if that has cost a reader its data. */
export async function letLeftoversFinish(wait: LeftoverWait): Promise<(() => void) | undefined> {
  const began = now();
  if (await wait.tree.emptiesBy(began + PATIENCE_MS, wait.isOver)) return;
  const resume = wait.pauseBudgets();
  let unfinished: readonly ProcessRecord[] = [];
  try {
    unfinished = await waitForReaders(wait, began + READER_PATIENCE_MS);
  } catch (error) {
    // A host with no descriptor left can look into no process.
    if (errorCode(error) !== 'EMFILE') throw error;
  } finally {
    resume();
  }
  if (unfinished.length === 0) return;
  const when = wait.isOver() ? 'when the run had to end' : `after ${READER_PATIENCE_MS / 1000} s`;
  const advice = "Have the command wait for a reader, and take a server's stdin from /dev/null";
  return () => {
    const { stopped, survivors } = wait.tree.report();
    // On a busy host, one may finish by itself before the stop gets to it.
    const cutOff = unfinished.filter((reader) => [...stopped, ...survivors].some(({ pid }) => pid === reader.pid));
    if (cutOff.length === 0) return;
    throw new Error(`work on piped input was cut off ${when}, in ${describeProcesses(cutOff, 'leftover')}. ${advice}`);
  };
}
