// Each program is driven from what the results say, and its effect is then checked outside.
import assert from 'node:assert/strict';
import { execSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchWorkspace } from '../support/mcp.js';

const needs = (...programs: string[]) => {
  const missing = programs.filter((program) => spawnSync('sh', ['-c', `command -v ${program}`]).status !== 0);
  return { skip: missing.length > 0 && `it needs ${missing.join(' and ')}` };
};

async function open(t, command: string, output: string, more = {}) {
  const { folder, serve } = scratchWorkspace(t);
  const { call, refusal } = await serve({ env: { TERM: 'dumb', HOME: folder, LESS: '' } });
  const first = await call('run', { command, pty: true, ready: { output }, waitSeconds: 30, ...more });
  assert.equal(first.ready.state, 'ready', first.text);
  const { runId } = first;
  async function type(input) {
    const result = await call('send_input', { runId, ...input });
    if (input.until) assert.equal(result.ready.state, 'ready', result.text);
    return result;
  }
  /** Until a result shows this, as a model would look again. */
  async function showing(pattern: RegExp, last) {
    let result = last;
    for (let looks = 0; !pattern.test(result.text) && looks < 100; looks++)
      result = await call('wait', { runIds: [runId], waitSeconds: 0.2 });
    assert.match(result.text, pattern);
    return result;
  }
  const end = () => call('wait', { runIds: [runId], waitSeconds: 30 });
  return { folder, call, refusal, first, runId, type, showing, end };
}
const rowsOf = ({ output }) => output.replace(/^[\s\S]*--- screen ---\n/, '').split('\n');

test('git rebase -i in vim: drop one commit and reword another', needs('git', 'vim'), async (t) => {
  const commits = 'for n in base one two three; do echo $n > $n; git add $n; git commit -qm $n; done';
  const setUp = `git init -q repo; cd repo; git config user.name t; git config user.email t@example.org; ${commits}`;
  const env = { EDITOR: 'vim -u NONE -i NONE -N' };
  const { folder, first, type, showing, end } = await open(t, `${setUp}; echo before; git rebase -i HEAD~3`, 'Rebase', {
    env,
  });
  assert.match(first.output, /^before\n/);
  const list = await showing(/Screen: 120x40, cursor at row 1, column 1/, first);
  const row = rowsOf(list).findIndex((line) => /^pick \w+ (# )?two$/.test(line));
  const moved = await showing(/cursor at row 2,/, await type({ keys: Array(row).fill('down') }));
  assert.match(rowsOf(moved)[moved.screen.cursor.row - 1], /two$/);
  await type({ text: 'ddcwreword', keys: ['escape'], until: '^reword \\w+ (# )?three$' });
  await type({ text: ':wq', enter: true, until: 'enter the commit message' });
  await type({ text: 'Cthe third', keys: ['escape'], until: '^the third$' });
  await type({ text: ':wq', enter: true, until: 'Successfully rebased' });
  assert.equal((await end()).exitCode, 0);
  assert.equal(
    execSync('git log --format=%s', { cwd: join(folder, 'repo'), encoding: 'utf8' }),
    'the third\none\nbase\n',
  );
});

test('vim takes function keys, and a wait shows what changed by itself', needs('vim'), async (t) => {
  const vim = `vim -u NONE -i NONE -N -n -c 'nnoremap <F5> Afive<Esc>' -c 'nnoremap <S-Tab> Iback <Esc>' note.txt`;
  const { folder, call, runId, type, end } = await open(t, vim, '^~$', { cols: 60, rows: 12 });
  await type({ keys: ['f5', 'shift-tab'], until: '^back five$' });
  await type({ text: ':sleep 300m | s/v/n/', enter: true, waitSeconds: 0 });
  const later = await call('wait', { runIds: [runId], ready: { output: '^back fine$' }, waitSeconds: 30 });
  assert.deepEqual([later.reason, rowsOf(later)[0], later.screen.rows], ['ready', 'back fine', 12]);
  await type({ text: 'ZZ', waitSeconds: 0 });
  assert.equal((await end()).screen, undefined);
  assert.equal(readFileSync(join(folder, 'note.txt'), 'utf8'), 'back fine\n');
});

test('less scrolls by arrows, and highlights a search', needs('less'), async (t) => {
  const { type, showing, end } = await open(t, 'seq -f "line %g" 500 > lines; less lines', '^line 9$', { rows: 10 });
  assert.equal(rowsOf(await type({ keys: ['down', 'down'], until: '^line 11$' }))[0], 'line 3');
  const found = await type({ text: '/line 321', enter: true, until: '^line 329$' });
  await showing(/highlighted: "line 321" in row 1/, found);
  await type({ text: 'q', waitSeconds: 0 });
  assert.equal((await end()).exitCode, 0);
});

test('top shows a table and its help', { skip: needs('top').skip || process.platform !== 'linux' }, async (t) => {
  const { call, runId, first, type, showing, end } = await open(t, 'top -d 0.3 -p $$', 'PID +USER');
  const table = await showing(/Screen: .*highlighted: "PID USER/, first);
  assert.equal(rowsOf(table).filter((row) => row.startsWith('top - ')).length, 1);
  await type({ text: 'h', until: 'Help for Interactive' });
  await type({ keys: ['q'], until: 'PID +USER' });
  await type({ keys: ['q'], waitSeconds: 0 });
  assert.equal((await end()).exitCode, 0);
  assert.match((await call('read_output', { runId, screen: true })).output, /^Tasks: +1 total/m);
});

/** Like most such prompts it stays on the normal screen, and draws only the marks that change. */
const MENU = `
const items = ['apple', 'pear', 'plum'];
let at = 0;
const mark = (text) => '\\x1b[' + (3 - at) + 'A' + text + '\\r\\x1b[' + (3 - at) + 'B';
process.stdin.setRawMode(true).on('data', (keys) => {
  for (const key of keys.toString().match(/\\x1b\\[B|\\r/g) ?? []) {
    if (key === '\\r') { console.log('chose ' + items[at]); process.exit(); }
    const before = mark(' ');
    at = (at + 1) % 3;
    process.stdout.write(before + mark('>'));
  }
});
process.stdout.write('Which?\\n> apple\\n  pear\\n  plum\\n');`;

test('an arrow-key prompt shows its new choice, and read_output has the screen', async (t) => {
  const file = join(scratchWorkspace(t).folder, 'menu.cjs');
  writeFileSync(file, MENU);
  const { call, refusal, runId, type, end } = await open(t, `'${process.execPath}' '${file}'`, 'plum');
  assert.equal((await type({ keys: ['down'], waitSeconds: 30 })).output, 'Which?\n  apple\n> pear\n  plum');
  assert.match((await type({ keys: ['down'], waitSeconds: 30 })).output, /^> plum$/m);
  assert.equal((await type({ enter: true, until: 'chose' })).output, 'chose plum\n');
  await end();
  const last = await call('read_output', { runId, screen: true });
  assert.equal(last.output, 'Which?\n  apple\n  pear\n> plum\nchose plum');
  assert.deepEqual(last.screen.cursor, { row: 6, column: 1, visible: true });
  assert.match(await refusal('read_output', { runId, screen: true, grep: 'x' }), /screen/);
  assert.match(await refusal('run', { command: 'true', cols: 80 }), /pty/);
  const plain = await call('run', { command: 'true' });
  assert.match(await refusal('read_output', { runId: plain.runId, screen: true }), /no terminal/);
});

const LONG = 'a line that is too long for one row of this terminal'.replaceAll(' ', '-');

const SHELLS = {
  bash: "PS1='ask> ' bash --norc",
  zsh: "PS1='ask> ' zsh -f",
  fish: `fish --no-config -C 'function fish_prompt; echo "ask> "; end'`,
};

for (const [shell, command] of Object.entries(SHELLS)) {
  test(`in ${shell}, until matches the echo of neither a later line nor a wrapped one`, needs(shell), async (t) => {
    for (const text of ['echo first\nsleep 0.3; echo DONE', `sleep 0.3; true ${LONG}; echo DONE`]) {
      const { type } = await open(t, command, 'ask>', { cols: 40 });
      assert.equal((await type({ text, enter: true, until: 'DONE' })).ready.line, 'DONE', text);
    }
  });
}

test(
  'a line that is typed while the shell is busy is echoed twice, and until matches neither',
  needs('bash'),
  async (t) => {
    const { type } = await open(t, SHELLS.bash, 'ask>');
    await type({ text: 'echo $((6 * 7)); read gate', enter: true, until: '^42$' });
    assert.equal((await type({ text: 'go\nsleep 0.3; echo DONE', enter: true, until: 'DONE' })).ready.line, 'DONE');
  },
);

test('an answer that is a piece of a long typed line is an answer', needs('bash'), async (t) => {
  for (const [text, until] of [
    [`echo $?\nsleep 0.1; true ${LONG}`, '^0$'],
    [`clear; true ${LONG}; echo DONE`, '^DONE'],
  ])
    await (await open(t, SHELLS.bash, 'ask>')).type({ text, enter: true, until });
  const silent = await open(t, 'stty -echo; echo up; sed s/ping/pong/', 'up');
  await silent.type({ text: `${LONG} ping`, enter: true, until: 'pong' });
});

test('the echo of hundreds of lines is no answer', async (t) => {
  const { type } = await open(t, 'echo up; sed -n /DONE/q; echo really DONE; read x', 'up');
  const { ready } = await type({ text: `${'x\n'.repeat(400)}say DONE`, enter: true, until: 'DONE' });
  assert.equal(ready.line, 'really DONE');
});

test('a prompt that has a typed line to read is not the one that until waits for', needs('bash'), async (t) => {
  const { type } = await open(t, SHELLS.bash, 'ask> ');
  const { output } = await type({ text: 'true\nsleep 0.3; echo $((6 * 7))', enter: true, until: 'ask> ' });
  assert.match(output, /^42$/m);
});

test('an answer that repeats the typed line is an answer, and an echo behind a blank line is none', async (t) => {
  const cat = await open(t, 'echo up; cat', 'up');
  assert.equal((await cat.type({ text: 'same', enter: true, until: 'same' })).output, 'same\nsame\n');
  const editor = await open(
    t,
    'stty -echo; echo up; read x; printf "\\n> %s\\n" $x; sleep 1; echo answer; read x',
    'up',
  );
  assert.match((await editor.type({ text: 'typed', enter: true, waitSeconds: 30 })).output, /answer/);
});

test('what is printed between two programs that paint the screen as top does is shown', async (t) => {
  const paint = (text: string) => `\\033[?1h\\033[?25l\\033[H\\033[J${text}\\n`;
  const { first } = await open(t, `printf '${paint('old')}\\033[?1lbetween\\n${paint('new')}'; read x`, 'new');
  assert.match(first.output, /^between\n--- screen ---\nnew$/m);
});

test('lines that scroll off an alternate screen are pointed to', async (t) => {
  const { type } = await open(t, `printf '\\033[?1049hup\\n'; read x; seq 101 112; read x`, 'up', { rows: 6 });
  assert.match((await type({ enter: true, until: '^112$' })).summary, /For earlier output: read_output/);
});

test('paging back in a pager on the normal screen gives the screen', needs('less'), async (t) => {
  const { type } = await open(t, `seq 500 > lines; less -X -Ps'to %lb.' lines`, 'to 4', { rows: 5 });
  await type({ text: ' ', until: 'to 8' });
  assert.deepEqual(rowsOf(await type({ text: 'b', until: 'to 4' })).slice(0, 4), ['1', '2', '3', '4']);
});
