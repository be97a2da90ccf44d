// A machine of a lab's network: a set of namespaces with a disk that outlasts a power cut.
//
// A kubelet sets sysctls for the whole kernel and manages every cgroup that it sees. So in a machine /proc/sys is
// read-only, no v1 hierarchy is visible, and the only v2 group is its own. Never start one any other way.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { launch } from '../../test/support/cli.js';
import { until } from '../../test/support/until.js';
import { must } from '../support/fetch.js';

const LIFE_SECONDS = 1800;
const NAMESPACES = ['--net', '--mount', '--pid', '--uts', '--ipc', '--cgroup'];

/** The first process. It ends, and the kernel ends the rest, when the lab closes its stdin or after `LIFE_SECONDS`. */
const INIT = `
disk=$1 cgroup=$2
umount --lazy /sys
mount -t sysfs -o ro sysfs /sys
if [ -n "$cgroup" ]; then mount -t cgroup2 none /sys/fs/cgroup; else mount -t tmpfs -o ro none /sys/fs/cgroup; fi
if grep ' - cgroup ' /proc/self/mountinfo; then exit 1; fi
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
[ ! -w /proc/sys/kernel/panic ] || exit 1
mount --bind /dev/null /dev/kmsg
mount -t tmpfs -o mode=755 none /run
cat /proc/sys/kernel/random/uuid > /run/boot_id
mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
for file in hosts resolv.conf; do mount --bind "$disk/../$file" /etc/$file; done
for folder in srv var/lib var/log root; do mount --bind "$disk/$folder" /$folder; done
hostname "\${disk##*/}"
ip link set lo up
echo up
exec 3<&0
timeout ${LIFE_SECONDS} cat <&3 &
wait $!`;

function ownCgroup(): string {
  const [mount] = must('findmnt', ['--noheadings', '--types=cgroup2', '--output=TARGET']).split('\n');
  return join(mount, /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))[1]);
}

export class Machine {
  readonly name: string;
  readonly disk: string;
  /** All that its programs get. */
  readonly env: Record<string, string>;
  /** Of its first process, while it is on. */
  pid: number | undefined;
  readonly #cgroup: string;
  #init: ReturnType<typeof launch> | undefined;

  constructor(folder: string, name: string, path: string, hasCgroup: boolean) {
    this.name = name;
    this.disk = join(folder, name);
    this.env = { PATH: path, HOME: '/root', LANG: 'C.UTF-8' };
    this.#cgroup = hasCgroup ? join(ownCgroup(), `runhold-lab-${process.pid}-${name}`) : '';
    for (const part of ['srv', 'var/lib', 'var/log', 'root'])
      mkdirSync(this.path(part), { recursive: true, mode: 0o755 });
  }

  /** Where its /srv, /root, /var/lib and /var/log are, as seen from outside. */
  path(name: string): string {
    return join(this.disk, name);
  }

  /** For `sh`. A cgroup namespace shows the group of whoever made it. */
  #inCgroup(words: string[]): string[] {
    return ['-ec', '[ -z "$0" ] || echo 0 > "$0/cgroup.procs"; exec "$@"', this.#cgroup, ...words];
  }

  #inside(words: string[], cwd = '/srv'): string[] {
    assert.ok(this.pid, `${this.name} is off`);
    return this.#inCgroup(['nsenter', `--target=${this.pid}`, ...NAMESPACES, `--wdns=${cwd}`, ...words]);
  }

  async powerOn(): Promise<void> {
    if (this.#cgroup) mkdirSync(this.#cgroup);
    const unshare = ['unshare', ...NAMESPACES, '--fork', '--kill-child', '--mount-proc', '--propagation=private'];
    const words = this.#inCgroup([...unshare, 'bash', '-ec', INIT, 'init', this.disk, this.#cgroup]);
    this.#init = launch('sh', words, { env: this.env, input: null, timeout: 0 });
    const { child, seen } = this.#init;
    await until(
      `${this.name} to start`,
      () => seen.stdout === 'up\n' || assert.equal(child.exitCode, null, seen.stderr),
    );
    this.pid = Number(must('pgrep', ['--parent', String(child.pid)]));
  }

  /** Nothing in it is warned. */
  async powerOff(): Promise<void> {
    this.pid = undefined;
    this.#init?.child.stdin.end();
    await this.#init?.done;
    if (!existsSync(this.#cgroup)) return;
    const remove = [this.#cgroup, '-depth', '-type', 'd', '-delete'];
    await until(`the cgroup of ${this.name} to empty`, async () => (await launch('find', remove).done).code === 0);
  }

  start(words: string[], { cwd, env, ...options }: any = {}) {
    return launch('sh', this.#inside(words, cwd), { timeout: 240_000, env: { ...this.env, ...env }, ...options });
  }

  /** Resolves with `{ code, stdout, stderr }`. */
  attempt(words: string[], options?) {
    return this.start(words, options).done;
  }

  /** Resolves with its stdout. A failure carries its stderr. */
  async run(words: string[], options?): Promise<string> {
    const { code, stdout, stderr } = await this.attempt(words, options);
    assert.equal(code, 0, `${words.join(' ')}: ${stdout}${stderr}`);
    return stdout.trim();
  }

  sh(script: string): Promise<string> {
    return this.run(['sh', '-ec', script]);
  }

  /** A child of the first process, which writes to /var/log/NAME.log. */
  daemon(name: string, words: string[]): void {
    const log = openSync(this.path(`var/log/${name}.log`), 'a');
    spawn('sh', this.#inside(['setsid', '--fork', ...words]), { env: this.env, stdio: ['ignore', log, log] });
  }
}
