import { closeSync, existsSync, unlinkSync } from 'node:fs';
import { at, now } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { VERSION } from '../../base/version.js';
import { openPrivate } from '../../os/files/private.js';
import { hostVariables, type Variable } from '../../os/host/own-start.js';
import { DIED_STARTING, type SupervisorStart } from '../../os/launcher-channel.js';
import { checkRoomForSupervisor } from '../../os/linux/proc/thread-room.js';
import { platform } from '../../os/platform.js';
import { ifPresent } from '../../os/system-error.js';
import { runFile } from '../../store/root/layout.js';
import { parseObject } from '../../store/root/read-file.js';
import { readManifest } from '../../store/run/manifest.js';
import { noteStarting } from '../../store/run/starting.js';
import type { Admission, RunRequest } from './request.js';
import { askWaitingSupervisor, noteLaunch, supervisorProgram } from './waiting.js';

export interface Launch {
  readonly runId: string;
  /** Never a verdict. `unconfirmed` means that the run may have started, or may yet. */
  readonly launch: 'launched' | 'not-started' | 'unconfirmed';
  /** Unless it was launched. */
  readonly reason?: string;
  /** It is the live run of that name, and nothing was started. */
  readonly reused?: true;
  /** The supervisor could not be made wholly independent of its caller, or a pattern looks for a secret. */
  readonly warning?: string;
}

/** The one line that a launcher sends. */
export interface Handover {
  /** A host that outlives an upgrade starts a supervisor of another version. */
  readonly version: string;
  readonly request: RunRequest;
  /** All the caller's. The supervisor starts without those that alter a runtime, and perhaps by way of a shell. */
  readonly variables: readonly Variable[];
}

/** The one line that a supervisor answers. */
export interface Confirmation {
  readonly failure: string | null;
}

type Warn = (message: string) => void;

export const CONFIRMATION_MS = 30_000;

/** Resolves with null when the time ran out, and rejects when the supervisor ended without a word. */
async function askSupervisor(
  { request, reservation }: Admission,
  variables: readonly Variable[],
  warn: Warn,
): Promise<Confirmation | null> {
  const handover: Handover = { version: VERSION, request, variables };
  const program = supervisorProgram(request.run.id, variables);
  const consoleFd = openPrivate(runFile(request.run, 'console'));
  const giveUp = new AbortController();
  const disarm = at(now() + CONFIRMATION_MS, () => giveUp.abort());
  try {
    const start: SupervisorStart = {
      ...program,
      consoleFd,
      reservationFd: reservation.fd,
      message: JSON.stringify(handover),
      onSpawn: (pid, isAlive) => noteStarting(request.run, pid, isAlive),
      signal: giveUp.signal,
      warn,
    };
    let line = await askWaitingSupervisor(start);
    if (line === undefined) {
      // A waiting supervisor may have been noted, and have died before it read its message.
      ifPresent(() => unlinkSync(runFile(request.run, 'starting')));
      checkRoomForSupervisor();
      line = await (await platform.detach()).startSupervisor(start);
    }
    noteLaunch();
    return line === null ? null : parseObject<Confirmation>(line);
  } finally {
    disarm();
    closeSync(consoleFd);
  }
}

/** Hands an admitted run to a supervisor of its own. */
export async function launchDetached(
  admission: Admission,
  variables: readonly Variable[] = hostVariables(),
): Promise<Launch> {
  const { run } = admission.request;
  const runId = run.id;
  try {
    let reason: string;
    try {
      const caveat: { warning?: string } = {};
      const confirmation = await askSupervisor(admission, variables, (warning) => Object.assign(caveat, { warning }));
      if (confirmation === null) {
        const hasGivenUp = await (await import('../reaper/force.js')).giveUpOnStart(run).catch(() => false);
        reason = `its supervisor gave no answer in ${CONFIRMATION_MS / 1000} s`;
        return { runId, launch: hasGivenUp ? 'not-started' : 'unconfirmed', reason };
      }
      if (confirmation.failure === null) return { runId, launch: 'launched', ...caveat };
      reason = confirmation.failure;
    } catch (error) {
      reason = messageOf(error);
      // With a manifest, the command may have run, and must not be called not started.
      const manifest = readManifest(run);
      if (manifest) return manifest.receipt ? { runId, launch: 'launched' } : { runId, launch: 'unconfirmed', reason };
      // Nor does the lack of one prove anything once the run's files have been deleted.
      const isDeleted = !existsSync(runFile(run, 'command'));
      if (reason === DIED_STARTING && isDeleted) return { runId, launch: 'unconfirmed', reason };
    }
    if (readManifest(run) === undefined) {
      const { reapUnreserved } = await import('../reaper/reap.js');
      // What kept the supervisor from writing may keep this from it too. The run then waits for a reaper.
      await reapUnreserved(run, { patienceMs: 1000 }).catch(() => {});
    }
    return { runId, launch: 'not-started', reason };
  } finally {
    admission.reservation.close();
  }
}
