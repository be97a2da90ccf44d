import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createWriteStream, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Writable } from 'node:stream';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { launch } from '../support/cli.js';
import { runhold, sh, startSh } from '../support/library.js';
import { LIBRARY, scratch } from '../support/paths.js';
import { descriptorCount, isAlive } from '../support/processes.js';
import { LINUX_ONLY } from '../support/system.js';
import { AS_NOBODY, IS_ROOT, publicCopy } from '../support/users.js';

const { run } = runhold;
const folder = scratch();
const read = (file) => readFileSync(file, 'utf8');
const BOTH = 'echo a; echo b >&2; echo c';

test('files go straight to the command, and are replaced or added to', async () => {
  const [input, file] = [join(folder, 'in'), join(folder, 'out')];
  writeFileSync(input, 'given\n');
  writeFileSync(file, 'an older and longer text\n');
  const direct = '[ -f /dev/stdin ] && [ -f /dev/stdout ] && cat';
  const report = await sh(direct, { stdin: { file: pathToFileURL(input) }, stdout: { file } });
  assert.deepEqual([report.outcome, report.stdout.bytesSeen, read(file)], ['succeeded', 0, 'given\n']);
  const before = descriptorCount();
  await sh(BOTH, { stdout: { file, append: true }, stderr: 'stdout' });
  assert.equal(read(file), 'given\na\nb\nc\n');
  await sh(BOTH, { stdout: { file }, stderr: { file } });
  assert.equal(read(file), 'a\nb\nc\n');
  assert.ok(descriptorCount() <= before);
});

test('a file that cannot be used fails the launch, and empties no other', async () => {
  const [file, fifo] = [join(folder, 'kept'), join(folder, 'fifo')];
  writeFileSync(file, 'kept');
  execFileSync('mkfifo', [fifo]);
  const cases: [object, RegExp][] = [
    [{ stdin: { file: join(folder, 'missing') } }, /missing" for its stdin cannot be opened: ENOENT/],
    [{ stderr: { file: join(folder, 'no/such') } }, /for its stderr cannot be opened: ENOENT/],
    [{ stdin: { file } }, /is its stdin too/],
    [{ stdin: { file: folder } }, /is a directory/],
    [{ stdin: { file: fifo } }, /is a pipe/],
    [{ stderr: { file: fifo } }, /nothing reads it/],
    [{ stderr: { file, append: true } }, /the same append/],
  ];
  for (const [options, message] of cases) {
    const { termination, exitCode } = await run('cat', { stdout: { file }, ...options });
    assert.match((termination as any).message, message);
    assert.deepEqual([exitCode, read(file)], [125, 'kept']);
  }
});

test('options that would do nothing, or the wrong thing, are refused', async () => {
  const file = join(folder, 'never');
  const cases: [object, RegExp][] = [
    [{ stdout: file }, /give pipe, inherit, ignore, \{ file, append \} or a writable stream/],
    [{ stdout: { file, apend: true } }, /"apend" is not an option/],
    [{ stdout: 'stdout' }, /stdout cannot be/],
    [{ stdout: new PassThrough().end() }, /has been ended/],
    [{ stdin: 'inherit', input: 'a' }, /either it or input/],
    [{ stdout: { file }, idleTimeout: '1m' }, /idleTimeout cannot see/],
    [{ stdio: 'inherit', witnesses: ['a'] }, /witnesses cannot see/],
    [{ stdout: { file }, pty: true }, /pty takes the place/],
  ];
  for (const [options, message] of cases) assert.match((await run('true', options)).errors[0].message, message);
  assert.ok(!existsSync(file));
});

test('stdio stands for each output that has no option of its own', async () => {
  for (const [options, expected] of [
    [{ stdio: 'pipe' }, ['out\n', 'err\n']],
    [{ stdio: 'ignore' }, ['', '']],
    [{ stdio: 'ignore', stdout: 'pipe', input: 'in ' }, ['in out\n', '']],
  ]) {
    const { stdout, stderr } = await sh('cat; echo out; echo err >&2', { ...options, check: true });
    assert.deepEqual([stdout.text, stderr.text], expected);
  }
});

test('an ignored stream is the null device', async () => {
  const { stdout, stderr } = await sh(`[ -c /dev/stdout ] && { ${BOTH}; }`, { stdout: 'ignore' });
  assert.deepEqual([stdout.text, stderr.text], ['', 'b\n']);
});

test("inherited streams are the host's own, and lose nothing though Node made them non-blocking", async () => {
  const host = `process.stdout.write('first\\n'); process.stdin;
    require(process.argv[1]).run('sh', ['-c', 'cat; echo err >&2; head -c 3000000 /dev/zero'], { stdio: 'inherit' })
      .then(({ exitCode, stdout }) => console.error(exitCode, stdout.bytesSeen))`;
  const line = ['-c', '"$@" | { sleep 0.5; wc -c; }', 'sh', process.execPath, '-e', host, LIBRARY];
  const { stdout, stderr } = await launch('sh', line, { input: 'typed\n' }).done;
  assert.deepEqual([Number(stdout), stderr], [3000012, 'err\n0 0\n']);
});

test('stdio: inherit shares the terminal, and restores its modes', async () => {
  const host = `const { run } = require(${JSON.stringify(LIBRARY)});
    const modes = async () => (await run('stty', ['-g'], { stdio: 'inherit', stdout: 'pipe' })).stdout.text;
    (async () => {
      const before = await modes();
      await run('sh', ['-c', 'stty -echo; echo asking >/dev/tty; read x </dev/tty; echo got $x'], { stdio: 'inherit' });
      console.log('restored: ' + (before !== '' && before === (await modes())));
    })();`;
  const outer = runhold.start(process.execPath, ['-e', host], { pty: true, timeout: '50s' });
  await outer.ready({ output: 'asking' });
  await outer.send('word\r');
  assert.equal((await outer.done).stdout.text, 'asking\r\ngot word\r\nrestored: true\r\n');
});

test('a writable stream has everything when the report comes, and stays open for the next run', async () => {
  const file = join(folder, 'stream');
  const stream = createWriteStream(file);
  const report = await run('head', ['-c', '20000000', '/dev/zero'], { stdout: stream, check: true });
  assert.deepEqual([readFileSync(file).length, report.stdout.bytesSeen], [20e6, 20e6]);
  await Promise.all(Array.from({ length: 12 }, () => sh('printf a >&2', { stderr: stream })));
  assert.equal(readFileSync(file).length, 20e6 + 12);
  assert.equal(stream.listenerCount('error'), 0);
  stream.end();
});

test('a writable stream that fails or is destroyed fails the run, and not the host', async () => {
  const stuck = new Writable({ write: () => void setImmediate(() => stuck.destroy()) });
  for (const [stdout, message] of [
    [() => createWriteStream(join(folder, 'no/such')), /ENOENT/],
    [() => stuck, /closed/],
  ] as const) {
    const { outcome, errors } = await run('yes', { stdout: stdout(), timeout: '50s' });
    assert.equal(outcome, 'execution_failed');
    assert.match(errors[0].message, message);
  }
});

test('an observer that lags past the budget of finalization still gets everything', async () => {
  let seen = '';
  const onOutput = async (chunk) => {
    if (seen === '') await delay(2500);
    seen += chunk;
  };
  const { outcome } = await sh('echo a; sleep 0.1; echo b', { onOutput, grace: 0 });
  assert.deepEqual([outcome, seen], ['succeeded', 'a\nb\n']);
});

const AS_ROOT = { skip: LINUX_ONLY.skip || (!IS_ROOT && 'needs root') };

test('uid and gid change the command and not the host, and its tree is still stopped', AS_ROOT, async () => {
  const user = { uid: 65534, gid: 65533, cwd: '/' };
  for (const pty of [false, true]) {
    const { stdout } = await sh('echo $(id -u) $(id -g) $(id -G) >/dev/stdout', { ...user, pty });
    assert.equal(stdout.text.trim(), '65534 65533 65533');
  }
  assert.deepEqual([process.getuid(), process.getgid()], [0, 0]);
  const job = await startSh('setsid sleep 50 >/dev/null 2>&1 & echo $! ready; wait', user);
  job.cancel();
  assert.ok(!isAlive(Number.parseInt((await job.done).stdout.text, 10)));
});

test("uid alone is refused, since the command would keep the host's group", async () => {
  const { outcome, errors } = await runhold.run('id', { uid: process.geteuid() + 1 });
  assert.equal(outcome, 'rejected');
  assert.match(errors[0].message, /uid needs gid/);
});

test('a host that may not change user starts nothing', AS_ROOT, async () => {
  const host = `require(process.argv[1]).run('id', { uid: 1, gid: 1 })
      .then(({ termination, stdout }) => console.log(termination.message, stdout.bytesSeen))`;
  const { library } = publicCopy();
  const { stdout } = await launch('env', [...AS_NOBODY, process.execPath, '-e', host, library], { cwd: '/' }).done;
  assert.match(stdout, /could not be started: only root may give it another uid or gid 0\n/);
});
