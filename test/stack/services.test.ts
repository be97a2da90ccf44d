import assert from 'node:assert/strict';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { get, project, ref, scenario, server, verdicts } from '../support/suites.js';
import { until } from '../support/until.js';

const url = (service: string, path = '') => `http://127.0.0.1:${ref(`${service}.http`)}/${path}`;
const logging = (name: string, marker: string, more = {}) => ({
  command: `trap 'echo stop ${name} >> order; exit' TERM; echo start ${name} >> order; sleep ${marker} & echo up; wait`,
  ready: { output: '^up$' },
  ...more,
});

test('services start after what they depend on, and stop before it', async () => {
  const p = project();
  const services = {
    web: logging('web', p.marker, { dependsOn: ['api'] }),
    api: logging('api', p.marker, { dependsOn: ['db'] }),
    db: logging('db', p.marker),
  };
  const { code, resources } = await p.result({ services, scenarios: [scenario('a', 'echo step >> order')] });
  assert.equal(code, 0);
  assert.deepEqual(p.lines('order'), ['start db', 'start api', 'start web', 'step', 'stop web', 'stop api', 'stop db']);
  assert.deepEqual(
    resources.map(({ role }) => role),
    ['dependency', 'dependency', 'service'],
  );
  assert.deepEqual(p.survivors(), []);
});

test('independent services start side by side: each of these is ready only once the other has started', async () => {
  const p = project();
  const waiting = (own, other) => ({
    command: `touch ${own}; sleep ${p.marker}`,
    ready: { command: ['test', '-f', other] },
  });
  const { code } = await p.suite({
    services: { a: waiting('a', 'b'), b: waiting('b', 'a') },
    scenarios: [scenario('a', 'true')],
  });
  assert.equal(code, 0);
});

test('a reference gives each command the port that was chosen', async () => {
  const p = project();
  const services = { a: server('a'), b: server('b', '', { ready: { url: url('b') } }) };
  const steps = ['a', 'b'].map(
    (name) => `"${process.execPath}" -e 'fetch("${url(name)}").then(async (r) => console.log(await r.text()))' >> seen`,
  );
  const { resources } = await p.result({ services, scenarios: [scenario('a', ...steps)] });
  assert.deepEqual(
    p.lines('seen').map(Number),
    resources.map(({ ports }) => ports.http),
  );
});

test('a fixed port that is taken is an environment error before anything starts', async (t) => {
  const p = project();
  const stranger = createServer().listen(0, '127.0.0.1');
  t.after(() => stranger.close());
  await once(stranger, 'listening');
  const { port } = stranger.address() as any;
  for (const claim of [
    { ports: { http: port } },
    { ready: { port } },
    { ready: { url: `http://localhost:${port}/` } },
  ]) {
    const result = await p.result({
      services: { a: { command: 'touch started', ...claim } },
      scenarios: [scenario('a', 'true')],
    });
    assert.deepEqual([result.code, verdicts(result), p.has('started')], [3, ['ENV_ERROR'], false]);
    assert.match(result.stderr, new RegExp(`port ${port} of service a is taken by pid ${process.pid}`));
  }
});

test('a service that ends before it is ready shows its last lines, and its dependents never start', async () => {
  const p = project();
  const services = {
    quiet: { command: ['sleep', p.marker] },
    db: { command: 'printf "no space" >&2; exit 5', ready: { output: 'never' } },
    api: { command: 'touch started', dependsOn: ['db'] },
  };
  const { code, stdout } = await p.suite({ services, scenarios: [scenario('a', 'touch ran')] });
  assert.match(stdout, /ENV_ERROR service db exited with code 5 before it was ready\n {4}db \| no space\n/);
  assert.deepEqual([code, p.has('started'), p.has('ran'), p.survivors()], [3, false, false, []]);
});

test('a service that is not ready in time, or cannot start, says why', async () => {
  const p = project();
  const run = (a) => p.suite({ services: { a }, scenarios: [scenario('a', 'true')] });
  const late = await run({
    command: ['sleep', p.marker],
    ports: { p: 'auto' },
    ready: { port: 'p', timeout: '300ms' },
  });
  assert.match(late.stdout, /service a was not ready within 300 ms\n +port \d+: nothing listens/);
  const missing = await run({ command: ['no-such-program'] });
  assert.match(missing.stdout, /service a could not be started\n.*no-such-program/);
  assert.deepEqual([late.code, missing.code, p.survivors()], [3, 3, []]);
});

test('a service that dies mid-run is blamed for the step that it broke, and ends the remaining scenarios', async () => {
  const p = project();
  const scenarios = [scenario('a', 'true'), scenario('b', get(url('api', 'crash'))), scenario('c', 'touch ran')];
  const result = await p.result(
    { services: { api: server('api') }, scenarios },
    '--junit',
    'j.xml',
    '--html',
    'r.html',
    '--events',
    'e',
  );
  assert.deepEqual([result.code, verdicts(result), p.has('ran')], [3, ['PASS', 'ENV_ERROR', 'ENV_ERROR'], false]);
  assert.match(result.stderr, /service api exited with code 7\n.*\n +api \| last words of the server/);
  for (const report of ['j.xml', 'r.html']) assert.match(p.read(report), /last words/);
  assert.doesNotMatch(p.read('e'), /last words/);
});

test("a service's death stops the step that is running", async () => {
  const p = project();
  const services = { a: { command: 'for i in $(seq 900); do test -f go && exit; sleep 0.05; done' } };
  const result = await p.result({
    services,
    scenarios: [scenario('a', `touch go; sleep ${p.marker}; touch finished`)],
  });
  assert.deepEqual([verdicts(result), p.has('finished'), p.survivors()], [['ENV_ERROR'], false, []]);
});

test('a service may put itself in the background, or wait on its stdin', async () => {
  const p = project();
  const services = {
    daemon: { command: `(setsid sleep ${p.marker} &); echo up`, ready: { output: 'up' } },
    watcher: { command: 'cat' },
  };
  const { code } = await p.suite({ services, scenarios: [scenario('a', 'sleep 0.8')] });
  assert.deepEqual([code, p.survivors()], [0, []]);
});

test('a stop command goes first, then the stop signal, then the kill', async () => {
  const p = project();
  const command = `trap 'echo signal >> order' USR2; trap '' TERM; echo up; for i in $(seq 500); do sleep 0.1; done; : ${p.marker}`;
  const a = {
    command,
    env: { WHO: 'own env' },
    ready: { output: 'up' },
    stop: 'echo $WHO >> order',
    stopSignal: 'USR2',
    grace: '700ms',
  };
  const { code, teardown } = await p.result({ services: { a }, scenarios: [scenario('a', 'true')] });
  assert.deepEqual([code, teardown, p.lines('order'), p.survivors()], [0, 'confirmed', ['own env', 'signal'], []]);
});

test('a teardown fault leaves the verdict, exits 4 with a pending teardown, and the rest still stops', async () => {
  const p = project();
  const services = {
    a: { command: ['sleep', p.marker] },
    b: { command: ['sleep', p.marker], dependsOn: ['a'], stop: 'exit 9' },
  };
  const { id, code, stderr } = await p.result({ services, scenarios: [scenario('a', 'true')] }, '--record');
  const { verdict, teardown, exitCode, outcome } = p.manifest(id);
  assert.deepEqual([code, exitCode, verdict, outcome], [4, 4, 'PASS', 'execution_failed']);
  assert.deepEqual([teardown, p.survivors()], ['pending', []]);
  const unrecorded = await p.result({ services, scenarios: [scenario('a', 'false')] }, '--no-fail-on-inconclusive');
  assert.deepEqual([unrecorded.code, unrecorded.exitCode, unrecorded.verdict], [4, 4, 'FAIL']);
  assert.match(stderr, /warning: teardown: the stop command of b exited with code 9/);
});

for (const flags of [['--record'], ['--events', 'events.jsonl']]) {
  test(`a teardown that overruns exits 4 whatever the gates, and kills what is left (${flags[0]})`, async () => {
    const p = project();
    const a = { command: `trap '' TERM; sleep ${p.marker}`, stop: `trap '' TERM; sleep ${p.marker}`, grace: '40s' };
    const definition = { services: { a }, scenarios: [scenario('a', 'true')] };
    const { code } = await p.suite(
      definition,
      '--teardown-timeout',
      '0.5',
      '--no-fail-on-inconclusive',
      ...flags,
      ...(flags.length > 1 ? [] : ['--run-id', 'overruns']),
    );
    const events = p.events(flags.length > 1 ? 'events.jsonl' : 'runs/overruns/events.jsonl');
    const { type, verdict, stopReason, exitCode } = events.at(-1);
    assert.deepEqual([code, type, verdict, stopReason, exitCode], [4, 'run-completed', 'PASS', 'backstop', 4]);
    assert.equal(events.filter((event) => event.type === 'run-completed').length, 1);
    await until('the kill', () => p.survivors().length === 0, 10_000);
  });
}

test('a result or progress that cannot be printed is exit 125', { skip: !existsSync('/dev/full') }, async () => {
  const p = project();
  for (const flags of [['--json'], ['--json', '--record'], []]) {
    const stdio = ['ignore', openSync('/dev/full', 'w'), 'pipe'];
    const { code, stderr } = await p.launchSuite({ scenarios: [scenario('a', 'true')] }, flags, { stdio }).done;
    closeSync(stdio[1] as number);
    assert.equal(code, 125);
    assert.match(stderr, /^runhold: stdout could not be written: ENOSPC/m);
  }
});

test('twenty services start with nothing on stderr', async () => {
  const p = project();
  const service = { command: `echo up; exec sleep ${p.marker}`, ready: { output: 'up' } };
  const services = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`s${index}`, service]));
  const { code, stderr } = await p.suite({ services, scenarios: [scenario('a', 'true')] });
  assert.deepEqual([code, stderr, p.survivors()], [0, '', []]);
});
