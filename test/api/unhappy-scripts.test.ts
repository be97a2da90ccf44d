import assert from 'node:assert/strict';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { describe, test } from 'node:test';
import { runhold, sh } from '../support/library.js';
import { scratch } from '../support/paths.js';

const { $, run } = runhold;
const messageOf = (failing) => failing.then(assert.fail, ({ message }) => message);

test('an error hides the secrets in its arguments, in the command line and in stderr', async () => {
  const secret = 'x7Kq92mZp4Lw';
  for (const args of [
    [`https://me:${secret}@example.test/repo`],
    [`https://example.test/?token=${secret}`],
    ['--password', secret],
    [`--api-key=${secret}`],
    ['-H', `Authorization: Bearer ${secret}`],
    [`--header=X-Api-Key: ${secret}`],
    [`--build-arg=NPM_TOKEN=${secret}`],
  ]) {
    const message = await messageOf(sh('echo "$@" >&2; exit 1', { check: true }, ...args));
    assert.equal(message.match(/\[redacted\]/g)?.length, 2, message);
    assert.ok(!message.includes(secret), message);
  }
  assert.match(await messageOf($`false --password postgres postgres`), /--password \[redacted\] postgres$/);
});

test('an error keeps ordinary arguments', async () => {
  const args = '--author somebody1 --key 1,2 --token-file secrets.txt --no-auth --verbose git@example.test:a/b';
  assert.ok((await messageOf($`false ${args.split(' ')}`)).endsWith(args));
});

test('a report is no value unless its command ran to its end and printed text', async () => {
  for (const report of [await run('no-such-program'), await sh('printf /ho; kill -9 $$')])
    await assert.rejects($`echo ${report}/build`.text(), /did not run to its end/);
  await assert.rejects($`echo ${await run('printf', ['caf\\351'])}`.text(), /not UTF-8/);
  assert.equal(await $`echo ${await sh('echo differs; exit 1')}`.text(), 'differs');
});

test('a destination that fails with nothing written to it fails the run', async () => {
  const stdout = createWriteStream(join(scratch(), 'missing', 'log'));
  const job = runhold.start('cat', { stdin: 'open', stdout });
  await new Promise((resolve) => stdout.on('close', resolve));
  await job.send({ eof: true });
  const { outcome, errors } = await job.done;
  assert.deepEqual([outcome, errors.length], ['execution_failed', 1]);
  assert.match(errors[0].message, /ENOENT/);
});

describe('a stalled observer does not hold back the report', { concurrency: true }, () => {
  const stalled = () => ({ stdout: new Writable({ write() {} }), grace: 0 });

  test('after a fault', async () => {
    const stderr = new Writable({ write: (_chunk, _encoding, done) => done(new Error('full')) });
    const { outcome } = await sh('echo a; echo b >&2; sleep 50', { ...stalled(), stderr });
    assert.equal(outcome, 'execution_failed');
  });

  test('after a limit', async () => {
    const { limits } = await sh('echo a; sleep 50 & sleep 50 & sleep 50 & wait', { ...stalled(), maxProcesses: 2 });
    assert.equal(limits.passed.limit, 'maxProcesses');
  });
});

test("Infinity is no limit for a suite, and for a recorded run's send", async () => {
  const [root, timeout] = [join(scratch(), 'root'), Number.POSITIVE_INFINITY];
  const suite = { scenarios: [{ name: 'passes', steps: [{ run: 'true' }] }] };
  assert.equal((await runhold.runSuite(suite, { root, timeout })).verdict, 'PASS');
  const job = await (await runhold.openRuns({ root })).start('cat', { stdin: 'open', timeout: '50s' });
  assert.equal((await job.send({ text: 'a', eof: true, timeout })).bytes, 1);
  await job.wait();
});

test("a pipeline's error names the stage that failed, and none when all were stopped", async () => {
  const failure = (stages, options?) => messageOf(runhold.pipeline(stages, { check: true, ...options }));
  assert.match(await failure([['true'], ['false'], ['cat']]), /^"false" \(stage 2 of 3\) exited with code 1\n/);
  assert.match(await failure([['no-such-program'], ['cat']]), /^"no-such-program" \(stage 1 of 2\) did not start/);
  assert.match(await failure([['sleep', 50], ['cat']], { timeout: 100 }), /^"sleep" \| "cat" timed out/);
});
