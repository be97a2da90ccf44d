// What ends a detached run under systemd, and the move that puts that off.
import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { messageOf } from '../../../base/errors.js';
import { once } from '../../../base/once.js';
import { kernelObstacle } from '../spawn/support.js';
import { startPlaceholder } from './placeholder.js';
import {
  isOwnSession,
  isReachable,
  moveToNewScope,
  ownManager,
  ownUnit,
  propertiesOf,
  type Unit,
  unitProperty,
} from './systemd.js';

const LOGIND = ['org.freedesktop.login1', '/org/freedesktop/login1', 'org.freedesktop.login1.Manager'];

const userName = once((): string => {
  try {
    return userInfo().username;
  } catch {
    // The user is in no database.
    return String(process.geteuid?.());
  }
});

/** Whether the user's manager runs on after the last logout. The system's always does. */
const managerStays = (): boolean =>
  ownManager().bus === '--system' || existsSync(`/var/lib/systemd/linger/${userName()}`);

/** By the rules of logind.conf(5). */
function logoutKills(): boolean {
  const names = ['KillUserProcesses', 'KillOnlyUsers', 'KillExcludeUsers'];
  const [all, only = '0', excluded = '0'] = propertiesOf('--system', LOGIND, names);
  const user = `"${userName()}"`;
  return !excluded.includes(user) && (only === '0' ? all === 'true' : only.includes(user));
}

/**
 * A login session lasts as long as it has a process, even after logout, and the user's manager as long as a session.
 * So a host that leaves its session for that manager leaves a placeholder behind.
 */
const keepSessionOpen = once(startPlaceholder);

/** Why this process can have no scope that lives at least as long as its unit, or null. */
export function scopeObstacle(unit: Unit): string | null {
  const manager = ownManager();
  if (!isReachable(manager))
    return `systemd's ${manager.bus.slice(2)} manager is not on a bus that this user can reach`;
  if (managerStays() || unit.manager.bus === '--user' || (isOwnSession(unit) && kernelObstacle() === null)) return null;
  return "the user's systemd would end at a logout that has nothing to do with this process";
}

/** Moves this process to a scope of its own, and returns null or why it did not. */
export function leaveUnit(unit: Unit, stopsWithUnit: boolean): string | null {
  const obstacle = scopeObstacle(unit);
  if (obstacle !== null) return obstacle;
  if (isOwnSession(unit) && !managerStays()) keepSessionOpen();
  return moveToNewScope(process.pid, unit, stopsWithUnit);
}

/** A session that logout leaves alone is already as good as any scope of the user's. */
const outlivesLogout = (unit: Unit): boolean => isOwnSession(unit) && !managerStays() && !logoutKills();

/** For a supervisor, before it starts anything. Returns why a move that was due has failed, or null. */
export function outliveUnit(): string | null {
  try {
    const unit = ownUnit();
    if (unit === null || scopeObstacle(unit) !== null || outlivesLogout(unit)) return null;
    return leaveUnit(unit, false);
  } catch (error) {
    return messageOf(error);
  }
}

/** What will stop a run that is detached from here, short of a shutdown, with the remedy. Null when nothing will. */
export function detachedRunLimit(): string | null {
  const unit = ownUnit();
  if (unit === null) return null;
  const linger = `run "loginctl enable-linger ${userName()}"`;
  if (scopeObstacle(unit) === null)
    return managerStays() || outlivesLogout(unit) ? null : `your last logout will stop a detached run: ${linger}`;
  const bus = `give this user a D-Bus (${ownManager().bus === '--user' ? 'dbus-user-session' : 'dbus'} on Debian)`;
  const remedy = managerStays() || unit.manager.bus === '--user' ? bus : linger;
  if (unit.name.startsWith('session-')) return logoutKills() ? `logout will stop a detached run: ${remedy}` : null;
  const isService = unit.name.endsWith('.service');
  if (isService && unit.manager.bus === '--system' && /process|none/.test(unitProperty(unit, 'KillMode') ?? ''))
    return null;
  return `the end of ${unit.name} will stop a detached run: ${remedy}${isService ? ', or set KillMode=process on that service' : ''}`;
}
