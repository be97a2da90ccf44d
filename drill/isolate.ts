// Runs one round where nothing it does can reach the machine: in its own cgroup and its own user, pid, mount and
// network namespaces. The user namespace maps every id to itself, and is there for its own file-watch and process limits.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { KEEPER_FOLDER, ORDINARY_UID, type RoundOrder, type RoundResult, uidOf } from './contract.js';
import type { RoundPlan } from './plan/plan.js';

/** Beyond every deadline inside a round. */
const ROUND_LIMIT_MS = 15 * 60_000;
let groupsMade = 0;

function ownCgroup(): string {
  const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync('/proc/mounts', 'utf8'))?.[1];
  const group = /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];
  if (mount === undefined || group === undefined) throw new Error('the drill needs a cgroup v2 hierarchy');
  return join(mount, group);
}

function removeTree(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeTree(join(folder, entry.name));
  }
  rmdirSync(folder);
}

async function removeCgroup(folder: string): Promise<void> {
  writeFileSync(join(folder, 'cgroup.kill'), '1');
  while (readFileSync(join(folder, 'cgroup.events'), 'utf8').includes('populated 1')) await delay(10);
  removeTree(folder);
}

/** Only the machine's own root can mount ext4 or freeze it, so that is done from outside the round. */
async function withDiskKeeper<T>({ stage, plan }: RoundOrder, work: (keeper: ChildProcess) => Promise<T>): Promise<T> {
  const script = [join(stage, 'fixtures/disk-keeper.sh'), join(stage, KEEPER_FOLDER), String(uidOf(plan))];
  const keeper = spawn('unshare', ['--mount', 'sh', ...script], {
    stdio: ['ignore', 'pipe', 'inherit', 'pipe'],
    detached: true,
  });
  const exited = once(keeper, 'exit');
  try {
    const isUp = await Promise.race([once(keeper.stdout as Readable, 'data'), exited.then(() => false)]);
    if (!isUp) throw new Error('the drill needs mkfs.ext4 and a loop device');
    return await work(keeper);
  } finally {
    keeper.stdio[3]?.destroy();
    await exited;
  }
}

async function enter(order: RoundOrder, keeper: ChildProcess, signal: AbortSignal): Promise<RoundResult> {
  const awaitMaps = ['sh', '-c', 'echo >&3; read -r _; exec "$@" 3>&-', 'sh'];
  // A shell is init, since it collects orphans and Node does not.
  const init = ['sh', '-c', '"$@"; exit', 'sh'];
  const namespaces = ['unshare', '--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const round = [process.execPath, '--enable-source-maps', join(order.stage, 'drill/round/main.js')];
  const child = spawn(
    'nsenter',
    [`--target=${keeper.pid}`, '--mount', 'unshare', '--user', ...awaitMaps, ...namespaces, ...init, ...round],
    {
      env: { PATH: process.env.PATH },
      stdio: ['pipe', 'pipe', 'inherit', 'pipe', keeper.stdio[3] as Duplex],
      detached: true,
      timeout: ROUND_LIMIT_MS,
      killSignal: 'SIGKILL',
      signal,
    },
  );
  const exited = once(child, 'exit');
  const [input, output, , handshake] = child.stdio;
  if (!input || !output || !handshake) throw new Error('the round has no pipes');
  const printed = text(output);
  if (!(await Promise.race([once(handshake, 'data'), exited.then(() => null)]))) {
    throw new Error('the drill needs to make user namespaces');
  }
  for (const map of ['uid_map', 'gid_map']) writeFileSync(`/proc/${child.pid}/${map}`, '0 0 65536');
  writeFileSync(join(order.cgroup, 'cgroup.procs'), String(child.pid));
  input.end(`\n${JSON.stringify(order)}`);
  const [code, killer] = await exited;
  if (code === 0) return JSON.parse(await printed) as RoundResult;
  const message = `the round itself ended with ${killer ?? `exit code ${code}`}`;
  return { counts: {}, violations: [{ rule: 'error', message }], evidence: {} };
}

export async function isolatedRound(plan: RoundPlan, stage: string, signal: AbortSignal): Promise<RoundResult> {
  const cgroup = join(ownCgroup(), `drill-${process.pid}-${groupsMade++}`);
  mkdirSync(cgroup);
  try {
    if (plan.user === 'ordinary') {
      for (const name of ['', 'cgroup.procs']) chownSync(join(cgroup, name), ORDINARY_UID, ORDINARY_UID);
    }
    const order = { plan, stage, cgroup };
    return await withDiskKeeper(order, (keeper) => enter(order, keeper, signal));
  } finally {
    await removeCgroup(cgroup);
  }
}
