import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cli } from '../support/cli.js';
import { runhold } from '../support/library.js';
import { LINUX_ONLY } from '../support/system.js';
import { until } from '../support/until.js';

test('a handle, and a wait for readiness, tell of a prompt without its secret', LINUX_ONLY, async (t) => {
  const env = { MY_TOKEN: 'x9f3-k2m8-q7w1-z5' };
  const job = runhold.start('printf "Use $MY_TOKEN? " >&2; read x', {
    shell: true,
    stdin: 'open',
    env,
    timeout: '50s',
  });
  t.after(() => job.cancel() && job.done);
  const { waitingFor, waiting } = await until('the prompt', async () => {
    const now = await job.status();
    return now.waiting?.prompt && now;
  });
  assert.deepEqual([waitingFor, waiting.pid], ['input', job.pid]);
  assert.ok(/^Use \S+\? $/.test(waiting.prompt) && !waiting.prompt.includes(env.MY_TOKEN));
  await assert.rejects(
    job.ready({ output: 'never', timeout: 1 }),
    /sh \(pid \d+, reading input\); it is waiting for input/,
  );
});

test('a timeout names what was alive, in the error and on the command line', async () => {
  // No moment is sure to find a given state, so any that the system shows will do.
  const named = /timed out.*it had 1 live process: sleep \(pid \d+(?:, \w+)?\)/s;
  await assert.rejects(runhold.run('sleep', ['40'], { timeout: '1s', check: true }), named);
  assert.match((await cli(['run', '--timeout', '1', 'sleep', '40'])).stderr, named);
});
