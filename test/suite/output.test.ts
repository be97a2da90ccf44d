// What a suite shows of its steps and services: on the console and in the reports, during the run and after it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project, ref, scenario, server } from '../support/suites.js';
import { until } from '../support/until.js';

/** A service that prints what a step writes to `say`, and answers with `said`. Its secret is in `$KEY`. */
const ECHO = {
  command: `echo up; for i in $(seq 1000); do [ -e say ] && { eval "echo $(cat say)"; rm say; touch said; }; sleep 0.05; done`,
  env: { KEY: ref('secret:generate/key') },
  ready: { output: 'up' },
};
const saying = (text: string) =>
  `rm -f said; echo '${text}' > next; mv next say; for i in $(seq 400); do [ -e said ] && break; sleep 0.05; done`;
const REPORTS = ['--junit', 'j.xml', '--html', 'r.html'];

test('a failure shows what the services printed while it ran, scrubbed, on the console and in both reports', async () => {
  const p = project();
  const scenarios = [scenario('good', saying('earlier-$((1+1))')), scenario('bad', saying('cause $KEY'), 'false')];
  const result = await p.result({ services: { api: ECHO }, scenarios }, ...REPORTS);
  assert.match(result.stderr, /START bad\nFAIL bad .*\n {4}\$ false\n {4}api \| cause \[redacted\]\n/);
  assert.deepEqual(
    result.scenarios.map(({ serviceOutput }) => serviceOutput),
    [undefined, [{ service: 'api', output: 'cause [redacted]\n' }]],
  );
  assert.match(p.read('j.xml'), /service api printed meanwhile:\ncause \[redacted\]\n<\/failure>/);
  assert.match(p.read('r.html'), /service api printed<\/p><pre[^>]*><span>cause \[redacted\]</);
  assert.match(p.read('r.html'), /The log of api.*up\nearlier-2\ncause/);
});

test('the cause is shown though a service and a step print much before and after it', async () => {
  const p = project();
  const buried = (cause: string) => `seq 50000; echo Error: ${cause}; echo at line $((6*7)); seq 50000`;
  const scenarios = [scenario('bad', saying(`; ${buried('served-$((1+1))')}`), `${buried('ran-$((1+2))')}; false`)];
  const { stdout } = await p.suite({ services: { api: ECHO }, scenarios }, ...REPORTS);
  for (const text of [stdout, p.read('j.xml'), p.read('r.html')]) {
    assert.match(text, /Error: served-2.*\n.*at line 42/);
    assert.match(text, /Error: ran-3.*\n.*at line 42/);
  }
});

test("an ENV_ERROR shows the head, the first error and the tail of the service's own output", async () => {
  const p = project();
  const db = { command: 'echo "no config"; seq 100; echo FATAL; seq 101 500; exit 1', ready: { output: 'never' } };
  const { stdout } = await p.suite({ services: { db }, scenarios: [scenario('a', 'true')] }, ...REPORTS);
  assert.match(stdout, /db \| no config\n.*db \| …\n +db \| FATAL\n.*db \| 500\n/s);
  assert.doesNotMatch(stdout, /db \| 250\n/);
  assert.equal(p.read('j.xml').match(/<error [^<]*no config\n1\n/g).length, 2);
  assert.match(p.read('r.html'), /no config\n1\n/);
});

test("with shows its service's last lines only when the command fails", async () => {
  const p = project();
  const run = (command: string) =>
    p.cli(['with', 'echo the-cause; sleep 50', '--ready-output', 'cause', '--', command]);
  const [failed, passed] = await Promise.all([run('false'), run('true')]);
  assert.match(failed.stderr, /last output was:\n {4}service \| the-cause\n/);
  assert.deepEqual([failed.code, passed.code, passed.stderr.includes('the-cause')], [1, 0, false]);
});

const TWO = { scenarios: [scenario('a', 'echo fine-$((1+1))'), scenario('b', 'printf broken-$((1+2)); false')] };

test('--output chooses what is shown of the steps, and is live in CI', async () => {
  const shown = async (flags: string[], env = {}) =>
    (await project(env).suite(TWO, ...flags)).stdout.match(/^.*(?:fine-2|broken-3)$/gm)?.sort() ?? [];
  assert.deepEqual(await shown([]), ['    | broken-3']);
  assert.deepEqual(await shown([], { CI: 'false' }), ['    | broken-3']);
  assert.deepEqual(await shown([], { CI: 'true' }), ['broken-3', 'fine-2']);
  assert.deepEqual(await shown(['--output', 'none'], { CI: 'true' }), []);
  assert.deepEqual(await shown(['--output', 'live', '--parallel', '2']), [
    '    | broken-3',
    '[a] fine-2',
    '[b] broken-3',
  ]);
});

test('the reports of a job that is killed name the scenario that hung, with its output so far', async () => {
  const p = project();
  const scenarios = [
    scenario('a', 'true'),
    scenario('hangs', `echo stuck-$((1+1)); sleep ${p.marker}`),
    scenario('c', 'true'),
  ];
  const { child, done } = p.launchSuite({ scenarios }, [...REPORTS, '--run-id', 'killed-job']);
  const names = ['j.xml', 'r.html', 'runs/killed-job/summary.json'];
  await until('the drafts', () => names.every((name) => p.has(name) && p.read(name).includes('stuck-2')));
  child.kill('SIGKILL');
  await done;
  assert.match(p.read('j.xml'), /tests="3" failures="0" errors="2".*name="hangs".*still running.*<\/testsuites>\n$/s);
  assert.match(p.read('r.html'), /<title>INCONCLUSIVE.*Unfinished.*<\/html>\n$/s);
  const { unfinished, verdict } = JSON.parse(p.read(names[2]));
  assert.deepEqual([unfinished, verdict], [true, 'INCONCLUSIVE']);
  await until('the guardian', () => p.survivors().length === 0);
});

test('the final reports replace the drafts, in a detached run too, and mark a flaky scenario', async () => {
  const p = project();
  const wait = 'for i in $(seq 400); do [ -e j.xml ] && break; sleep 0.05; done';
  const flaky = scenario('shaky', { run: `[ -e tried ] || { ${wait}; touch tried; false; }`, retries: 1 });
  const id = await p.detach({ scenarios: [flaky, scenario('b', 'echo passing-$((1+1))')] }, ...REPORTS);
  assert.equal((await p.cli(['wait', id])).code, 0);
  assert.equal(p.read('j.xml'), p.read(`runs/${id}/results.xml`));
  assert.match(p.read('j.xml'), /errors="0".*passing-2/s);
  assert.match(p.read('r.html'), /2 passed \(1 flaky\).*badge flaky.*passing-2/s);
  assert.equal(JSON.parse(p.read(`runs/${id}/summary.json`)).unfinished, undefined);
  assert.match(
    (await p.cli(['logs', id])).stdout + (await p.cli(['logs', id])).stderr,
    /PASS: 2 passed \(1 flaky\).*\n {2}flaky shaky/,
  );
});

test('a detached suite whose file does not parse says so at launch', async () => {
  const { code, stderr } = await project().suite('scenarios:\n  - nme: a\n', '--detach');
  assert.equal(code, 0);
  assert.match(stderr, /did not parse:\ntest\.runhold\.yaml:2:5: unknown key "nme"/);
});

test("a file's timeout is each step's default, and a step chooses its stop signal and grace", async () => {
  const p = project();
  const interrupted = {
    run: `trap '' TERM INT; trap 'echo traceback; exit 1' USR1; touch set; sleep ${p.marker} & wait`,
    stopSignal: 'SIGUSR1',
    grace: '20s',
  };
  const { scenarios } = await p.result({
    timeout: '100ms',
    scenarios: [scenario('default', `sleep ${p.marker}`), scenario('own', { run: 'sleep 0.3', timeout: '50s' })],
  });
  assert.deepEqual(
    scenarios.map(({ message }) => message?.split(';')[0]),
    ['step 1 timed out after 100 ms', undefined],
  );
  const { child, done } = p.launchSuite({ scenarios: [scenario('a', interrupted)] });
  await p.appears('set');
  child.kill('SIGTERM');
  assert.match((await done).stdout, /\| traceback\n/);
});

test('needs starts only those services and their dependencies, and the rest keep their ports', async () => {
  const services = {
    db: server('db'),
    api: server('api', '', { dependsOn: ['db'] }),
    broken: { command: 'exit 1', ports: { http: 'auto' } },
  };
  const scenarios = [
    { ...scenario('api', `test ${ref('broken.http')} -gt 0`), needs: ['api'] },
    { ...scenario('none', 'true'), needs: [] },
  ];
  const started = async (more: object, ...flags: string[]) => {
    const { verdict, resources } = await project().result({ services, scenarios, ...more }, ...flags);
    return [verdict, ...resources.map(({ name, environment }) => `${name} ${environment}`)];
  };
  assert.deepEqual(await started({}, '--parallel', '2'), ['PASS', 'db 1', 'api 1']);
  assert.deepEqual(await started({}, '--scenario', 'none'), ['PASS']);
  assert.deepEqual(await started({ reset: `echo ${ref('db.http')}` }, '--scenario', 'none'), ['PASS', 'db 1']);
  const { stdout } = await project().suite({ services, scenarios: [{ ...scenarios[1], needs: ['apj'] }] });
  assert.match(stdout, /needs the unknown service "apj": did you mean "api"/);
});

test('--leftovers fail fails the step that leaves a process behind', async () => {
  const p = project();
  const result = await p.result({ scenarios: [scenario('leaks', `sleep ${p.marker} &`)] }, '--leftovers', 'fail');
  assert.match(result.scenarios[0].message, /code 0, but runhold had to stop 1 leftover process: sleep \(pid/);
  assert.deepEqual([result.verdict, result.code, result.warnings, p.survivors()], ['FAIL', 1, [], []]);
});
