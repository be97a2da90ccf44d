// The files, mounts and limits of one round. Each is private to its namespaces, and goes with them.
import { type ChildProcess, execFileSync, type StdioOptions, spawn } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { release } from 'node:os';
import { dirname, join } from 'node:path';
import { KEEPER_FOLDER, type RoundOrder, uidOf } from '../contract.js';
import { DISKS, REAL_DISK } from '../plan/plan.js';
import { Trouble } from './patience.js';

const DISK_SIZE = '16m';
const FEW_PIDS = 1500;
export const LAST_PID_FILE = '/proc/sys/kernel/ns_last_pid';

export interface Disk {
  readonly mount: string;
  readonly root: string;
  readonly full: Trouble;
  readonly frozen: Trouble;
  readonly deleted: Trouble;
  readonly pruning: Trouble;
}

function bind(source: string, target: string): void {
  execFileSync('mount', ['--no-mtab', '--mkdir', '--bind', source, target]);
}

export function mountTmpfs(folder: string, options: string): void {
  mkdirSync(folder, { recursive: true });
  execFileSync('mount', ['--no-mtab', '-t', 'tmpfs', '-o', options, 'drill', folder]);
}

/** Before Linux 6.14, pid_max is the whole machine's, and must be left alone. */
function hasOwnPidMax(): boolean {
  const [major = 0, minor = 0] = release().split('.').map(Number);
  return major > 6 || (major === 6 && minor >= 14);
}

function faketimeLibrary(): string {
  const folders = ['/usr/lib64', '/usr/lib', ...readdirSync('/usr/lib').map((name) => join('/usr/lib', name))];
  const found = folders.map((folder) => join(folder, 'faketime/libfaketimeMT.so.1')).find(existsSync);
  if (found === undefined) throw new Error('the drill needs libfaketime');
  return found;
}

export class Arena {
  readonly folder: string;
  readonly disks: readonly Disk[];
  readonly cli: string;
  readonly uid: number;
  /** Only then may the counter be moved: the product may rightly count on a large range not going round at once. */
  readonly hasFewPids: boolean;
  private readonly env: NodeJS.ProcessEnv;

  constructor({ plan, stage }: RoundOrder) {
    if (process.ppid !== 1 || process.pid > 10) throw new Error('a round must have a pid namespace of its own');
    this.folder = join(stage, 'arena');
    this.cli = join(stage, 'node_modules/.bin/runhold');
    this.uid = uidOf(plan);
    const owned = `uid=${this.uid},gid=${this.uid},mode=700`;
    mountTmpfs(this.folder, owned);
    this.disks = Array.from({ length: DISKS }, (_, number) => {
      const mount = join(this.folder, `disk-${number}`);
      if (number !== REAL_DISK) mountTmpfs(mount, `${owned},size=${DISK_SIZE}`);
      else bind(join(stage, KEEPER_FOLDER, 'mount'), mount);
      const [full, frozen, deleted, pruning] = [new Trouble(), new Trouble(), new Trouble(), new Trouble()];
      return { mount, root: join(mount, 'runs'), full, frozen, deleted, pruning };
    });
    execFileSync('mkfifo', ['-m', '666', ...plan.runs.map(({ id }) => this.journalOf(id))]);
    this.env = {
      PATH: [dirname(this.cli), dirname(process.execPath), process.env.PATH].join(':'),
      HOME: this.folder,
      ...(plan.fakeClock && this.fakeClock()),
    };
    this.hasFewPids = plan.fewPids && hasOwnPidMax();
    if (this.hasFewPids) writeFileSync('/proc/sys/kernel/pid_max', String(FEW_PIDS));
    // However many pids there are, they wrap around early in the round.
    writeFileSync(LAST_PID_FILE, String(Number(readFileSync('/proc/sys/kernel/pid_max', 'latin1')) - 200));
  }

  private fakeClock(): NodeJS.ProcessEnv {
    // With nowhere to make it, libfaketime does without a shared semaphore, which a killed process might die holding.
    mountTmpfs('/dev/shm', 'ro');
    this.setClock('+0');
    return {
      LD_PRELOAD: faketimeLibrary(),
      FAKETIME_TIMESTAMP_FILE: join(this.folder, 'clock'),
      FAKETIME_NO_CACHE: '1',
      FAKETIME_DONT_FAKE_MONOTONIC: '1',
      NO_FAKE_STAT: '1',
    };
  }

  /** Of the product's processes only. */
  setClock(offset: string): void {
    writeFileSync(join(this.folder, 'clock.next'), `${offset}\n`);
    renameSync(join(this.folder, 'clock.next'), join(this.folder, 'clock'));
  }

  journalOf(id: string): string {
    return join(this.folder, `${id}.journal`);
  }

  /** As the round's user, in a session of its own. */
  spawn(file: string, args: readonly string[], stdio: StdioOptions): ChildProcess {
    return spawn(file, args, { stdio, cwd: this.folder, env: this.env, uid: this.uid, gid: this.uid, detached: true });
  }
}
