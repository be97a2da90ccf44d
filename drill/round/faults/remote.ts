import { everyProcess, type Seen, send } from '../../oracle/processes.js';
import type { Job } from '../job.js';
import { HOST_FOLDER } from '../kinds/sshd.js';
import { until } from '../patience.js';
import type { Fault } from './inject.js';

function channelOf(job: Job): Seen | undefined {
  const owner = job.owner();
  return owner && everyProcess().find(({ parent, argv }) => parent === owner.pid && /(?:^|\/)ssh$/.test(argv[0] ?? ''));
}

export const REMOTE_FAULTS = {
  async 'cut-channel'(job) {
    const isCut = send(
      await until(
        () => channelOf(job),
        () => job.isOver,
      ),
      'SIGKILL',
    );
    if (isCut) job.trial.harm('out-of-contact');
    return isCut;
  },
  async 'kill-far-supervisor'(job) {
    const isKilled = send(
      await until(
        () => job.supervisorIn(`/${HOST_FOLDER}/`),
        () => job.isOver,
      ),
      'SIGKILL',
    );
    if (isKilled) job.trial.harm('owner-killed');
    return isKilled;
  },
} satisfies Record<string, Fault>;
