// Four machines on one bridge, with no route out: `hub` has the bridge, `laptop` has runhold, and `n1` and `n2` do the work.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../../test/support/paths.js';
import { until } from '../../test/support/until.js';
import { must, needPackages } from '../support/fetch.js';
import { stage } from '../support/stage.js';
import { Machine } from './machine.js';

const NAMES = ['hub', 'n1', 'n2', 'laptop'];
export const addressOf = (name: string): string => `192.0.2.${10 + NAMES.indexOf(name)}`;

/** Each worker has it on its own loopback, so the witness hears of a start during a partition too. */
const WITNESS_ADDRESS = '192.0.2.1';

/** `/note/NAME` adds a line to that file of the folder, and `/await/NAME` answers once there is one. */
const WITNESS = `
const fs = require('node:fs');
require('node:http').createServer(({ url }, response) => {
  const [, verb, name] = url.split('/');
  const file = process.argv[1] + '/' + name;
  if (verb === 'note') fs.appendFileSync(file, require('node:os').hostname() + '\\n');
  const answer = () => (fs.existsSync(file) ? response.end() : setTimeout(answer, 50));
  answer();
}).listen(80, '${WITNESS_ADDRESS}');`;

/** Shell text for a worker or a Pod, which tells the witness. */
export const note = (name: string): string => `busybox wget -qO- http://${WITNESS_ADDRESS}/note/${name}`;
/** Shell text that waits until that name is noted or signalled. */
export const awaits = (name: string): string => `busybox wget -qO- http://${WITNESS_ADDRESS}/await/${name}`;

export interface Engine {
  /** Folders for the PATH, beside Node's and the system's. */
  readonly path?: readonly string[];
  readonly hasCgroups?: boolean;
  /** Starts a worker's daemons, at each of its boots. */
  boot(worker: Machine): Promise<void>;
}

export class Network {
  /** Every machine sees it at the same path. */
  readonly folder = scratch(0o755);
  readonly hub: Machine;
  readonly laptop: Machine;
  readonly workers: Machine[];
  readonly #engine: Engine;
  #isOver = false;

  constructor(engine: Engine) {
    needPackages('busybox-static', 'iproute2', 'procps');
    this.#engine = engine;
    const { bin } = stage();
    const onlyNode = join(this.folder, 'bin');
    mkdirSync(onlyNode);
    symlinkSync(join(bin, 'node'), join(onlyNode, 'node'));
    mkdirSync(join(this.folder, 'witness'));
    this.write('hosts', ['127.0.0.1 localhost', ...NAMES.map((name) => `${addressOf(name)} ${name}`), ''].join('\n'));
    this.write('resolv.conf', 'nameserver 127.0.0.1\n');
    const machine = (name: string, first: string, hasCgroup = false) => {
      const path = [first, ...(engine.path ?? []), '/usr/sbin:/usr/bin:/sbin:/bin'].join(':');
      return new Machine(this.folder, name, path, hasCgroup);
    };
    this.hub = machine('hub', onlyNode);
    this.laptop = machine('laptop', bin);
    this.workers = ['n1', 'n2'].map((name) => machine(name, onlyNode, engine.hasCgroups));
    // The machines would end anyway, but their cgroups and disks would stay.
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => this.end().finally(() => process.exit(130)));
  }

  /** Returns its path. */
  write(name: string, content: string | object): string {
    const path = join(this.folder, name);
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
    return path;
  }

  /** The workers on which this name was noted, once for each time. */
  noted(name: string): string[] {
    const path = join(this.folder, 'witness', name);
    return existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
  }

  signal(name: string): void {
    this.write(`witness/${name}`, '');
  }

  /** Resolves with the first worker on which it was noted. */
  async untilNoted(name: string): Promise<Machine> {
    const where = await until(`the witness to hear of ${name}`, () => this.noted(name)[0], 120_000);
    return this.workers.find((worker) => worker.name === where);
  }

  async startHub(): Promise<void> {
    await this.hub.powerOn();
    await this.hub.sh(`ip link add bridge0 address 02:00:00:00:00:10 type bridge
      ip address add ${addressOf('hub')}/24 dev bridge0; ip link set bridge0 up`);
  }

  async powerOn(machine: Machine): Promise<void> {
    if (this.#isOver) throw new Error('the lab has ended');
    await machine.powerOn();
    const { name, pid } = machine;
    const peer = `eth0 address 02:00:00:00:00:1${NAMES.indexOf(name)} netns ${pid}`;
    const plug = `ip link delete ${name} 2>/dev/null; ip link add ${name} up master bridge0 type veth peer name ${peer}`;
    // Only the hub's network is entered, since its pid namespace has no number for the machine.
    must('nsenter', [`--target=${this.hub.pid}`, '--net', 'sh', '-c', plug]);
    await machine.sh(`ip address add ${addressOf(name)}/24 dev eth0; ip link set eth0 up`);
    if (machine === this.laptop) return;
    await machine.sh(`ip address add ${WITNESS_ADDRESS}/32 dev lo`);
    machine.daemon('witness', ['node', '-e', WITNESS, join(this.folder, 'witness')]);
    await until('the witness', async () => (await machine.attempt(['sh', '-c', note('boots')])).code === 0);
    await this.#engine.boot(machine);
  }

  /** Packets are dropped, and neither end is told. */
  async cut({ name }: Machine): Promise<void> {
    await this.hub.sh(`ip link set ${name} nomaster`);
  }

  async mend({ name }: Machine): Promise<void> {
    await this.hub.sh(`ip link set ${name} master bridge0`);
  }

  /** The link goes first, so that no connection is seen to close. */
  async cutPower(machine: Machine): Promise<void> {
    await this.cut(machine);
    await machine.powerOff();
  }

  /** After a test, which may have failed half way. */
  async restore(): Promise<void> {
    for (const machine of [this.laptop, ...this.workers])
      await (machine.pid ? this.mend(machine) : this.powerOn(machine));
  }

  async end(): Promise<void> {
    this.#isOver = true;
    await Promise.all([this.hub, this.laptop, ...this.workers].map((machine) => machine.powerOff()));
  }
}
