import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project, ref, scenario, server, verdicts } from '../support/suites.js';
import { IS_LINUX } from '../support/system.js';
import { until } from '../support/until.js';

const names = ({ scenarios }) => scenarios.map(({ name }) => name);

test('scenarios run in order with a reset after each, and a failed step ends only its own scenario', async () => {
  const p = project();
  const scenarios = [
    scenario('a', 'echo a1 >> order; echo it broke; exit 3', 'echo a2 >> order'),
    scenario('b', 'echo b >> order'),
  ];
  const { code, stdout } = await p.suite({ reset: 'echo reset >> order', scenarios });
  assert.deepEqual([code, p.lines('order')], [1, ['a1', 'reset', 'b', 'reset']]);
  assert.match(
    stdout,
    /^START a\nFAIL a \(.*\): step 1 exited with code 3\n.*\n {4}\| it broke\nSTART b\nPASS b .*\nFAIL: 1 passed, 1 failed/,
  );
  assert.ok(!stdout.includes('\x1b') && !p.has('runs'));
});

test("steps run in the file's directory, with the scenario's variables beneath their own", async () => {
  const p = project({ GONE: 'x' });
  const step = { run: `echo $A $B ${ref('GONE-unset')} > seen`, env: { B: 2, GONE: null } };
  p.write('deep/a.runhold.yaml', { scenarios: [{ ...scenario('a', step), env: { A: true, B: 1 } }] });
  await p.cli(['suite', 'deep']);
  assert.equal(p.read('deep/seen'), 'true 2 unset\n');
});

test('a retry happens only where it is declared, and each attempt is an event', async () => {
  const p = project();
  const third = (file) => `echo >> ${file}; test $(wc -l < ${file}) -ge 3`;
  const scenarios = [
    scenario('a', { run: third('a'), retries: 5 }),
    scenario('b', { run: third('b'), retries: 1 }),
    scenario('c', third('c')),
  ];
  const result = await p.result({ scenarios }, '--events', 'events.jsonl');
  assert.deepEqual(verdicts(result), ['PASS', 'FAIL', 'FAIL']);
  const attempts = p.events().filter(({ type }) => type === 'step-attempt');
  assert.deepEqual(
    attempts.map(({ scenarioId, attempt, verdict }) => `${scenarioId} ${attempt} ${verdict}`),
    ['s1 1 FAIL', 's1 2 FAIL', 's1 3 PASS', 's2 1 FAIL', 's2 2 FAIL', 's3 1 FAIL'],
  );
});

test('a step that times out is inconclusive, and its gate turns 4 into 0', async () => {
  const p = project();
  const definition = { scenarios: [scenario('a', { run: ['sleep', p.marker], timeout: '100ms' })] };
  const [strict, lax] = [await p.result(definition), await p.result(definition, '--no-fail-on-inconclusive')];
  assert.deepEqual(
    [strict.verdict, strict.code, lax.verdict, lax.code, p.survivors()],
    ['INCONCLUSIVE', 4, 'INCONCLUSIVE', 0, []],
  );
});

test('a failed reset is an environment error, whose gate hides no failure', async () => {
  const p = project();
  const run = (first) =>
    p.result({ reset: 'false', scenarios: [scenario('a', first), scenario('b', 'true')] }, '--no-fail-on-env-error');
  const [passing, misspelt] = [await run('true'), await run(['no-such-program'])];
  assert.deepEqual([verdicts(passing), passing.verdict, passing.code], [['PASS', 'ENV_ERROR'], 'ENV_ERROR', 0]);
  assert.deepEqual([verdicts(misspelt), misspelt.code], [['FAIL', 'ENV_ERROR'], 1]);
});

test('each file of a directory has its own environment, and one that does not parse never exits 0', async () => {
  const p = project();
  const file = (name) => ({
    services: {
      s: {
        command: `trap 'echo stop ${name} >> order; exit' TERM; sleep ${p.marker} & echo up; wait`,
        ready: { output: 'up' },
      },
    },
    scenarios: [scenario(name, `echo ${name} >> order`)],
  });
  p.write('e2e/c.runhold.yaml', file('c'));
  p.write('e2e/a.runhold.yaml', file('a'));
  p.write('e2e/b.runhold.yaml', '\nscenarioz: []');
  p.write('e2e/other.yaml', file('other'));
  const { code, stdout } = await p.cli(['suite', 'e2e', '--no-fail-on-inconclusive']);
  assert.deepEqual([code, p.lines('e2e/order')], [4, ['a', 'stop a', 'c', 'stop c']]);
  assert.match(stdout, /^e2e\/b.runhold.yaml:2:1: unknown key "scenarioz".*did you mean "scenarios"/);
});

test('--tag, --scenario and --shard select', async () => {
  const p = project();
  const scenarios = [...'abcde'].map((name, index) => ({
    ...scenario(name, 'true'),
    tags: [index % 2 ? 'odd' : 'even'],
  }));
  const selected = async (...flags) => names(await p.result({ scenarios }, ...flags)).join('');
  assert.equal(await selected('--tag', 'odd'), 'bd');
  assert.equal(await selected('--scenario', 'e', '--scenario', 'a'), 'ae');
  assert.equal(await selected('--tag', 'even', '--shard', '2/2'), 'c');
  assert.deepEqual(
    [await selected('--shard', '1/3'), await selected('--shard', '2/3'), await selected('--shard', '3/3')],
    ['ad', 'be', 'c'],
  );
});

test('selecting nothing starts nothing, and leaves no report that could look like a pass', async () => {
  const p = project();
  const definition = { services: { a: { command: 'touch started' } }, scenarios: [scenario('a', 'true')] };
  const flags = [
    '--tag',
    'none',
    '--junit',
    p.write('stale.xml', 'old'),
    '--html',
    'r.html',
    '--events',
    'events.jsonl',
  ];
  assert.equal((await p.suite(definition, ...flags)).code, 4);
  const { verdict, scenarioCount } = p.events().at(-1);
  assert.deepEqual(
    [verdict, scenarioCount, p.has('started'), p.has('stale.xml'), p.has('r.html')],
    ['INCONCLUSIVE', 0, false, false, false],
  );
  const { id, code } = await p.result(definition, '--tag', 'none', '--pass-with-no-scenarios', '--record');
  const manifest = p.manifest(id);
  assert.deepEqual(
    [code, manifest.verdict, manifest.scenarioCount, p.has(`runs/${id}/results.xml`)],
    [0, 'PASS', 0, false],
  );
});

test('--parallel gives each scenario its own ports, and events.jsonl keeps the order of declaration', async () => {
  const p = project();
  const afterB = 'for i in $(seq 600); do grep -q scenario-completed live && exit; sleep 0.05; done; exit 1';
  const scenarios = [scenario('a', afterB), scenario('b', 'true'), scenario('c', 'true')];
  const flags = ['--parallel', '2', '--events', 'events.jsonl', '--events-stream', 'live'];
  const { code, resources } = await p.result({ services: { api: server('api', p.marker) }, scenarios }, ...flags);
  assert.deepEqual([code, new Set(resources.map(({ ports }) => ports.http)).size, p.survivors()], [0, 3, []]);
  const completed = (file) => p.events(file).flatMap(({ type, name }) => (type === 'scenario-completed' ? name : []));
  assert.deepEqual([completed('events.jsonl'), completed('live')[0]], [['a', 'b', 'c'], 'b']);
  assert.deepEqual(
    p.events().sort((a, b) => a.seq - b.seq),
    p.events('live'),
  );
});

for (const [how, code, signal] of [
  ['SIGTERM', null, 'SIGTERM'],
  ['SIGINT', null, 'SIGINT'],
  ['stdin', 130, null],
] as const) {
  test(`after ${how} no retry, step, reset or scenario starts`, async () => {
    const p = project();
    const scenarios = [
      scenario('a', { run: `echo try >> order; sleep ${p.marker}`, retries: 3 }, 'echo step >> order'),
      scenario('b', 'echo b >> order'),
    ];
    const definition = { services: { s: { command: ['sleep', p.marker] } }, reset: 'echo reset >> order', scenarios };
    const flags = ['--shutdown-on-stdin-eof', '--no-fail-on-inconclusive', '--junit', 'j.xml'];
    const { child, done } = p.launchSuite(definition, flags, { input: null });
    await until('the first try', () => p.has('order') && p.read('order'));
    if (how === 'stdin') child.stdin?.end();
    else child.kill(how);
    const ended = await done;
    assert.deepEqual([ended.code, ended.signal, p.lines('order'), p.survivors()], [code, signal, ['try'], []]);
    assert.match(p.read('j.xml'), /tests="2" failures="0" errors="2"/);
  });
}

test('--timeout cancels a run that is still waiting for a service', async () => {
  const p = project();
  const services = { a: { command: ['sleep', p.marker], ready: { output: 'never' } } };
  const result = await p.result({ services, scenarios: [scenario('a', 'true')] }, '--timeout', '0.3');
  assert.deepEqual(
    [result.code, result.verdict, result.stopReason, p.survivors()],
    [124, 'INCONCLUSIVE', 'timeout', []],
  );
});

test('bad usage is one line and exit 2, before anything is created', async () => {
  const p = project();
  const definition = {
    services: { a: { command: 'x', ports: { p: 4321 } } },
    scenarios: [scenario('a', 'true'), scenario('b', 'true')],
  };
  p.write('test.runhold.yaml', definition);
  p.write('second.runhold.yaml', definition);
  const cases = [
    [['missing.yaml'], /"missing.yaml" does not exist/],
    [['.', '--keep-environment'], /one suite file/],
    [['--keep-environment', '.'], /one suite file/],
    [['test.runhold.yaml', '--keep-environment', '--parallel', '2'], /leave out --parallel/],
    [['test.runhold.yaml', '--keep-environment=9h'], /at most 8h/],
    [['.', '--parallel', '2'], /fixed port 4321/],
    [['.', '--parallel', '0'], /--parallel cannot be 0/],
    [['.', '--shard', '0/2'], /add 1 to an index/],
    [['.', '--capture-logs', 'yes'], /--capture-logs cannot be "yes"/],
    [['.', '--container-runtime', 'lxc'], /docker, podman/],
    [['.', '--detach', '--shutdown-on-stdin-eof'], /needs the foreground/],
  ] as const;
  for (const [args, expected] of cases) {
    const { code, stderr } = await p.cli(['suite', ...args]);
    assert.match(stderr, expected);
    assert.deepEqual([code, stderr.split('\n').length, p.has('runs')], [2, 2, false]);
  }
});

test('a selector that matches nothing gets a warning, also beside one that does', async () => {
  const scenarios = [{ ...scenario('checkout', 'true'), tags: ['smoke'] }];
  const { code, warnings } = await project().result({ scenarios }, '--tag', 'smoke,smoek');
  assert.deepEqual([code, warnings], [0, ['no scenario has the tag "smoek": did you mean "smoke"?']]);
});

test('a report that cannot be written is named, and changes no verdict, but the exit code is not 0', async () => {
  const p = project();
  p.write('file', '');
  // To a new folder, /proc answers that there is no such file.
  const html = IS_LINUX ? '/proc/no/folder.html' : '/dev/null/folder.html';
  const flags = ['--junit', 'file/in/a.xml', '--html', html, '--events', 'new/deep/events.jsonl'];
  const { code, verdict, files, unwritten } = await p.result({ scenarios: [scenario('a', 'true')] }, ...flags);
  assert.deepEqual([code, verdict, files], [125, 'PASS', [p.path('new/deep/events.jsonl')]]);
  assert.deepEqual(unwritten, [p.path('file/in/a.xml'), html]);
  assert.equal((await p.result({ scenarios: [scenario('a', 'false')] }, ...flags)).code, 1);
  assert.equal((await p.result({ scenarios: [scenario('a', 'true')] }, ...flags, '--record')).code, 0);
});

test('a directory without a suite file says what it looked for', async () => {
  const p = project();
  p.write('e2e/shop.yaml', { scenarios: [scenario('a', 'true')] });
  const { code, stdout } = await p.cli(['suite', 'e2e']);
  assert.deepEqual([code, stdout.includes('"e2e" has no *.runhold.yaml file')], [4, true]);
});
