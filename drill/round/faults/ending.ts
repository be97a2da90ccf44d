// Faults around the moment at which a command ends. Each finds the command waiting at its gate.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { harmTo } from '../../oracle/bystanders.js';
import { isAlive, see, send, withWords } from '../../oracle/processes.js';
import { hasEndedByItself } from '../../oracle/result.js';
import type { FaultPlan } from '../../plan/plan.js';
import type { Agent } from '../agent.js';
import { askVerb } from '../ask.js';
import type { Job } from '../job.js';
import { delay, until } from '../patience.js';
import type { Fault, Struck } from './inject.js';
import { alone, owningHost, suspend } from './signals.js';

/** A run of several commands may need its owner in order to end. */
const END_PATIENCE_MS = 1500;
const DISTANT_MS = 10_000;

/** Resolves once the agent's event loop has stopped turning. Each file has one writer, since their users differ. */
async function occupyAgent({ launcher, plan, trial }: Job, thenCancels: boolean): Promise<Struck> {
  const [busyFile, freeFile] = [`${trial.journal.path}.busy`, `${trial.journal.path}.free`];
  const agent = launcher as Agent;
  const busy = agent.call('beBusy', busyFile, freeFile, thenCancels ? plan.id : null).catch(() => {});
  const release = (): Promise<void> => {
    writeFileSync(freeFile, '');
    return busy;
  };
  const isBusy = await until(
    () => existsSync(busyFile),
    () => !agent.isUp,
    Number.POSITIVE_INFINITY,
  );
  return isBusy === true && release;
}

const untilRootIsDeleted = (job: Job): Promise<unknown> =>
  until(
    () => job.trial.suffered('root-deleted'),
    () => job.isOver,
    Number.POSITIVE_INFINITY,
  );

/** The command ends while its owner cannot run, and only then does its deadline pass or a cancellation come. */
function keepHostBusy(job: Job, { holdMs }: FaultPlan): Promise<Struck> {
  const { plan, trial } = job;
  const isCancelled = plan.timeoutMs > DISTANT_MS;
  return alone(owningHost(job), async () => {
    const release = plan.way === 'library' ? await occupyAgent(job, isCancelled) : suspend(job.owner());
    if (!release) return false;
    job.openGate();
    await job.reach('end', 0);
    await until(
      () => hasEndedByItself(trial),
      () => trial.mayBeStopped,
      END_PATIENCE_MS,
    );
    if (!isCancelled) await delay(plan.timeoutMs - Math.min(trial.ageMs, plan.timeoutMs) + holdMs);
    else {
      job.askToStop('user_request');
      // Once its root is deleted the asking goes on until the launcher ends, which this fault may be preventing.
      if (plan.way !== 'library') await Promise.race([askVerb(job, 'cancel', job.id), untilRootIsDeleted(job)]);
    }
    return release;
  });
}

/** As a service manager does. The command obliges with exit code 0, which is no success. */
function signalTogether(job: Job, { degree }: FaultPlan): Promise<Struck> {
  const { trial } = job;
  return alone(owningHost(job), async () => {
    const owner = job.owner();
    const commands = withWords(trial.journal.path).filter(({ argv }) => argv[0] === 'sh');
    if (owner === undefined || commands.length === 0 || trial.mayBeStopped) return false;
    // Stopped, the owner is sure to find the command's exit and its own signal waiting together.
    const resume = degree < 5 && suspend(owner);
    job.askToStop('owner_shutdown');
    trial.wasSignalled = true;
    const isSent = send(owner, 'SIGTERM');
    for (const command of commands) send(command, 'SIGTERM');
    trial.mustBeCancelled = isSent && trial.harms.size === 0;
    await until(() => !commands.some(isAlive));
    return resume || isSent;
  });
}

async function connectTo(job: Job): Promise<[Socket, number] | undefined> {
  const giveUpAt = job.trial.ageMs + DISTANT_MS;
  do {
    const client = connect(`${job.trial.journal.path}.socket`).on('error', () => {});
    const greeting = await Promise.race([once(client, 'data'), once(client, 'close')]).catch(() => []);
    if (Buffer.isBuffer(greeting[0])) return [client, Number(greeting[0])];
    await delay(20);
  } while (!job.isOver && job.trial.ageMs < giveUpAt);
  return undefined;
}

/** The round becomes a client of the daemon that the command has started, which must then outlast the run. */
async function shareDaemon(job: Job): Promise<Struck> {
  const { trial, plan } = job;
  const [client, pid] = (await connectTo(job)) ?? [];
  const daemon = see(pid ?? 0);
  if (client === undefined || daemon === undefined) return false;
  const wasInTime = !trial.mayBeStopped && trial.harms.size === 0;
  return async () => {
    await until(() => job.isOver, undefined, Number.POSITIVE_INFINITY);
    const account = trial.accounts.at(-1)?.account;
    const isOwnEnd = account?.outcome === 'succeeded' || account?.outcome === 'command_failed';
    // One that is on no list is known by its client, and only after a command that ended by itself.
    const isDue = wasInTime && (plan.tree === 'listed-server' || isOwnEnd);
    const harm = harmTo(daemon);
    if (isDue && harm) trial.violate('bystander', `its shared daemon ${harm}`);
    if (isOwnEnd && !harm && !account.tree?.spared.some((spared) => spared.pid === pid)) {
      trial.violate('survivor', 'its daemon lives on, and is not listed as spared');
    }
    client.destroy();
  };
}

/** The command itself leaves the writer. It counts once that has written after the command's end. */
async function awaitLateWrite(job: Job): Promise<Struck> {
  const { journal } = job.trial;
  job.openGate();
  const isLate = (): boolean => /^exited.*^wrote/ms.test(journal.lines().join('\n'));
  return (await until(isLate, () => job.isOver)) === true;
}

export const ENDING_FAULTS = {
  'busy-host': keepHostBusy,
  'signal-together': signalTogether,
  'shared-daemon': shareDaemon,
  'writing-leftover': awaitLateWrite,
} satisfies Record<string, Fault>;
