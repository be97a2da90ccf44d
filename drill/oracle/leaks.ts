import { readdirSync, readlinkSync } from 'node:fs';
import { isBystander } from './bystanders.js';
import { attempt, describe, everyProcess, withWords } from './processes.js';

/** What a host may open once and keep: a poller, a ledger, a guardian's pipes and pidfd, its code, a watcher and a few spares. */
const KEPT_FOR_GOOD = 14;

export function descriptorsOf(pid: number): string[] {
  const names = attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  return names.flatMap((name) => attempt(() => readlinkSync(`/proc/${pid}/fd/${name}`)) ?? []);
}

/** For a host that has no run left. `atBirth` is from before it loaded the library. */
export function descriptorLeaks(pid: number, atBirth: readonly string[], arena: string): string[] {
  const fresh = descriptorsOf(pid);
  for (const target of atBirth) if (fresh.includes(target)) fresh.splice(fresh.indexOf(target), 1);
  const matching = (pattern: RegExp): number => fresh.filter((target) => pattern.test(target)).length;
  const isLeaking =
    fresh.length > KEPT_FOR_GOOD ||
    fresh.some((target) => target.startsWith(arena)) ||
    matching(/cgroup|^\/proc\/\d/) > 0 ||
    // The channel to the supervisor that it keeps waiting, which must end when the host does.
    matching(/^socket:/) > Math.min(withWords('runhold-supervisor').length, 1) ||
    matching(/^pipe:/) > 2 ||
    matching(/pidfd/) > 1;
  return isLeaking ? [`host ${pid} has kept the descriptors ${fresh.join(', ')}`] : [];
}

export function zombiesOf(pid: number, allowed: number): string[] {
  const zombies = everyProcess().filter(({ parent, state }) => parent === pid && state === 'Z');
  return zombies.length > allowed ? [`host ${pid} has left the zombies ${zombies.map(describe).join(', ')}`] : [];
}

export function cgroupsIn(folder: string): string[] {
  const groups = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return groups.map(({ name }) => `the cgroup ${name} is left`);
}

/** For when every host has ended: all but init, the round itself and its bystanders are survivors. */
export function strays(): string[] {
  const others = everyProcess().filter((seen) => seen.pid !== 1 && seen.pid !== process.pid && !isBystander(seen));
  return others.map((seen) => `${describe(seen)} is left`);
}
