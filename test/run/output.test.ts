import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { runhold, sh } from '../support/library.js';
import { pidsMentioning, uniqueSeconds } from '../support/processes.js';

const { run } = runhold;
const never = () => new Promise(() => {});

describe('output', { concurrency: true }, () => {
  test('both streams drain at once, each to its own limit, with witnesses past it', async () => {
    const flood = 'head -c 3000000 /dev/zero';
    const script = `(printf A; ${flood}; printf needle; ${flood}; printf Z) >&2 & ${flood}; wait`;
    const { stdout, stderr, witnesses } = await sh(script, { maxOutput: 2, witnesses: ['needle', 'absent'] });
    assert.deepEqual([stdout.bytesSeen, stdout.truncated], [3e6, true]);
    assert.equal(stderr.text, 'A\n[runhold: 6000006 bytes left out]\nZ');
    assert.deepEqual(witnesses, [{ text: 'needle', stream: 'stderr', offset: 3_000_001 }]);
  });

  test('what a leftover writes after the command has exited is kept', async () => {
    const { stdout } = await sh('(trap "echo late; exit" TERM; sleep 50 & wait) & echo early');
    assert.equal(stdout.text, 'early\nlate\n');
  });

  test('a slow observer sees every byte in order, one chunk at a time, and may keep them', async () => {
    const chunks = [];
    let busy = false;
    const onOutput = async (chunk) => {
      assert.equal(busy, false);
      busy = true;
      await delay(5);
      chunks.push(chunk);
      busy = false;
    };
    const { outcome, stdout } = await run('seq', ['500000'], { onOutput });
    assert.equal(outcome, 'succeeded');
    assert.ok(Buffer.concat(chunks).equals(stdout.bytes) && stdout.text.endsWith('\n500000\n'));
  });

  test('a paused pipe holds the command back, and the pause is not silence', async () => {
    let pause = delay(1500);
    const onOutput = () =>
      pause?.then(() => {
        pause = undefined;
      });
    const script = 'head -c 8000000 /dev/zero';
    const { outcome, usage } = await sh(script, { onOutput, idleTimeout: 1000 });
    assert.equal(outcome, 'succeeded');
    assert.ok(usage.wallMs > 1400);
  });

  test('an observer that hangs costs no memory and cannot hold up the end past the timeout', async () => {
    const { cause, stdout, errors } = await run('yes', { onOutput: never, timeout: 300, grace: 0 });
    assert.deepEqual([cause, errors.map(({ stage }) => stage)], ['deadline_exceeded', ['output']]);
    assert.ok(stdout.bytesSeen <= 2 << 20);
    const report = await run('echo', ['hi'], { onOutput: never, timeout: 1500, grace: 0 });
    assert.deepEqual([report.outcome, report.termination.code, report.stdout.text], ['execution_failed', 0, 'hi\n']);
  });

  const failure = new Error('no room');
  const observers = {
    throws: () => {
      throw failure;
    },
    rejects: () => Promise.reject(failure),
  };
  for (const [name, onOutput] of Object.entries(observers)) {
    test(`an observer that ${name} stops the tree`, async () => {
      const seconds = uniqueSeconds();
      const { outcome, exitCode, stopReason, stdout, errors } = await sh(
        'echo hi; exec sleep $1',
        { onOutput },
        seconds,
      );
      assert.deepEqual(
        [outcome, exitCode, stdout.text, pidsMentioning(seconds)],
        ['execution_failed', 125, 'hi\n', []],
      );
      assert.deepEqual(errors, [{ stage: 'output', message: 'the output observer failed: no room' }]);
      assert.equal(stopReason, 'internal-error');
    });
  }
});
