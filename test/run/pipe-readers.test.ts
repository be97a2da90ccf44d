import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { setEntryFolder } from '../../src/os/host/installation.js';
import { Owner } from '../../src/run/owner.js';
import { GuardedTree } from '../../src/tree/guarded-tree.js';
import { cli, launch } from '../support/cli.js';
import { runhold } from '../support/library.js';
import { CLI, scratch } from '../support/paths.js';
import { pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { scratchRoot } from '../support/recorded.js';
import { project, scenario } from '../support/suites.js';
import { until } from '../support/until.js';
import { BOUNDARIES } from '../support/users.js';

const LINUX_ONLY = process.platform !== 'linux' && 'only Linux shows this';
const SLOW_READER = 'echo data > >(sleep 1.5; cat >f)';
const env = { NODE: process.execPath };

async function bash(script: string, options = {}) {
  const cwd = scratch();
  const seconds = uniqueSeconds();
  const report = await runhold.run('bash', ['-c', script], { cwd, env: { ...env, S: seconds }, ...options });
  assert.deepEqual(pidsMentioning(seconds), []);
  return { ...report, read: (name = 'f') => readFileSync(join(cwd, name)) };
}

/** Reads all of its input, and only then does `work` for a while. */
const afterReading = (work: string) =>
  `exec "$NODE" -e 'const data = fs.readFileSync(0); const end = Date.now() + 1500; ${work}; fs.writeFileSync("f", data)'`;

for (const boundary of BOUNDARIES) {
  describe(`on ${boundary}, a leftover finishes with what the command piped to it`, { concurrency: 3 }, () => {
    const readers: [string, string, (string | false)?][] = [
      ['when it has not read it yet', SLOW_READER],
      ['when it computes', `echo data | tee >(${afterReading('while (Date.now() < end);')}) | cat`],
      ['in the background', 'echo data | (sleep 1.5; cat >f) &'],
      ['between two steps', 'echo data > >(cat >part; sleep 1.5; mv part f)', LINUX_ONLY],
      ['through a FIFO', 'mkfifo p; (exec 3<p; sleep 1.5; cat <&3 >f) & echo data >p', LINUX_ONLY],
      ['beside another that holds its pipe', 'echo data | tee >(sleep 1; cat >f) >(sleep 1.5; cat >g) >/dev/null'],
      ['beside a sleeper', `sleep $S & ${SLOW_READER}`],
      ['after a server that inherited the pipe is stopped', 'exec > >(sort >f); echo data; sleep $S &'],
      ['after such a server is killed', 'exec > >(sort >f); echo data; trap "" TERM; sleep $S &'],
    ];
    for (const [name, script, skip] of readers) {
      test(name, { skip }, async () => {
        const { outcome, errors, read } = await bash(script, { boundary, grace: 300 });
        assert.deepEqual([outcome, errors, String(read())], ['succeeded', [], 'data\n']);
      });
    }

    test('when it uploads', async (t) => {
      const server = createServer({ allowHalfOpen: true }, (socket) =>
        socket.resume().on('end', () => setTimeout(() => socket.end('stored'), 1500)),
      ).listen(0, '127.0.0.1');
      t.after(() => server.close());
      await once(server, 'listening');
      const connect = `net.connect(${(server.address() as any).port}, "127.0.0.1")`;
      const upload = `exec "$NODE" -e 'process.stdin.pipe(${connect}).pipe(process.stdout)' >f`;
      const { outcome, read } = await bash(`echo data > >(${upload})`, { boundary });
      assert.deepEqual([outcome, String(read())], ['succeeded', 'stored']);
    });
  });
}

test('an archive that tee feeds is whole', {
  skip: spawnSync('xz', ['-V']).status !== 0 && 'it needs xz',
}, async () => {
  const big = join(scratch(), 'big');
  const bytes = randomBytes(4 << 20);
  writeFileSync(big, bytes);
  const script = `cat ${big} | tee >(xz -T2 >f) >(sleep 0.1; gzip >g) | cksum`;
  const { read } = await bash(script, { check: true });
  assert.ok(spawnSync('xz', ['-d'], { input: read(), maxBuffer: 8 << 20 }).stdout.equals(bytes));
  assert.ok(gunzipSync(read('g')).equals(bytes));
});

// One that was wrongly given time would still be there at the limit, and fail the run.
describe('no time is given to', { concurrency: 3 }, () => {
  const loop = (body: string) => `bash -c 'while [ $SECONDS -lt 50 ]; do ${body}; done' $S`;
  const listening = (address: string) =>
    `"$NODE" -e 'net.createServer().listen(${address}, () => { for (const end = Date.now() + 5e4; Date.now() < end; ); })' $S`;
  const chatty = `"$NODE" -e 'setInterval(console.log, 100); setTimeout(process.exit, 5e4)' $S`;
  const servers: [string, string, object?, (string | false)?][] = [
    ['a sleeper', 'sleep $S &'],
    ['a sleeper with a pipe for its stdin', 'echo unread | { sleep $S <&0 & }'],
    ['a busy process', `${loop(':')} &`],
    ['a server whose output is piped on', `${chatty} | tee log &`],
    ['a slow reader of a server', `${chatty} | (sleep $S; cat) &`],
    ['a busy process that inherited the input of the run', `${loop(':')} <&0 &`, { input: 'unread' }],
    ['a chatty one whose pipe is empty', `: | { ${chatty} <&0 & }`],
    ['a busy server that inherited a pipe', `echo unread | { ${listening('0, "127.0.0.1"')} <&0 & }`],
    ['such a server on a Unix socket', `echo unread | { ${listening('"socket"')} <&0 & }`],
    ['a server whose children read pipes', `${loop('echo unread | (sleep 1; cat)')} &`],
    ['a busy loop that inherited a pipe', `echo unread | { ${loop(':')} & }`, {}, LINUX_ONLY],
    [
      'a loop that `while read` started',
      'echo a | while read x; do (while [ $SECONDS -lt 50 ]; do date; sleep 1; done) & done',
      {},
      LINUX_ONLY,
    ],
    [
      'busy workers that `while read` started',
      `seq 2 | while read x; do "$NODE" -e 'for (const end = Date.now() + 5e4; Date.now() < end; );' $S & done`,
    ],
    ['a daemon', `echo unread | { setsid ${loop('sleep 1')} <&0 & }`],
  ];
  for (const [name, script, options, skip] of servers) {
    test(name, { skip }, async () => {
      const { outcome, errors, tree } = await bash(script, { timeout: '25s', ...options });
      assert.deepEqual([outcome, errors, tree.stopped.length > 0], ['succeeded', [], true]);
    });
  }

  test("a process that inherited the CLI's piped stdin", async () => {
    const script = 'echo unread | "$@"';
    const run = [process.execPath, CLI, 'run', '--timeout', '25s', '--', 'bash', '-c', `${loop('sleep 1')} <&0 &`];
    assert.equal((await launch('sh', ['-c', script, 'sh', ...run]).done).code, 0);
  });
});

test('a reader that finishes just before the stop has not been cut off', { skip: LINUX_ONLY }, async () => {
  const cwd = scratch();
  setEntryFolder(dirname(CLI));
  const guard = (request) => {
    const guarded = new GuardedTree(request);
    const stop = guarded.tree.stop.bind(guarded.tree);
    // As if the host had been kept busy between its decision and its first signal.
    guarded.tree.stop = async (deadline) => {
      writeFileSync(join(cwd, 'go'), '');
      await guarded.tree.emptiesBy(Number.POSITIVE_INFINITY);
      return stop(deadline);
    };
    return guarded;
  };
  const script = 'echo data > >(for _ in {1..500}; do [ -e go ] || sleep 0.1; done; cat >f)';
  const owner = new Owner('bash', ['-c', script], { cwd }, { guard });
  await until("the command's end", () => owner.phase === 'finalizing');
  owner.cancel('user_request');
  assert.deepEqual([(await owner.done).outcome, readFileSync(join(cwd, 'f'), 'utf8')], ['succeeded', 'data\n']);
});

describe('a reader that must be cut off fails the run', { concurrency: 2 }, () => {
  const stuck = 'echo data > >(sleep $S; cat >f)';

  test('at the timeout', async () => {
    const { outcome, cause, exitCode, termination, errors, tree } = await bash(stuck, { timeout: '3s' });
    assert.deepEqual([outcome, cause, exitCode], ['execution_failed', undefined, 125]);
    assert.deepEqual([termination, tree.empty], [{ kind: 'exited', code: 0 }, true]);
    assert.match(errors[0].message, /^work on piped input was cut off .* 1 leftover process: bash/);
  });

  test('at a request to stop', async () => {
    const cwd = scratch();
    const script = 'echo data > >(: >began; sleep 40; cat >f)';
    const handle = runhold.start('bash', ['-c', script], { cwd });
    await until('the command to end', () => handle.phase === 'finalizing' && existsSync(join(cwd, 'began')));
    handle.cancel();
    assert.equal((await handle.done).outcome, 'execution_failed');
  });
});

describe('every host waits for a reader', { concurrency: 3 }, () => {
  test('the CLI', async () => {
    const cwd = scratch();
    const { code, stderr } = await cli(['run', '--', 'bash', '-c', SLOW_READER], { cwd });
    assert.deepEqual([code, stderr, readFileSync(join(cwd, 'f'), 'utf8')], [0, '', 'data\n']);
  });

  test('a supervisor, for longer than its budget for finalization', async () => {
    const { detach, runhold: verb, folder, manifest } = scratchRoot();
    const id = await detach(['--grace', '0', '--', 'bash', '-c', 'echo data > >(sleep 3.5; cat >f; echo late)']);
    assert.equal((await verb(['wait', id])).code, 0);
    assert.deepEqual([manifest(id).stopReason, readFileSync(join(folder, 'f'), 'utf8')], ['finished', 'data\n']);
    assert.equal((await verb(['logs', id])).stdout, 'late\n');
  });

  test('a suite, before its next step', async () => {
    const { code } = await project().suite({
      scenarios: [scenario('pipes', ['bash', '-c', SLOW_READER], 'test -s f')],
    });
    assert.equal(code, 0);
  });
});
