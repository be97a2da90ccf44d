// Runs that are not recorded: their owner's report is the only account.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { judgeOutput, STREAMS } from '../oracle/output.js';
import { attempt, send } from '../oracle/processes.js';
import { isRecorded } from '../plan/plan.js';
import type { Report } from './agent-process.js';
import type { Job } from './job.js';
import { cliWords, libraryCall } from './kinds/requests.js';

async function takeReport(job: Job, report: Report | null | undefined): Promise<void> {
  const { trial } = job;
  if (report) {
    trial.hear('its report', report);
    for (const stream of STREAMS) judgeOutput(trial, 'its report', stream, [{ ...report[stream], gaps: [] }], report);
    if (report.tree?.empty) return;
  } else if (!trial.suffered('owner-killed') && (job.hasStarted() || !trial.suffered('starved')))
    trial.violate('lost-result', 'it gave no report');
  if (report && !trial.suffered('starved')) trial.violate('survivor', 'its tree was not proven empty');
  await job.expectGoneSoon('its owner is long gone');
}

/** Calls `cancel` at the planned moment, if the run lasts that long. */
export function onCancel(job: Job, cause: string, cancel: () => unknown): Promise<unknown> {
  const planned = job.plan.cancel;
  if (planned === undefined) return Promise.resolve();
  return job.reach(planned.from, planned.afterMs).then(() => {
    if (job.isOver) return;
    job.askToStop(cause);
    job.trial.note(`asked to stop: ${cause}`);
    job.round.count('operations', planned.force && isRecorded(job.plan.way) ? 'force' : 'cancel');
    return cancel();
  });
}

export async function runInLibrary(job: Job): Promise<void> {
  const { round, plan, trial } = job;
  const agent = round.agent(plan.agent);
  job.launcher = agent;
  const running = agent.call(plan.way === 'thread' ? 'runInThread' : 'run', plan.id, ...libraryCall(job));
  if (plan.index % 4 === 0)
    agent.call('startBystander').then(
      (pid) => round.adoptBystander(pid),
      () => {},
    );
  void onCancel(job, 'user_request', async () => {
    trial.mustBeCancelled = (await agent.call('cancelOwn', plan.id).catch(() => undefined)) === 'accepted';
  });
  const reported = running.catch((error: Error) => trial.note(error.message) as undefined);
  await agent.entertain(
    trial,
    'owner-killed',
    reported.then((report) => takeReport(job, report)),
  );
}

export async function runInCli(job: Job): Promise<void> {
  const { round, plan, trial } = job;
  const file = join(round.arena.folder, `${plan.id}.json`);
  const { host, stdout } = job.startCli(cliWords(job, '--report', file));
  job.launcher = host;
  const [cause, signal] = plan.cancel?.force
    ? (['user_request', 'SIGINT'] as const)
    : (['owner_shutdown', 'SIGTERM'] as const);
  void onCancel(job, cause, () => {
    trial.wasSignalled = true;
    send(host.process, signal);
  });
  const exit = await host.entertain(trial, 'owner-killed', host.exited);
  trial.note(`the CLI ended with ${exit.signal ?? exit.code}: ${host.stderr.slice(-300)}`);
  const report = attempt(() => JSON.parse(readFileSync(file, 'utf8')) as Report);
  await takeReport(job, report);
  if (report === undefined || host.wasKilled) return;
  judgeOutput(trial, "the CLI's stdout", 'stdout', [{ text: stdout(), gaps: [] }], report);
  const diedOfOurSignal = exit.signal === signal && trial.asked.has(cause);
  // A signal that cancelled the run must also be what the CLI dies of.
  if (!diedOfOurSignal && (exit.code !== report.exitCode || report.cause === cause)) {
    trial.violate('outcome', `the CLI ended with ${exit.signal ?? exit.code}, but its report says ${report.exitCode}`);
  }
}
