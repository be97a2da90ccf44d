import { once } from '../../base/once.js';
import { isPortableForced } from '../host/own-start.js';
import { lazily } from '../portable/platform.js';
import type { ProcessPath } from '../portable/types.js';
import type { Platform } from '../types.js';
import { collectAdopted, orphansCpuMs } from '../unix/launch/children.js';
import { openGuardian } from '../unix/launch/guardian.js';
import { unixPlatform } from '../unix/platform.js';
import { holdTerminal } from '../unix/terminal.js';
import { KNOWN_ARCHITECTURE } from './abi.js';
import { cgroupDriver } from './cgroup/cgroup.js';
import { watchOomKills } from './cgroup/oom.js';
import { lineageDriver } from './lineage/lineage.js';
import { hasOutputWithheldFrom } from './proc/open-files.js';
import { hasPidfds, signalProcess, watchProcess } from './proc/pidfd.js';
import { commandLine, inspect, pidScope } from './proc/proc.js';
import { withSpareDescriptors } from './proc/reserve.js';
import { randomHex } from './random.js';
import { launchChild, tunedSpawner } from './spawn/launch.js';
import { kernelObstacle } from './spawn/support.js';

const table = () => (require('./proc/table.js') as typeof import('./proc/table.js')).procTable;

const tuned: ProcessPath = {
  session: () => (require('./session.js') as typeof import('./session.js')).tunedSessionDriver,
  openGuardian: (reaper) => openGuardian(tunedSpawner, reaper),
  holdTerminal: () => holdTerminal(launchChild),
  watchProcess,
  killProcess: (process, signal = 'SIGKILL') => signalProcess(process, [signal]),
};

/** musl lacks what the tuned launch needs, but a signal can still go through a pidfd. Forced, the path is as on macOS. */
function portable(): ProcessPath {
  const { portablePath } = require('../portable/path.js') as typeof import('../portable/path.js');
  const usesPidfds = !isPortableForced && KNOWN_ARCHITECTURE && table().obstacle() === null && hasPidfds();
  return portablePath(table(), randomHex, usesPidfds ? signalProcess : undefined);
}

/** Decided at the first launch or stop, since deciding takes a trial that a mere reader need not pay for. */
const path = once((): ProcessPath => (kernelObstacle() === null ? tuned : portable()));

const { boundaries, ...launching } = lazily(path);

export const linux: Platform = unixPlatform({
  files: () => (require('./files.js') as typeof import('./files.js')).linuxFiles,
  detach: async () => (await import('./detach/detach.js')).linuxDetach,
  listeners: async () => (await import('./net/listeners.js')).linuxListeners,
  activity: async () => (await import('./proc/activity.js')).linuxActivity,
  ...launching,
  boundaries: { cgroup: cgroupDriver, lineage: lineageDriver, ...boundaries },
  pidScope,
  inspect: (pid) => withSpareDescriptors(() => inspect(pid)),
  commandLine: (pid) => withSpareDescriptors(() => commandLine(pid)),
  environment: (pid) => withSpareDescriptors(() => table().environment(pid)),
  hasOutputWithheldFrom: (pid, otherPid) => withSpareDescriptors(() => hasOutputWithheldFrom(pid, otherPid)),
  watchEnd: (process, onGone) =>
    path() === tuned
      ? (require('./proc/endings.js') as typeof import('./proc/endings.js')).watchEnd(process, onGone)
      : undefined,
  orphansCpuMs,
  meter: () => (require('./proc/meter.js') as typeof import('./proc/meter.js')).linuxMeter,
  watchOomKills,
  collectOrphans: collectAdopted,
  randomHex,
});
