import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sh } from '../support/library.js';
import { scratchRoot } from '../support/recorded.js';

const ALTERNATE = 'i=0; while [ $i -lt 300 ]; do echo out $i; echo err $i >&2; i=$((i+1)); done';
const IN_ORDER = Array.from({ length: 300 }, (_, i) => `out ${i}\nerr ${i}\n`).join('');

test('merged streams keep their true order, and are all stdout', async () => {
  const { stdout, stderr } = await sh(ALTERNATE, { stderr: 'stdout' });
  assert.equal(stdout.text, IN_ORDER);
  assert.equal(stderr.bytesSeen, 0);
});

test('the CLI merges them in the foreground, in a recording and in a detached run', async () => {
  const at = scratchRoot();
  const runs = await at.open();
  const merged = (...flags) => at.runhold(['run', '--merge-stderr', ...flags, '--', 'sh', '-c', ALTERNATE]);
  assert.equal((await merged()).stdout, IN_ORDER);
  assert.equal((await merged('--run-id', 'foreground')).stdout, IN_ORDER);
  await merged('--detach', '--run-id', 'detached');
  await runs.start('sh', ['-c', ALTERNATE], { stderr: 'stdout', runId: 'from-library' });
  for (const id of ['foreground', 'detached', 'from-library']) {
    await runs.wait(id);
    assert.equal((await at.runhold(['logs', id, '--stream', 'stdout'])).stdout, IN_ORDER, id);
    assert.equal(at.manifest(id).request.stderr, 'stdout');
  }
});
