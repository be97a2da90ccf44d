import { existsSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import type { Runtime } from '../../containers/client.js';
import { REAP, type ReapOptions } from '../../options/queries.js';
import { readOptions } from '../../options/table.js';
import type { LockFile } from '../../os/files/types.js';
import { ensureAnnounced } from '../../store/index/journal.js';
import type { DamagedRun } from '../../store/index/list.js';
import { isMarkedLive, markedLive, unmarkLive } from '../../store/index/live.js';
import { everyRun } from '../../store/index/prune.js';
import { retry } from '../../store/root/changes.js';
import type { Root, RunRef } from '../../store/root/layout.js';
import { isReserved, isSupervised, stillCovers, takeReservation, takeRunLock } from '../../store/root/locks.js';
import {
  isSettled,
  isTerminal,
  MAX_LISTED_PROCESSES,
  type Manifest,
  withStagedResult,
} from '../../store/run/manifest.js';
import { readOrInfer } from '../../store/run/status.js';
import { DEFAULT_SPARE, namesOf, programIn } from '../../tree/sparing/list.js';
import { listForeign } from './container-remains.js';
import { type Cleared, clearRemains, OutOfSight } from './remains.js';
import { lastWord, settle } from './settle.js';

export interface ReapedRun extends Pick<Manifest, 'runId' | 'state' | 'stopReason' | 'teardown'>, Cleared {}

export interface ReapResult {
  readonly reaped: ReapedRun[];
  /** The runs that could not be cleaned up. Their teardown stays pending. */
  readonly failed: DamagedRun[];
  /** The runs that could not be read, and were left alone. */
  readonly damaged: DamagedRun[];
  /** Containers with a run label and an unknown owner. They are never removed. */
  readonly foreign: string[];
}

interface ReapSettings extends Pick<ReapOptions, 'dryRun'> {
  /** How long to wait for another reaper to finish with the run. */
  readonly patienceMs?: number;
}

export const RIVAL_REAPER_MS = 10_000;
const SIDE_BY_SIDE = 16;

/** Reaps without a check of the run's reservation. The caller holds it, or has made sure that nobody does. */
export async function reapUnreserved(
  run: RunRef,
  { dryRun = false, patienceMs = 0 }: ReapSettings = {},
): Promise<ReapedRun | undefined> {
  const lock = await retry(patienceMs, () => takeRunLock(run, 'janitor'));
  if (lock === undefined) return undefined;
  try {
    return await reapLocked(run, lock, dryRun);
  } finally {
    lock.close();
  }
}

/** A process may have put a secret in its name, which a reaper cannot scrub. So it publishes only listed programs. */
function withSpared(manifest: Manifest, { spared }: Cleared): Manifest {
  if (spared === undefined || manifest.tree || isTerminal(manifest)) return manifest;
  const programs = DEFAULT_SPARE.map(programIn);
  const listed = spared.slice(0, MAX_LISTED_PROCESSES).map(({ pid, name }) => ({
    pid,
    name: namesOf(name, []).find((each) => programs.includes(each)) ?? 'unnamed',
  }));
  const boundary = manifest.receipt?.boundary ?? null;
  return { ...manifest, tree: { boundary, empty: true, stopped: [], spared: listed, survivors: [] } };
}

async function reapLocked(run: RunRef, lock: LockFile, dryRun: boolean): Promise<ReapedRun | undefined> {
  const found = stillCovers(lock, run) ? readOrInfer(run) : undefined;
  if (found === undefined || isSettled(found)) return undefined;
  const manifest = withStagedResult(run, found);
  const noteUnproven = async (error: unknown): Promise<never> => {
    // The run is over all the same, and its age counts from now. Only its teardown stays open.
    if (error instanceof OutOfSight && !dryRun && !isTerminal(found)) await settle(run, lock, manifest, 'pending');
    throw error;
  };
  const cleared: Cleared = isSettled(manifest)
    ? { stopped: [] }
    : await clearRemains({ run, lock, manifest, dryRun }).catch(noteUnproven);
  const { runId, state, stopReason, teardown } = dryRun
    ? lastWord(run, manifest)
    : await settle(run, lock, withSpared(manifest, cleared));
  return { runId, state, stopReason, teardown, ...cleared };
}

/** A crash may leave the live index naming a run that is settled, or one that never got its directory. */
async function dropStaleMark(run: RunRef): Promise<void> {
  const reservation = takeReservation(run, 'janitor');
  if (reservation === undefined) return;
  try {
    const manifest = readOrInfer(run);
    const isStale = manifest
      ? isSettled(manifest) && (await ensureAnnounced(run, manifest.createdAt))
      : !existsSync(run.path);
    if (isStale) unmarkLive(run);
  } finally {
    reservation.close();
  }
}

/** Undefined when the run needs no reaper, or has another. Throws when something of it is left. */
export async function reapRun(run: RunRef, settings: ReapSettings = {}): Promise<ReapedRun | undefined> {
  const manifest = readOrInfer(run);
  if (manifest === undefined || isSettled(manifest)) {
    if (!settings.dryRun && isMarkedLive(run)) await dropStaleMark(run);
    return undefined;
  }
  // A reservation is taken before the directory is made, so one that is free by now will never start this run.
  if ((manifest.seq === 0 && isReserved(run)) || isSupervised(run)) return undefined;
  if (!manifest.remote || manifest.seq === 0) return reapUnreserved(run, settings);
  const last = await (await import('./remote.js')).reapRemote(run, manifest, settings);
  return (
    last && { runId: run.id, state: last.state, stopReason: last.stopReason, teardown: last.teardown, stopped: [] }
  );
}

/** Reads every run, so it also finds those that the live index has lost. */
export async function reap(root: Root, options: ReapOptions = {}): Promise<ReapResult> {
  const { dryRun, containerRuntime } = readOptions(REAP, options);
  const damaged: DamagedRun[] = [];
  const runtimes = new Set<Runtime>();
  const suspects = new Map(markedLive(root).map((run) => [run.id, run]));
  for await (const run of everyRun(root)) {
    try {
      const manifest = readOrInfer(run);
      if (manifest && !isSettled(manifest)) suspects.set(run.id, run);
      if (manifest?.containers) runtimes.add(manifest.containers.runtime);
    } catch (error) {
      suspects.delete(run.id);
      damaged.push({ runId: run.id, problem: messageOf(error) });
    }
  }
  // This comes first, so that nothing has been changed if it refuses.
  const foreign = await listForeign(root, runtimes, containerRuntime);
  const outcomes = await reapAll([...suspects.values()], { dryRun, patienceMs: RIVAL_REAPER_MS });
  return { ...outcomes, damaged, foreign };
}

/** Reaps several runs at once, since each tree may take its whole grace, but never so many that descriptors run out. */
export async function reapAll(
  runs: readonly RunRef[],
  settings: ReapSettings = {},
): Promise<Pick<ReapResult, 'reaped' | 'failed'>> {
  const reaped: ReapedRun[] = [];
  const failed: DamagedRun[] = [];
  const queue = runs.values();
  async function worker(): Promise<void> {
    for (const run of queue) {
      try {
        const done = await reapRun(run, settings);
        if (done) reaped.push(done);
      } catch (error) {
        if (existsSync(run.path)) failed.push({ runId: run.id, problem: messageOf(error) });
      }
    }
  }
  await Promise.all(Array.from({ length: SIDE_BY_SIDE }, worker));
  return { reaped, failed };
}
