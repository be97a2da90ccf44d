// Suites, stacks and batches: one verdict, against what each of their commands says of itself.
import type { Part } from '../plan/plan.js';
import type { Account, Trial } from './trial.js';

const EXIT_CODES: Record<string, number> = { PASS: 0, FAIL: 1, ENV_ERROR: 3, INCONCLUSIVE: 4 };

const tasksOf = ({ plan }: Trial): Part[] => plan.parts.filter(({ code }) => code !== undefined);
const hasPassed = ({ journal }: Trial, { name }: Part): boolean => journal.ending(name) === 'exited 0';

export function judgeAttempts(trial: Trial): void {
  const { plan, journal } = trial;
  const lines = journal.lines();
  for (const { name, failures, retries, code } of plan.parts) {
    const starts = journal.said('started', name).length;
    // A stack's service is also restarted once on request.
    const most = plan.kind === 'stack' && name === 'api' ? failures + 2 : retries + 1;
    const passedAt = code === undefined ? -1 : lines.indexOf(`${name}: exited 0`);
    const ranAgain = passedAt >= 0 && lines.slice(passedAt).some((line) => line.startsWith(`${name}: started`));
    if ((starts > most || ranAgain) && !(trial.suffered('starved') && starts <= retries + 2)) {
      trial.violate('ran-twice', `${name} started ${starts} times`);
    }
    if (journal.said('overlapped', name).length > 0) {
      trial.violate('survivor', `${name} was started again beside what was left of its last attempt`);
    }
  }
}

function flawInStack(trial: Trial, { outcome, exitCode, stopReason }: Account): string | undefined {
  if (outcome !== 'succeeded') return 'none of its services was lost';
  return exitCode === 0 && stopReason === 'teardown-requested' && trial.asked.has('down')
    ? undefined
    : 'nothing took it down';
}

function flawInVerdict(trial: Trial, { verdict, exitCode, jobs }: Account): string | undefined {
  const { plan, journal } = trial;
  const tasks = tasksOf(trial);
  const passed = tasks.filter((task) => hasPassed(trial, task)).length;
  const isDoomed = plan.parts.some(({ code, failures }) => code === undefined && failures > 0);
  const due = isDoomed ? 'ENV_ERROR' : passed === tasks.length ? 'PASS' : 'FAIL';
  if (verdict !== due || exitCode !== EXIT_CODES[due]) return `its verdict is ${verdict}, where ${due} is due`;
  if (isDoomed) return tasks.some(({ name }) => journal.ending(name)) ? 'a step ran without its services' : undefined;
  const cutShort = tasks.find(
    (task) => !hasPassed(trial, task) && journal.said('exited', task.name).length <= task.retries,
  );
  if (cutShort) return `${cutShort.name} did not get all its attempts`;
  return jobs && jobs.passed !== passed ? `it counts ${jobs.passed} jobs as passed, and ${passed} did` : undefined;
}

/** A suite that is cancelled after a failure keeps that failure's verdict. */
export function keepsEarlierVerdict(trial: Trial, { outcome, verdict }: Account): boolean {
  const { plan, journal } = trial;
  if (plan.kind !== 'suite' || outcome !== 'cancelled' || (verdict !== 'FAIL' && verdict !== 'ENV_ERROR')) return false;
  const suspects = plan.parts.filter(({ code }) => (code === undefined) === (verdict === 'ENV_ERROR'));
  const hasFailure = suspects.some(({ name }) => journal.said('exited', name).some((code) => code !== '0'));
  return hasFailure || trial.suffered('starved', 'disk-full', 'root-deleted');
}

/** For a run that has a result, and was not cancelled. */
export function flawInCompound(trial: Trial, account: Account): string | undefined {
  const { kind, way } = trial.plan;
  const { verdict, outcome, exitCode } = account;
  if ((verdict === 'PASS') !== (outcome === 'succeeded') || (verdict === 'PASS') !== (exitCode === 0)) {
    // A teardown that cannot be proven leaves the verdict.
    if (!(trial.suffered('starved') && exitCode === 4)) return `its verdict is ${verdict}`;
  }
  // Each launch of a part needs processes, descriptors and a line on the disk. A batch's launcher brings its items.
  const mayFail =
    trial.suffered('starved', 'disk-full', 'root-deleted') ||
    (kind === 'batch' && way !== 'cli-recorded' && trial.suffered('launcher-killed'));
  if (mayFail && verdict !== 'PASS') return undefined;
  return kind === 'stack' ? flawInStack(trial, account) : flawInVerdict(trial, account);
}

/** `lines` is what the jobs of the batch that resumes this one said. */
export function judgeResumption(trial: Trial, first: Account, lines: readonly string[], code: number | null): void {
  const hasRunAgain = ({ name }: Part): boolean => lines.some((line) => line.startsWith(`${name}: started`));
  for (const task of tasksOf(trial)) {
    const { name } = task;
    // A job that ends just as it is stopped counts as stopped, and one whose tree could not be proven gone as failed.
    const wasDone =
      hasPassed(trial, task) && (!trial.mayBeStopped || (trial.endedByThemselves.has(name) && !trial.wasSignalled));
    if (wasDone && hasRunAgain(task) && !trial.suffered('starved'))
      trial.violate('ran-twice', `${name} had passed, and was resumed`);
    if (lines.includes(`${name}: overlapped`)) trial.violate('survivor', `${name} was resumed beside its last attempt`);
    const isDone = hasPassed(trial, task) || lines.includes(`${name}: exited 0`);
    if (code === 0 && !isDone) trial.violate('outcome', `its resumption passed, and ${name} never did`);
  }
  const hadTrouble = first.outcome === null || trial.harms.size > 0;
  const hasFailure = lines.some((line) => / exited [^0]/.test(line));
  const wasCutShort = first.outcome === 'cancelled' && code === 4;
  if (code !== 0 && !hadTrouble && !wasCutShort && !(code === 1 && hasFailure)) {
    trial.violate('outcome', `its resumption exited with ${code} for no reason`);
  }
}
