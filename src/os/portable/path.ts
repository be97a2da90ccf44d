import { at, now } from '../../base/clock.js';
import { cFunction } from '../libc.js';
import { isSameProcess } from '../processes.js';
import { signalNumber } from '../signals.js';
import type { Platform, ProcessIdentity } from '../types.js';
import { startCollectingOrphans } from '../unix/launch/children.js';
import { openGuardian } from '../unix/launch/guardian.js';
import { launchWith } from '../unix/launch/launch.js';
import { holdTerminal } from '../unix/terminal.js';
import { sessionDriver } from './session/session.js';
import { portableSpawner } from './spawn/spawner.js';
import type { ProcessControl, ProcessPath, ProcessTable } from './types.js';

const WATCH_EVERY_MS = 200;

const kill = cFunction('int kill(int, int)');

const isInTable = (table: ProcessTable, known: ProcessIdentity): boolean =>
  known.pid > 0 && table.reading(() => isSameProcess(table.inspect(known.pid), known));

/** With no handle on a process, its start time is checked just before each signal. No group is ever signalled. */
function signalIfSame(table: ProcessTable, target: ProcessIdentity, signals: readonly string[]): boolean {
  const send = (signal: string): boolean => {
    const number = signalNumber(signal);
    return isInTable(table, target) && kill(target.pid, number) === 0;
  };
  return signals.map(send).includes(true);
}

/** Asks no more of the system than POSIX and a table of its processes. */
export function portablePath(
  table: ProcessTable,
  randomHex: Platform['randomHex'],
  signal: ProcessControl['signal'] = (target, signals) => signalIfSame(table, target, signals),
): ProcessPath {
  const spawner = portableSpawner(table.identify, randomHex);
  const control: ProcessControl = {
    launch(spec, listener, beforeCollect) {
      table.prepare();
      return launchWith(spawner, spec, listener, beforeCollect);
    },
    signal,
    collectOrphans: startCollectingOrphans,
  };
  const driver = sessionDriver({ table, control, randomHex });
  return {
    session: () => driver,
    openGuardian: (reaper) => openGuardian(spawner, reaper),
    holdTerminal: () => holdTerminal(control.launch, (groupId) => !hasLiveMember(table, groupId)),
    watchProcess(watched, onGone) {
      let disarm: (() => void) | undefined;
      const look = (): void => {
        if (isInTable(table, watched)) disarm = at(now() + WATCH_EVERY_MS, look);
        else onGone();
      };
      look();
      return () => disarm?.();
    },
    killProcess: (target, name = 'SIGKILL') => signal(target, [name]),
  };
}

function hasLiveMember(table: ProcessTable, groupId: number): boolean {
  let found = false;
  table.reading(() =>
    table.sweep((pid, record = table.inspect(pid)) => {
      found ||= record?.groupId === groupId;
      return false;
    }),
  );
  return found;
}
