// A command that ended by itself has that result, and a lost result needs a killed owner.
import { isCompound, type Part } from '../plan/plan.js';
import { see } from './processes.js';
import type { Trial } from './trial.js';

/** The parts whose ends make up the run's own. A stack has none. */
function awaited({ plan }: Trial): Pick<Part, 'name' | 'retries'>[] {
  if (plan.kind === 'stack') return [];
  const parts = plan.parts.filter(({ code }) => code !== undefined);
  return isCompound(plan.kind) ? parts : [...parts, { name: '', retries: 0 }];
}

/** Notes each command that is dead after its last word, while nothing could yet have stopped it. */
export function noteOwnEndings(trial: Trial): void {
  const { journal, endedByThemselves } = trial;
  if (trial.mayBeStopped) return;
  for (const { name, retries } of awaited(trial)) {
    const ending = endedByThemselves.has(name) ? undefined : journal.ending(name);
    const starts = ending === undefined ? [] : journal.said('started', name);
    if (ending === undefined || (ending !== 'exited 0' && starts.length <= retries)) continue;
    const isDead = 'ZX'.includes(see(Number(starts.at(-1)))?.state ?? 'X');
    if (isDead && !trial.mayBeStopped && ending === journal.ending(name)) endedByThemselves.add(name);
  }
}

export function hasEndedByItself(trial: Trial): boolean {
  const parts = awaited(trial);
  return parts.length > 0 && parts.every(({ name }) => trial.endedByThemselves.has(name));
}

/** That the result agrees with the command's journal is the rule `outcome`. This is that no stop takes its place. */
export function judgeOwnResult(trial: Trial): void {
  if (!hasEndedByItself(trial) || trial.wasSignalled) return;
  for (const { source, account } of trial.accounts) {
    if (account.outcome === 'cancelled' || account.stopReason === 'backstop') {
      trial.violate(
        'own-result',
        `it had ended by itself, but ${source} says ${account.outcome} (${account.stopReason})`,
      );
      return;
    }
  }
}

export function judgeLostResult(trial: Trial): void {
  // A wedged supervisor is killed by force, and a deleted root leaves the result no place.
  if (trial.suffered('owner-killed', 'wedged', 'root-deleted')) return;
  const hasRun = trial.journal.anySaid('started');
  if (!hasRun && trial.suffered('launcher-killed', 'disk-full', 'starved', 'out-of-contact')) return;
  const lost = trial.accounts.find(
    ({ account }) => account.outcome === null || account.termination?.kind === 'unknown',
  );
  if (lost) trial.violate('lost-result', `${lost.source} has no result for it, and its owner was not killed`);
}
