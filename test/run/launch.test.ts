import assert from 'node:assert/strict';
import { mkdirSync, openSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { runhold, sh } from '../support/library.js';
import { scratch } from '../support/paths.js';
import { IS_LINUX, IS_PORTABLE, MARKER_FILE_LINE } from '../support/system.js';

const { run, validateExecutable } = runhold;
const folder = scratch();

function script(name: string, content, mode = 0o755) {
  writeFileSync(join(folder, name), content, { mode });
  return join(folder, name);
}

test('a report holds the evidence', async () => {
  const { id, usage, tree, ...report } = await sh('echo out; echo err >/dev/stderr; echo more >>/dev/stderr');
  assert.match(id, /^\d{8}t\d{6}z-[0-9a-f]{16}$/);
  assert.ok(usage.wallMs > 0);
  assert.deepEqual(
    { ...tree, boundary: null },
    { boundary: null, empty: true, stopped: [], spared: [], survivors: [] },
  );
  assert.deepEqual(report, {
    outcome: 'succeeded',
    stopReason: 'finished',
    exitCode: 0,
    termination: { kind: 'exited', code: 0 },
    stdout: { text: 'out\n', bytes: Buffer.from('out\n'), bytesSeen: 4, truncated: false },
    stderr: { text: 'err\nmore\n', bytes: Buffer.from('err\nmore\n'), bytesSeen: 9, truncated: false },
    witnesses: [],
    errors: [],
  });
});

test('an exit is an exit and a signal is a signal', async () => {
  // Node has no name for the last, and child_process would report exit code 0.
  const [number, name] = process.platform === 'darwin' ? [7, 'SIG7'] : [40, 'SIG40'];
  const reports = await Promise.all(
    ['exit 139', 'ulimit -c 0; kill -SEGV $$', `kill -${number} $$`].map((text) => sh(text)),
  );
  assert.deepEqual(
    reports.map(({ outcome, exitCode, termination }) => [outcome, exitCode, termination]),
    [
      ['command_failed', 139, { kind: 'exited', code: 139 }],
      ['command_failed', 139, { kind: 'signaled', signal: 'SIGSEGV' }],
      ['command_failed', 128 + number, { kind: 'signaled', signal: name }],
    ],
  );
});

test("peak memory is the command's own, or null", async () => {
  assert.equal((await run('true')).usage.peakMemoryBytes, null);
  const { usage } = await run(process.execPath, ['-e', 'Buffer.alloc(400 << 20, 1)']);
  assert.ok(usage.peakMemoryBytes > 400 << 20 && usage.cpuMs > 0);
});

test('arguments are literal, also after shell text', async () => {
  const words = ['$HOME', '*', 'a b', '', '"; exit 1', 'é😀', 'x'.repeat(100_000)];
  const expected = words.map((word) => `[${word}]`).join('');
  assert.equal((await run('printf', ['[%s]', ...words])).stdout.text, expected);
  assert.equal((await run('true && printf "[%s]"', words, { shell: true })).stdout.text, expected);
  assert.equal((await run('echo $((6 * 7)) | cat', { shell: true })).stdout.text, '42\n');
});

test('the environment is inherited, overridden and narrowed', async () => {
  Object.assign(process.env, { KEPT: '1', DROPPED: '2' });
  // The session boundary's marker is there whatever the options say.
  const isChosen = (entry) => entry !== '' && !(IS_PORTABLE && entry.startsWith('RUNHOLD_TREES='));
  const env = async (options) => (await run('env', options)).stdout.text.split('\n').filter(isChosen);
  const all = await env({ env: { DROPPED: null, 'odd.name': 'a=b' } });
  assert.deepEqual(
    ['KEPT=1', 'DROPPED=2', 'odd.name=a=b'].map((entry) => all.includes(entry)),
    [true, false, true],
  );
  assert.deepEqual(await env({ inheritEnv: false, env: { A: '' } }), ['A=']);
  assert.deepEqual(await env({ inheritEnv: ['KEPT', 'ABSENT', 'toString'] }), ['KEPT=1']);
});

test("the search uses the command's own PATH and directory, and passes over what cannot be executed", async () => {
  for (const name of ['first', 'second']) mkdirSync(join(folder, name));
  script('first/tool', 'echo first', 0o644);
  script('second/tool', '#!/bin/sh\necho second');
  const options = { cwd: folder, env: { PATH: 'first:second' } };
  assert.equal((await run('tool', options)).stdout.text, 'second\n');
  assert.deepEqual(validateExecutable('tool', options), { ok: true, path: join(folder, 'second/tool') });
  assert.equal((await run('tool', { cwd: folder, env: { PATH: 'first' } })).exitCode, 126);
});

test('a script without #! runs under sh', async () => {
  assert.equal((await run(script('bare', 'echo "$1"'), ['a b'])).stdout.text, 'a b\n');
});

test('the command gets no stray descriptor, no ignored or blocked signal and no terminal', async () => {
  openSync(__filename, 'r');
  assert.equal((await sh('for fd in 3 4 5 6 7 8 9; do (: <&$fd) 2>&- && echo $fd; done')).stdout.text, '');
  assert.equal((await sh('kill -PIPE $$')).termination.signal, 'SIGPIPE');
  if (IS_LINUX) {
    const open = (await run('ls', ['-l', '/proc/self/fd'])).stdout.text.replace(MARKER_FILE_LINE, '');
    assert.deepEqual(open.match(/\d+(?= ->)/g), ['0', '1', '2', '3']);
    assert.match((await run('cat', ['/proc/self/status'])).stdout.text, /SigBlk:\s0+\nSigIgn:\s0+\n/);
  }
  assert.match((await sh('read answer </dev/tty')).stderr.text, /dev\/tty/);
});

test('each failure to launch has its own message, the same beforehand as after', async () => {
  const marker = join(folder, 'ran');
  const cases = [
    ['no-such-program', {}, 127, /program "no-such-program" was not found on PATH/],
    ['ls -l', {}, 127, /pass each argument separately/],
    [join(folder, 'absent'), {}, 127, /absent" does not exist/],
    [
      script('touches', `#!/bin/sh\n: >${marker}`),
      { cwd: '/no/such/folder' },
      125,
      /working directory "\/no\/such\/folder" does not exist/,
    ],
    ['true', { cwd: __filename }, 125, /is not a directory/],
    [script('plain', '', 0o644), {}, 126, /is not executable/],
    [folder, {}, 126, /is a directory/],
    [script('orphan', '#!/no/such/python\n'), {}, 127, /interpreter "\/no\/such\/python" of .* does not exist/],
    [script('crlf', '#!/bin/sh\r\necho\r\n'), {}, 127, /carriage return/],
    [script('bom', '\ufeff#!/bin/sh\necho\n'), {}, 126, /byte order mark/],
  ];
  for (const [file, options, code, message] of cases) {
    const { outcome, exitCode, termination } = await run(file, options);
    assert.deepEqual([outcome, exitCode, termination.kind], ['execution_failed', code, 'launch_failed'], file);
    assert.match(termination.message, message);
    assert.deepEqual(validateExecutable(file, options), {
      ok: false,
      errno: termination.errno,
      message: termination.message,
    });
  }
  assert.equal(validateExecutable(marker).errno, 'ENOENT');
  assert.match((await run(script('foreign', '\x7fELF\0\0\0'))).termination.message, /not a program for this machine/);
  assert.match((await run('true', ['x'.repeat(3e6)])).termination.message, /too long/);
});

test('bad options are rejected with their value, and nothing starts', async () => {
  const cases = [
    [['a\0b'], {}, /argument 1 cannot be "a\\u0000b": it holds a NUL/],
    [[true], {}, /argument 1 cannot be true: give a string/],
    ['-l', {}, /args cannot be "-l"/],
    [[], { timout: 5 }, /"timout" is not an option/],
    [[], { timeout: 'soon' }, /timeout cannot be "soon"/],
    [[], { timeout: 0 }, /leave it out for no limit/],
    [[], { stopSignal: 'SIGNOPE' }, /stopSignal cannot be "SIGNOPE"/],
    [[], { stopSignal: process.platform === 'darwin' ? 32 : 65 }, /stopSignal cannot be \d+/],
    [[], { leftovers: 'keep' }, /one of stop, wait, leave/],
    [[], { maxOutput: '1GiB' }, /the most is 500MiB/],
    [[], { witnesses: ['x'.repeat(65_537)] }, /65537 bytes in all/],
    [[], { witnesses: ['\ud800'] }, /well-formed/],
    [[], { env: { 'A=B': '' } }, /"A=B"/],
    [[], { env: { TOKEN: 'hunter2\0' } }, /^env "TOKEN" holds a NUL byte, which no program can receive$/],
    [[], { env: new Map([['A', '1']]) }, /give an object of names and values/],
    [[], { spare: [' '] }, /spare cannot be " ": name a program/],
    [[], { input: 5 }, /input cannot be 5/],
    [[], { signal: {} }, /give an AbortSignal/],
    [[], { boundary: 'job' }, /job boundary is not available/],
  ];
  for (const [args, options, message] of cases) {
    const { outcome, exitCode, termination, errors } = await run('true', args, options);
    assert.deepEqual([outcome, exitCode, termination], ['rejected', 2, { kind: 'not_started' }], String(message));
    assert.match(errors[0].message, message);
  }
});

test('cwd must resolve inside the workspace', async () => {
  const workspace = join(folder, 'work');
  for (const path of ['work', 'work/..inner', 'work-beside']) mkdirSync(join(folder, path));
  symlinkSync(folder, join(workspace, 'out'));
  assert.equal((await run('pwd', ['-P'], { workspace })).stdout.text, `${workspace}\n`);
  assert.equal((await run('pwd', ['-P'], { workspace, cwd: '..inner' })).stdout.text, `${workspace}/..inner\n`);
  for (const cwd of ['..', 'out', `${workspace}-beside`]) {
    assert.match((await run('pwd', { workspace, cwd })).errors[0].message, /outside the workspace/);
  }
});

test('input is text, bytes or a stream, and otherwise at its end', async () => {
  const large = Buffer.alloc(5 << 20, 'abc');
  assert.equal((await run('cat')).stdout.text, '');
  assert.equal((await run('cat', { input: 'é' })).stdout.text, 'é');
  assert.ok((await run('cat', { input: large })).stdout.bytes.equals(large));
  assert.equal((await run('cat', { input: Readable.from(['a', Buffer.from('b')]) })).stdout.text, 'ab');
  assert.equal((await run('true', { input: large })).outcome, 'succeeded');
});

test('a stream that never ends is let go of', async () => {
  const input = new Readable({ read() {} });
  assert.equal((await run('true', { input })).outcome, 'succeeded');
  assert.ok(input.destroyed);
});

test('half an input is never passed off as the whole', async () => {
  async function* failing() {
    yield 'half';
    throw new Error('disk gone');
  }
  const { outcome, stdout, errors } = await run('wc', { input: failing() });
  assert.deepEqual([outcome, stdout.text], ['execution_failed', '']);
  assert.deepEqual(errors, [{ stage: 'input', message: 'the input failed: disk gone' }]);
});

test('an inherited PWD names the directory that the command starts in', async (t) => {
  const { PWD } = process.env;
  const [here, link] = [realpathSync(process.cwd()), join(folder, 'as-the-shell-spells-it')];
  symlinkSync(here, link);
  process.env.PWD = link;
  t.after(() => (PWD === undefined ? delete process.env.PWD : Object.assign(process.env, { PWD })));
  const seen = async (options) => (await run('printenv', ['PWD'], options)).stdout.text.trim();
  assert.deepEqual(
    await Promise.all(
      [{ cwd: folder }, { cwd: '.' }, { cwd: folder, env: { PWD: 'own' } }, { cwd: folder, inheritEnv: ['PATH'] }].map(
        seen,
      ),
    ),
    [realpathSync(folder), link, 'own', ''],
  );
});
