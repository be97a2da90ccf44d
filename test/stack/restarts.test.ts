import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { describe, test } from 'node:test';
import { noting, stackProject } from '../support/stacks.js';
import { get, ref, scenario, server } from '../support/suites.js';
import { until } from '../support/until.js';

const crash = (port: number) => fetch(`http://127.0.0.1:${port}/crash`).catch(() => {});

describe('a service that ends', { concurrency: 2 }, () => {
  test('is restarted on its port, as an attempt with events of its own', async (t) => {
    const p = await stackProject(t, (marker) => ({ api: server('api', marker, { restart: 'on-failure' }) }));
    const { runId, ports } = await p.up();
    await crash(ports.api.http);
    const api = await p.reaches(runId, 'api', { state: 'running', restarts: 1 });
    assert.deepEqual([api.ports, p.survivors()], [ports.api, [api.pid]]);
    await p.runs.down(p.here);
    const events = await p.eventsOf(runId);
    assert.deepEqual(
      events.map(({ type, attempt }) => `${attempt} ${type}`),
      [1, 2].flatMap((attempt) => ['started', 'ready', 'ended'].map((what) => `${attempt} service-${what}`)),
    );
    assert.deepEqual([events[2].exitCode, events[2].isGone], [7, true]);
  });

  test('is not restarted before all of its old tree is gone', async (t) => {
    const p = await stackProject(t);
    const stubborn = `(trap '' TERM; : >armed; exec sleep ${p.marker}) & echo $! >old`;
    const first = `${stubborn}; until test -e armed; do sleep 0.01; done; exit 1`;
    const second = `case "$(ps -o stat= -p "$(cat old)")" in ''|Z*) echo clear;; *) echo overlap;; esac >verdict`;
    const command = `if test -e old; then ${second}; else ${first}; fi`;
    p.define({ a: { command, oneShot: true, restart: 'on-failure', restartDelay: '1ms', grace: '400ms' } });
    assert.equal((await p.up()).services[0].state, 'completed');
    assert.equal(p.read('verdict'), 'clear\n');
  });

  test('too often is looping, in status, events and notifications, after pauses that double', async (t) => {
    const p = await stackProject(t, (marker) => ({
      db: noting('db', marker),
      jobs: { command: 'echo queue is gone', ready: { output: 'never' }, restart: 'always', restartLimit: 2 },
    }));
    const { result } = await p.up().catch((error) => error);
    const { runId } = result;
    const jobs = await p.statusOf(runId, 'jobs');
    assert.deepEqual([jobs.state, jobs.restarts, jobs.lastOutput], ['looping', 2, 'queue is gone\n']);
    assert.match((await p.cli(['status', runId])).stdout, /jobs: looping, 2 restarts.*\n +jobs \| queue is gone\n/);
    const [notice] = (await p.runs.notifications({ consumer: 'me' })).notifications;
    assert.deepEqual(
      [notice.type, notice.service, notice.status, notice.result],
      ['service-lost', 'jobs', 'looping', 'queue is gone'],
    );
    assert.equal((await p.runs.down(p.here)).stack.verdict, 'FAIL');
    const events = (await p.eventsOf(runId)).filter(({ service }) => service === 'jobs');
    assert.ok(events.some(({ type }) => type === 'service-looping'));
    const [a, b, c] = events.filter(({ type }) => type === 'service-started').map(({ ts }) => Date.parse(ts));
    assert.ok(b - a >= 99 && c - b >= 199, `${b - a} and ${c - b}`);
  });

  test('in a suite is restarted between steps, and a one-shot is no death', async (t) => {
    const p = await stackProject(t);
    const url = `http://127.0.0.1:${ref('api.http')}`;
    const crashing = [process.execPath, '-e', 'fetch(process.argv[1]).catch(() => {})', `${url}/crash`];
    const result = await p.result({
      services: {
        seed: { command: ': >seeded', oneShot: true },
        api: server('api', p.marker, { restart: 'always', dependsOn: ['seed'] }),
      },
      scenarios: [scenario('a', 'test -e seeded', crashing, { run: get(url), retries: 3 })],
    });
    assert.equal(result.verdict, 'PASS', result.stderr);
    assert.match(result.stderr, /service api exited with code 7, and will be restarted/);
    const failed = await p.result({
      services: { seed: { command: 'exit 2', oneShot: true } },
      scenarios: [scenario('a', 'true')],
    });
    assert.deepEqual([failed.code, failed.environmentErrors[0].message], [3, 'service seed exited with code 2']);
  });

  test('in a kept suite shows as dead with its last output, and can be restarted', async (t) => {
    const p = await stackProject(t);
    const suite = { services: { api: server('api', p.marker) }, scenarios: [scenario('a', 'true')] };
    const id = await p.detach(suite, '--keep-environment=50s', '--capture-logs', 'on-failure');
    await p.runs.wait(id);
    const { nextCursor: cursor } = await p.runs.events(id);
    await crash((await p.statusOf(id, 'api')).ports.http);
    assert.match((await p.reaches(id, 'api', { state: 'dead' })).lastOutput, /last words/);
    assert.match((await p.cli(['status', id])).stdout, /PASS, exit code 0\); service api exited with code 7/);
    assert.match((await p.cli(['list'])).stdout, / kept \(1 lost\) +PASS /);
    assert.equal((await p.runs.events(id, { cursor })).events[0].type, 'service-dead');
    const { notifications } = await p.runs.notifications({ consumer: 'me' });
    assert.match(notifications.find(({ type }) => type === 'service-lost').result, /last words/);
    await p.runs.restartService('api', { run: id });
    const { files, serviceLogs } = await p.runs.teardown(id);
    assert.ok(files.includes(serviceLogs[0].file));
    assert.equal((await p.runs.serviceLog(id, 'api')).text, 'listening\nlast words of the server\nlistening\n');
    const { events } = await p.runs.events(id);
    assert.deepEqual(
      events.map(({ seq }) => seq),
      events.map((_, index) => index + 1),
    );
  });
});

test('watch restarts for the files that match, in folders made later too, and revives a dead service', async (t) => {
  const p = await stackProject(t, (marker) => ({
    api: {
      command: `test -e src/broken.js && exit 1; echo up; exec sleep ${marker}`,
      ready: { output: 'up' },
      watch: ['**/*.js', 'config/app.json', '!src/generated/**'],
    },
  }));
  p.write('src/a.js', '1');
  const { runId } = await p.up();
  const named = async () => new Set((await p.runs.logs(runId)).text.match(/(?<=since ").*(?=" has changed)/g));
  const matching = ['src/a.js', 'src/new/deep/b.js', 'config/app.json', 'src/broken.js'];
  for (const name of ['src/a.md', 'src/generated/b.js', 'node_modules/c/c.js', 'runs/d.js']) p.write(name, '');
  for (const name of matching) {
    p.write(name, 'edited');
    await until(`a restart for ${name}`, async () => (await named()).has(name));
  }
  await p.reaches(runId, 'api', { state: 'dead' });
  rmSync(p.path('src/broken.js'));
  await p.reaches(runId, 'api', { state: 'running' });
  assert.deepEqual([...(await named())], matching);
});
