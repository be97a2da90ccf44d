import { existsSync } from 'node:fs';
import type { Account } from '../oracle/trial.js';
import type { Agent } from './agent.js';
import type { Job } from './job.js';
import { delay } from './patience.js';

const RETRY_MS = 40;
let asked = 0;

/**
 * Has one agent after another do something, until one does it. A failure that no fault explains is a violation.
 * Undefined when it could not be done, which for a run that is no longer there is judged elsewhere.
 */
export async function ask<T>(job: Job, what: string, work: (agent: Agent) => Promise<T>): Promise<T | undefined> {
  const { round, disk, trial } = job;
  round.count('operations', what);
  while (!round.isClosing) {
    const agent = round.agent(asked++);
    const troubles = [agent.starving, disk.full, disk.deleted].map((trouble) => trouble.fromNow());
    const wasMissing = !existsSync(job.manifest.folder);
    try {
      return await work(agent);
    } catch (error) {
      const { message, isRefusal } = error as Error & { isRefusal?: boolean };
      trial.note(`${what} failed: ${message.slice(0, 200)}`);
      const isMissing = !existsSync(job.manifest.folder);
      const isExplained = agent.hasExited || troubles.some((was) => was()) || (isRefusal && (wasMissing || isMissing));
      // A launch that the disk had no room for takes its directory back.
      if (!isExplained && !(job.isLaunching && trial.suffered('disk-full', 'starved'))) {
        trial.violate('error', `${what} failed: ${message}`);
        return undefined;
      }
      if (isMissing && !job.isLaunching) return undefined;
    }
    await delay(RETRY_MS);
  }
  return undefined;
}

export const askVerb = <T>(job: Job, name: string, ...args: unknown[]): Promise<T | undefined> =>
  ask(job, name, (agent) => agent.call('verb', job.disk.root, name, ...args) as Promise<T>);

export function askCli(
  job: Job,
  verb: string,
  ...flags: string[]
): Promise<(Account & { code: number | null }) | undefined> {
  return ask(job, verb, async () => {
    const { host, stdout } = job.startCli([verb, job.id, '--json', '--artifacts-dir', job.disk.root, ...flags]);
    const { code } = await host.exited;
    const printed = stdout() === '' ? undefined : JSON.parse(stdout());
    if (printed === undefined || printed.error) throw Object.assign(new Error(host.stderr), { isRefusal: code === 2 });
    return { ...printed, code };
  });
}

export const hasEnded = ({ state }: Account): boolean => ['completed', 'abandoned', 'crashed'].includes(state ?? '');
