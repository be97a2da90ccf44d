import assert from 'node:assert/strict';
import { existsSync, readFileSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { BOTH, twoHosts } from '../support/hosts.js';
import { kill } from '../support/remote.js';
import { until } from '../support/until.js';

function writeSuite(rig, scripts: string[], more = {}) {
  const scenarios = scripts.map((script, place) => ({
    name: `n${place + 1}`,
    steps: [{ run: `echo n${place + 1} >> $SEEN; ${script}` }],
  }));
  rig.write('e2e/a.runhold.json', JSON.stringify({ scenarios, ...more }));
}

const detach = async (rig, ...flags: string[]): Promise<string> =>
  (await rig.runhold(['suite', 'e2e', '--detach', ...flags])).stdout.trim();
const summaryOf = (rig, id: string) => JSON.parse(readFileSync(rig.file(id, 'summary.json'), 'utf8'));
const stdoutOf = async (rig, id: string): Promise<string> =>
  (await rig.runhold(['logs', id, '--stream', 'stdout'])).stdout;
const verdictsOf = (rig, id: string) => summaryOf(rig, id).scenarios.map(({ name, verdict }) => `${name} ${verdict}`);

test('shards on two hosts are one run, with one verdict, merged reports, and one channel and setup a host', async () => {
  const rig = twoHosts();
  writeSuite(rig, ['mkdir ../out; echo $HOST > ../out/one', 'echo broken on $HOST; exit 1', 'true', 'true']);
  const flags = ['--shards', '4', '--junit', 'results.xml', '--setup', 'echo setup $HOST >> $SEEN', '--fetch', 'out'];
  const { code, stdout, stderr } = await rig.runhold(['suite', 'e2e', ...BOTH, ...flags, '--run-id', 'spread-1']);
  assert.equal(code, 1, stdout + stderr);
  assert.match(stdout, /^PASS n1 \(.*shard 1\)$/m);
  assert.match(stdout, /\| broken on b/);
  assert.deepEqual(verdictsOf(rig, 'spread-1'), ['n1 PASS', 'n2 FAIL', 'n3 PASS', 'n4 PASS']);
  assert.equal(rig.read('results.xml').match(/<testcase /g)?.length, 4);
  assert.deepEqual(rig.seen(), ['n1', 'n2', 'n3', 'n4', 'setup a', 'setup b']);
  assert.deepEqual([rig.read('out/one'), rig.loans(), rig.channelsTo(rig.a), rig.channelsTo(rig.b)], ['a\n', [], 1, 1]);
  assert.match((await rig.runhold(['logs', 'spread-1'])).stdout, /^\[shard 2\] broken on b$/m);
  assert.equal(rig.events('spread-1').filter(({ type }) => type === 'scenario-completed').length, 4);
});

test("one host's fetched file does not replace another's that differs", async () => {
  const rig = twoHosts();
  const step = 'cd ..; mkdir -p out; echo $HOST > out/own; echo same > out/same';
  writeSuite(rig, [step, step]);
  const { code, stdout, stderr } = await rig.runhold(['suite', 'e2e', ...BOTH, '--fetch', 'out']);
  assert.equal(code, 0, stdout + stderr);
  assert.deepEqual([rig.read('out/own'), rig.read('out/own.~2~')].sort(), ['a\n', 'b\n']);
  assert.equal(rig.read('out/same'), 'same\n');
  assert.match(stdout + stderr, /differs from another host's file .* fetched as "out\/own\.~2~"$/m);
});

test('nor does it replace one that a supervisor fetched before it was killed', async () => {
  const rig = twoHosts();
  const step = 'cd ..; mkdir -p out; echo $HOST > out/own';
  writeSuite(rig, [`${rig.awaits('go')}; ${step}`, step]);
  const id = await detach(rig, ...BOTH, '--fetch', 'out');
  await rig.untilSeen(2);
  await until("the second shard's end", () => rig.events(id).some(({ type }) => type === 'shard-ended'));
  await rig.b.cut();
  rig.signal('go');
  await until('the first host to be cleared', () => rig.a.loans().length === 0);
  await kill(rig.manifest(id).supervisor.pid);
  rig.b.mend();
  const { code } = await rig.runhold(['wait', id]);
  assert.equal(code, 0, (await rig.runhold(['status', id])).stdout);
  assert.deepEqual([rig.read('out/own'), rig.read('out/own.~2~')], ['a\n', 'b\n']);
});

test('after a loss of contact and a dead supervisor, wait runs the rest, and each scenario has started once', async () => {
  const rig = twoHosts();
  writeSuite(rig, [rig.awaits('go'), rig.awaits('go'), 'true']);
  const id = await detach(rig, ...BOTH, '--shards', '3', '--shards-at-once', '1');
  await rig.untilSeen(2);
  await rig.b.cut();
  await until('the loss of contact', () => rig.manifest(id).remote.note?.match(/^ssh:\/\/b: .*No route/));
  rig.b.mend();
  await kill(rig.manifest(id).supervisor.pid);
  rig.signal('go');
  const { code, stderr } = await rig.runhold(['wait', id]);
  assert.equal(code, 0, stderr);
  assert.deepEqual(verdictsOf(rig, id), ['n1 PASS', 'n2 PASS', 'n3 PASS']);
  assert.deepEqual([rig.seen(), rig.loans()], [['n1', 'n2', 'n3'], []]);
});

test('across supervisors that are killed, the log has each line of each shard once, and each event comes once', async () => {
  const rig = twoHosts();
  // Each line comes in two pieces, so that a kill finds a part of one held back.
  const chatter = `i=0; until [ -e ${rig.onHost('go')} ] || [ $i = 3000 ]; do printf '%s' $i; sleep 0.01; echo .; i=$((i + 1)); done`;
  writeSuite(rig, ['true', 'true', chatter, chatter]);
  const id = await detach(rig, ...BOTH);
  await rig.untilSeen(4);
  for (let kills = 0; kills < 3; kills++) {
    const before = await stdoutOf(rig, id);
    await until('more output', async () => (await stdoutOf(rig, id)).length > before.length + 200);
    await kill(rig.manifest(id).supervisor.pid);
    await rig.runhold(['wait', id, '--timeout', '200ms']);
  }
  rig.signal('go');
  assert.equal((await rig.runhold(['wait', id])).code, 0);
  const stdout = await stdoutOf(rig, id);
  for (const shard of [1, 2]) {
    const lines = stdout.split('\n').filter((line) => line.startsWith(`[shard ${shard}] `));
    // A line that took over a second is split.
    const text = lines.map((line) => line.slice('[shard 1] '.length)).join('');
    const numbers = text.split('.').slice(0, -1);
    assert.ok(numbers.length > 10, stdout);
    assert.deepEqual(numbers, Object.keys(numbers));
  }
  const events = rig.events(id).filter(({ type }) => type.startsWith('scenario-'));
  assert.deepEqual(
    events.map(({ name, type }) => `${name} ${type}`).sort(),
    ['n1', 'n2', 'n3', 'n4'].flatMap((name) => [`${name} scenario-completed`, `${name} scenario-started`]),
  );
});

test('a later supervisor reads again what an earlier one had noted and not yet written', async () => {
  const rig = twoHosts();
  writeSuite(rig, [`echo one; ${rig.awaits('next')}; echo two; ${rig.awaits('go')}; echo three`]);
  const id = await detach(rig, '--on', 'ssh://a');
  const log = rig.file(id, 'local/logs/stdout.0.log');
  const untilLogged = (word: string) => until(word, () => existsSync(log) && readFileSync(log, 'utf8').includes(word));
  await untilLogged('one');
  const { size } = statSync(log);
  rig.signal('next');
  await untilLogged('two');
  await kill(rig.manifest(id).supervisor.pid);
  truncateSync(log, size);
  rig.signal('go');
  assert.equal((await rig.runhold(['wait', id])).code, 0);
  assert.equal(await stdoutOf(rig, id), '[shard 1] one\n[shard 1] two\n[shard 1] three\n');
});

for (const retries of [false, true]) {
  test(`a lost shard is ${retries ? 'run again with --retry-lost' : 'inconclusive, and no gate waives that'}`, async () => {
    const rig = twoHosts();
    writeSuite(rig, ['true', rig.awaits('go')]);
    const id = await detach(rig, ...BOTH, retries ? '--retry-lost' : '--no-fail-on-inconclusive');
    await rig.untilSeen(2);
    await kill(rig.supervisorOn(rig.b, 'shard-2-attempt-1'));
    rig.signal('go');
    assert.equal((await rig.runhold(['wait', id])).code, retries ? 0 : 4);
    assert.deepEqual(verdictsOf(rig, id), retries ? ['n1 PASS', 'n2 PASS'] : ['shard 2/2 INCONCLUSIVE', 'n1 PASS']);
    assert.deepEqual([rig.seen(), rig.loans()], [retries ? ['n1', 'n2', 'n2'] : ['n1', 'n2'], []]);
    const { stdout } = await rig.runhold(['suite', 'e2e', '--list', '--only-failed', id]);
    assert.deepEqual(stdout.match(/n\d/g), retries ? null : ['n2']);
  });
}

test('a host that comes back wiped loses only the shard that it had, and is borrowed anew for the next', async () => {
  const rig = twoHosts();
  writeSuite(rig, [rig.awaits('go'), 'true']);
  const id = await detach(rig, '--on', 'ssh://a', '--shards', '2', '--shards-at-once', '1');
  await rig.untilSeen(1);
  await rig.a.cut(id);
  rig.signal('go');
  await until("the shard's end", () => rig.a.hostManifest('shard-1-attempt-1').state === 'completed');
  renameSync(join(rig.base, 'loans'), rig.onHost('wiped'));
  rig.a.mend();
  assert.equal((await rig.runhold(['wait', id])).code, 4);
  assert.deepEqual(verdictsOf(rig, id), ['shard 1/2 INCONCLUSIVE', 'n2 PASS']);
  assert.deepEqual([rig.seen(), rig.loans(), rig.manifest(id).teardown], [['n1', 'n2'], [], 'confirmed']);
});

test('a host that cannot be used leaves its shards to the other, and with none the run is an ENV_ERROR', async () => {
  const rig = twoHosts();
  writeSuite(rig, ['true', 'true']);
  writeFileSync(rig.b.onHost('down'), '');
  const some = await rig.runhold(['suite', 'e2e', ...BOTH]);
  assert.equal(some.code, 0, some.stdout);
  assert.match(some.stdout, /warning: ssh:\/\/b could not be used: .*No route/);
  const none = await rig.runhold(['suite', 'e2e', '--on', 'ssh://b']);
  assert.equal(none.code, 3, none.stdout);
  assert.deepEqual(rig.seen(), ['n1', 'n2']);
});

test('a shard whose host has other suite files is no pass', async () => {
  const rig = twoHosts();
  writeSuite(rig, ['true', 'false']);
  const setup = '[ $HOST = a ] || { sed s/false/true/ e2e/a.runhold.json > new; mv new e2e/a.runhold.json; }';
  const { code, stdout } = await rig.runhold(['suite', 'e2e', ...BOTH, '--setup', setup]);
  assert.equal(code, 4, stdout);
  assert.match(stdout, /it ran other suite files/);
});

test('a cancel and a timeout stop the shards, and start no more', async () => {
  const rig = twoHosts();
  writeSuite(rig, ['exec sleep 60', 'true']);
  const id = await detach(rig, '--on', 'ssh://a', '--shards', '2', '--shards-at-once', '1');
  await rig.untilSeen(1);
  await rig.runhold(['cancel', id]);
  assert.equal((await rig.runhold(['wait', id])).code, 130);
  assert.deepEqual([rig.seen(), rig.loans()], [['n1'], []]);
  assert.equal((await rig.runhold(['suite', 'e2e', '--on', 'ssh://a', '--timeout', '1s'])).code, 124);
});

test('under GitHub Actions a failure on a host is annotated, and the repetition of its output gives no command', async () => {
  const rig = twoHosts();
  writeSuite(rig, ['echo ::add-mask::x; false']);
  const { stdout } = await rig.runhold(['suite', 'e2e', ...BOTH], { env: { GITHUB_ACTIONS: 'true' } });
  assert.deepEqual(stdout.match(/^\s*::[\w-]+/gm), ['::add-mask', '::group', '::endgroup', '::error']);
});

test('options that need --on, or cannot go with it, are refused', async () => {
  const rig = twoHosts();
  writeSuite(rig, ['true']);
  for (const [flags, message] of [
    [['--shards', '2'], /--shards needs --on/],
    [[...BOTH, '--shard', '1/2'], /--shard cannot go with --on/],
    [[...BOTH, '--on', 'ssh://a'], /give each address once/],
  ] as const) {
    assert.match((await rig.runhold(['suite', 'e2e', ...flags])).stderr, message);
  }
});

test("under GitHub Actions a step's own commands pass unlabelled, and each scenario has a group", async () => {
  const rig = twoHosts();
  writeSuite(rig, ['echo ::add-mask::hidden; echo ::group::own; echo plain']);
  const linesWith = async (output: string) => {
    const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: '' };
    const { stdout } = await rig.runhold(['suite', 'e2e', ...BOTH, '--output', output], { env });
    return stdout.split('\n').filter((line) => /^(\[shard 1\] )?::|\] plain$/.test(line));
  };
  assert.deepEqual(await linesWith('live'), ['::add-mask::hidden', '[shard 1] plain', '::group::n1', '::endgroup::']);
  assert.deepEqual(await linesWith('failed'), ['::add-mask::hidden', '::group::n1', '::endgroup::']);
});

test('with no host to use, neither the selection nor a service is blamed', async () => {
  const rig = twoHosts();
  writeSuite(rig, ['true']);
  const flags = ['--setup', 'false', '--capture-logs', 'always', '--run-id', 'no-host-1'];
  const { code, stdout } = await rig.runhold(['suite', 'e2e', ...BOTH, ...flags]);
  assert.equal(code, 3);
  assert.match(stdout, /^ENV_ERROR: no scenario has a result \(/m);
  assert.match((await rig.runhold(['logs', 'no-host-1', '--resource', 'api'])).stderr, /other machines.*local\/shards/);
});

test('a single run refuses a second host', async () => {
  const { code, stderr } = await twoHosts().runhold(['run', ...BOTH, '--', 'true']);
  assert.deepEqual([code, stderr.includes('--on can be given only once')], [2, true]);
});
