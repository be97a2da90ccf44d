import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { isAlive } from '../support/processes.js';
import { killWithGuardian } from '../support/recorded.js';
import { noting, stackProject } from '../support/stacks.js';
import { ref, server } from '../support/suites.js';
import { until } from '../support/until.js';

const fetched = async (port: number) => (await fetch(`http://127.0.0.1:${port}/`)).text();

describe('a detached stack', { concurrency: 2 }, () => {
  test('has time at its teardown for the grace of a service that a later up added', async (t) => {
    const p = await stackProject(t, (marker) => ({ db: noting('db', marker, { grace: '5m' }) }));
    const budget = async () => (await p.runs.list()).runs[0].request.budgetMs;
    assert.equal((await p.cli(['up', '-d', '--cmd', 'first=sleep 50'])).code, 0);
    const before = await budget();
    assert.equal((await p.upCli()).code, 0);
    await until('the longer budget', async () => (await budget()) === before + 300_000);
    assert.equal((await p.cli(['down'])).code, 0);
    assert.deepEqual(p.survivors(), []);
  });

  test('comes up in order, prints its addresses, and goes down in reverse from any folder of the project', async (t) => {
    const p = await stackProject(t, (marker) => ({
      web: noting('web', marker, { dependsOn: ['migrate', 'api'] }),
      api: server('api', marker),
      migrate: { command: 'echo migrate >>order', oneShot: true, dependsOn: ['db'] },
      db: noting('db', marker),
    }));
    for (const folder of ['.git', 'deep']) mkdirSync(p.path(folder));
    const { code, stdout } = await p.upCli();
    assert.equal(code, 0);
    assert.match(stdout, /^migrate +completed/m);
    const port = /^api +running +http 127\.0\.0\.1:(\d+)$/m.exec(stdout)?.[1];
    assert.equal(await fetched(Number(port)), port);
    assert.equal((await p.cli(['down'], { cwd: p.path('deep') })).code, 0);
    assert.deepEqual(p.lines('order'), ['start db', 'migrate', 'start web', 'stop web', 'stop db']);
    const [run] = (await p.runs.list()).runs;
    assert.deepEqual([run.kind, run.verdict, run.teardown], ['stack', 'PASS', 'confirmed']);
    assert.deepEqual(p.survivors(), []);
    assert.equal((await p.cli(['down'])).stdout, 'no stack is up here\n');
  });

  test('starts again only what is missing, dead or changed, and stops what the file has lost', async (t) => {
    const p = await stackProject(t);
    const services = {
      once: { command: 'true', oneShot: true },
      api: server('api', p.marker, { dependsOn: ['once'], envFile: 'api.env' }),
      jobs: noting('jobs', p.marker, { env: { KEY: ref('secret:file/key') } }),
    };
    p.define(services);
    p.write('api.env', 'COLOUR=red');
    p.write('key', 'the first key');
    const first = await p.up({ services: ['api'] });
    assert.deepEqual(first.started, ['once', 'api']);
    assert.deepEqual((await p.up()).started, ['jobs']);
    assert.deepEqual((await p.up()).started, []);
    p.write('api.env', 'COLOUR=blue');
    const changed = await p.up();
    assert.deepEqual([changed.runId, changed.started, changed.ports.api], [first.runId, ['api'], first.ports.api]);
    p.write('key', 'the second key');
    assert.deepEqual((await p.up()).started, ['jobs']);
    await fetch(`http://127.0.0.1:${first.ports.api.http}/crash`).catch(() => {});
    await p.reaches(first.runId, 'api', { state: 'dead', exitCode: 7 });
    p.define({ ...services, jobs: undefined });
    assert.deepEqual((await p.up()).started, ['api']);
    assert.equal(await p.statusOf(first.runId, 'jobs'), undefined);
    assert.equal(p.lines('order').at(-1), 'stop jobs');
  });

  test('names a failure with its last lines, keeps the rest, and goes on once that is mended', async (t) => {
    const p = await stackProject(t, (marker) => ({
      db: noting('db', marker),
      migrate: { command: 'test -e mended || { echo no such table; exit 9; }', oneShot: true, dependsOn: ['db'] },
      api: noting('api', marker, { dependsOn: ['migrate'] }),
    }));
    const { code, stderr } = await p.upCli();
    assert.equal(code, 3);
    assert.match(stderr, /service migrate exited with code 9\n +migrate \| no such table\n/);
    await assert.rejects(p.up(), { name: 'StackError', code: 'not_ready', message: /no such table/ });
    p.write('mended', '');
    await p.up();
    assert.deepEqual(p.lines('order'), ['start db', 'start api']);
  });

  test('of which nothing came up is over when up returns', async (t) => {
    const p = await stackProject(t, { api: { command: ['no-such-program'] } });
    const { code, stdout } = await p.upCli('--json');
    const { live, reason, runId } = JSON.parse(stdout);
    assert.deepEqual([code, live, (await p.runs.status(runId)).exitCode], [3, false, 3]);
    assert.match(reason, /service api could not be started\n.*no-such-program/);
  });

  test('that is taken down while it starts is no success to the up that waits', async (t) => {
    const p = await stackProject(t, (marker) => ({ db: noting('db', marker, { ready: { output: 'never' } }) }));
    p.write('order', '');
    const waiting = p.upCli();
    await until('the service to start', () => p.lines('order').includes('start db'));
    await p.runs.down(p.here);
    const { code, stderr } = await waiting;
    assert.equal(code, 3);
    assert.match(stderr, /the stack was stopped on request/);
  });

  test('is one for each directory, however many start it at once', async (t) => {
    const [a, b] = await Promise.all([1, 2].map(() => stackProject(t, (marker) => ({ db: noting('db', marker) }))));
    const ups = await Promise.all([a.up(), a.up(), a.up(), a.runs.up({ ...b.here, ownerPid: process.pid })]);
    assert.equal(new Set(ups.map(({ runId }) => runId)).size, 2);
    await a.runs.down(b.here);
    assert.deepEqual([a.lines('order'), b.lines('order')], [['start db'], ['start db', 'stop db']]);
  });

  test('leaves nothing when its supervisor is killed, and recovers even when its guardian was too', async (t) => {
    const p = await stackProject(t, (marker) => ({ api: server('api', marker) }));
    const supervisorOf = async ({ runId }) => (await p.runs.status(runId)).supervisor.pid;
    process.kill(await supervisorOf(await p.up()), 'SIGKILL');
    await until('the service to be stopped', () => p.survivors().length === 0);
    const second = await p.up();
    await killWithGuardian(await supervisorOf(second));
    const third = await p.up();
    assert.equal(isAlive(second.services[0].pid), false);
    assert.deepEqual(p.survivors(), [third.services[0].pid]);
  });

  test('restarts one service on its port, and stops one until it is asked for', async (t) => {
    const p = await stackProject(t, (marker) => ({ api: server('api', marker), db: noting('db', marker) }));
    const { runId, services, ports } = await p.up();
    const [again] = (await p.runs.restartService('api', p.here)).services;
    assert.deepEqual([again.restarts, again.ports, isAlive(services[0].pid)], [1, ports.api, false]);
    assert.equal(await fetched(ports.api.http), String(ports.api.http));
    assert.equal((await p.runs.stopService('api', p.here)).state, 'stopped');
    assert.equal(isAlive(again.pid), false);
    assert.equal((await p.runs.logs(runId, { resource: 'api' })).text, 'listening\nlistening\n');
    await assert.rejects(p.runs.restartService('apj', p.here), { code: 'no_such_run', message: /did you mean "api"/ });
    assert.deepEqual((await p.up()).started, ['api']);
    assert.deepEqual(p.lines('order'), ['start db']);
  });
});

describe('a foreground stack', { concurrency: 2 }, () => {
  test('shows labelled lines, takes a second up, and stops in reverse on SIGINT', async (t) => {
    const p = await stackProject(t, (marker) => ({
      db: noting('db', marker),
      worker: noting('worker', marker, { dependsOn: ['db'] }),
    }));
    const { child, seen, done } = p.launch(['up'], { env: { FORCE_COLOR: '1', NO_COLOR: '' } });
    await until('both to be ready', () => seen.stderr.includes('service worker is ready'));
    assert.match((await p.cli(['up'])).stdout, /worker +running +\(unchanged\)/);
    child.kill('SIGINT');
    const { signal, stdout } = await done;
    assert.equal(signal, 'SIGINT');
    assert.ok(stdout.startsWith('\x1b[36mdb     |\x1b[0m up\n\x1b[33mworker |\x1b[0m up\n'), stdout);
    assert.deepEqual(p.lines('order'), ['start db', 'start worker', 'stop worker', 'stop db']);
  });

  test('ends when all have, with the first code that is not 0, and keeps lines whole', async (t) => {
    const p = await stackProject(t);
    const { child, seen, done } = p.launch([
      ...['up', '--cmd', 'a=seq 30000', '--cmd', 'b=seq 30000; printf "${HOME:+end}"; exit 5'],
      ...['--cmd', `c=for i in $(seq 2000); do test -e go && exit 6; sleep 0.02; done`],
    ]);
    await until('the first failure', () => seen.stderr.includes('service b exited with code 5'));
    assert.equal(child.exitCode, null);
    p.write('go', '');
    const { code, stdout } = await done;
    const linesOf = (name: string) => stdout.match(new RegExp(`(?<=^${name} \\| ).*`, 'gm'));
    const numbers = Array.from({ length: 30_000 }, (_, index) => String(index + 1));
    assert.deepEqual([code, linesOf('a'), linesOf('b')], [5, numbers, [...numbers, 'end']]);
  });

  test('ends with its first service under --kill-others, and with its reader', async (t) => {
    const p = await stackProject(t);
    const sleeper = ['--cmd', `b=sleep ${p.marker}`];
    assert.equal((await p.cli(['up', '--kill-others', '--cmd', 'a=true', ...sleeper])).code, 0);
    assert.equal((await p.cli(['up', '--kill-others', '--cmd', 'a=exit 4', ...sleeper])).code, 4);
    const { child, done } = p.launch(['up', '--cmd', 'a=seq 9000000', ...sleeper]);
    child.stdout.destroy();
    assert.equal((await done).code, 130);
  });

  test('exits 3 and stops the rest when a service does not come up', async (t) => {
    const p = await stackProject(t, (marker) => ({
      db: noting('db', marker),
      api: { command: 'echo bad config; exit 1', ready: { output: 'never' }, dependsOn: ['db'] },
    }));
    const { code, stderr } = await p.cli(['up']);
    assert.deepEqual([code, p.lines('order')], [3, ['start db', 'stop db']]);
    assert.match(stderr, /service api exited with code 1 before it was ready\n +api \| bad config/);
  });
});

test('bad input starts nothing', async (t) => {
  const p = await stackProject(t);
  await assert.rejects(p.up(), { code: 'bad_suite', message: /there is no runhold\.yaml/ });
  await assert.rejects(p.up({ commands: ['npm run dev'] }), /give a name and a command/);
  await assert.rejects(p.up({ commands: ['a=true', 'a=false'] }), /two commands are named "a"/);
  await assert.rejects(p.up({ commands: ['web=true'], services: ['wep'] }), /did you mean "web"/);
  p.define({ a: { command: 'true', oneShot: true, restart: 'always' } });
  await assert.rejects(p.up(), /runhold\.yaml:1:\d+: a one-shot cannot restart always/);
  assert.deepEqual((await p.runs.list()).runs, []);
});
