import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchWorkspace, textOf } from '../support/mcp.js';
import { pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { killWithGuardian } from '../support/recorded.js';
import { LINUX_ONLY } from '../support/system.js';
import { until } from '../support/until.js';

const waitSeconds = 50;

test('each way of ending is a normal result that says what happened', async (t) => {
  const place = scratchWorkspace(t);
  const { call } = await place.serve();
  const literal = await call('run', { argv: ['echo', '$HOME; *'], waitSeconds });
  assert.deepEqual([literal.outcome, literal.exitCode, literal.output], ['succeeded', 0, '$HOME; *\n']);
  assert.equal((await place.json(['status', literal.runId])).outcome, 'succeeded');

  const missing = await call('run', { argv: ['./no-such-program'], waitSeconds });
  assert.deepEqual([missing.outcome, missing.verdict], ['execution_failed', 'ENV_ERROR']);
  assert.match(missing.summary, /did not start.*no-such-program/);
  assert.ok(!JSON.stringify(missing).includes(place.folder));

  const slow = await call('run', { command: 'sleep 50', timeoutSeconds: 0.2, waitSeconds });
  assert.deepEqual([slow.cause, slow.exitCode], ['deadline_exceeded', 124]);

  const seconds = uniqueSeconds();
  const leaky = await call('run', { command: `sleep ${seconds} & cat`, waitSeconds });
  assert.match(leaky.summary, /Stopped 1 leftover process/);
  assert.deepEqual(pidsMentioning(seconds), []);

  const early = await call('run', { command: 'echo no config; exit 7', ready: { port: 'any' }, waitSeconds });
  assert.deepEqual([early.ready.state, early.exitCode, early.output], ['ended', 7, 'no config\n']);
});

test('a runId returns its original run, at once, later and from another server, and starts nothing', async (t) => {
  const place = scratchWorkspace(t);
  const [first, second] = await Promise.all([place.serve(), place.serve()]);
  const request = { runId: 'only-once', command: 'echo x >> count; echo $A', env: { A: '1', B: '2' }, waitSeconds };
  const racing = await Promise.all([first, second, first, second, first].map(({ call }) => call('run', request)));
  assert.equal(racing.filter(({ existing }) => !existing).length, 1);
  const later = await second.call('run', { ...request, env: { B: '2', A: '1' }, waitSeconds: 1 });
  for (const { runId, output, exitCode } of [...racing, later]) {
    assert.deepEqual([runId, output, exitCode], ['only-once', '1\n', 0]);
  }
  assert.equal(readFileSync(join(place.folder, 'count'), 'utf8'), 'x\n');
  assert.match(
    await first.refusal('run', { ...request, env: { A: '3' } }),
    /only-once is taken by a different request/,
  );
  assert.match(await first.refusal('monitor', { runId: 'only-once', command: request.command }), /different request/);
});

test('a quota holds against calls that race, lists what is running, and is freed by a crash', async (t) => {
  const place = scratchWorkspace(t);
  const server = await place.serve({ flags: ['--max-commands', '2', '--max-monitors', '1'] });
  const start = { command: 'sleep 50', waitSeconds: 0 };
  const named = await server.call('run', { ...start, name: 'web' });
  const racing = await Promise.all([1, 2, 3, 4].map(() => server.raw('run', start)));
  assert.equal(racing.filter(({ isError }) => !isError).length, 1);
  assert.match(
    await server.refusal('run', start),
    new RegExp(`2 live commands.*${named.runId.slice(-8)} \\(web\\) running: sleep 50`, 's'),
  );
  assert.equal((await place.json(['list'])).runs.length, 2);
  assert.equal((await server.call('run', { ...start, name: 'web', reuse: true })).runId, named.runId);
  assert.match(await server.refusal('run', { ...start, name: 'web' }), new RegExp(named.runId));

  await server.call('monitor', { command: 'sleep 50' });
  assert.match(await server.refusal('monitor', { run: 'web' }), /1 live monitors/);
  assert.equal((await (await place.serve()).call('run', start)).state, 'running');

  await killWithGuardian(place.manifest(named.runId).supervisor.pid);
  // The launch before may still be reaping the root, and so may take it for abandoned at once.
  await until('the crash', async () =>
    ['crashed', 'abandoned'].includes((await server.call('get_run_status', { runId: 'web' })).state),
  );
  assert.equal((await server.call('run', start)).state, 'running');
  assert.equal((await server.call('cancel_run', { runId: named.runId })).treeGone, true);
});

test('a server starts only inside its workspace, and sees only what started there', async (t) => {
  const place = scratchWorkspace(t);
  const [inside, beside] = ['app', 'app-2'].map((name) => join(place.folder, name));
  for (const folder of [join(inside, 'sub'), beside, join(place.folder, '.git')])
    mkdirSync(folder, { recursive: true });
  symlinkSync(beside, join(inside, 'link'));
  writeFileSync(join(inside, 'file'), '');
  const server = await place.serve({ flags: ['--workspace', 'app'] });

  for (const cwd of ['..', '../app-2', 'link', beside]) {
    for (const [tool, args] of Object.entries({
      run: { command: 'true' },
      monitor: { command: 'true' },
      run_suite: { path: '.' },
    })) {
      assert.match(await server.refusal(tool, { ...args, cwd }), /cwd .* outside the workspace/);
    }
  }
  assert.match(await server.refusal('run_suite', { path: 'link' }), /path .* outside the workspace/);
  assert.match(await server.refusal('run', { command: 'true', cwd: 'file' }), /not a directory/);
  assert.match(await server.refusal('run', { command: 'true', cwd: 'gone' }), /^cwd cannot be "gone"/);
  assert.equal(existsSync(place.root), false);

  const own = await server.call('run', { command: 'pwd', cwd: 'sub', waitSeconds });
  assert.equal(own.output, `${inside}/sub\n`);
  const status = await server.call('get_run_status', { runId: own.runId });
  assert.equal(status.cwd, 'sub');
  assert.ok(!JSON.stringify(status).includes(place.folder));

  const foreign = await place.detach(['--name', 'web', '--shell', '--', 'sleep 50'], { cwd: beside });
  const asks = (runId: string) => ({
    ...{ wait: { runIds: [runId] }, read_output: { runId }, send_input: { runId, eof: true }, monitor: { run: runId } },
    ...{ cancel_run: { runId }, get_run_status: { runId }, get_run_events: { runId }, get_run_artifacts: { runId } },
  });
  for (const id of [foreign, foreign.slice(-8), 'web', 'never-was', `../runs/${foreign}`]) {
    for (const [tool, args] of Object.entries(asks(id))) {
      assert.equal(
        await server.refusal(tool, args),
        `run "${id}" was not found in this workspace: list_runs shows those there are`,
      );
    }
  }
  for (const reuse of [true, false]) {
    const taken = await server.refusal('run', { command: 'sleep 50', name: 'web', reuse, cwd: '.' });
    assert.ok(taken.includes('outside this workspace') && !taken.includes(foreign), taken);
  }
  await assert.rejects(server.client.readResource({ uri: `runhold://runs/${foreign}/log` }), /not found/);
  assert.deepEqual(
    (await server.call('list_runs')).runs.map(({ runId }) => runId),
    [own.runId],
  );
  assert.equal(place.manifest(foreign).stopRequested, false);
});

test('the three starting tools hand on one environment, and no result shows a value of it', async (t) => {
  const place = scratchWorkspace(t);
  const env = { KEPT: 'kept-value', WITHHELD: 'withheld-value' };
  const server = await place.serve({ flags: ['--inherit-env', 'PATH,KEPT'], env });
  const command = 'echo "[$KEPT|$WITHHELD|$GIVEN|$API_TOKEN]"';
  writeFileSync(
    join(place.folder, 'env.json'),
    JSON.stringify({ scenarios: [{ name: 'env', steps: [{ run: command }] }] }),
  );
  const given = { GIVEN: 'given-value', API_TOKEN: 'tok-0123456789' };
  for (const [tool, args] of Object.entries({
    run: { command },
    monitor: { command },
    run_suite: { path: 'env.json' },
  })) {
    const { runId } = await server.call(tool, { ...args, env: given });
    await place.ended(runId);
    const { output } = await server.call('read_output', { runId });
    assert.match(output, /\[kept-value\|\|given-value\|/, tool);
    assert.ok(!output.includes(given.API_TOKEN));
    await server.call('list_runs');
    for (const reader of ['get_run_status', 'get_run_events', 'get_run_artifacts', 'list_runs']) {
      const result = await server.raw(reader, reader === 'list_runs' ? {} : { runId });
      assert.doesNotMatch(JSON.stringify(result), /-value|tok-0/, textOf(result));
    }
  }
});

test('a bad argument is a tool error that names the field and the range', async (t) => {
  const place = scratchWorkspace(t);
  const { refusal } = await place.serve();
  const command = 'true';
  const cases: [string, object, RegExp][] = [
    ['run', {}, /one of command and argv/],
    ['run', { command, argv: ['true'] }, /one of command and argv/],
    ['run', { command, waitSeconds: -1 }, /waitSeconds.* 0 or more/],
    ['run', { command, restart: true }, /restart needs a name/],
    ['run', { command, ready: { port: 'http' } }, /port cannot be "http".* 1 to 65535/],
    ['run', { command, waitSeconds: '5' }, /waitSeconds.* 0 or more/],
    ['run', { command, timeoutSeconds: 0 }, /timeoutSeconds.* 0.001 to/],
    ['run', { command, timeout: 5 }, /"timeout".*timeoutSeconds/],
    ['run', { command, runId: 'UPPER-CASE' }, /runId.* 8 to 64/],
    ['run', { command, lifetime: 'forever' }, /lifetime.*host.*detached/],
    ['run', { command, ready: {} }, /ready.*port, url or output/],
    ['run', { command, ready: { port: 70000 } }, /ready.port.* 1 to 65535/],
    ['run', { command, ready: { output: '(?=x)' } }, /output.*lookaround/],
    ['run', { command, reuse: true }, /reuse.*name/],
    ['run', { command, labels: { 'io.runhold.x': '' } }, /label.*reserved/],
    ['monitor', { command, debounceSeconds: 0.5 }, /debounceSeconds.* 1 to 600/],
    ['monitor', { command, run: 'web' }, /leave out command/],
    ['monitor', {}, /command, argv and run/],
    ['read_output', { runId: 'x', tailLines: 5001 }, /tailLines.* 1 to 5000/],
    ['read_output', { runId: 'x', tailLines: 1, headLines: 1 }, /tailLines and headLines/],
    ['wait', { runIds: [] }, /runIds.* 1 to 12/],
    ['send_input', { runId: 'x' }, /text, enter, keys or eof/],
    ['list_runs', { cursor: 'x' }, /cursor.*list_runs/],
    ['run_suite', { path: 'none.yaml' }, /"none.yaml" does not exist/],
    ['run_suite', { path: '.', keepEnvironment: '9h' }, /keepEnvironment.*8h/],
    ['run_suite', { path: '.', keepEnvironment: '30' }, /keepEnvironment.*unit/],
  ];
  const env = Object.fromEntries(Array.from({ length: 3000 }, (_, n) => [`V${n}`, n]));
  for (const args of [{ env }, { ready: { ['k'.repeat(100_000)]: 1 } }]) {
    assert.ok((await refusal('run', { command, ...args })).length < 4000);
  }
  assert.match(await refusal('wait', { runIds: ['<task-notification>'] }), /&lt;task-notification>/);
  for (const [tool, args, message] of cases) assert.match(await refusal(tool, args), message);
  assert.deepEqual((await place.json(['list'])).runs, []);
});

test("a remedy names a tool's arguments, and no flag of the CLI", async (t) => {
  const place = scratchWorkspace(t);
  const { call, refusal, sleeper } = await place.serve();
  const closed = await sleeper();
  assert.match(await refusal('send_input', { runId: closed.runId, text: 'x' }), /with stdin "open" or pty$/);
  const piped = await sleeper({ stdin: 'open' });
  assert.match(
    await refusal('send_input', { runId: piped.runId, keys: ['ctrl-c'] }),
    /with pty has that key; use eof /,
  );
  writeFileSync(join(place.folder, 'a.json'), '{"scenarios":[{"name":"a","steps":[{"run":"true"}]}]}');
  const { runId } = await call('run_suite', { path: 'a.json', waitSeconds });
  assert.match(await refusal('read_output', { runId, resource: 'db' }), /with captureLogs always/);
});

test(
  'a server has its threads from the start, since its commands may use up the process limit',
  LINUX_ONLY,
  async (t) => {
    const server = await scratchWorkspace(t).serve();
    const threads = () => readdirSync(`/proc/${server.pid}/task`).length;
    const atStart = threads();
    await server.call('run', { command: 'sleep 0.1', waitSeconds: 0 });
    await until('its notification', async () => (await server.call('list_runs')).notifications !== undefined);
    await server.call('list_runs');
    assert.equal(threads(), atStart);
  },
);
