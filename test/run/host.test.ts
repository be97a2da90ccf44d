import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { launch } from '../support/cli.js';
import { sh } from '../support/library.js';
import { fixture, LIBRARY, REPO } from '../support/paths.js';
import { descriptorCount, pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { LINUX_ONLY } from '../support/system.js';
import { until } from '../support/until.js';
import { IS_ROOT, publicCopy, writableCgroup } from '../support/users.js';

const node = (...args: string[]) => launch(process.execPath, args, { cwd: REPO }).done;
const inWorker = (code: string) =>
  new Worker(
    `const { run } = require(${JSON.stringify(LIBRARY)}); const { parentPort } = require('node:worker_threads'); ${code}`,
    { eval: true },
  );
const daemonAndSleep = (seconds) => JSON.stringify(['-c', '(setsid sleep $0 &); echo; exec sleep $0', seconds]);

describe('the host', { concurrency: 3 }, () => {
  test('gets one library from import and require, which prints nothing and lets it exit', async () => {
    const code = `import { run } from 'runhold'; import { createRequire } from 'node:module';
      console.log(run === createRequire(process.cwd() + '/')('runhold').run, (await run('sh', ['-c', 'echo a; echo b >&2'])).outcome)`;
    assert.deepEqual(await node('--input-type=module', '-e', code), {
      code: 0,
      signal: null,
      stdout: 'true succeeded\n',
      stderr: '',
    });
  });

  const endings = {
    'process.exit': ['process.exit(7)', { code: 7, signal: null }],
    'SIGTERM, which still kills it': ["process.kill(process.pid, 'SIGTERM')", { code: null, signal: 'SIGTERM' }],
    'an uncaught error': ["setImmediate(() => { throw new Error('boom') })", { code: 1, signal: null }],
  };
  for (const [name, [statement, expected]] of Object.entries(endings)) {
    test(`takes its trees along when it ends by ${name}`, async () => {
      const seconds = uniqueSeconds();
      const { code, signal } = await node(
        '-e',
        `require('runhold').run('sh', ${daemonAndSleep(seconds)}, { onOutput() { ${statement} } })`,
      );
      assert.deepEqual({ code, signal }, expected);
      await until('the tree to end', () => pidsMentioning(seconds).length === 0);
    });
  }

  for (const boundary of writableCgroup() ? ['auto', 'cgroup'] : ['auto']) {
    test(`keeps no descriptor, child or signal listener of its ${boundary} runs`, async () => {
      const [before, after] = JSON.parse((await node(fixture('many-runs.cjs'), LIBRARY, boundary)).stdout);
      assert.deepEqual(after, before);
      assert.deepEqual([after.children, after.signalListeners], [1, []]);
    });
  }

  test('can still stop a tree with no descriptor to spare, and is told why nothing else starts', async () => {
    const command = ['-c', 'ulimit -n 100; exec "$@"', 'sh', process.execPath, fixture('no-descriptors.cjs'), LIBRARY];
    const { stopped, attempts } = JSON.parse((await launch('sh', command).done).stdout);
    assert.deepEqual([stopped.outcome, stopped.tree.empty, stopped.errors], ['cancelled', true, []]);
    assert.ok(attempts.length > 1);
    for (const { exitCode, termination } of attempts.slice(0, -1)) {
      assert.deepEqual([exitCode, termination.errno], [125, 'EMFILE']);
      assert.match(termination.message, /run out of file descriptors/);
    }
  });

  for (const boundary of writableCgroup() ? ['auto', 'session', 'cgroup'] : ['auto', 'session']) {
    const cancelStarved = async (lowMs: number) => {
      const seconds = uniqueSeconds();
      const { stdout } = await node(fixture('lowered-limit.cjs'), LIBRARY, boundary, seconds, String(lowMs));
      await until('the tree to end', () => pidsMentioning(seconds).length === 0);
      const { outcome, termination, tree } = JSON.parse(stdout);
      return [outcome, termination.kind, tree.empty];
    };

    test(`waits out a limit that is below its reserve of descriptors, on ${boundary}`, LINUX_ONLY, async () => {
      assert.deepEqual(await cancelStarved(100), ['cancelled', 'signaled', true]);
    });

    test(`kills the command and has its status, if that limit stays, on ${boundary}`, LINUX_ONLY, async () => {
      assert.deepEqual(await cancelStarved(50_000), ['cancelled', 'signaled', false]);
    });
  }
});

test('a worker runs commands, and exits by itself afterwards', async () => {
  const worker = inWorker(
    `run('cat', { input: 'x'.repeat(3e6) }).then((report) => parentPort.postMessage([report.outcome, report.stdout.bytesSeen]))`,
  );
  const [[message], [code]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  assert.deepEqual([message, code], [['succeeded', 3e6], 0]);
});

test('a worker that is terminated or throws mid-run ends its tree, and leaves the host whole', async () => {
  await sh('true');
  const before = descriptorCount();
  for (const end of [(worker) => worker.terminate(), (worker) => worker.postMessage('throw')]) {
    const seconds = uniqueSeconds();
    const worker = inWorker(`parentPort.on('message', () => { throw new Error() });
      run('sh', ${daemonAndSleep(seconds)}, { onOutput: () => parentPort.postMessage('ready') })`);
    await once(worker, 'message');
    const exited = new Promise((resolve) => worker.on('error', () => {}).on('exit', resolve));
    end(worker);
    await exited;
    await until('the tree to end', () => pidsMentioning(seconds).length === 0);
  }
  assert.equal((await sh('true')).outcome, 'succeeded');
  await until('the descriptors to be closed', () => descriptorCount() <= before);
});

test('a host that gives up root after a run still exits', { skip: !IS_ROOT && 'needs root' }, async () => {
  const script = `require(process.argv[1]).run('true').then(() => process.setuid(65534))`;
  const { code, stderr } = await node('-e', script, publicCopy().library);
  assert.deepEqual([code, stderr], [0, '']);
});
