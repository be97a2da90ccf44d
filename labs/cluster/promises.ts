// What a single run promises on every engine. The witness counts each command's starts.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Client } from './client.js';
import { awaits, type Network, note } from './network.js';

export interface Lab {
  readonly network: Network;
  readonly client: Client;
  /** The flags for one host. */
  readonly on: string[];
  /** The flags for work that is spread over both workers. */
  readonly onBoth: string[];
}

const SECRET = 'a-secret-that-must-stay-off-the-engine';
const HUNGRY = ['node', '-e', 'globalThis.held = Buffer.alloc(1e8, 1); setTimeout(() => {}, 120_000)'];

/** Starts shell text as a detached run, and resolves with its worker once its first line is in the laptop's log. */
export async function begin({ network, client, on }: Lab, id: string, script: string, flags: string[] = []) {
  const whole = `${note(id)}; echo begun; ${script}`;
  await client.exits(0, ['run', '--detach', '--run-id', id, ...on, ...flags, '--shell', '--', whole]);
  await client.untilLogged(id, 'begun');
  return network.untilNoted(id);
}

export async function assertAbandoned({ network, client }: Lab, id: string, words: RegExp): Promise<void> {
  await client.exits(4, ['wait', id]);
  const { state, verdict, remote } = await client.status(id);
  assert.deepEqual([state, verdict, network.noted(id).length], ['abandoned', null, 1]);
  assert.match(remote.note, words);
}

export function checkPromises(lab: Lab): void {
  const { network, client, on } = lab;

  test('the workspace, setup, variables, input and fetched files travel, and a secret reaches no disk', async () => {
    client.write('.gitignore', 'ignored*\nout\n');
    for (const name of ['plain', 'ignored', 'ignored-but-sent']) client.write(`files/${name}`, '');
    const script = `ls files; cat made -; echo "$NAMED,$UNNAMED,$DEPLOY_KEY"; echo '$$ $(HOME)'; touch ~/written
      mkdir out; echo "\${#DEPLOY_KEY}" > out/length; ln -s /etc/hosts out/link; exit 7`;
    const flags = '--send files/ignored-but-sent --send-env NAMED --secret-env DEPLOY_KEY --fetch out'.split(' ');
    const stdout = await client.exits(
      7,
      ['run', '--run-id', 'travelling', ...on, ...flags, '--setup', 'echo set up > made', '--shell', '--', script],
      { env: { NAMED: 'named', UNNAMED: 'unnamed', DEPLOY_KEY: SECRET }, input: 'typed\n' },
    );
    assert.match(stdout, /^ignored-but-sent\nplain\nset up\ntyped\nnamed,,\[.*\]\n\$\$ \$\(HOME\)\n$/);
    assert.deepEqual([client.read('out/length'), client.read('out/link')], [`${SECRET.length}\n`, '']);
    const { remote, teardown } = client.manifest('travelling');
    assert.ok(remote.host.startsWith(on[1]) && on[1].startsWith(remote.engine));
    assert.equal(teardown, 'confirmed');
    const search = ['grep', '-rlF', '--devices=skip', '--exclude=node', SECRET, network.folder];
    assert.equal((await network.hub.attempt(search)).stdout, '');
  });

  test("a time limit and a cancel stop the host's command gracefully", async () => {
    const script = `trap 'echo tidied; exit' TERM; echo armed; sleep 120 & wait`;
    await begin(lab, 'cancelled', script);
    await client.untilLogged('cancelled', 'armed');
    await client.runhold(['cancel', 'cancelled']);
    await client.exits(130, ['wait', 'cancelled']);
    assert.match(await client.exits(0, ['logs', 'cancelled']), /tidied/);
    await client.exits(124, ['run', ...on, '--idle-timeout', '1s', '--', 'sleep', '120']);
  });

  test('a monitor reads the host, whose limits hold, and a notification tells of an end', async () => {
    const flags = ['--match', 'ERROR', '--max-events', '1', '--shell'];
    const [watched] = await Promise.all([
      client.runhold(['monitor', ...on, ...flags, '--', 'echo ERROR $((6 * 7)); sleep 120']),
      client.exits(0, ['run', '--detach', '--run-id', 'too-hungry', ...on, '--max-memory', '30MiB', '--', ...HUNGRY]),
    ]);
    assert.match(watched.stdout, /ERROR 42/);
    await client.runhold(['wait', 'too-hungry']);
    assert.match(await client.exits(0, ['notifications', '--consumer', 'lab']), /too-hungry.*memory/s);
  });

  test('a partition is no ending: the log resumes with no gap or repeat, and a cancel waits for contact', async () => {
    const count = (from: number) => `seq ${from} ${from + 49_999}`;
    const script = `${count(1)}; ${awaits('cut')}; ${count(50_001)}; ${note('finished-alone')}; exit 5`;
    const cancelled = begin(lab, 'cancelled-late', `trap '${note('stopped')}; exit' TERM; sleep 240 & wait`);
    const workers = new Set([await begin(lab, 'partitioned', script), await cancelled]);
    const followed = client.runhold(['logs', 'partitioned', '--follow']);
    for (const worker of workers) await network.cut(worker);
    network.signal('cut');
    await network.untilNoted('finished-alone');
    for (const id of ['partitioned', 'cancelled-late']) await client.untilUnreachable(id);
    const { state, verdict } = await client.status('partitioned');
    assert.deepEqual([state, verdict], ['unreachable', null]);
    assert.match(await client.exits(3, ['cancel', 'cancelled-late', '--wait']), /pending/);
    await client.exits(0, ['reap']);
    assert.deepEqual(network.noted('stopped'), []);

    for (const worker of workers) await network.mend(worker);
    await client.exits(5, ['wait', 'partitioned']);
    const whole = `begun\n${Array.from({ length: 100_000 }, (_, index) => `${index + 1}\n`).join('')}`;
    assert.ok((await followed).stdout === whole, 'the followed log is not what was printed');
    await client.exits(130, ['wait', 'cancelled-late']);
    for (const name of ['partitioned', 'cancelled-late', 'stopped']) assert.equal(network.noted(name).length, 1, name);
  });

  test('after a killed supervisor and then a power cut here, wait gets the true result and the files', async () => {
    const script = `${awaits('killed')}; echo second; ${awaits('off')}; echo third | tee result; ${note('ended')}; exit 9`;
    await begin(lab, 'reattached', script, ['--fetch', 'result']);
    await client.killSupervisor('reattached');
    network.signal('killed');
    const waiting = client.runhold(['wait', 'reattached']);
    await client.untilLogged('reattached', 'second');
    await network.cutPower(network.laptop);
    await waiting;
    network.signal('off');
    await network.untilNoted('ended');
    await network.powerOn(network.laptop);
    assert.equal((await client.status('reattached')).state, 'unreachable');
    await client.exits(9, ['wait', 'reattached']);
    assert.equal(await client.exits(0, ['logs', 'reattached']), 'begun\nsecond\nthird\n');
    assert.deepEqual([client.read('result'), network.noted('reattached').length], ['third\n', 1]);
  });

  test("a host's power cut is only a loss of contact, until the host is back without the run", async () => {
    const worker = await begin(lab, 'power-cut', 'sleep 240');
    await network.cutPower(worker);
    await client.untilUnreachable('power-cut');
    await client.exits(6, ['wait', 'power-cut', '--timeout', '2s']);
    await network.powerOn(worker);
    await assertAbandoned(lab, 'power-cut', /host restarted|Pod has ended/);
  });
}
