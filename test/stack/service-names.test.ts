import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { scratchWorkspace } from '../support/mcp.js';
import { isAlive } from '../support/processes.js';
import { noting, stackProject } from '../support/stacks.js';
import { scenario, server } from '../support/suites.js';
import { HAS_TMUX, openTerminal } from '../support/terminal.js';
import { until } from '../support/until.js';

const echoing = {
  command: 'echo "hello $$"; while read line; do echo "got $line"; [ "$line" != die ] || exit 7; done',
};

describe("a service's name", { concurrency: 2 }, () => {
  test('comes before that of a run that had ended before its stack began', async (t) => {
    const p = await stackProject(t, (marker) => ({ api: noting('api', marker), jobs: noting('jobs', marker) }));
    const idOf = async (name: string) => JSON.parse((await p.cli(['status', name, '--json'])).stdout).runId;
    await p.cli(['run', '--name', 'api', '--', 'true']);
    await p.cli(['run', '--detach', '--name', 'jobs', '--run-id', 'still-live', '--', 'sleep', p.marker]);
    const { runId } = await p.up();
    assert.deepEqual([await idOf('api'), await idOf('jobs')], [runId, 'still-live']);
    await p.cli(['cancel', 'jobs', '--wait']);
    await p.cli(['run', '--name', 'api', '--run-id', 'the-later', '--', 'true']);
    assert.deepEqual([await idOf('api'), await idOf('jobs')], ['the-later', 'still-live']);
  });

  test('works in ps, port, why, status, restart and cancel', async (t) => {
    const p = await stackProject(t, (marker) => ({ api: server('api', marker), jobs: noting('jobs', marker) }));
    const { runId, ports } = await p.up();
    const json = async (...args) => JSON.parse((await p.cli([...args, '--json'])).stdout);
    const port = ports.api.http;
    const [api, jobs] = (await json('ps')).live;
    assert.deepEqual([api.name, api.runId, api.state, api.ports, api.restarts], ['api', runId, 'running', [port], 0]);
    assert.deepEqual([jobs.name, jobs.ports, isAlive(jobs.pid)], ['jobs', [], true]);
    assert.ok(api.memoryBytes > jobs.memoryBytes);
    assert.deepEqual((await p.runs.ps()).live, []);
    assert.equal((await p.runs.ps({ all: true })).live.length, 2);
    assert.equal((await p.cli(['port', 'api.http'])).stdout, `${port}\n`);
    await assert.rejects(p.runs.port(`${runId}/api.htp`), /choose from api\.http/);
    assert.match((await p.cli(['why', `:${port}`])).stdout, new RegExp(`belongs to service api of run ${runId}`));
    assert.equal((await p.runs.why(jobs.pid)).owner.name, 'jobs');
    const stranger = await p.cli(['why', String(process.pid)]);
    assert.deepEqual([stranger.code, /^no run owns pid/.test(stranger.stdout)], [1, true]);

    assert.equal((await p.cli(['restart', 'api'])).code, 0);
    const status = await json('status', 'api');
    assert.deepEqual([status.name, status.ports, status.service.restarts, isAlive(api.pid)], ['api', [port], 1, false]);
    assert.ok(status.processes.every(({ pid }) => pid !== jobs.pid));

    await assert.rejects(p.runs.teardown(`${runId}/api`), /is a service/);
    assert.equal((await p.cli(['cancel', 'api'])).stdout, 'service api is stopped, and its tree is gone\n');
    assert.deepEqual([isAlive(status.service.pid), isAlive(jobs.pid)], [false, true]);
    await assert.rejects(p.runs.port(`${runId}/api`), /has no port now/);
    assert.deepEqual(await p.runs.why(`:${port}`).then(({ owner }) => owner), null);
    assert.match((await p.cli(['status', 'apj'])).stderr, /the services are "api", "jobs"/);
  });

  test('works in send, wait and monitor, and gives way to a run of that name', async (t) => {
    const p = await stackProject(t, (marker) => ({ repl: echoing, other: noting('other', marker) }));
    const { runId } = await p.up();
    const repl = `${runId}/repl`;
    const monitor = await p.runs.monitor({ run: repl }, { match: 'got', debounce: 0, maxEvents: 2 });
    assert.equal((await p.cli(['send', 'repl', 'one', '--enter'])).code, 0);
    assert.equal((await p.cli(['wait', 'repl', '--output', 'got'])).stdout, 'got one\n');

    await p.runs.send(repl, 'die\n');
    const ended = await p.runs.wait(repl);
    assert.deepEqual([ended.exitCode, ended.service.state], [7, 'dead']);
    await assert.rejects(p.runs.ready(repl, { output: 'never' }), /exited with code 7/);
    await assert.rejects(p.runs.send(repl, 'x'), { code: 'input_closed' });
    const seen: string[] = [];
    for await (const { lines } of monitor.observations()) {
      if (seen.push(...lines.map(({ text }) => text)) >= 2) break;
    }
    assert.deepEqual(seen, ['got one', 'got die']);
    await monitor.cancel({ wait: true });

    const { services } = await p.runs.restart(repl);
    // The line of the first attempt is in the same log, and must not count.
    assert.equal((await p.runs.ready(repl, { output: 'hello' })).line, `hello ${services[0].pid}`);
    await p.cli(['run', '--name', 'repl', '--', 'echo', 'a run']);
    assert.equal((await p.cli(['logs', 'repl'])).stdout, 'a run\n');
  });

  test('logs shows services labelled and in order, with times, and follows until the stack ends', async (t) => {
    const p = await stackProject(t, { a: echoing, long: echoing });
    const { runId } = await p.up();
    const following = p.cli(['logs', '-f']);
    const say = async (name, text) => {
      await p.runs.send(`${runId}/${name}`, `${text}\n`);
      await p.runs.ready(`${runId}/${name}`, { output: `got ${text}` });
    };
    await say('a', 1);
    await say('long', 2);
    const last = Date.now();
    await until('the next millisecond', () => Date.now() > last + 1);
    const since = new Date().toISOString();
    await say('a', 3);
    const got = ({ stdout }) => stdout.split('\n').filter((line) => line.includes('got'));
    assert.deepEqual(got(await p.cli(['logs', 'a', 'long'])), ['a    | got 1', 'long | got 2', 'a    | got 3']);
    const { stdout } = await p.cli(['logs', 'a', '--since', since, '--timestamps']);
    assert.match(stdout, /^\S+Z got 3\n$/);
    assert.ok(stdout >= since);
    assert.equal((await p.cli(['logs', '--grep', 'got [23]'])).stdout, 'long    | got 2\na       | got 3\n');
    await p.runs.down(p.here);
    assert.deepEqual(
      got(await following).map((line) => line.replace(/ +/, ' ')),
      ['a | got 1', 'long | got 2', 'a | got 3'],
    );
  });

  test('a service with a terminal takes keys, and a completed one-shot is not undone by cancel', async (t) => {
    const trapping = {
      command: "trap 'echo caught; exit' INT; echo up; read line",
      pty: true,
      ready: { output: 'up' },
    };
    const p = await stackProject(t, { trapping, once: { command: 'true', oneShot: true }, repl: echoing });
    const { runId } = await p.up();
    await p.runs.send(`${runId}/trapping`, { key: 'ctrl-c' });
    await p.runs.ready(`${runId}/trapping`, { output: 'caught' });
    const { answer, service } = await p.runs.cancel(`${runId}/once`);
    assert.deepEqual([answer, service.state], ['already-finished', 'completed']);
  });

  test('a service is not said to have ended before its last output can be read', async (t) => {
    const p = await stackProject(t, { burst: { command: 'read go; seq 1500000' }, other: echoing });
    const { runId } = await p.up();
    await p.runs.send(`${runId}/burst`, '\n');
    await p.runs.wait(`${runId}/burst`);
    assert.equal((await p.runs.logs(`${runId}/burst`, { tail: 1 })).text, '1500000\n');
  });

  test('attach talks to a service, and ends with it', { skip: !HAS_TMUX }, async (t) => {
    const p = await stackProject(t, { repl: { ...echoing, pty: true }, other: echoing });
    const { runId } = await p.up();
    const { enter, shows } = await openTerminal(t);
    enter(`runhold attach --artifacts-dir ${p.root} ${runId}/repl; echo "ended $?"`);
    await shows(/hello \d+/);
    enter('die');
    await shows(/got die[\s\S]*ended 7/);
  });

  test('a kept suite counts as running, and its services are found by name', async (t) => {
    const p = await stackProject(t);
    p.write('kept.yaml', {
      services: { api: server('api', p.marker) },
      scenarios: [scenario('nothing', 'true')],
    });
    const started = await p.cli([
      'suite',
      'kept.yaml',
      '--detach',
      '--keep-environment',
      '--owner-pid',
      String(process.pid),
    ]);
    assert.equal(started.code, 0, started.stderr);
    const id = started.stdout.trim();
    const { services } = await p.runs.wait(id);
    assert.deepEqual(
      (await p.runs.list({ state: 'running' })).runs.map(({ state }) => state),
      ['kept'],
    );
    assert.equal((await p.cli(['port', 'api'])).stdout, `${services[0].ports.http}\n`);
    await p.runs.teardown(id);
  });

  test("works in MCP's tools, whose answers lead back to the service and not to its stack", async (t) => {
    const w = scratchWorkspace(t);
    const services = { repl: echoing, other: server('other') };
    writeFileSync(join(w.folder, 'runhold.yaml'), JSON.stringify({ services }));
    const { runId } = await w.json(['up', '-d', '--owner-pid', String(process.pid)]);
    const { call } = await w.serve();
    const { ready } = await call('send_input', { runId: 'repl', text: 'x', enter: true, until: 'got x' });
    assert.equal(ready.state, 'ready');
    const again = await call('wait', { runIds: ['repl'], ready: { output: 'got x' }, waitSeconds: 0.2 });
    assert.equal(again.reason, 'timeout');
    const read = await call('read_output', { runId: 'repl' });
    assert.deepEqual([read.runId, /got x/.test(read.output)], [`${runId}/repl`, true]);
    assert.equal((await call('cancel_run', { runId: read.runId })).treeGone, true);
    assert.equal((await call('wait', { runIds: ['other'], ready: { port: 'http' } })).reason, 'ready');
  });
});
