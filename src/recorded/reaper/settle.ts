// The last write of a run whose supervisor cannot make it.
import { existsSync } from 'node:fs';
import { EXIT } from '../../lifecycle/exit-code.js';
import { createDirectory } from '../../os/files/private.js';
import type { LockFile } from '../../os/files/types.js';
import { whichBoot } from '../../os/pid-namespaces.js';
import { errorCode, isShortage } from '../../os/system-error.js';
import { RUN_FILES, type RunRef, runFile } from '../../store/root/layout.js';
import { lockIdentity } from '../../store/root/locks.js';
import { flushListed } from '../../store/run/flush.js';
import { readOrigin } from '../../store/run/local.js';
import { isTerminal, type Manifest } from '../../store/run/manifest.js';
import { ManifestWriter } from '../../store/run/manifest-writer.js';
import { hasRequest } from '../../store/run/status.js';
import { readLedger } from '../../store/run/trees.js';
import { EventSink } from '../../store/streams/event-sink.js';
import { serviceLogsOf } from '../../store/streams/service-logs.js';

/** `pending` where the reaper could not prove the tree empty. */
type ReapersTeardown = 'reaped' | 'pending';

/** Keeps any result that the run had, and invents none. */
export function lastWord(run: RunRef, manifest: Manifest, teardown: ReapersTeardown = 'reaped'): Manifest {
  if (isTerminal(manifest)) return manifest.teardown === 'pending' ? { ...manifest, teardown } : manifest;
  const ended = {
    ...manifest,
    phase: 'finished',
    finishedAt: new Date().toISOString(),
    stopRequested: manifest.stopRequested || hasRequest(run, 'cancel'),
    stopReason: 'crashed',
    teardown,
  } as const;
  if (manifest.verdict) return { ...ended, state: 'completed' };
  const present = (['events', 'command', 'console', 'logs'] as const).filter((name) => existsSync(runFile(run, name)));
  const files = [...present.map((name) => RUN_FILES[name]), ...serviceLogsOf(manifest).map(({ file }) => file)].sort();
  const abandoned = { ...ended, state: 'abandoned', exitCode: EXIT.inconclusive, files } as const;
  if (manifest.seq > 0) return abandoned;
  return { ...abandoned, stopReason: 'not-started', termination: { kind: 'not_started' }, teardown: 'confirmed' };
}

/** A supervisor flushes its files only at the end, so a restart may have cut them short, and so may a copy. */
function mayBeCutShort(run: RunRef, lock: LockFile, { supervisor }: Manifest): boolean {
  if (!supervisor) return false;
  return whichBoot(supervisor.bootId) !== 'this' || readLedger(run).head?.lock !== lockIdentity(lock);
}

async function isFlushed(run: RunRef, name: string): Promise<boolean> {
  try {
    await flushListed(run, name);
    return true;
  } catch (error) {
    // A shortage says nothing about the file, and the manifest is final. The run is left to the next reaper.
    if (isShortage(errorCode(error))) throw error;
    return false;
  }
}

/** Flushes what the manifest of an abandoned run lists, and names as unwritten what is not known to be whole. */
async function vouchFor(run: RunRef, abandoned: Manifest, isCutShort: boolean): Promise<Manifest> {
  const isWhole = (name: string): boolean => (name === RUN_FILES.command ? readOrigin(run) !== undefined : !isCutShort);
  const files: string[] = [];
  // One by one, since a stack has more files than a reaper may have descriptors.
  for (const name of abandoned.files) if ((await isFlushed(run, name)) && isWhole(name)) files.push(name);
  return { ...abandoned, files, unwritten: abandoned.files.filter((name) => !files.includes(name)) };
}

/** For the lock's holder, once it has cleared what it can of the run. */
export async function settle(
  run: RunRef,
  lock: LockFile,
  manifest: Manifest,
  teardown?: ReapersTeardown,
): Promise<Manifest> {
  createDirectory(runFile(run, 'local'));
  const events = new EventSink(run, manifest);
  try {
    const isCutShort = mayBeCutShort(run, lock, manifest);
    const word = lastWord(run, manifest, teardown);
    const last = word.state === 'abandoned' && !isTerminal(manifest) ? await vouchFor(run, word, isCutShort) : word;
    if (events.complete(last) && isCutShort) events.markIncomplete();
    await new ManifestWriter(run, lock, manifest).conclude({ ...last }, events);
    return last;
  } finally {
    events.close();
  }
}
