import assert from 'node:assert/strict';
import { existsSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { gate, scratchRoot } from '../support/recorded.js';
import { HAS_TMUX, openTerminal } from '../support/terminal.js';
import { until } from '../support/until.js';

const idIn = (stderr: string) => /recording run (\S+)/.exec(stderr)[1];
const IN_ORDER = ['each', '--keep-order'];
const HOSTILE = ['-rf', 'a  b', '*', '$(touch made)', '`touch made`', `it's "x"; touch made`, '$&', '{}', '\\n'];

describe('each', { concurrency: 3 }, () => {
  test('takes a line for an item, without its CRLF, and puts it last or in place of each {}', async () => {
    const { runhold } = scratchRoot();
    const input = '\ufeffone\r\n\r\n\ntwo words\nlast';
    const last = await runhold([...IN_ORDER, '--', 'printf', '[%s]'], { input });
    assert.deepEqual([last.code, last.stdout], [0, '[one][two words][last]']);
    const placed = await runhold([...IN_ORDER, '-0', '--', 'printf', '[%s]', '{}.{}'], { input: 'a\r\nb\0\0' });
    assert.equal(placed.stdout, '[a\r\nb.a\r\nb][.]');
  });

  for (const [name, command] of Object.entries({
    'an argument': ['--', 'printf', '%s\n', '{}'],
    'the end of shell text': ['--shell', '--', "printf '%s\n'"],
    'bare shell text': ['--shell', '--', "# it's a comment\nprintf '%s\n' {}"],
    'double quotes': ['--shell', '--', `printf '%s\n' "$(printf %s "{}")"`],
    'single quotes': ['--shell', '--', `printf '%s\n' "$(printf %s '{}')"`],
    'a here-document': ['--shell', '--', 'cat <<END\n{}\nEND'],
    'the script of sh -c': ['--', 'sh', '-ec', "printf '%s\n' {}"],
    'a script behind a program that drops variables': ['--', 'env', '-i', 'sh', '-c', "printf '%s\n' {}"],
  })) {
    test(`an item is literal text in ${name}`, async () => {
      const { runhold, folder } = scratchRoot();
      const input = Buffer.from(`${[...HOSTILE, 'caf\xe9\xff'].join('\n')}\n`, 'latin1');
      const { code, stdout } = await runhold([...IN_ORDER, ...command], { input, encoding: 'latin1' });
      assert.deepEqual([code, stdout, existsSync(join(folder, 'made'))], [0, input.toString('latin1'), false]);
    });
  }

  test('no item becomes a workflow command of GitHub Actions', async () => {
    const env = { GITHUB_ACTIONS: 'true' };
    const { stderr } = await scratchRoot().runhold(['each', '--', 'false'], { input: 'x ##[error]y', env });
    assert.match(stderr, /item 1 "x ## \[error\]y" exited/);
  });

  test("keeps each job's output together, as the jobs end or in the order of the items", async () => {
    // The first job cannot end until the third has begun, which is after the second has ended.
    const script = `echo {}1; case {} in a) until [ -e c ]; do sleep 0.02; done;; c) : >c;; esac; echo {}2`;
    const run = (flags: string[]) =>
      scratchRoot().runhold(['each', '-j2', '--timeout=45', ...flags, '--shell', '--', script], { input: 'a\nb\nc\n' });
    assert.match((await run([])).stdout, /^b1\nb2\n(a1\na2\nc1\nc2|c1\nc2\na1\na2)\n$/);
    assert.equal((await run(['-k'])).stdout, 'a1\na2\nb1\nb2\nc1\nc2\n');
  });

  test('holds more output than fits in its memory, and loses none', async () => {
    const script = `head -c 6000000 /dev/zero | tr '\\0' {}`;
    const { stdout } = await scratchRoot().runhold([...IN_ORDER, '-j3', '--shell', '--', script], { input: 'a\nb\nc' });
    assert.ok(stdout === [...'abc'].map((letter) => letter.repeat(6e6)).join(''));
  });

  test('gives each job its own verdict, retries and tree, and exits 1', async () => {
    const { runhold, json, folder } = scratchRoot();
    const seconds = uniqueSeconds();
    const script = `echo out-{}; case {} in
      flaky) [ -e seen ] || { : >seen; exit 9; };; bad*) exit 3;; leaves) setsid sleep $S & ;; esac`;
    const { code, stdout, stderr } = await runhold(
      [...IN_ORDER, '--retries=1', '--junit=j.xml', '--shell', '--', script],
      {
        input: 'flaky\nbad<1>\nleaves\n',
        env: { S: seconds },
      },
    );
    assert.deepEqual(
      [code, stdout, pidsMentioning(`sleep\0${seconds}`)],
      [1, 'out-flaky\nout-bad<1>\nout-leaves\n', []],
    );
    assert.match(stderr, /out-flaky\nrunhold: item 1 "flaky" exited with code 9; trying again\n/);
    assert.match(stderr, /item 2 "bad<1>" exited with code 3\n/);
    assert.match(stderr, /3 jobs: 2 passed, 1 failed; to go on: runhold each --resume/);
    const junit = readFileSync(join(folder, 'j.xml'), 'utf8');
    assert.match(junit, /tests="3" failures="1" errors="0".*name="bad&\w*#?\w+;1.*<failure.*out-bad/s);
    const { kind, verdict, jobs, report } = await json(['status', idIn(stderr)]);
    assert.deepEqual([kind, verdict, jobs.passed, report.notPassed[0].name], ['batch', 'FAIL', 2, 'bad<1>']);
    assert.match((await runhold(['logs', idIn(stderr), '--stream=stdout'])).stdout, /^out-flaky\nout-bad/);
  });

  test('fails a job that times out or cannot start', async () => {
    const { code, stderr } = await scratchRoot().runhold(['each', '--timeout=0.2', '--', '{}', '50'], {
      input: 'sleep\nno-such-program\n',
    });
    assert.equal(code, 1);
    assert.match(stderr, /item 1 "sleep" timed out after 200 ms/);
    assert.match(stderr, /item 2 "no-such-program" .*not found on PATH/);
  });

  test('starts before the input ends, and a signal stops its jobs', async () => {
    const seconds = uniqueSeconds();
    const { launch, manifest } = scratchRoot();
    const { child, done } = launch(['each', '--', 'sleep'], { input: null });
    child.stdin.write(`${seconds}\n`);
    await until('the job', () => pidsMentioning(`sleep\0${seconds}`).length > 0);
    child.kill('SIGINT');
    const { signal, stderr } = await done;
    const { outcome, teardown } = manifest(idIn(stderr));
    assert.deepEqual([signal, outcome, teardown], ['SIGINT', 'cancelled', 'confirmed']);
    assert.deepEqual(pidsMentioning(`sleep\0${seconds}`), []);
  });

  test('does not pass when its input is not lines, and passes when there is none', async () => {
    const { runhold } = scratchRoot();
    const { code, stdout, stderr } = await runhold(['each', 'echo'], { input: 'a\nb\0c\0' });
    assert.deepEqual([code, stdout], [4, 'a\n']);
    assert.match(stderr, /a line holds a NUL byte: give -0/);
    assert.match((await runhold(['each', 'echo'], { input: 'x'.repeat(2 << 20) })).stderr, /longer than 1 MiB/);
    assert.equal((await runhold(['each', 'echo'], { stdio: [openSync('/', 'r'), 'pipe', 'pipe'] })).code, 2);
    assert.equal((await runhold(['each', 'false'], { input: '' })).code, 0);
  });

  test('shows progress and the time left at a terminal, and erases that at the end', { skip: !HAS_TMUX }, async (t) => {
    const { enter, shows, screen } = await openTerminal(t);
    const { wait, open } = gate();
    enter(`seq 3 | runhold each -j1 --artifacts-dir runs --shell -- 'echo job{}; [ {} = 1 ] || { ${wait}; }'`);
    await shows(/^job1\n\[1\/3\] 1 running, about \d+s left$/m);
    open();
    await shows(/3 jobs passed/);
    assert.match(screen(), /^job1\njob2\njob3\nrunhold: 3 jobs passed$/m);
  });

  test('detached, prints its id while the input is still arriving', async () => {
    const { launch, runhold } = scratchRoot();
    const { child, seen, done } = launch([...IN_ORDER, '--detach', '--', 'echo'], { input: null });
    const id = await until('the id', () => seen.stdout.trim());
    child.stdin.write('early\n');
    await until('the first job', async () => (await runhold(['logs', id])).stdout === 'early\n');
    child.stdin.end('late\n');
    assert.equal((await done).code, 0);
    assert.equal((await runhold(['wait', id])).code, 0);
    assert.equal((await runhold(['logs', id])).stdout, 'early\nlate\n');
  });

  test('detached, lets its launcher go while the jobs run', async () => {
    const { runhold } = scratchRoot();
    const { wait, open } = gate();
    const { stdout } = await runhold(['each', '--detach', '-j1', '--shell', '--', `${wait}; :`], { input: 'a\nb\nc' });
    open();
    assert.equal((await runhold(['wait', stdout.trim()])).code, 0);
    assert.match((await runhold(['status', stdout.trim()])).stdout, /3 jobs passed/);
  });

  test('detached, is inconclusive when its launcher dies before the input has ended', async () => {
    const { launch, runhold } = scratchRoot();
    const { child, seen } = launch(['each', '--detach', '--', 'echo'], { input: null });
    const id = await until('the id', () => seen.stdout.trim());
    child.kill('SIGKILL');
    assert.equal((await runhold(['wait', id])).code, 4);
    assert.match((await runhold(['status', id])).stdout, /the input broke off/);
  });
});
