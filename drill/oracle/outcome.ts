// One outcome a run, and the true one: the product's accounts against the command's own journal.
import { constants } from 'node:os';
import { isCompound } from '../plan/plan.js';
import { flawInCompound, judgeAttempts, keepsEarlierVerdict } from './parts.js';
import { judgeLostResult, judgeOwnResult } from './result.js';
import type { Account, Trial } from './trial.js';

const VERDICTS: Record<string, string> = {
  succeeded: 'PASS',
  command_failed: 'FAIL',
  rejected: 'ENV_ERROR',
  execution_failed: 'ENV_ERROR',
  cancelled: 'INCONCLUSIVE',
};

/** The drill sets no idle timeout. */
const STOP_REASONS: Record<string, string> = {
  user_request: 'cancel-requested',
  owner_shutdown: 'owner-shutdown',
  deadline_exceeded: 'timeout',
};

const endingOf = ({ termination }: Account): string =>
  [termination?.kind, termination?.code ?? termination?.signal].join(' ').trim();
const hasRun = ({ journal }: Trial): boolean => journal.anySaid('started');
const isLimit = ({ stopReason }: Account): boolean => stopReason?.endsWith('-limit') === true;

function flawInTermination(trial: Trial, account: Account): string | undefined {
  const ending = endingOf(account);
  if (ending === 'not_started' || ending === 'launch_failed') {
    // A pipeline that fails at a later stage must say that its first had started. A missing program starts none.
    const ownsUp =
      trial.plan.ending.kind !== 'missing-program' &&
      /^(?:exited|signaled|unknown)$/.test(account.stages?.[0]?.termination.kind ?? '');
    const hasRunUnsaid = ownsUp ? trial.journal.said('started').length > 0 : hasRun(trial);
    return hasRunUnsaid ? 'its command ran' : undefined;
  }
  const { plan, journal } = trial;
  // A pipeline ends as the last of its stages that failed.
  const stage = plan.kind === 'pipeline' && journal.ending() === 'exited 0' ? 'feeder' : '';
  if (ending === '' || ending === 'unknown' || ending === journal.ending(stage)) return undefined;
  const wasStopped = account.outcome === 'cancelled' || account.outcome === 'execution_failed' || isLimit(account);
  if (wasStopped && plan.kind === 'pipeline' && [journal.ending('feeder'), 'signaled SIGPIPE'].includes(ending))
    return undefined;
  if (wasStopped && /^signaled SIG(?:TERM|KILL)$/.test(ending)) return undefined;
  // A shell that cannot open its script never gets to its first line.
  if (journal.said('started').length === 0 && trial.suffered('starved') && /^exited (?:2|127)$/.test(ending))
    return undefined;
  return `its command says: ${trial.journal.lines().join(', ') || 'nothing'}`;
}

function flawInCancellation(trial: Trial, account: Account, afterMs: number): string | undefined {
  const { cause, exitCode, stopReason } = account;
  const isDue = cause === 'deadline_exceeded' ? afterMs >= trial.plan.timeoutMs : trial.asked.has(cause ?? '');
  if (!isDue) return `nothing gave it the cause ${cause}`;
  if (stopReason !== STOP_REASONS[cause ?? ''] && stopReason !== 'backstop') return `its stop reason is ${stopReason}`;
  return exitCode === (cause === 'deadline_exceeded' ? 124 : 130) ? undefined : 'that is not its exit code';
}

function flawInFailure(trial: Trial, account: Account): string | undefined {
  const { exitCode } = account;
  if (trial.plan.ending.kind === 'missing-program' && exitCode === 127) return undefined;
  if (exitCode !== 125) return 'that is not its exit code';
  const { plan, journal } = trial;
  const wasReaderStopped = plan.tree === 'pipe-reader' && journal.ending() && account.tree?.stopped.length;
  if (wasReaderStopped && trial.asked.size > 0) return undefined;
  if (account.stopReason === 'watch-failed' && trial.suffered('disk-full', 'root-deleted')) return undefined;
  // A remote command that has not started by then never can.
  if (plan.kind === 'remote' && !hasRun(trial) && trial.suffered('out-of-contact', 'owner-killed')) return undefined;
  // Once a command runs, a stopped supervisor or a full or missing disk must not cost it its outcome.
  const isExcused = trial.suffered('starved') || (!hasRun(trial) && trial.suffered('disk-full', 'root-deleted'));
  return isExcused ? undefined : 'nothing was done that could fail it';
}

function flawInNoOutcome(trial: Trial, { state, stopReason, exitCode }: Account): string | undefined {
  // A run reads as crashed until the reaper's write lands, and may show that write's code a moment before.
  if (exitCode !== 4 && !(state === 'crashed' && exitCode === null)) return 'that is not its exit code';
  if (stopReason === 'not-started' && hasRun(trial)) return 'its command ran';
  return undefined;
}

function flawInLimit({ plan, journal }: Trial, { stopReason, outcome, exitCode }: Account): string | undefined {
  if (!journal.anySaid('overran') || stopReason !== `${plan.ending.value}-limit`) return `it passed no ${stopReason}`;
  return outcome === 'command_failed' && exitCode === 137 ? undefined : 'that is not how a limit ends a run';
}

function flawInOwnEnding({ plan, journal }: Trial, account: Account): string | undefined {
  const { termination, outcome, exitCode, stopReason, tree } = account;
  if (stopReason !== (plan.kind === 'monitor' ? 'exited' : 'finished')) return `its stop reason is ${stopReason}`;
  if (plan.tree === 'pipe-reader' && journal.anySaid('wrote') && !journal.anySaid('drained'))
    return 'the reader of its pipe was cut off';
  const signalNumber = constants.signals[termination?.signal as NodeJS.Signals];
  const code = termination?.kind === 'signaled' ? 128 + signalNumber : termination?.code;
  if (exitCode !== code || (outcome === 'succeeded') !== (code === 0)) return 'that does not follow from its ending';
  return tree?.empty ? undefined : 'its tree was not proven empty';
}

function flawIn(trial: Trial, account: Account, afterMs: number): string | undefined {
  const { outcome, verdict } = account;
  const hasOwnVerdicts = isCompound(trial.plan.kind) && outcome !== null && outcome !== 'cancelled';
  const isVerdictDue = verdict === (VERDICTS[outcome ?? ''] ?? null) || keepsEarlierVerdict(trial, account);
  if (!hasOwnVerdicts && verdict !== undefined && !isVerdictDue) return `its verdict is ${verdict}`;
  if (outcome === null) return flawInNoOutcome(trial, account);
  if (outcome === 'cancelled') return flawInCancellation(trial, account, afterMs);
  if (trial.mustBeCancelled) return 'its cancellation was accepted';
  if (hasOwnVerdicts) return flawInCompound(trial, account);
  if (outcome === 'execution_failed') return flawInFailure(trial, account);
  if (outcome === 'rejected') return trial.suffered('starved') && !hasRun(trial) ? undefined : 'its options were good';
  return isLimit(account) ? flawInLimit(trial, account) : flawInOwnEnding(trial, account);
}

export function judgeOutcome(trial: Trial): void {
  const { accounts, launches } = trial;
  const starts = trial.journal.said('started').length;
  if (starts > 1) trial.violate('ran-twice', `its command started ${starts} times`);
  if (launches.filter((answer) => answer === 'launched').length > 1)
    trial.violate('ran-twice', 'two launches took its id');
  if (hasRun(trial) && launches.length > 0 && launches.every((answer) => ['refused', 'not-started'].includes(answer))) {
    trial.violate('outcome', `its launch was ${launches.join(' and ')}, but its command ran`);
  }
  const late = trial.lateLines();
  if (late.length > 0) trial.violate('survivor', `after it was over, its command said: ${late.join(', ')}`);

  judgeAttempts(trial);
  judgeOwnResult(trial);
  judgeLostResult(trial);

  const summaries = new Set<string>();
  for (const { source, account, afterMs } of accounts) {
    const { outcome, cause, exitCode } = account;
    const summary = outcome === null ? 'no outcome' : `${outcome} (${cause ?? endingOf(account)}, code ${exitCode})`;
    const flaw = flawInTermination(trial, account) ?? flawIn(trial, account, afterMs);
    if (flaw && !summaries.has(summary)) trial.violate('outcome', `${source} says ${summary}, but ${flaw}`);
    summaries.add(summary);
  }
  if (summaries.size > 1) trial.violate('outcome', `it has several outcomes: ${[...summaries].join('; ')}`);
}
