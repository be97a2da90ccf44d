import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scratchWorkspace } from '../support/mcp.js';
import { LINUX_ONLY } from '../support/system.js';

test('run and wait return when a command needs input, long before their time is up', LINUX_ONLY, async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  // The command's own limit is the shorter, so a call that waited its time out would find it ended.
  const limits = { timeoutSeconds: 30, waitSeconds: 50 };
  const asked = await call('run', { command: 'read -p "Name: " x; echo "hi $x"', pty: true, ...limits });
  const { runId, waitingFor, waiting, text } = asked;
  assert.deepEqual([waitingFor, waiting.name, waiting.prompt], ['input', 'bash', 'Name: ']);
  assert.match(text, /It is waiting for input: bash \(pid \d+\) at "Name: "\. Answer with send_input\./);
  assert.equal((await call('get_run_status', { runId })).waitingFor, 'input');
  for (const ready of [undefined, { output: 'never' }]) {
    const again = await call('wait', { runIds: [runId], ready, waitSeconds: 50 });
    assert.deepEqual([again.reason, again.waitingFor], ['input', 'input']);
  }
  const answered = await call('send_input', { runId, text: 'Ann', enter: true, until: 'hi Ann' });
  assert.equal(answered.waitingFor, undefined);

  const server = await call('run', { command: 'printf "Install? "; read x', ready: { port: 'any' }, ...limits });
  assert.deepEqual([server.ready.state, server.waiting.prompt], ['timeout', 'Install? ']);
  const matched = await call('run', { command: 'printf "Install? "; read x', ready: { output: 'Install' }, ...limits });
  assert.equal(matched.ready.state, 'ready');
});

test('a call whose time ran out names the live processes', LINUX_ONLY, async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const { runId } = await call('run', { command: 'echo up; sleep 40; :', ready: { output: 'up' }, waitSeconds: 50 });
  const names = /It has \d live process.*bash \(pid \d+, (?:sleeping|running)\)/;
  for (const ready of [undefined, { output: 'never' }]) {
    const { reason, text } = await call('wait', { runIds: [runId], ready, waitSeconds: 0.3 });
    assert.equal(reason, 'timeout');
    assert.match(text, names);
  }
});
