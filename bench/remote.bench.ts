// A run and a batch in the SSH lab, whose client and hosts all share this machine's processors. It needs root.
import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { type Client, clientOf } from '../labs/cluster/client.js';
import type { Network } from '../labs/cluster/network.js';
import { sshNetwork } from '../labs/cluster/ssh.js';
import { HAS_SSHD } from '../test/support/sshd.js';
import { faster, median, milliseconds, REPO, record, round, sideBySide, sized } from './support/measure.js';

async function oneRun({ laptop }: Network, client: Client) {
  const run = () => client.exits(0, ['run', '--on', 'ssh://n1', '--', 'true']);
  const timeOf = (words: string[]) => () => milliseconds(() => laptop.run(words));
  for (let use = 0; use < sized(4, 1); use++) await run();
  const { entering, ...gross } = await sideBySide(11, {
    ours: () => milliseconds(run),
    ssh: timeOf(['ssh', 'n1', 'true']),
    node: timeOf(['node', '-e', '0']),
    // Entering the client's namespaces is the lab's own cost.
    entering: timeOf(['true']),
  });
  const [ours, ssh, node] = [gross.ours, gross.ssh, gross.node].map((ms) => ms - entering);
  record({
    measure: '`run --on ssh://... -- true` on a used host, beyond `ssh host true`',
    figures: `${round(ours)} ms; ssh ${round(ssh)} ms; node ${round(node)} ms`,
    value: (ours - ssh) / node,
    unit: 'Node starts',
    atMost: 8,
  });
}

async function smallJobs({ laptop }: Network) {
  // Both get a login that is open already, as parallel's -M gives only after some jobs. sshd allows it 10 sessions.
  appendFileSync(laptop.path('root/.ssh/config'), '\nControlMaster auto\nControlPath /run/%h\nControlPersist 600\n');
  await laptop.sh('for host in n1 n2; do ssh $host true > /dev/null 2>&1; done');
  const echoes = (words: string[]) => (count: number) => {
    const input = Array.from({ length: count }, (_, index) => `${index}\n`).join('');
    return milliseconds(async () => {
      const printed = await laptop.run([...words, 'echo'], { input, cwd: '/srv/project', timeout: 0 });
      if (printed.split('\n').length !== count) throw new Error(`${words[0]} printed ${printed}`);
    });
  };
  const ours = echoes(['runhold', 'each', '--on', 'ssh://n1', '--on', 'ssh://n2', '-j8', '--']);
  const theirs = echoes(['parallel', '--sshlogin', '8/n1,8/n2']);
  // Each learns about the hosts at its first use, and keeps that.
  for (const run of [ours, theirs]) await run(sized(32, 2));
  const count = sized(500, 4);
  const ms = median([await ours(count), await ours(count), await ours(count)]);
  faster('500 jobs of `echo` on two SSH hosts', ms, 'GNU parallel --sshlogin', await theirs(count), 5);
}

async function main() {
  const { network, start } = sshNetwork();
  const client = clientOf(network);
  cpSync(join(REPO, 'src'), network.laptop.path('srv/project/src'), { recursive: true });
  try {
    await start();
    await oneRun(network, client);
    if (spawnSync('parallel', ['--version']).status === 0) await smallJobs(network);
    else console.log('jobs skipped: they need GNU parallel');
  } finally {
    await network.end();
  }
}

if (HAS_SSHD && process.getuid?.() === 0) void main();
else console.log('skipped: it needs root and sshd');
