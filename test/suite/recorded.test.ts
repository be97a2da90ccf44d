import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gate, killWithGuardian } from '../support/recorded.js';
import { project, ref, scenario, server } from '../support/suites.js';
import { until } from '../support/until.js';

test('a detached suite is a run like any other, whose last event agrees with its manifest', async () => {
  const p = project();
  const scenarios = [
    scenario('a', 'echo some-argument'),
    scenario('b', { run: [p.path('missing')], env: { V: 'some-value' } }),
  ];
  const id = await p.detach({ services: { api: server('api', p.marker) }, scenarios }, '--label', 'k=v');
  assert.equal((await p.cli(['wait', id])).code, 1);
  const manifest = p.manifest(id);
  const events = p.events(`runs/${id}/events.live.jsonl`);
  const last = events.at(-1);
  assert.deepEqual(
    [manifest.kind, manifest.teardown, manifest.gates.failOnEnvError, manifest.request.budgetMs],
    ['suite', 'confirmed', true, 30_000],
  );
  assert.deepEqual(
    [last.verdict, last.scenarioCount, manifest.verdict, manifest.scenarioCount],
    ['FAIL', 2, 'FAIL', 2],
  );
  const one = ['scenario-started', 'step-started', 'step-attempt', 'step-completed', 'scenario-completed'];
  const types = events.map(({ type }) => type).filter((type) => type !== 'phase-changed');
  assert.deepEqual(types, ['run-started', 'topology-ready', ...one, ...one, 'run-completed']);
  assert.ok(
    events.every(({ runId, type, scenarioId }) => runId === id && one.includes(type) === (scenarioId !== undefined)),
  );
  const { resources } = events.find(({ type }) => type === 'topology-ready');
  assert.deepEqual(resources, [
    { name: 'api', role: 'service', kind: 'process', image: null, ports: manifest.resources[0].ports },
  ]);
  assert.deepEqual(p.events(`runs/${id}/events.jsonl`), events);
  for (const name of ['events.jsonl', 'results.xml', 'report.html'])
    assert.ok(manifest.files.includes(name) && p.has(`runs/${id}/${name}`));
  for (const hidden of [p.folder, 'some-argument', 'some-value'])
    assert.ok(!JSON.stringify([manifest, events]).includes(hidden), hidden);
  assert.match((await p.cli(['logs', id])).stdout, /some-argument\nPASS a/);
  assert.deepEqual(p.survivors(), []);
});

test('cancel ends a detached suite with 130 and its reports', async () => {
  const p = project();
  const id = await p.detach({ scenarios: [scenario('a', `touch going; sleep ${p.marker}`)] });
  await p.appears('going');
  await p.cli(['cancel', id, '--wait']);
  const { verdict, exitCode, stopReason, outcome } = p.manifest(id);
  assert.deepEqual(
    [verdict, exitCode, stopReason, outcome, p.survivors()],
    ['INCONCLUSIVE', 130, 'cancel-requested', 'cancelled', []],
  );
  assert.match(p.read(`runs/${id}/results.xml`), /errors="1"/);
});

const keeping = (p) => ({
  services: { api: server('api', p.marker) },
  reset: 'echo reset >> order',
  scenarios: [scenario('a', 'echo a >> order'), scenario('b', 'echo b >> order; false')],
});

test('a kept environment serves after the verdict, with its reports written, until teardown', async () => {
  const p = project();
  const id = await p.detach(keeping(p), '--keep-environment');
  assert.equal((await p.cli(['wait', id])).code, 1);
  const { state, keptUntil, resources, files } = await p.status(id);
  const { http } = resources[0].ports;
  assert.deepEqual([state, p.lines('order'), files.includes('report.html')], ['kept', ['a', 'reset', 'b'], true]);
  assert.equal(Math.round((Date.parse(keptUntil) - Date.now()) / 60_000 / 5), 6);
  assert.equal(await (await fetch(`http://127.0.0.1:${http}`)).text(), String(http));
  assert.match(
    (await p.cli(['status', id])).stdout,
    new RegExp(`FAIL +b: step 1.*\n(.*\n)*service +api http 127.0.0.1:${http}: running, pid \\d+\n`),
  );
  const events = p.read(`runs/${id}/events.live.jsonl`);

  assert.equal((await p.cli(['teardown', id])).code, 0);
  const after = p.manifest(id);
  assert.deepEqual(
    [after.state, after.stopReason, after.exitCode, after.teardown, p.survivors()],
    ['completed', 'teardown-requested', 1, 'confirmed', []],
  );
  assert.equal(p.read(`runs/${id}/events.live.jsonl`), events);
  assert.match((await p.cli(['teardown', id])).stdout, /had already finished/);
});

for (const [stopReason, end] of [
  ['kept-expired', () => {}],
  ['cancel-requested', (_, p) => p.cli(['cancel', 'kept-run'])],
  ['cancel-requested', (child) => child.kill('SIGINT')],
  ['owner-shutdown', (child) => child.kill('SIGTERM')],
  ['owner-shutdown', (child) => child.stdin.end()],
] as any) {
  test(`a kept run exits with the code of its verdict after ${stopReason}: ${end}`, async () => {
    const p = project();
    const flags = [
      `--keep-environment=${stopReason === 'kept-expired' ? '300ms' : '50s'}`,
      '--run-id',
      'kept-run',
      '--shutdown-on-stdin-eof',
    ];
    const { child, seen, done } = p.launchSuite(keeping(p), flags, { input: null });
    await until('the verdict', () => seen.stdout.includes('runhold teardown kept-run'));
    await end(child, p);
    const { code } = await done;
    const manifest = p.manifest('kept-run');
    assert.deepEqual(
      [code, manifest.exitCode, manifest.verdict, manifest.stopReason, p.survivors()],
      [1, 1, 'FAIL', stopReason, []],
    );
  });
}

test('teardown before the verdict cancels nothing, and nothing is kept', async () => {
  const p = project();
  const { wait, open } = gate();
  const id = await p.detach({ scenarios: [scenario('a', `touch going; ${wait}`)] }, '--keep-environment=50s');
  await p.appears('going');
  assert.match((await p.cli(['teardown', id])).stdout, /no verdict yet/);
  open();
  assert.equal((await p.cli(['wait', id])).code, 0);
  const { state, stopReason, keptUntil } = p.manifest(id);
  assert.deepEqual([state, stopReason, keptUntil ?? null], ['completed', 'teardown-requested', null]);
});

test('reap stops a readiness command too', async () => {
  const p = project();
  const a = { command: ['sleep', p.marker], ready: { command: `touch going; exec sleep ${p.marker}` } };
  const id = await p.detach({ services: { a }, scenarios: [scenario('a', 'true')] });
  await p.appears('going');
  await killWithGuardian(p.manifest(id).supervisor.pid);
  await p.cli(['reap']);
  assert.deepEqual([p.manifest(id).teardown, p.survivors()], ['reaped', []]);
});

test('the events of many quick scenarios all arrive, while the run goes on', async () => {
  const p = project();
  const { wait, open } = gate();
  const quick = Array.from({ length: 100 }, (_, index) => scenario(`n${index}`, ['true']));
  const id = await p.detach({ scenarios: [...quick, scenario('last', wait)] });
  const live = `runs/${id}/events.live.jsonl`;
  await until('the last step', () => /"step-started".*"s101"/.test(p.read(live)));
  open();
  assert.equal((await p.cli(['wait', id])).code, 0);
  const inOrder = (name) => p.lines(name).sort();
  assert.deepEqual(inOrder(live), inOrder(`runs/${id}/events.jsonl`));
});

test('an environment that never came up is not kept', async () => {
  const p = project();
  const services = { a: { command: 'exit 1', ready: { output: 'never' } } };
  const { code, stopReason } = await p.result({ services, scenarios: [scenario('a', 'true')] }, '--keep-environment');
  assert.deepEqual([code, stopReason], [3, 'finished']);
});

test('a crash while kept loses the environment, not the verdict', async () => {
  const p = project();
  const id = await p.detach(keeping(p), '--keep-environment=50s');
  await p.cli(['wait', id]);
  process.kill(p.manifest(id).supervisor.pid, 'SIGKILL');
  await until('the guardian', () => p.survivors().length === 0);
  assert.equal((await p.cli(['wait', id])).code, 1);
  await p.cli(['reap']);
  const { verdict, exitCode, teardown } = p.manifest(id);
  assert.deepEqual([verdict, exitCode, teardown], ['FAIL', 1, 'reaped']);
});

test('reap stops every service and step of a suite whose supervisor and guardian were killed', async () => {
  const p = project();
  const id = await p.detach({
    services: { api: server('api', p.marker) },
    scenarios: [scenario('a', `touch going; exec sleep ${p.marker}`)],
  });
  await p.appears('going');
  await killWithGuardian(p.manifest(id).supervisor.pid);
  assert.equal(p.survivors().length, 2);
  assert.equal((await p.cli(['wait', id])).code, 4);
  await p.cli(['reap']);
  assert.deepEqual([p.manifest(id).state, p.survivors()], ['abandoned', []]);
});

test('service logs are written by the mode asked for, from the first line to the verdict', async () => {
  const p = project();
  const services = {
    Loud_one: {
      command: `trap 'echo after the verdict; exit' TERM; seq 6000; sleep ${p.marker} & wait`,
      ready: { output: '^6000$' },
    },
    quiet: { command: `echo ${ref('quiet.p')} >&2; sleep ${p.marker}`, ports: { p: 'auto' }, ready: { output: '.' } },
  };
  const run = (step, ...flags) => p.result({ services, scenarios: [scenario('a', step)] }, '--record', ...flags);
  for (const { id } of [await run('false'), await run('true', '--capture-logs', 'on-failure')]) {
    assert.deepEqual(p.manifest(id).serviceLogs, []);
    assert.ok(!p.has(`runs/${id}/local/logs/02-quiet`));
  }
  for (const { id, resources } of [
    await run('false', '--capture-logs', 'on-failure'),
    await run('true', '--capture-logs', 'always'),
  ]) {
    const lines = p.lines(`runs/${id}/local/logs/01-loud-one/stdout.0.log`);
    assert.deepEqual([lines.length, lines[0], lines.at(-1)], [6000, '1', '6000']);
    assert.deepEqual(p.lines(`runs/${id}/local/logs/02-quiet/stdout.0.log`), [String(resources[1].ports.p)]);
    assert.ok(p.manifest(id).files.includes('local/logs/02-quiet'));
  }
});

test('a name is taken once, and --reuse returns its run only for the same suite', async () => {
  const p = project();
  const flags = ['--name', 'stack', '--keep-environment=50s'];
  const id = await p.detach(keeping(p), ...flags);
  assert.equal((await p.suite(keeping(p), '--detach', ...flags)).code, 2);
  assert.equal(await p.detach(keeping(p), ...flags, '--reuse'), id);
  assert.equal((await p.suite(keeping(p), '--detach', ...flags, '--reuse', '--scenario', 'a')).code, 2);
  await p.cli(['wait', 'stack']);
  assert.deepEqual([(await p.cli(['teardown', 'stack'])).code, p.survivors()], [0, []]);
});

test("a step's unfinished last line does not run into the next line of the log", async () => {
  const p = project();
  const { id } = await p.result({ scenarios: [scenario('a', 'printf one', 'echo two', 'printf three')] }, '--record');
  assert.match((await p.cli(['logs', id])).stdout, /^START a\none\ntwo\nthree\nPASS a/);
});
