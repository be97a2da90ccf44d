// What a model pays for: the list of tools, the frame of a result, and turns.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CLIENTS, scratchWorkspace } from '../support/mcp.js';
import { gate } from '../support/recorded.js';

const waitSeconds = 50;
const sizeOf = (value) => Buffer.byteLength(JSON.stringify(value));
const listed = (tools) => tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));

test('the tools fit their budgets, and have their defaults and ranges in words', async (t) => {
  const place = scratchWorkspace(t);
  const [all, core] = await Promise.all([
    place.serve(),
    place.serve({ flags: ['--tools', 'core', '--max-wait', '30m'] }),
  ]);
  const sizes = [sizeOf(listed(all.tools)), sizeOf(listed(core.tools))];
  t.diagnostic(`bytes of all tools and of the core: ${sizes}`);
  assert.ok(sizes[0] <= 11_100 && sizes[1] < 4600, String(sizes));
  assert.deepEqual(
    core.tools.map(({ name }) => name),
    ['run', 'wait', 'read_output', 'send_input', 'cancel_run'],
  );
  const said = [JSON.stringify(listed(core.tools)), core.client.getInstructions()];
  said.push(await core.refusal('read_output', { runId: 'none' }));
  assert.doesNotMatch(said.join(), /list_runs|get_run|run_suite/);

  const field = ({ tools }, tool, name) => tools.find((each) => each.name === tool).inputSchema.properties[name];
  assert.deepEqual(field(all, 'list_runs', 'limit'), { type: 'integer', description: '1-100. Default 20' });
  assert.equal(field(all, 'run', 'waitSeconds').description, 'Default 10, most 55');
  assert.equal(field(core, 'run', 'waitSeconds').description, 'Default 10, most 1800');
});

test('a known client gets only the copy that its model sees, and --results overrides that', async (t) => {
  const place = scratchWorkspace(t);
  const cases: [object, string][] = [
    [{ name: 'gemini-cli-mcp-client', kind: CLIENTS[0] }, 'text'],
    [{ name: 'qwen-cli-mcp-client-runhold', kind: CLIENTS[2] }, 'text'],
    [{ name: 'codex-mcp-client' }, 'structured'],
    [{ name: 'codex-mcp-client', flags: ['--results', 'both'] }, 'text structured'],
  ];
  for (const [client, copies] of cases) {
    const server = await place.serve(client);
    const { content, structuredContent } = await server.raw('run', { command: 'printf hi', waitSeconds });
    assert.equal([content.length > 0 && 'text', structuredContent && 'structured'].filter(Boolean).join(' '), copies);
    // These two frames are about 14 and 40 tokens, and must stay within 20 and 50.
    if (copies === 'text') assert.match(content[0].text, /^Run [0-9a-f]{8} exited with code 0\.\n\nhi$/);
    if (copies !== 'structured') continue;
    const { runId, ...rest } = structuredContent;
    const ending = { state: 'completed', outcome: 'succeeded', verdict: 'PASS', exitCode: 0 };
    assert.deepEqual(rest, { summary: 'It exited with code 0.', ...ending, output: 'hi' });
    assert.equal(runId.length, 8);

    const { wait, open } = gate();
    await server.call('run', { command: wait, name: 'late', waitSeconds: 0 });
    open();
    await place.runhold(['wait', 'late']);
    const later = await server.raw('read_output', { runId });
    assert.deepEqual([later.content, later.structuredContent.output], [[], 'hi']);
    assert.match(later.structuredContent.notifications[0], /run late exited/);
  }
});

test('15 KB of output fits a default result, and maxBytes moves the limit', async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const command = `yes ${'x'.repeat(59)} | head -n 256`;
  const whole = await call('run', { command, waitSeconds });
  assert.deepEqual([whole.output.length, whole.leftOut], [15 * 1024, undefined]);
  const cut = await call('run', { command, maxBytes: 2000, waitSeconds });
  assert.match(cut.summary, /read_output \{"runId":"[0-9a-f]{8}","cursor".*grep/);
  assert.equal(cut.text.split(cut.leftOut.cursor).length, 2);
  assert.equal((await call('run', { command: 'seq 10000', maxBytes: 70_000, waitSeconds })).leftOut, undefined);
});

test('a wait is cut to --max-wait, null means not given, and a port may be text', async (t) => {
  const place = scratchWorkspace(t);
  const [hasty, patient] = await Promise.all([place.serve({ flags: ['--max-wait', '0.2'] }), place.serve()]);
  const going = await hasty.call('run', { command: 'sleep 50', name: 'nap', waitSeconds: 1e9, cwd: null, argv: null });
  assert.match(going.summary, /still running.* wait \{"runIds":\["nap"\]\}/);
  assert.equal((await hasty.call('wait', { runIds: ['nap'], cursor: null })).reason, 'timeout');

  const script = `http.createServer((_, r) => r.writeHead(418).end()).listen(0, '127.0.0.1'); setTimeout(process.exit, 50000)`;
  const argv = [process.execPath, '-e', script];
  const { runId, ready } = await patient.call('run', { argv, ready: { port: 'any', url: null }, waitSeconds });
  const url = `http://127.0.0.1:${ready.port}/`;
  for (const again of [{ port: String(ready.port) }, { port: [String(ready.port)] }, { url, status: 418 }]) {
    assert.equal((await patient.call('wait', { runIds: [runId], ready: again })).reason, 'ready');
  }
});
