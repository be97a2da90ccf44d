// A run on another machine goes on when its supervisor here dies. Whoever next waits for it starts a new one.

import { closeSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { VERSION } from '../../base/version.js';
import { openPrivate } from '../../os/files/private.js';
import { entryScript } from '../../os/host/installation.js';
import { hostVariables } from '../../os/host/own-start.js';
import { platform } from '../../os/platform.js';
import { scriptArgv } from '../../os/runtime/own-programs.js';
import { forOwnProgram } from '../../os/runtime/variables.js';
import { type RunRef, runFile } from '../root/layout.js';
import { isSupervised, takeReservation } from '../root/locks.js';
import { parseObject } from '../root/read-file.js';
import { readRootId } from '../root/root.js';
import { isSettled, type Manifest, readManifest } from './manifest.js';

const ANSWER_MS = 120_000;

/** The run stays unreachable until its host answers. An old failure's note goes, so that a note means a new one. */
function awaitingContact(manifest: Manifest): Manifest {
  if (manifest.remote === undefined) return manifest;
  const { unreachableSince, note } = manifest.remote;
  const contact = {
    unreachableSince: unreachableSince ?? new Date().toISOString(),
    note: unreachableSince ? undefined : note,
  };
  return { ...manifest, remote: { ...manifest.remote, ...contact } };
}

/**
 * Resolves when the run has a supervisor, or another process is giving it one. For a run that has ended, it resolves
 * when its hosts have been given back. It never rejects, and resolves with why it failed.
 */
export async function reattach(run: RunRef): Promise<string | undefined> {
  const cleanUps: (() => void)[] = [];
  try {
    const reservation = takeReservation(run, 'owner');
    if (reservation === undefined) return undefined;
    cleanUps.push(() => reservation.close());
    // In this order, since a supervisor writes its last manifest before it lets go of its lock.
    const found = isSupervised(run) ? undefined : readManifest(run);
    if (found === undefined || isSettled(found)) return undefined;
    const earlier = awaitingContact(found);
    const { kind, createdAt, request: asked } = earlier;
    const request = {
      ...{ run, rootId: readRootId(run.root), birth: { kind, createdAt, request: asked }, earlier },
      ...{ secrets: [], secretEnv: [], notSecret: [], maxLogBytes: asked.maxLogBytes ?? null, owner: null },
    };
    const variables = hostVariables();
    const [runtime, ...args] = scriptArgv(entryScript('supervisor'), run.id);
    const consoleFd = openPrivate(runFile(run, 'console'));
    cleanUps.push(() => closeSync(consoleFd));
    const line = await (await platform.detach()).startSupervisor({
      runtime,
      args,
      env: forOwnProgram(variables),
      consoleFd,
      reservationFd: reservation.fd,
      message: JSON.stringify({ version: VERSION, request, variables }),
      signal: AbortSignal.timeout(ANSWER_MS),
    });
    if (line === null) return 'its new supervisor gave no answer';
    return parseObject<{ failure: string | null }>(line)?.failure ?? undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}
