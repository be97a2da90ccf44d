import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runhold } from '../support/library.js';
import { scratch } from '../support/paths.js';
import { isStopped } from '../support/processes.js';
import { scratchRoot } from '../support/recorded.js';
import { until } from '../support/until.js';

/** It outlives SIGHUP only if its `sleep` does not get the signal too. */
const RELOADS = 'trap "echo reloaded" HUP; sleep 50 & echo up; while kill -0 $!; do wait; done';
const DOUBLES = ['-c', 'while read n; do echo $((n * 2)); done'];

test('signal reaches the command alone, and the run goes on', async (t) => {
  const job = runhold.start('sh', ['-c', RELOADS]);
  t.after(() => job.cancel());
  await job.ready({ output: 'up' });
  assert.equal(job.signal('hup'), true);
  await job.ready({ output: 'reloaded' });
  job.signal('SIGSTOP');
  await until('it to stop', () => isStopped(job.pid));
  assert.throws(() => job.signal('SIGNOPE'), /give a signal such as/);
  job.signal(9);
  const { outcome, termination, tree } = await job.done;
  assert.deepEqual(
    [outcome, termination, tree.stopped.length],
    ['command_failed', { kind: 'signaled', signal: 'SIGKILL' }, 1],
  );
  assert.equal(job.signal('SIGHUP'), false);
});

test('runhold signal does the same for a recorded run', async (t) => {
  const at = scratchRoot();
  const runs = await at.open();
  const job = await runs.start('sh', ['-c', RELOADS], { ready: { output: 'up' } });
  t.after(() => job.cancel({ wait: true }));
  const sent = JSON.parse((await at.runhold(['signal', job.id, 'HUP', '--json'])).stdout);
  assert.deepEqual(sent, { runId: job.id, signal: 'SIGHUP', pid: at.manifest(job.id).receipt.pid });
  await job.ready({ output: 'reloaded' });
  await job.signal('KILL');
  assert.equal((await job.wait()).exitCode, 137);
  const late = await at.runhold(['signal', job.id, 'HUP']);
  assert.deepEqual([late.code, /has finished/.test(late.stderr)], [2, true]);
});

test("a service is signalled by its name, and its stack's id is refused", async (t) => {
  const cwd = scratch();
  const service = { command: RELOADS, ready: { output: 'up' } };
  writeFileSync(join(cwd, 'runhold.yaml'), JSON.stringify({ services: { other: service, web: service } }));
  const at = scratchRoot();
  const runs = await at.open();
  const { runId } = await runs.up({ cwd });
  t.after(() => runs.down({ cwd }));
  assert.equal((await at.runhold(['signal', 'web', 'HUP'], { cwd })).code, 0);
  assert.equal((await at.runhold(['wait', 'web', '--output', 'reloaded'], { cwd })).code, 0);
  assert.equal((await at.runhold(['logs', 'other'], { cwd })).stdout, 'up\n');
  await assert.rejects(runs.signal(runId, 'HUP'), /name one of its services/);
});

test('after send, ready sees only what follows', async (t) => {
  const runs = await scratchRoot().open();
  const detached = await runs.start('sh', DOUBLES, { stdin: 'open' });
  t.after(() => detached.cancel({ wait: true }));
  const owned = [16, undefined].map((maxOutput) => runhold.start('sh', DOUBLES, { stdin: 'open', maxOutput }));
  t.after(() => owned.map((job) => job.cancel()));
  for (const job of [...owned, detached]) {
    for (let n = 100; n < 106; n++) {
      await job.send(n % 2 ? `${n}\n` : Buffer.from(`${n}\n`));
      assert.equal((await job.ready({ output: '^\\d+$' })).line, String(n * 2));
    }
    await job.send({ eof: true });
    assert.equal((await job.ready({ output: '^\\d+$' })).line, '210');
  }
});
