// What a batch has left to do, and how the batch that resumes it takes that over. Each batch is resumed at most once,
// by the run that its local/resumed.json names, so two resumptions can never both run an item.
import { rmSync } from 'node:fs';
import { Refusal } from '../../base/errors.js';
import { flushDirectoryAhead, writeDurably } from '../../os/files/private.js';
import { platform } from '../../os/platform.js';
import { errorCode } from '../../os/system-error.js';
import { UNKNOWN_BOOT } from '../../os/types.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { retry } from '../../store/root/changes.js';
import { RUN_FILES, type RunRef, runFile, runRef } from '../../store/root/layout.js';
import { takeRunLock } from '../../store/root/locks.js';
import { readJson } from '../../store/root/read-file.js';
import { mustObserve } from '../../store/run/status.js';
import type { BatchSpec } from '../plan.js';
import { PASSED, readFates } from './fates.js';
import { type HeldOutput, isHeldWhole } from './held.js';
import { canRun, type Input, type Item, type JobFile, readJobLines } from './job-file.js';

const LOCK_PATIENCE_MS = 5000;

export function successorOf(run: RunRef): string | undefined {
  const runId = readJson<{ runId?: unknown }>(runFile(run, 'resumed'))?.runId;
  return typeof runId === 'string' ? runId : undefined;
}

/** Whether the file has every line that was written to it: it was flushed at the end, or the machine has stayed up. */
function isFileWhole(run: RunRef): boolean {
  const { files, supervisor } = mustObserve(run);
  const bootOf = (scope = ''): string | undefined => scope.split('/')[0];
  const boot = bootOf(platform.pidScope());
  return files.includes(RUN_FILES.jobs) || (boot !== UNKNOWN_BOOT && boot === bootOf(supervisor?.bootId));
}

const itemsAmong = (lines: readonly object[]): Item[] => lines.filter((line): line is Item => 'item' in line);

/**
 * Copies the items that have not passed, and those whose output was not shown. Returns how many they are, and whether
 * the first input had ended.
 */
async function copyRemaining(
  from: RunRef,
  to: JobFile,
  output: HeldOutput,
  rerunUnknown: boolean,
): Promise<[number, boolean]> {
  const { fates, unshown, mayStart, isInputWhole } = await readFates(from);
  // After a power cut, a job may have started with no line to show for it, and held output may be anything.
  const isWhole = isFileWhole(from);
  const inDoubt = isWhole ? 0 : mayStart;
  let [place, count] = [0, 0];
  for await (const lines of readJobLines(from)) {
    const remaining: Item[] = [];
    for (const entry of itemsAmong(lines)) {
      const { number, item, withheld } = entry;
      // An item with a secret is left out of the count, which can only put more of the others in doubt.
      const mayHaveStarted = canRun(entry) ? ++place <= inDoubt : entry.unknown;
      const fate = fates.get(number);
      const held = unshown.get(number);
      if (held && isWhole && isHeldWhole(from, held)) {
        remaining.push({ number, item, withheld, held: await output.copy(from, held) });
      } else if (held || fate !== PASSED) {
        const isUnknown = held !== undefined || fate === 'started' || (fate === undefined && mayHaveStarted);
        remaining.push({ number, item, withheld, unknown: (isUnknown && !rerunUnknown) || undefined });
      }
    }
    to.append(remaining);
    count += remaining.length;
  }
  to.append([{ items: count, whole: isInputWhole }]);
  return [count, isInputWhole];
}

/** Makes the remaining items this run's own. The old run names it only once they are safe in its file. */
export async function takeOver(
  { run }: Recording,
  { runId, rerunUnknown }: NonNullable<BatchSpec['resumes']>,
  file: JobFile,
  output: HeldOutput,
): Promise<Input> {
  const old = runRef(run.root, runId);
  const lock = await retry(LOCK_PATIENCE_MS, () => takeRunLock(old, 'janitor')).catch((error: unknown) => {
    throw errorCode(error) === 'ENOENT' ? new Refusal(`run ${runId} has been removed meanwhile`, 'no_such_run') : error;
  });
  let copied: [number, boolean];
  try {
    if (lock === undefined || successorOf(old) !== undefined) {
      throw new Refusal(`another process has resumed run ${runId} meanwhile`, 'wrong_state');
    }
    copied = await copyRemaining(old, file, output, rerunUnknown);
    await file.flush();
    await writeDurably(runFile(old, 'resumed'), `${JSON.stringify({ runId: run.id })}\n`);
    await flushDirectoryAhead(runFile(old, 'local'));
    rmSync(runFile(old, 'held'), { recursive: true, force: true });
  } finally {
    lock?.close();
  }
  let isClosed = false;
  async function* items(): AsyncGenerator<Item[]> {
    let [left, isInputWhole] = copied;
    for await (const lines of left > 0 ? readJobLines(run) : []) {
      if (isClosed) return;
      const group = itemsAmong(lines);
      yield group;
      left -= group.length;
      if (left === 0) break;
    }
    if (!isInputWhole) throw new Error(`run ${runId} never had all of it, so give the rest to a new batch`);
  }
  return {
    items: items(),
    close() {
      isClosed = true;
    },
  };
}
