// What a host does when it is about to end, as an evicted Pod is.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sleep } from '../../base/clock.js';
import { platform } from '../../os/platform.js';
import { ifPresent } from '../../os/system-error.js';
import { markedLive } from '../../store/index/live.js';
import { isSupervised } from '../../store/root/locks.js';
import { readManifest } from '../../store/run/manifest.js';
import { HEARTBEAT_MS } from '../protocol.js';

const LOOK_MS = 100;
/** An agent touches its loan at each heartbeat. */
const QUIET_MS = 3 * HEARTBEAT_MS;

/** Stops every run gracefully, later ones too, and resolves when none is live and nobody is reading a result. */
export async function drain(base: string): Promise<void> {
  const told = new Set<string>();
  for (let isBusy = true; isBusy; await sleep(LOOK_MS)) {
    const loans = (ifPresent(() => readdirSync(join(base, 'loans'))) ?? []).map((name) => join(base, 'loans', name));
    const live = loans
      .flatMap((loan) => markedLive({ path: join(loan, 'runs'), isDefault: false }))
      .filter(isSupervised);
    for (const run of live) {
      const supervisor = told.has(run.path) ? undefined : readManifest(run)?.supervisor;
      if (supervisor && platform.killProcess(supervisor, 'SIGTERM')) told.add(run.path);
    }
    const isRead = (loan: string): boolean => Date.now() - (ifPresent(() => statSync(loan).mtimeMs) ?? 0) < QUIET_MS;
    isBusy = live.length > 0 || loans.some(isRead);
  }
}
