import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { nextTurn } from '../../base/clock.js';
import { Refusal } from '../../base/errors.js';
import { PRUNE, type PruneOptions } from '../../options/queries.js';
import { readOptions } from '../../options/table.js';
import { rm } from '../../os/files/async.js';
import { ensureDirectory } from '../../os/files/private.js';
import type { LockFile } from '../../os/files/types.js';
import { isOtherNamespace, lookAtNamespace } from '../../os/pid-namespaces.js';
import { platform } from '../../os/platform.js';
import { ifPresent, unless } from '../../os/system-error.js';
import { retry } from '../root/changes.js';
import { type Root, type RunRef, rootFile, runRef } from '../root/layout.js';
import { stillCovers, takeReservation, takeRunLock } from '../root/locks.js';
import { readOrigin } from '../run/local.js';
import { isSettled, isTerminal, type Manifest, readManifest } from '../run/manifest.js';
import { looksLikeRun } from '../run/status.js';
import { idsIn } from './find.js';
import { compactJournal } from './journal.js';
import { dropLogs, logSizeOf, MAX_ROOT_LOG_BYTES } from './log-quota.js';
import { compactNames } from './names.js';
import { compactHints } from './order.js';

export interface PruneResult {
  readonly pruned: string[];
  /** The runs of the default root that lost their logs and kept their results, if any did. */
  readonly logsDropped?: string[];
}

interface Finished {
  readonly run: RunRef;
  readonly finishedAt: number;
  /** Its tree is in a pid namespace that does not show from here. Its record is all that a reaper has to go by. */
  readonly isUnproven: boolean;
  /** The length of its log, where its manifest says that it is small. */
  readonly smallLogBytes: number | undefined;
}

/** Says whether to prune a run. It is asked about each finished run in turn, the newest first. */
type Policy = (finished: Finished, ageMs: number) => boolean;

const DAY_MS = 24 * 60 * 60 * 1000;
const LONGEST_MS = 14 * DAY_MS;
const KEPT_PER_PROJECT = 50;
const READS_PER_TURN = 50;
/** Beyond the newest few runs a small log is taken at its manifest's word, so a large root costs no more reads. */
const MEASURED_RUNS = 200;
const SMALL_LOG_BYTES = 1024 * 1024;
/** A supervisor lets go of its lock just after it publishes the result. */
const EXIT_PATIENCE_MS = 250;

function defaultPolicy(all: readonly Finished[]): Policy {
  // Each run's project costs a read, which most roots can do without.
  const isCrowded = all.length > KEPT_PER_PROJECT && Date.now() - (all.at(-1) as Finished).finishedAt > DAY_MS;
  const counts = new Map<string | undefined, number>();
  return ({ run, isUnproven }, ageMs) => {
    if (ageMs > LONGEST_MS) return true;
    if (isUnproven || !isCrowded) return false;
    const project = readOrigin(run)?.project;
    const newer = counts.get(project) ?? 0;
    counts.set(project, newer + 1);
    return newer >= KEPT_PER_PROJECT && ageMs > DAY_MS;
  };
}

/** The policy that the options ask for, or undefined if they leave it to the default. */
function policyOf(options: PruneOptions): Policy | undefined {
  const { olderThan, keep } = readOptions(PRUNE, options);
  if (olderThan === undefined && keep === undefined) return undefined;
  let newer = 0;
  return ({ isUnproven }, ageMs) =>
    newer++ >= (keep ?? 0) && (olderThan === undefined ? !isUnproven : ageMs >= olderThan);
}

/** Yields the items, and lets the event loop turn now and then, since a supervisor has a command to look after. */
async function* paced<Item>(items: readonly Item[]): AsyncGenerator<Item> {
  for (const [index, item] of items.entries()) {
    if (index % READS_PER_TURN === READS_PER_TURN - 1) await nextTurn();
    yield item;
  }
}

/** Every run that may be in the root. */
export const everyRun = (root: Root): AsyncGenerator<RunRef> => paced(idsIn(root).map((id) => runRef(root, id)));

const isOutOfSight = ({ supervisor }: Manifest): boolean =>
  typeof supervisor?.bootId === 'string' &&
  isOtherNamespace(supervisor.bootId) &&
  lookAtNamespace(supervisor.bootId) === 'unknown';

function smallLogBytesOf({ logBytes, serviceLogs = [] }: Manifest): number | undefined {
  const bytes = logBytes && serviceLogs.length === 0 ? logBytes.stdout + logBytes.stderr : SMALL_LOG_BYTES;
  return bytes < SMALL_LOG_BYTES ? bytes : undefined;
}

/** Undefined while something can still be done for the run. A damaged one might be anything, so it is never pruned. */
function asFinished(run: RunRef): Finished | undefined {
  try {
    const manifest = readManifest(run);
    if (!manifest || !isTerminal(manifest)) return undefined;
    const isUnproven = !isSettled(manifest);
    if (isUnproven && !isOutOfSight(manifest)) return undefined;
    return {
      run,
      finishedAt: Date.parse(manifest.finishedAt ?? ''),
      isUnproven,
      smallLogBytes: smallLogBytesOf(manifest),
    };
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Where even the run's lock would pin its directory, the reservation keeps the id from being taken again meanwhile. */
function moveUnlocked(run: RunRef, lock: LockFile, destination: string): boolean {
  const reservation = takeReservation(run, 'janitor');
  if (reservation === undefined) return false;
  try {
    if (!stillCovers(lock, run)) return false;
    lock.close();
    // A run that someone is reading stays until the next prune.
    return unless(['EPERM', 'EBUSY', 'ENOENT'], () => renameSync(run.path, destination) ?? true) === true;
  } finally {
    reservation.close();
  }
}

/** False when the run is busy, or is no longer the one that was found. */
async function whileLocked(
  { run, finishedAt }: Finished,
  act: (lock: LockFile) => boolean | Promise<boolean>,
): Promise<boolean> {
  if (!looksLikeRun(run)) return false;
  const patienceMs = Date.now() - finishedAt < 10_000 ? EXIT_PATIENCE_MS : 0;
  const lock = await retry(patienceMs, () => ifPresent(() => takeRunLock(run, 'janitor')));
  if (lock === undefined) return false;
  try {
    // Another pruner may have been faster, and the id taken again.
    return stillCovers(lock, run) && asFinished(run)?.finishedAt === finishedAt && (await act(lock));
  } finally {
    lock.close();
  }
}

function moveToTrash({ run, finishedAt }: Finished, lock: LockFile): boolean {
  const trash = rootFile(run.root, 'trash');
  ensureDirectory(trash);
  // Readers see a whole run or none, and a crash leaves nothing half deleted under a run's name.
  const destination = join(trash, `${run.id}.${finishedAt}.${process.pid}`);
  if (platform.files.pinsOpenFiles) return moveUnlocked(run, lock, destination);
  renameSync(run.path, destination);
  return true;
}

/** Keeps the logs of the newest runs that fit. One that would not fit alone costs the older ones nothing. */
async function dropOldestLogs(newestFirst: readonly Finished[]): Promise<string[]> {
  const excess: Finished[] = [];
  let total = 0;
  let newer = 0;
  for await (const finished of paced(newestFirst)) {
    const size = (newer++ < MEASURED_RUNS ? undefined : finished.smallLogBytes) ?? logSizeOf(finished.run);
    if (size <= MAX_ROOT_LOG_BYTES) total += size;
    if (size > 0 && Math.max(size, total) > MAX_ROOT_LOG_BYTES) excess.push(finished);
  }
  const dropped: string[] = [];
  for (const finished of excess.reverse()) {
    // A manifest does not say that its log was dropped already.
    if (logSizeOf(finished.run) === 0) continue;
    if (await whileLocked(finished, () => dropLogs(finished.run).then(() => true))) dropped.push(finished.run.id);
  }
  return dropped;
}

/** With `among`, only those runs are looked at, and with no option all of them that have finished are pruned. */
export async function prune(root: Root, options: PruneOptions = {}, among?: readonly RunRef[]): Promise<PruneResult> {
  const asked = policyOf(options) ?? (among && policyOf({ keep: 0 }));
  const all: Finished[] = [];
  for await (const run of among ? paced(among) : everyRun(root)) {
    const finished = asFinished(run);
    if (finished) all.push(finished);
  }
  all.sort((a, b) => b.finishedAt - a.finishedAt);
  const isExpired = asked ?? defaultPolicy(all);
  const pruned: string[] = [];
  const kept: Finished[] = [];
  for await (const finished of paced(all)) {
    const isDue = isExpired(finished, Date.now() - finished.finishedAt);
    if (isDue && (await whileLocked(finished, (lock) => moveToTrash(finished, lock)))) pruned.push(finished.run.id);
    else kept.push(finished);
  }
  const trash = rootFile(root, 'trash');
  for (const name of ifPresent(() => readdirSync(trash)) ?? []) {
    await rm(join(trash, name), { recursive: true, force: true });
  }
  if (pruned.length > 0) for (const compact of [compactHints, compactNames, compactJournal]) compact(root);
  const logsDropped = root.isDefault && !asked ? await dropOldestLogs(kept) : [];
  return logsDropped.length > 0 ? { pruned, logsDropped } : { pruned };
}
