import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { INSTRUCTIONS } from '../../src/mcp/tools.js';
import { LEGACY, MODERN, OLD_SDK, scratchWorkspace } from '../support/mcp.js';
import { REPO } from '../support/paths.js';
import { gate } from '../support/recorded.js';
import { until } from '../support/until.js';

test('the tools have schemas and honest annotations', async (t) => {
  const { tools, client } = await scratchWorkspace(t).serve({ kind: OLD_SDK });
  const namesOf = (wanted) =>
    tools
      .filter(wanted)
      .map(({ name }) => name)
      .sort()
      .join(' ');
  assert.equal(
    namesOf(({ annotations }) => annotations.destructiveHint),
    'cancel_run monitor run run_suite send_input stack',
  );
  assert.equal(
    namesOf(({ annotations }) => annotations.readOnlyHint),
    'get_run_artifacts get_run_events get_run_status list_runs read_output wait',
  );
  assert.equal(
    namesOf(({ outputSchema }) => outputSchema?.type !== 'object'),
    '',
  );
  assert.equal(client.getInstructions(), INSTRUCTIONS);
  assert.ok(readFileSync(join(REPO, 'docs/mcp.md'), 'utf8').includes(INSTRUCTIONS));
});

test('stdout carries protocol only, beside a flood and after lines that are none', async (t) => {
  const place = scratchWorkspace(t);
  const { child, seen, done } = place.launch(['mcp'], { input: null });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const messages = () =>
    seen.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const answer = (id: number) => until(`answer ${id}`, () => messages().find((message) => message.id === id));
  const call = (id: number, name: string, args) =>
    send({ id, method: 'tools/call', params: { name, arguments: args } });

  const clientInfo = { name: 'by hand', version: '1' };
  send({ id: 1, method: 'initialize', params: { protocolVersion: '2024-11-05', capabilities: {}, clientInfo } });
  assert.equal((await answer(1)).result.protocolVersion, '2024-11-05');
  send({ method: 'notifications/initialized' });
  child.stdin.write('not json\n{"jsonrpc":"1.0"}\n');
  const forged = '{"jsonrpc":"2.0","id":99,"result":{}}';
  const command = `yes '${forged}' | head -c 100000000 | tee /dev/stderr; echo x > /dev/stdout; echo x > /dev/tty; cat`;
  call(2, 'run', { runId: 'the-flood', command, waitSeconds: 0 });
  await answer(2);
  for (let id = 10; id < 60; id++) call(id, 'read_output', { runId: 'the-flood' });
  call(3, 'wait', { runIds: ['the-flood'], waitSeconds: 50 });
  const { structuredContent } = (await answer(3)).result;
  assert.ok(structuredContent.reason === 'ended' && structuredContent.lostBytes > 0);
  child.stdin.end();

  assert.equal((await done).code, 0);
  assert.ok(seen.stdout.endsWith('\n'));
  assert.equal(messages().length, 53);
  for (const { jsonrpc, id, result } of messages()) assert.ok(jsonrpc === '2.0' && id !== 99 && !result.isError);
});

for (const kind of [MODERN, LEGACY]) {
  test(`a subscription may come before its run, and a bad escape is no such resource, through ${kind}`, async (t) => {
    const { client, call } = await scratchWorkspace(t).serve({ kind });
    const uri = 'runhold://runs/yet-to-come/log';
    let heard = 0;
    client.setNotificationHandler('notifications/resources/updated', () => heard++);
    await (kind === MODERN ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
    const { wait, open } = gate();
    await call('run', { runId: 'yet-to-come', command: `${wait}; echo hello; sleep 50`, waitSeconds: 0 });
    await until('its start', () => heard === 1);
    open();
    await until('its output', () => heard === 2);
    await assert.rejects(client.readResource({ uri: 'runhold://runs/yet-to-come/reports/%zz' }), /bad percent escape/);
  });
}

test('taskIds need the extension, and a task lasts as long as its root keeps it', async (t) => {
  const place = scratchWorkspace(t);
  const env = { RUNHOLD_ARTIFACTS_DIR: '', XDG_DATA_HOME: join(place.folder, 'data'), HOME: place.folder };
  const { child, seen, done } = place.launch(['mcp'], { input: null, env });
  async function ask(id: number, method: string, params, extensions = {}) {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientInfo': { name: 'by hand', version: '1' },
      'io.modelcontextprotocol/clientCapabilities': { extensions },
    };
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params: { ...params, _meta } })}\n`);
    const lines = () => seen.stdout.split('\n').slice(0, -1);
    return until(`answer ${id}`, () =>
      lines()
        .map((line) => JSON.parse(line))
        .find((message) => message.id === id),
    );
  }
  t.after(() => child.stdin.end() && done);
  const { error } = await ask(1, 'subscriptions/listen', { notifications: { taskIds: ['any'] } });
  const tasks = { 'io.modelcontextprotocol/tasks': {} };
  assert.deepEqual([error.code, error.data.requiredCapabilities.extensions], [-32021, tasks]);
  const call = { name: 'run', arguments: { command: 'sleep 50', waitSeconds: 0 } };
  const { result } = await ask(2, 'tools/call', call, tasks);
  assert.equal(Math.floor(result.ttlMs / 3_600_000), 24);
});

test('bad flags are refused on stderr, with exit 2', async (t) => {
  const place = scratchWorkspace(t);
  for (const flags of [
    ['--workspace', 'none'],
    ['--lease', 'soon'],
    ['--max-wait', '0'],
    ['--tools', 'some'],
    ['--max-commands', '-1'],
    ['--inherit-env', 'A=hidden'],
  ]) {
    const { code, stdout, stderr } = await place.runhold(['mcp', ...flags]);
    assert.deepEqual([code, stdout], [2, '']);
    assert.ok(stderr.includes(flags[0].slice(2)) && !stderr.includes('hidden'), stderr);
  }
  assert.deepEqual(await place.runhold(['mcp']), { code: 0, signal: null, stdout: '', stderr: '' });
});

test("no other verb loads the protocol's SDK", () => {
  const has = (name: string) => readFileSync(join(REPO, 'dist', name), 'utf8').includes('server/discover');
  const scripts = readdirSync(join(REPO, 'dist')).filter((name) => /\.m?js$/.test(name));
  for (const name of ['cli.bundle.js', 'index.js', 'index.rest.js']) assert.ok(scripts.includes(name), name);
  assert.deepEqual(scripts.filter(has), ['mcp.bundle.js']);
});
