import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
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

test('a wait for a pattern that is repeated at a prompt waits for it', LINUX_ONLY, async (t) => {
  const { folder, serve } = scratchWorkspace(t);
  const { call } = await serve();
  execFileSync('mkfifo', [join(folder, 'news')]);
  const news = openSync(join(folder, 'news'), 'r+');
  t.after(() => closeSync(news));
  const { runId } = await call('run', { command: 'cat news & read -p "Stop? " x', pty: true, waitSeconds: 50 });
  const wait = () => call('wait', { runIds: [runId], ready: { output: 'built' }, waitSeconds: 50 });
  assert.match((await wait()).summary, /Another wait for this pattern/);
  const second = wait();
  assert.equal(await Promise.race([second, delay(1000, 'waiting')]), 'waiting');
  writeFileSync(news, 'built\n');
  assert.equal((await second).reason, 'ready');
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
