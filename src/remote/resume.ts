// A new supervisor for a remote run whose own has died.
import { EXIT } from '../lifecycle/exit-code.js';
import type { Admission } from '../recorded/launcher/request.js';
import { settle } from '../recorded/reaper/settle.js';
import type { Ending } from '../recorded/supervisor/ending.js';
import { record } from '../recorded/supervisor/record.js';
import type { Host, Recording } from '../recorded/supervisor/recording.js';
import type { RunRef } from '../store/root/layout.js';
import { takeRunLock } from '../store/root/locks.js';
import type { RunKind } from '../store/run/kinds.js';
import { isSettled, isTerminal, readManifest } from '../store/run/manifest.js';
import { noteRemote } from './attendance.js';
import { hostLost } from './endings.js';
import { LentHost } from './lent-host.js';

/** By kind, how its work is taken up again. The spec is gone, so it has only what the run's directory holds. */
export type Resumers = { readonly [Kind in RunKind]?: (recording: Recording) => Promise<Ending<Kind>> };

/** Resolves with the first failure. */
async function giveBackAll(run: RunRef): Promise<string | undefined> {
  const failures = await Promise.all(LentHost.recall(run).map((host) => host.giveBack()));
  return failures.find((failure) => failure !== undefined);
}

/** Work that cannot be taken up again ends as a crashed run does here: it is stopped, and has no verdict. */
async function abandon(recording: Recording): Promise<Ending> {
  const failure = await giveBackAll(recording.run);
  noteRemote(recording, { unreachableSince: undefined, note: failure });
  return { ...hostLost(), stopReason: 'crashed', teardown: failure === undefined ? 'reaped' : 'pending' };
}

/** For a run that has its result, and a host that could not be given back then. Resolves with why it still cannot. */
async function finishTeardown(run: RunRef): Promise<string | undefined> {
  const lock = takeRunLock(run, 'janitor');
  try {
    const manifest = lock && readManifest(run);
    if (!lock || !manifest || isSettled(manifest)) return undefined;
    const failure = await giveBackAll(run);
    // The note of a run with a verdict said only why its host was not cleared.
    const remote = manifest.remote && manifest.verdict ? { ...manifest.remote, note: undefined } : manifest.remote;
    if (failure === undefined) await settle(run, lock, { ...manifest, remote });
    return failure;
  } finally {
    lock?.close();
  }
}

/** Resolves with the exit code for the supervisor. */
export async function resume(admission: Admission, host: Host, resumers: Resumers): Promise<number> {
  const { run, earlier, birth } = admission.request;
  if (earlier && isTerminal(earlier)) {
    host.confirm?.((await finishTeardown(run)) ?? null);
    return EXIT.success;
  }
  const work = (recording: Recording): Promise<Ending> => {
    host.confirm?.(null);
    if (earlier?.stopRequested) recording.requestStop('user_request');
    return (resumers[birth.kind] ?? abandon)(recording);
  };
  return (await record(admission, work, host)).exitCode;
}
