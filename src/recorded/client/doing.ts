// What the processes of another supervisor's run are doing.
import { now, sleep } from '../../base/clock.js';
import type { ProcessRecord } from '../../os/types.js';
import type { RunRef } from '../../store/root/layout.js';
import { isLive, mustObserve } from '../../store/run/status.js';
import { readLedger } from '../../store/run/trees.js';
import { logReaderOf, logTail } from '../../store/streams/logs.js';
import { stateOfTree, type TreeState } from '../../tree/doing.js';
import { membersOfRun } from './members.js';

const PROMPT_BYTES = 2048;
const [MENU_LINES, MENU_BYTES] = [50, 16 * 1024];
/** No event tells that a process has begun to read, so this looks, less often as the wait goes on. */
const PAUSE_MS = { least: 50, most: 1000 };
const PAUSE_SHARE_OF_WAIT = 0.1;
/** Longer than a spinner's step, and than output takes to reach the log. */
const SETTLE_MS = 150;

/** The prompt comes from the log, which is scrubbed. */
export function stateOfRun(run: RunRef, members: readonly ProcessRecord[] = membersOfRun(run)): TreeState {
  if (members.length === 0) return { processes: [] };
  const { bytes } = logReaderOf(run).read({ raw: true, tail: MENU_LINES, maxBytes: MENU_BYTES, ended: false });
  return stateOfTree(members, readLedger(run).head?.supervisor.pid, logTail(run, 1, PROMPT_BYTES), bytes.toString());
}

/**
 * Resolves when nothing will happen in the run until it is given input: at two looks the same process was waiting for
 * it, none was running, and nothing was printed in between. Rejects when the signal aborts.
 */
export async function whenWaitingForInput(run: RunRef, signal: AbortSignal): Promise<void> {
  const began = now();
  let before: { end: string; reader?: number } | undefined;
  for (;;) {
    const usual = Math.min(Math.max((now() - began) * PAUSE_SHARE_OF_WAIT, PAUSE_MS.least), PAUSE_MS.most);
    await sleep(before?.reader === undefined ? usual : SETTLE_MS, signal);
    signal.throwIfAborted();
    const observed = mustObserve(run);
    if (!isLive(observed)) continue;
    const end = logReaderOf(run, observed).endCursor(false);
    const isQuiet = before === undefined || before.end === end;
    const state = isQuiet ? stateOfRun(run) : undefined;
    const reader = state?.processes.some(({ doing }) => doing === 'running') ? undefined : state?.waiting?.pid;
    if (reader !== undefined && reader === before?.reader) return;
    before = { end, reader };
  }
}
