import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CLIENTS, MODERN, OLD_SDK, scratchWorkspace } from '../support/mcp.js';
import { isAlive } from '../support/processes.js';

const DEV_SERVER = `
const server = require('node:http').createServer((request, response) => {
  console.log('GET ' + request.url);
  response.end('hello');
});
server.listen(0, '127.0.0.1', () => console.log('listening'));
setTimeout(process.exit, 55000);
`;
const FAILING_TEST = `require('node:test')('adds', () => require('node:assert').equal(1 + 1, 3));`;

for (const kind of CLIENTS) {
  test(`an agent's whole story, through ${kind}`, async (t) => {
    const place = scratchWorkspace(t);
    writeFileSync(join(place.folder, 'dev.js'), DEV_SERVER);
    writeFileSync(join(place.folder, 'sum.test.js'), FAILING_TEST);
    const first = await place.serve({ kind });
    if (kind !== OLD_SDK) {
      assert.equal(first.client.getNegotiatedProtocolVersion(), kind === MODERN ? '2026-07-28' : '2025-11-25');
    }

    const dev = { argv: [process.execPath, 'dev.js'], name: 'web', reuse: true, ready: { port: 'any' } };
    const started = await first.call('run', { ...dev, waitSeconds: 0 });
    const { runId } = started;
    const up = await first.call('wait', {
      runIds: ['web'],
      ready: { port: 'any', output: started.output ? null : 'listening' },
    });
    assert.deepEqual(
      [up.reason, up.runId, up.state, started.output + up.output],
      ['ready', runId, 'running', 'listening\n'],
    );
    const visit = async (path: string) => (await fetch(`http://127.0.0.1:${up.ready.port}${path}`)).text();
    const again = await first.call('run', { ...dev, waitSeconds: 50 });
    assert.deepEqual([again.runId, again.existing, again.ready.state], [runId, true, 'ready']);

    const tests = await first.call('run', {
      argv: [process.execPath, '--test', 'sum.test.js'],
      env: { NODE_TEST_CONTEXT: null },
      waitSeconds: 50,
    });
    assert.deepEqual([tests.outcome, tests.verdict, tests.exitCode], ['command_failed', 'FAIL', 1]);
    assert.match(tests.output, /2 == 3/);
    assert.match(tests.text, /exited with code 1.*2 == 3/s);

    await visit('/one');
    const one = await first.call('wait', { runIds: [runId], cursor: up.nextCursor, ready: { output: 'GET' } });
    assert.equal(one.output, 'GET /one\n');

    const command = 'printf "Name? "; read name; echo "Hello, $name"';
    const prompt = await first.call('run', { command, pty: true, ready: { output: 'Name\\?' }, waitSeconds: 50 });
    const answer = await first.call('send_input', { runId: prompt.runId, text: 'Ada', enter: true });
    const rest = await first.call('wait', { runIds: [prompt.runId], cursor: answer.nextCursor });
    assert.deepEqual([answer.output + rest.output, rest.exitCode], ['Ada\nHello, Ada\n', 0]);

    const before = await first.call('get_run_status', { runId });
    assert.deepEqual(before.ports, [up.ready.port]);
    await first.end('SIGKILL');
    assert.equal(await visit('/unwatched'), 'hello');

    const second = await place.serve({ kind });
    const listed = await second.call('list_runs', { state: 'running' });
    assert.deepEqual(
      listed.runs.map((run) => [run.runId, run.name]),
      [[runId, 'web']],
    );
    assert.deepEqual((await second.call('get_run_status', { runId })).receipt, before.receipt);
    await visit('/back');
    await second.call('wait', { runIds: ['web'], ready: { output: '/back' } });
    const since = await second.call('read_output', { runId, cursor: one.nextCursor });
    assert.equal(since.output, 'GET /unwatched\nGET /back\n');
    assert.equal((await second.call('get_run_status', { runId: tests.runId })).exitCode, 1);

    const other = await second.sleeper();
    const cancelled = await second.call('cancel_run', { runId: other.runId });
    assert.deepEqual([cancelled.treeGone, cancelled.cause, other.tree()], [true, 'user_request', []]);
    await second.client.close();
    const last = await place.ended(runId);
    assert.deepEqual([last.cause, last.teardown, isAlive(before.receipt.pid)], ['owner_shutdown', 'confirmed', false]);
    assert.deepEqual([first.seen.stderr, second.seen.stderr, second.seen.faults], ['', '', []]);
  });
}
