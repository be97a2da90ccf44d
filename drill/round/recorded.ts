// A recorded run, with each verb coming from whichever process is next.
import { existsSync } from 'node:fs';
import { judgeCap, judgeOutput, type Page, STREAMS } from '../oracle/output.js';
import { isAlive, send } from '../oracle/processes.js';
import type { Account } from '../oracle/trial.js';
import { isCompound } from '../plan/plan.js';
import { ask, askCli, askVerb, hasEnded } from './ask.js';
import { reap } from './chores.js';
import { squat } from './faults/squat.js';
import { onCancel } from './foreground.js';
import { judgeInput, sendInput } from './input.js';
import type { Job } from './job.js';
import { resumeBatch } from './kinds/batch.js';
import { judgeMonitor } from './kinds/monitor.js';
import { findStack, takeDown } from './kinds/stack.js';
import { cancelByMcp, launch } from './launch.js';
import { delay, until } from './patience.js';

const LOOK_EVERY_MS = 8;
const REAP_AGAIN_MS = 100;
const HUNG_AFTER_MS = 4000;

async function cancel(job: Job): Promise<void> {
  const { plan, trial } = job;
  if (plan.fault?.kind === 'wedge-supervisor') await until(() => job.isFaultSpent);
  if (plan.kind === 'stack' && (await takeDown(job))) return;
  if (plan.way === 'mcp' && (await cancelByMcp(job))) return;
  const manner = plan.cancel?.force ? 'force' : plan.index % 2 === 0 ? 'wait' : undefined;
  const result = await (plan.askedByCli
    ? askCli(job, 'cancel', ...(manner ? [`--${manner}`] : []))
    : askVerb<Account>(job, 'cancel', job.id, manner ? { [manner]: true } : {}));
  if (result && hasEnded(result)) trial.hear('cancel', result);
  if (result && manner && result.teardown === 'pending')
    trial.violate('survivor', `cancel --${manner} left its teardown pending`);
}

async function wait(job: Job): Promise<Account | undefined> {
  const { plan, trial } = job;
  const status = await (plan.askedByCli ? askCli(job, 'wait') : askVerb<Account>(job, 'wait', job.id));
  if (status === undefined) return undefined;
  trial.hear('wait', status);
  if ('code' in status && status.code !== (status.exitCode ?? 4)) {
    trial.violate('outcome', `wait exited with ${status.code}, but printed ${status.exitCode}`);
  }
  return status;
}

function readLog(job: Job, follow: boolean): Promise<(Page[] | undefined)[]> {
  const { disk, plan } = job;
  if (isCompound(plan.kind)) return Promise.resolve([]);
  return Promise.all(
    STREAMS.map((stream) =>
      ask(job, 'logs', (agent) => agent.call('readLog', disk.root, job.id, stream, plan.pageBytes, follow)),
    ),
  );
}

async function judgeLog(job: Job, live: (Page[] | undefined)[], account: Account): Promise<void> {
  const { trial, plan, manifest } = job;
  if (isCompound(plan.kind)) return;
  const kept = await readLog(job, false);
  // Files that were being deleted as they were read prove nothing.
  if (trial.suffered('root-deleted') || !existsSync(manifest.folder)) return;
  for (const [at, stream] of STREAMS.entries()) {
    if (live[at]) judgeOutput(trial, 'the log as it was written', stream, live[at], account, plan.maxLog);
    if (kept[at]) judgeOutput(trial, 'the finished log', stream, kept[at], account, plan.maxLog);
    if (kept[at] && account.outcome !== null) judgeCap(trial, stream, kept[at], plan.maxLog);
  }
  job.round.count('checked', 'logs');
}

/** The guardian must stop the tree unaided. Then `reap` must settle the run, whoever has its pids by now. */
async function recover(job: Job): Promise<void> {
  const { trial, manifest, round } = job;
  const isDone = (): boolean => manifest.isSettled || !existsSync(manifest.folder) || round.isClosing;
  manifest.look();
  if (isDone()) return;
  if (!trial.suffered('guardian-killed', 'starved') && job.plan.kind !== 'remote')
    await job.expectGoneSoon('its supervisor is long gone');
  for (const { pid } of [manifest.latest?.supervisor, manifest.latest?.receipt].flatMap((record) => record ?? [])) {
    if (await squat(round, pid)) round.count('faults', 'pid-reuse');
  }
  while (!isDone()) {
    await reap(job);
    await until(isDone, undefined, REAP_AGAIN_MS);
  }
}

/** Without its directory a run can only be stopped by a signal to its supervisor. */
async function stopHomeless(job: Job): Promise<void> {
  const { trial } = job;
  job.askToStop('owner_shutdown');
  trial.wasSignalled = true;
  for (let owner = job.owner(); owner && isAlive(owner); owner = job.owner()) {
    send(owner, 'SIGTERM');
    await delay(REAP_AGAIN_MS);
  }
  await job.expectGoneSoon('its root was deleted and its supervisor is gone');
}

/** Node hangs at start-up when a process limit refuses it a thread. With the launcher gone, only force ends that. */
async function forceIfHung(job: Job, hasEnded: () => boolean): Promise<void> {
  const { trial, manifest } = job;
  const isMoving = (): boolean => hasEnded() || manifest.latest !== undefined;
  if ((await until(isMoving, undefined, HUNG_AFTER_MS)) || !trial.suffered('starved')) return;
  job.askToStop('user_request');
  trial.note('forced, as it seems hung');
  job.round.count('operations', 'force');
  await askVerb(job, 'cancel', job.id, { force: true });
}

async function follow(job: Job): Promise<void> {
  const { trial, manifest, plan } = job;
  const launching = launch(job);
  await until(
    () => (plan.kind === 'stack' ? findStack(job) : existsSync(manifest.folder)),
    () => !job.isLaunching || trial.suffered('root-deleted'),
  );
  const cancelling = onCancel(job, 'user_request', () => cancel(job));
  const reading = readLog(job, plan.index % 3 === 0);
  const ending = Promise.all([wait(job), launching]);
  let isEnded = false;
  void ending.finally(() => {
    isEnded = true;
  });
  const forcing = forceIfHung(job, () => isEnded);
  const sending = plan.ending.kind === 'input' ? sendInput(job, () => isEnded) : [];
  await until(() => isEnded || trial.suffered('root-deleted'), undefined, Number.POSITIVE_INFINITY);
  if (trial.suffered('root-deleted')) await stopHomeless(job);
  const [status] = await ending;
  await recover(job);
  const live = await reading;
  if (status) await judgeLog(job, live, status);
  if (status && plan.kind === 'monitor') await judgeMonitor(job, status);
  // A launch that was still under way may have made the root anew.
  if (trial.suffered('root-deleted')) await stopHomeless(job);
  else if (!existsSync(manifest.folder) && job.hasStarted() && !job.mayBePruned()) {
    trial.violate('manifest', 'its command ran, and its directory is gone');
  }
  job.isOver = true;
  await Promise.all([cancelling, forcing]);
  if (status && plan.kind === 'batch') await resumeBatch(job, status);
  judgeInput(job, await sending);
}

export async function runRecorded(job: Job): Promise<void> {
  const watching = setInterval(() => job.manifest.look(), LOOK_EVERY_MS);
  await follow(job).finally(() => clearInterval(watching));
}
