// Faults of a root's disk. Each is a file system that was made for this round alone.
import { appendFileSync, existsSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { KEEPER_FD } from '../../contract.js';
import { attempt } from '../../oracle/processes.js';
import { isRecorded } from '../../plan/plan.js';
import type { Job } from '../job.js';
import { until } from '../patience.js';
import type { Fault, Struck } from './inject.js';
import { STALL_MS } from './signals.js';

const BALLAST = Buffer.alloc(1024 * 1024);
const STUTTER_MS = 120;

const keeper = new Socket({ fd: KEEPER_FD });
const keeperSays = createInterface(keeper)[Symbol.asyncIterator]();

const sharingItsDisk = ({ round, disk }: Job): Job[] =>
  round.jobs.filter(
    (other) => (!other.isOver || other.trial.isResuming) && other.disk === disk && isRecorded(other.plan.way),
  );

function fillDisk(job: Job): Struck {
  const { disk } = job;
  // The round itself would block on a frozen disk.
  if (disk.full.isOn || disk.frozen.isOn) return false;
  disk.full.begin();
  for (const { trial } of sharingItsDisk(job)) trial.harm('disk-full');
  const file = join(disk.mount, 'ballast');
  const fill = (): unknown =>
    attempt(() => {
      for (;;) appendFileSync(file, BALLAST);
    });
  fill();
  // The product frees room as it goes.
  const refilling = setInterval(fill, 10);
  return () => {
    clearInterval(refilling);
    rmSync(file);
    disk.full.end();
  };
}

async function deleteRoot(job: Job): Promise<Struck> {
  const { disk } = job;
  // These need their directory, to be found, reaped, forced or stopped on their host, or for a second launch of their id to be refused.
  const needsIt = ({ trial, plan, isLaunching }: Job): boolean =>
    trial.suffered('guardian-killed', 'wedged', 'starved') ||
    plan.kind === 'remote' ||
    ((plan.rival || plan.way === 'mcp' || plan.kind === 'stack') && isLaunching);
  const isPossible = (): boolean => existsSync(disk.root) && !disk.frozen.isOn && !sharingItsDisk(job).some(needsIt);
  await until(isPossible, undefined, 1000);
  if (!isPossible()) return false;
  disk.deleted.begin();
  for (const other of job.round.jobs) if (other.disk === disk) other.manifest.look();
  for (const { trial } of sharingItsDisk(job)) trial.harm('root-deleted');
  // Files go on being made in it meanwhile.
  while (attempt(() => rmSync(disk.root, { recursive: true, force: true }) ?? true) === undefined);
  disk.deleted.end();
  return true;
}

/** Every write to the disk waits meanwhile. The keeper thaws it unasked. */
async function freeze({ disk }: Job, times: number, forMs: number): Promise<Struck> {
  if (disk.full.isOn || disk.frozen.isOn) return false;
  disk.frozen.begin();
  keeper.write(`${times} ${forMs / 1000}\n`);
  if ((await keeperSays.next()).done) throw new Error('the disk could not be frozen');
  const thawed = keeperSays.next().then(() => disk.frozen.end());
  return () => thawed;
}

export const DISK_FAULTS = {
  'full-disk': fillDisk,
  'delete-root': deleteRoot,
  'frozen-disk': (job, { degree, holdMs }) => freeze(job, 1, degree < 6 ? 2 * holdMs : STALL_MS),
  // Between two freezes there is time for only a write or two.
  'slow-disk': (job, { degree }) => freeze(job, 4 + degree, STUTTER_MS),
} satisfies Record<string, Fault>;
