import { at, now } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { once } from '../../base/once.js';
import { EXIT } from '../../lifecycle/exit-code.js';
import type { LockFile } from '../../os/files/types.js';
import { platform } from '../../os/platform.js';
import type { RunRef } from '../../store/root/layout.js';
import { stillCovers, takeRunLock } from '../../store/root/locks.js';
import type { RunKind } from '../../store/run/kinds.js';
import { type Manifest, readManifest, withStagedResult } from '../../store/run/manifest.js';
import type { Admission, RunRequest } from '../launcher/request.js';
import { type Ending, endingByCause } from './ending.js';
import { maintainRoot, noteLogs } from './housekeeping.js';
import { publish } from './publish.js';
import { type Host, Recording, type Work } from './recording.js';

/** A short run is over by then, and its result does not wait for other runs' affairs. */
const HOUSEKEEPING_DELAY_MS = 200;
/** After this long, a foreground verb says that it is waiting for the disk. */
const SLOW_DISK_MS = 5000;

/** The ending of work that gave none. Nothing is proven, so a reaper must look. */
function cutShort(recording: Recording, stopReason: 'backstop' | 'internal-error'): Ending {
  return {
    ...endingByCause(recording.stop?.cause ?? null),
    termination: { kind: 'unknown' },
    ...recording.snapshot(),
    stopReason,
    teardown: 'pending',
  };
}

async function endingOf(recording: Recording, work: () => Promise<Ending>): Promise<Ending> {
  try {
    return await Promise.race([work(), recording.backstop.overrun.then(() => cutShort(recording, 'backstop'))]);
  } catch (error) {
    recording.console.say(`internal error: ${messageOf(error)}`);
    return cutShort(recording, 'internal-error');
  }
}

function whyNotLaunched({ termination, report, outcome }: Ending): string {
  if (termination?.kind === 'launch_failed') return termination.message;
  return report?.errors[0]?.message ?? `it ended as ${outcome} before its launch`;
}

/** Another machine can start a command and lose it before any word of that launch has come. */
function mayHaveRunElsewhere({ manifest }: Recording, { stopReason, termination }: Ending): boolean {
  const wasLaunched = termination && termination.kind !== 'not_started' && termination.kind !== 'launch_failed';
  return manifest.current.remote !== undefined && (stopReason === 'host-lost' || Boolean(wasLaunched));
}

function takeOver({ request: { run, earlier }, reservation }: Admission): LockFile {
  try {
    const lock = takeRunLock(run, 'owner');
    // Where a reservation cannot be inherited, a reaper may have come between a dead launcher and this supervisor.
    if (lock && readManifest(run)?.seq === earlier?.seq) return lock;
    lock?.close();
    throw new Error(`run ${run.id} was taken by another process`);
  } finally {
    reservation.close();
  }
}

function watchOwner(recording: Recording, { owner }: RunRequest): (() => void) | undefined {
  if (owner === null) return undefined;
  return platform.watchProcess(owner, () => recording.requestStop('owner_shutdown'));
}

/** After a failed write: the code that `wait` will give, unless the run's directory is gone and no record disagrees. */
function codeOnRecord(run: RunRef, lock: LockFile): number | undefined {
  try {
    if (!stillCovers(lock, run)) return undefined;
    const manifest = readManifest(run);
    return (manifest && withStagedResult(run, manifest).exitCode) ?? EXIT.inconclusive;
  } catch {
    return EXIT.inconclusive;
  }
}

/** Records the ending, however long the disk takes, and resolves with the exit code on record. */
async function conclude(recording: Recording, ending: Ending, lock: LockFile): Promise<number> {
  const { manifest, host, run } = recording;
  recording.backstop.disarm();
  const hush = at(now() + SLOW_DISK_MS, () => host.say?.(`waiting for the disk to take the result of run ${run.id}`));
  try {
    await recording.keeping;
    await publish(recording, ending, 'completed');
    return manifest.current.exitCode ?? ending.exitCode;
  } catch (error) {
    recording.console.say(`the result (exit code ${ending.exitCode}) could not be recorded: ${messageOf(error)}`);
    return codeOnRecord(run, lock) ?? manifest.current.exitCode ?? ending.exitCode;
  } finally {
    hush();
  }
}

/**
 * Hosts one recorded run in this process, from its first manifest to its last, and resolves with that one. It throws
 * only when nothing was started.
 */
export async function record<Kind extends RunKind>(
  admission: Admission<Kind>,
  work: Work<Kind>,
  host: Host,
): Promise<Manifest & { readonly exitCode: number }> {
  const { request } = admission;
  const lock = takeOver(admission);
  const housekeeping = once(() => maintainRoot(request.run));
  const cleanUps: ((() => void) | undefined)[] = [() => lock.close()];
  try {
    const recording = new Recording(request, lock, host);
    cleanUps.push(() => recording.close());
    recording.requests.on('cancel', () => recording.requestStop('user_request'));
    cleanUps.push(watchOwner(recording, request), ...(host.companions ?? []).map((begin) => begin(recording)));
    await recording.manifest.update();
    cleanUps.push(at(now() + HOUSEKEEPING_DELAY_MS, housekeeping));
    const ending = await endingOf(recording, () => work(recording, request.spec));
    const exitCode = await conclude(recording, ending, lock);
    if (mayHaveRunElsewhere(recording, ending)) host.confirm?.(null);
    else recording.answerLauncher(whyNotLaunched(ending));
    noteLogs(request.run);
    if (ending.stopReason === 'backstop') host.exit?.(exitCode);
    return { ...recording.manifest.current, exitCode };
  } finally {
    for (const cleanUp of cleanUps.reverse()) cleanUp?.();
    await housekeeping();
  }
}
