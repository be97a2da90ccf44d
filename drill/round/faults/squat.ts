import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { LAST_PID_FILE } from '../arena.js';
import { delay } from '../patience.js';
import type { Round } from '../round.js';

/** The kernel tells start times apart by ticks of 10 ms, and no real counter goes round within one. */
const TICK_MS = 12;

/** Gives the pid of a process that has ended to a bystander, and says whether that worked. */
export async function squat(round: Round, pid: number): Promise<boolean> {
  if (!round.arena.hasFewPids) return false;
  await delay(TICK_MS);
  if (existsSync(`/proc/${pid}`)) return false;
  const last = readFileSync(LAST_PID_FILE);
  writeFileSync(LAST_PID_FILE, String(pid - 1));
  const squatter = round.startBystander();
  writeFileSync(LAST_PID_FILE, last);
  return squatter === pid;
}
