import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runhold as library } from '../support/library.js';
import { LIBRARY, scratch } from '../support/paths.js';
import { scratchRoot } from '../support/recorded.js';
import { storedText } from '../support/stored.js';
import { HAS_TMUX, openTerminal } from '../support/terminal.js';

const SECRET = 'ghp_4Fq9Zr7Lw2Xv8Kd3Tn6Yb1Mc';
const BOUNDED = { timeout: '55s' };

/** Prints in hex all that it reads up to each `.`, asks for the cursor at each `?`, and ends at `q`. */
const ECHO = `
process.stdin.setRawMode(true);
let read = '';
process.stdin.setEncoding('latin1').on('data', (keys) => {
  for (const key of keys) {
    if (key === 'q') process.exit();
    else if (key === '!') process.stdout.write('\\x1b[?1049h\\x1b[?1h\\x1b[3;5H\\x1b[31mfull\\x1b[3;10Hscreen\\x1b[0m\\x1b[5H');
    else if (key === '?') process.stdout.write('\\x1b[6n');
    else if (key !== '.') { read += key; if (key === 'R') console.log('answered'); }
    else { console.log('read ' + JSON.stringify(read)); read = ''; }
  }
});
process.stdout.on('resize', () => console.log('size', process.stdout.columns, process.stdout.rows));
console.log('listening');`;

for (const where of ['in this process', 'detached']) {
  test(`a run ${where} answers queries, follows modes and sizes, and keeps its last screen`, async () => {
    const starter = where === 'detached' ? await scratchRoot().open() : library;
    const run = await starter.start(process.execPath, ['-e', ECHO], { pty: { cols: 40, rows: 12 }, ...BOUNDED });
    async function answer(input, output: string) {
      const cursor = (await run.send(input))?.cursor;
      return (await run.ready({ output, cursor })).line;
    }
    await run.ready({ output: 'listening' });
    await answer('?', 'answered');
    await run.send({ key: ['up'] });
    assert.equal(await answer('.', '^read .*A"'), 'read "\\u001b[2;1R\\u001b[A"');
    // Only the screen has these words in one row.
    assert.equal(await answer('!', '^ {4}full screen$'), '    full screen');
    await run.send({ key: ['up'] });
    await answer('.', 'read ".u001bOA"');
    await run.resize(50, 9);
    await run.ready({ output: 'size 50 9' });
    await assert.rejects(async () => run.resize(0, 9), /cols/);
    const screen = {
      ...{ cols: 50, rows: 9, text: '\n\n    full screen\n\nread "\\u001bOA"\nsize 50 9', highlighted: [] },
      ...{ cursor: { row: 7, column: 1, visible: true }, fullScreen: true },
    };
    await run.send('q');
    await (run.done ?? run.wait());
    assert.deepEqual(await run.screen(), screen);
  });
}

test('a wait too short for a look at the screen still finds its row, but only after output', async () => {
  await using run = library.start(process.execPath, ['-e', ECHO], { pty: true, ...BOUNDED });
  await run.ready({ output: 'listening' });
  await run.send('!');
  await run.ready({ output: '^ {4}full screen$' });
  assert.equal((await run.ready({ output: '^ {4}full screen$', timeout: 30 })).line, '    full screen');
  await run.send('x');
  await assert.rejects(run.ready({ output: '^ {4}full screen$', timeout: 100 }), { code: 'not_ready' });
});

test('a run without a terminal has no screen and no size', async () => {
  const run = library.start('true');
  await assert.rejects(run.screen(), { code: 'wrong_state', message: /pty/ });
  assert.throws(() => run.resize(80, 24), { code: 'wrong_state' });
  await run.done;
  const { runhold, detach } = scratchRoot();
  const { code, stderr } = await runhold(['screen', await detach(['--', 'true'])]);
  assert.deepEqual([code, /no terminal.*--pty/.test(stderr)], [2, true]);
});

test('a terminal has a type, and with answerQueries off only the host answers', async () => {
  const typeWith = async (options) =>
    (await library.run('sh', ['-c', 'echo "$TERM"'], { pty: true, ...options })).stdout.text;
  assert.equal(await typeWith({ inheritEnv: ['PATH'] }), 'xterm-256color\r\n');
  assert.equal(await typeWith({}), 'xterm-256color\r\n');
  assert.equal(await typeWith({ env: { TERM: 'vt100' } }), 'vt100\r\n');
  await using run = library.start(process.execPath, ['-e', ECHO], { pty: true, answerQueries: false, ...BOUNDED });
  await run.ready({ output: 'listening' });
  await run.send('?.');
  await run.ready({ output: 'read' });
  await run.send('x.');
  assert.equal((await run.ready({ output: 'read .*x' })).line, 'read "x"');
});

test('answers and a long input share the terminal, and one that only asks still ends', async () => {
  const asks = `stty raw -echo; echo up; i=0; while [ $i -lt 3000 ]; do printf '\\033[5n'; i=$((i+1)); done; sed -n '/end/{s/.*/got all/p;q;}'`;
  const run = library.start('sh', ['-c', asks], { pty: true, ...BOUNDED });
  await run.ready({ output: 'up' });
  await run.send(`${'a line\n'.repeat(40_000)}end\n`);
  const { outcome, stdout } = await run.done;
  assert.deepEqual([outcome, stdout.text.endsWith('got all\n')], ['succeeded', true]);
});

test('runhold screen scrubs a wrapped secret, live, finished, and from the log alone', async () => {
  const { root, runhold, detach, json } = scratchRoot();
  const script = 'echo "key $MY_TOKEN"; printf "name? "; read _';
  const flags = ['--timeout', '55', '--pty', '--cols', '20', '--env', `MY_TOKEN=${SECRET}`, '--ready-output', 'name'];
  const id = await detach([...flags, '--shell', script]);
  const { stdout, stderr } = await runhold(['screen', id]);
  assert.equal(stdout, 'key [redacted]\n[redacted]\nname?\n');
  assert.match(stderr, /20x40, cursor at row 3, column 7/);
  await runhold(['send', id, 'me', '--enter']);
  assert.ok((await json(['wait', id])).files.includes('local/screen.json'));
  assert.equal((await json(['screen', id])).text, 'key [redacted]\n[redacted]\nname? me');
  assert.doesNotMatch(storedText(root), /4Fq9|Yb1M/);
  rmSync(join(root, id, 'local/screen.json'));
  assert.equal((await json(['screen', id])).text, 'key [redacted]\nname? me');

  const own = library.start('sh', ['-c', 'echo $MY_TOKEN'], { pty: true, env: { MY_TOKEN: SECRET } });
  await own.done;
  assert.equal((await own.screen()).text, '[redacted]');
});

test("a service's screen is read by its name", async (t) => {
  const { folder, runhold, json } = scratchRoot();
  const command = `printf 'one\\ntwo\\033[1;1Hup!'; sleep 55`;
  writeFileSync(
    join(folder, 'runhold.yaml'),
    JSON.stringify({ services: { tui: { command, pty: true, ready: { output: 'up!' } } } }),
  );
  t.after(() => runhold(['down']));
  const { runId } = await json(['up', '--detach']);
  assert.equal((await json(['screen', 'tui'])).text, 'up!\ntwo');
  await runhold(['down']);
  assert.equal((await json(['screen', `${runId}/tui`])).text, 'up!\ntwo');
});

test('a busy host gets all that a terminal held when its command ended', async () => {
  const onOutput = () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  const { stdout } = await library.run('seq', ['30000'], { pty: true, onOutput });
  assert.equal(stdout.text, Array.from({ length: 30_000 }, (_, index) => `${index + 1}\r\n`).join(''));
});

test('a plain run loads no emulator, nor does a terminal that only prints', () => {
  const script = join(scratch(), 'loads.cjs');
  writeFileSync(
    script,
    `const loaded = () => Object.keys(require.cache).some((file) => file.includes('xterm'));
    const run = require(${JSON.stringify(LIBRARY)}).start('seq', ['200000'], { pty: true });
    run.done.then(async () => console.log(loaded(), (await run.screen()).text.slice(-13).split('\\n').join(), loaded()));`,
  );
  assert.equal(spawnSync(process.execPath, [script], { encoding: 'utf8' }).stdout, 'false 199999,200000 true\n');
});

test('at a real terminal a query is answered once, and attach repaints', { skip: !HAS_TMUX }, async (t) => {
  const { folder, enter, shows, press, screen } = await openTerminal(t);
  writeFileSync(join(folder, 'echo.cjs'), ECHO);
  const echo = `--timeout 55 --pty -- '${process.execPath}' echo.cjs`;
  async function asksOnce() {
    press('?');
    await shows(/answered/);
    press('.');
    await shows(/^read "\\u001b\[\d+;\d+R"$/m);
    press('.');
    await shows(/^read ""$/m);
    assert.equal(screen().match(/answered/g).length, 1);
  }
  for (const [index, pipe] of ['', '| cat'].entries()) {
    enter(`clear; echo round $((${index})); runhold run ${echo} ${pipe}; echo "over $?"`);
    await shows(new RegExp(`round ${index}\\nlistening`));
    await asksOnce();
    press('q');
    await shows(/over 0/);
  }
  enter(
    `clear; export RUNHOLD_ARTIFACTS_DIR=$PWD/runs; runhold run --detach --name e --cols 200 --rows 50 --ready-output listening ${echo}`,
  );
  enter(`runhold send e '!'; runhold wait e --output full; runhold attach e --tail 0; echo "left $?"`);
  await shows(/^\n\n {4}full screen$/);
  await asksOnce();
  press('Up');
  press('.');
  await shows(/read "\\u001bOA"/);
  press('q');
  await shows(/left 0/);
});
