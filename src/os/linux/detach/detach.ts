import { existsSync, readdirSync, writeSync } from 'node:fs';
import type { DetachPlatform, LauncherChannel } from '../../launcher-channel.js';
import { isInheritable } from '../../unix/descriptors.js';
import { FIRST_FREE_FD, meetLauncher, startSupervisor } from '../../unix/launch/detach.js';
import { close } from '../../unix/tracked.js';
import { kernelObstacle } from '../spawn/support.js';
import { hasHeardFromLauncher, showRunId, startAhead, takeFiles, wasStartedAhead } from './ahead.js';
import { ask, spawnSupervisor } from './channel.js';

/** child_process passes on what a shell left open, such as a lock on descriptor 200. Node's own are close-on-exec. */
function closeInherited(): void {
  for (const fd of readdirSync('/proc/self/fd').map(Number)) {
    if (fd >= FIRST_FREE_FD && isInheritable(fd)) close(fd);
  }
}

/** The folder's presence is how sd_booted(3) knows that systemd runs the machine. */
const lifetime = () =>
  existsSync('/run/systemd/system')
    ? (require('../cgroup/lifetime.js') as typeof import('../cgroup/lifetime.js'))
    : null;

/** The launcher is still there, so its unit has not yet ended for want of it. */
const outliveUnit = (): string | null => lifetime()?.outliveUnit() ?? null;

/** The run is wanted even if its supervisor could not move, and its console says why. */
function noteUnit(failure: string | null): void {
  if (failure !== null) writeSync(2, `runhold: this run will end with the unit that launched it: ${failure}\n`);
}

async function awaitLauncher(warmUp: () => Promise<void>): Promise<LauncherChannel | null> {
  // First, since the guardian that warming up starts would be left behind in the unit.
  const failure = outliveUnit();
  if (!hasHeardFromLauncher()) await warmUp();
  if (!takeFiles()) return null;
  noteUnit(failure);
  const launcher = meetLauncher();
  return launcher && { ...launcher, showRunId };
}

export const linuxDetach: DetachPlatform = {
  startSupervisor: async (start) =>
    kernelObstacle() === null ? ask(spawnSupervisor(start, start), start) : startSupervisor(start),
  startAhead,
  meetLauncher(warmUp) {
    if (wasStartedAhead()) return awaitLauncher(warmUp);
    closeInherited();
    const launcher = meetLauncher();
    if (launcher !== null) noteUnit(outliveUnit());
    return launcher;
  },
  lifetimeLimit: () => lifetime()?.detachedRunLimit() ?? null,
};
