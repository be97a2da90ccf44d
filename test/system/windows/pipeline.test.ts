import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runhold } from '../../support/library.js';

const node = (script: string) => [process.execPath, '-e', script];

test('a pipeline carries its bytes to the end, and fails with any stage', async () => {
  const count = node("let n = 0; process.stdin.on('data', (d) => { n += d.length; }).on('end', () => console.log(n))");
  const whole = await runhold.pipeline([node("process.stdout.write('x'.repeat(300000))"), count]);
  assert.deepEqual([whole.outcome, whole.stdout.text.trim()], ['succeeded', '300000']);
  const failed = await runhold.pipeline([node('process.exit(3)'), count]);
  assert.deepEqual([failed.outcome, failed.exitCode], ['command_failed', 3]);
});

test('one deadline stops every stage of a pipeline', async () => {
  const idle = node('setTimeout(() => {}, 60000)');
  const { outcome, tree } = await runhold.pipeline([idle, idle], { timeout: '2s', grace: '100ms' });
  assert.deepEqual([outcome, tree.empty, tree.stopped.length], ['cancelled', true, 2]);
});
