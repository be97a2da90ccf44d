import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { INSTRUCTIONS } from '../../src/mcp/tools.js';
import { OLD_SDK, scratchWorkspace } from '../support/mcp.js';
import { REPO } from '../support/paths.js';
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
    'cancel_run monitor run run_suite send_input',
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

test('bad flags are refused on stderr, with exit 2', async (t) => {
  const place = scratchWorkspace(t);
  for (const flags of [
    ['--workspace', 'none'],
    ['--lease', 'soon'],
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
