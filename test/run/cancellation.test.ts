import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { runhold, sh, startSh } from '../support/library.js';
import { scratch } from '../support/paths.js';
import { isAlive } from '../support/processes.js';
import { until } from '../support/until.js';

const { run, start, RunError } = runhold;
const STUBBORN = 'trap "" TERM; echo ready; exec sleep 50';
const blockFor = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const ending = ({ outcome, cause, exitCode }) => [outcome, cause, exitCode];

describe('cancellation', { concurrency: true }, () => {
  test('a handle follows the phases, and every waiter gets the one report', async () => {
    const handle = start('sleep', ['50']);
    assert.deepEqual([handle.phase, isAlive(handle.pid)], ['running', true]);
    assert.deepEqual([handle.cancel(), handle.phase, handle.cancel()], ['accepted', 'finalizing', 'accepted']);
    const [report, again] = await Promise.all([handle.done, handle.done]);
    assert.equal(report, again);
    assert.deepEqual(
      [handle.phase, handle.cancel(), report.id, isAlive(handle.pid)],
      ['finished', 'too_late', handle.id, false],
    );
    assert.deepEqual(ending(report), ['cancelled', 'user_request', 130]);
    assert.deepEqual(report.termination, { kind: 'signaled', signal: 'SIGTERM' });
  });

  test('an input that never waits does not starve the host', async () => {
    const stop = new AbortController();
    const giveUpAt = Date.now() + 30_000;
    let gaveUp = false;
    async function* input() {
      setTimeout(() => stop.abort());
      // An empty chunk stands for one that the command takes at once: the pipe never fills.
      while (!stop.signal.aborted && !gaveUp) {
        yield '';
        gaveUp = Date.now() > giveUpAt;
      }
    }
    const report = await run('sleep', ['50'], { input: input(), signal: stop.signal });
    assert.deepEqual([report.cause, gaveUp], ['user_request', false]);
  });

  test('disposal cancels as owner_shutdown and waits', async () => {
    let handle;
    {
      await using held = start('sleep', ['50']);
      handle = held;
    }
    assert.equal(handle.phase, 'finished');
    assert.deepEqual(ending(await handle.done), ['cancelled', 'owner_shutdown', 130]);
  });

  test('a timeout cancels, and one too long for a timer does not', async () => {
    assert.deepEqual(ending(await run('sleep', ['50'], { timeout: '50ms' })), ['cancelled', 'deadline_exceeded', 124]);
    assert.equal((await run('sleep', ['0.05'], { timeout: '100d' })).outcome, 'succeeded');
  });

  test('nothing starts after an abort or a deadline', async () => {
    const marker = join(scratch(), 'ran');
    for (const options of [{ signal: AbortSignal.abort() }, { timeout: 0.0001 }]) {
      const { outcome, termination } = await run('touch', [marker], options);
      assert.deepEqual([outcome, termination, existsSync(marker)], ['cancelled', { kind: 'not_started' }, false]);
    }
  });

  test('a command that exits 0 when told to stop was still cancelled', async () => {
    const handle = await startSh('trap "exit 0" TERM; echo ready; while :; do sleep 50 & wait; done', { grace: 500 });
    handle.cancel();
    const { outcome, termination } = await handle.done;
    assert.deepEqual([outcome, termination], ['cancelled', { kind: 'exited', code: 0 }]);
  });

  test('a cancellation after the command has ended is too late', async () => {
    const handle = start('sh', ['-c', 'trap "" TERM; sleep 50 &'], { grace: 1000 });
    await until('finalization', () => handle.phase === 'finalizing');
    assert.equal(handle.cancel(), 'too_late');
    assert.deepEqual(ending(await handle.done), ['succeeded', undefined, 0]);
  });

  test('the first cause stays, and repeating it neither skips the grace nor extends it', async () => {
    const handle = await startSh(STUBBORN, { grace: 400 });
    const began = performance.now();
    const disposal = handle[Symbol.asyncDispose]();
    await until('the end', () => handle.cancel() === 'too_late');
    await disposal;
    const { cause, termination } = await handle.done;
    assert.deepEqual([cause, termination.signal], ['owner_shutdown', 'SIGKILL']);
    assert.ok(performance.now() - began >= 400);
  });

  test('many runs share one signal without a warning', async (t) => {
    const warn = t.mock.fn();
    process.on('warning', warn);
    const controller = new AbortController();
    const runs = Array.from({ length: 20 }, () => run('sleep', ['50'], { signal: controller.signal }));
    controller.abort();
    for (const report of await Promise.all(runs)) assert.equal(report.cause, 'user_request');
    assert.equal(warn.mock.callCount(), 0);
  });

  test('check throws the report, with the reason of an abort as its cause', async () => {
    assert.equal((await run('true', { check: true })).outcome, 'succeeded');
    const failure = await sh('exit 3', { check: true }).catch((error) => error);
    assert.ok(failure instanceof RunError);
    assert.deepEqual([failure.message.split('\n')[0], failure.report.exitCode], ['"sh" exited with code 3', 3]);
    const reason = new Error('enough');
    await assert.rejects(run('true', { check: true, signal: AbortSignal.abort(reason) }), { cause: reason });
  });

  test('check throws when the default limit cut something, but not a chosen one', async () => {
    const args = ['-c', String(17 << 20), '/dev/zero'];
    await assert.rejects(run('head', args, { check: true }), /more than the default 16 MiB/);
    assert.equal((await run('head', args, { check: true, maxOutput: '1KiB' })).stdout.bytes.length, 1024);
  });

  test('silence cancels', async () => {
    assert.deepEqual(ending(await sh('echo; sleep 50', { idleTimeout: 100 })), ['cancelled', 'deadline_exceeded', 124]);
  });
});

test('a deadline comes before a cancellation although its timer never ran', async () => {
  const handle = start('sleep', ['50'], { timeout: 20 });
  blockFor(60);
  handle.cancel();
  assert.deepEqual(ending(await handle.done), ['cancelled', 'deadline_exceeded', 124]);
});

test('output that came while the host was busy is not silence', async () => {
  await new Promise(setImmediate);
  const talker = start('sh', ['-c', 'sleep 0.1; echo; sleep 1.5'], { idleTimeout: 1400 });
  blockFor(1500);
  assert.equal((await talker.done).outcome, 'succeeded');
});
