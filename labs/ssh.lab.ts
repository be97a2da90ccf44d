// Runs on two real SSH hosts, under partitions and power cuts.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { after, afterEach, before, test } from 'node:test';
import { clientOf } from './cluster/client.js';
import { assertAbandoned, begin, checkPromises } from './cluster/promises.js';
import { checkSpreading } from './cluster/spreading.js';
import { sshNetwork } from './cluster/ssh.js';

const HOST_DIR = 'root/.local/share/runhold/host';

const { network, start } = sshNetwork();
const client = clientOf(network);
const lab = { network, client, on: ['--on', 'ssh://n1'], onBoth: ['--on', 'ssh://n1', '--on', 'ssh://n2'] };

before(start);
afterEach(() => network.restore());
after(() => network.end());

checkPromises(lab);
checkSpreading(lab);

test('a host that comes back with a new disk abandons the run, which is not started again', async () => {
  const worker = await begin(lab, 'wiped-disk', 'sleep 240');
  await network.cutPower(worker);
  rmSync(worker.path(HOST_DIR), { recursive: true });
  await network.powerOn(worker);
  await assertAbandoned(lab, 'wiped-disk', /replaced/);
});

test("a host that cannot be reached at the start is an ENV_ERROR in ssh's words", async () => {
  await network.cut(network.workers[1]);
  const { code, stderr } = await client.runhold(['run', '--on', 'ssh://n2', '--run-id', 'never-there', '--', 'true']);
  assert.deepEqual([code, client.manifest('never-there').verdict], [125, 'ENV_ERROR']);
  assert.match(stderr, /connect to host n2/);
});

test('no host is left with a run or its command', async () => {
  await client.exits(0, ['reap']);
  for (const worker of network.workers) {
    const loans = worker.path(`${HOST_DIR}/loans`);
    assert.deepEqual(existsSync(loans) ? readdirSync(loans) : [], []);
    assert.doesNotMatch(await worker.run(['ps', '-eo', 'args']), /sleep|supervisor/);
  }
});
