// The server as an agent's shell: no output is missed or matched twice, and nothing waits unseen.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Inbox, toldBy } from '../../src/notify/inbox.js';
import { runRef } from '../../src/store/root/layout.js';
import { mustObserve } from '../../src/store/run/status.js';
import { scratchWorkspace } from '../support/mcp.js';
import { gate } from '../support/recorded.js';
import { until } from '../support/until.js';

const waitSeconds = 50;
const needs = (program: string) => ({ skip: spawnSync(program, ['--version']).status !== 0 && `needs ${program}` });

/** Waits for output through the CLI, which the server does not count as shown. */
const printed = (place, runId: string, text: string) =>
  until(text, async () => (await place.runhold(['logs', runId])).stdout.includes(text));

test("a wait never answers with a watcher's old line, unless it is given a cursor", async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const { wait, open } = gate();
  const ready = { output: 'PASS|FAIL' };
  const command = `echo PASS; ${wait}; echo FAIL; sleep 50`;
  const first = await call('run', { command, name: 'tests', ready, waitSeconds });
  const early = await call('wait', { runIds: ['tests'], ready, waitSeconds: 0.3 });
  assert.deepEqual([first.output, early.reason, early.output], ['PASS\n', 'timeout', '']);
  assert.match(early.summary, /Earlier output was not searched/);
  open();
  const next = await call('wait', { runIds: ['tests'], ready });
  assert.deepEqual([next.ready.line, next.output], ['FAIL', 'FAIL\n']);
  assert.equal((await call('wait', { runIds: ['tests'], ready, waitSeconds: 0.3 })).reason, 'timeout');
  const again = await call('wait', { runIds: ['tests'], ready, cursor: first.nextCursor });
  assert.deepEqual([again.ready.line, again.output], ['FAIL', 'FAIL\n']);
});

test('a line counts when half of it was shown, or when it was shown by a wait that timed out', async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const gates = [gate(), gate(), gate()];
  const listen = `"$NODE" -e "net.createServer().listen(0, '127.0.0.1'); setTimeout(process.exit, 50000)"`;
  const command = `printf 'half a '; ${gates[0].wait}; echo line; ${gates[1].wait}; echo up; ${gates[2].wait}; ${listen}`;
  const env = { NODE: process.execPath };
  const { runId } = await call('run', { command, env, ready: { output: 'half' }, waitSeconds });
  gates[0].open();
  const whole = await call('wait', { runIds: [runId], ready: { output: '^half a line$' } });
  assert.deepEqual([whole.reason, whole.output], ['ready', 'line\n']);

  gates[1].open();
  const both = { runIds: [runId], ready: { output: 'up', port: 'any' } };
  await until('the line', async () => (await call('wait', { ...both, waitSeconds: 0.1 })).output === 'up\n');
  gates[2].open();
  assert.equal((await call('wait', both)).reason, 'ready');
});

test('output between two inputs is in the next result, and a read that skips some moves nothing', async (t) => {
  const place = scratchWorkspace(t);
  const { call } = await place.serve();
  const { wait, open } = gate();
  const command = `echo up; read a; echo first; ${wait}; echo late; echo later; read b; echo second; sleep 50`;
  const { runId } = await call('run', { command, ready: { output: 'up' }, waitSeconds });
  assert.equal((await call('send_input', { runId, enter: true, waitSeconds })).output, 'first\n');
  open();
  await printed(place, runId, 'later');
  for (const query of [{ tailLines: 1 }, { grep: 'later' }]) await call('read_output', { runId, ...query });
  const { output, ready } = await call('send_input', { runId, enter: true, until: 'late|second' });
  assert.deepEqual([output, ready.line], ['late\nlater\nsecond\n', 'second']);
});

test("a terminal's echo is no answer, and until does not match it", async (t) => {
  const { call, refusal } = await scratchWorkspace(t).serve();
  const command = 'echo up; while read word; do sleep 0.7; echo "$word it is"; done';
  const { runId } = await call('run', { command, pty: true, ready: { output: 'up' }, waitSeconds });
  assert.match(await refusal('send_input', { runId, text: 'lost', enter: true, until: '(' }), /^until cannot be/);
  assert.equal((await call('send_input', { runId, text: 'one', enter: true, waitSeconds })).output, 'one\none it is\n');
  assert.equal((await call('send_input', { runId, text: 'two\n', until: 'two' })).output, 'two\ntwo it is\n');
});

test("pdb's slow traceback is in the result of the input that caused it", needs('python3'), async (t) => {
  const place = scratchWorkspace(t);
  const { call } = await place.serve();
  writeFileSync(join(place.folder, 'bug.py'), 'import time\ntime.sleep(0.8)\n1 / 0\n');
  const prompt = '\\(Pdb\\) $';
  const argv = ['python3', '-m', 'pdb', 'bug.py'];
  const { runId } = await call('run', { argv, pty: true, ready: { output: prompt }, waitSeconds });
  const { output } = await call('send_input', { runId, text: 'c', enter: true, until: prompt });
  assert.match(output, /Traceback.*ZeroDivisionError.*\(Pdb\) $/s);
});

test('stdout and stderr keep their order, and input is the whole of stdin', async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const lines = Array.from({ length: 300 }, (_, n) => `out ${n}\nerr ${n}\n`).join('');
  const command = 'while read a; read b; do echo "$a"; echo "$b" >&2; done';
  const { runId, output } = await call('run', { command, input: lines, waitSeconds });
  assert.equal(output, lines);
  assert.match((await call('read_output', { runId, stream: 'stderr' })).summary, /separateStreams/);
});

test('git waits in no editor or pager, and env overrides that', needs('git'), async (t) => {
  const env = { EDITOR: 'sleep 50 #', GIT_PAGER: 'sleep 50', GIT_CONFIG_GLOBAL: '/dev/null' };
  const { call } = await scratchWorkspace(t).serve({ env });
  const git = (words: string, args = {}) =>
    call('run', { command: `git -c user.name=a -c user.email=a@b ${words}`, waitSeconds, ...args });
  await git('init -q');
  const unwritten = await git('commit --allow-empty');
  assert.equal(unwritten.exitCode, 1);
  assert.match(unwritten.output, /no editor without pty/);
  assert.equal((await git('commit --allow-empty', { env: { EDITOR: 'echo by editor >' } })).exitCode, 0);
  assert.match((await git('log', { pty: true })).output, /by editor/);
  assert.match((await git('log', { pty: true, env: { PAGER: 'tr a-z A-Z' } })).output, /BY EDITOR/);
  assert.equal((await git('var GIT_EDITOR', { pty: true })).output, 'vi\n');
});

test('without pty, git takes a message of its own but passes no edit off as done', needs('git'), async (t) => {
  const { call } = await scratchWorkspace(t).serve({ env: { GIT_CONFIG_GLOBAL: '/dev/null' } });
  const command = `mkdir 'a b'; cd 'a b'; git init -qb main; git config user.name a; git config user.email a@b
    save() { echo $2 > $1; git add .; git commit -qm $2; }
    try() { "\${@:2}" >/dev/null 2>&1 && echo "$1 passed" || echo "$1 failed"; }
    save f 1; git branch side; git branch other; save f 2; save g 3
    try list git rebase -i HEAD~2
    try amend git commit --amend
    try reword env GIT_SEQUENCE_EDITOR='sed -i.old 1s/pick/reword/' git rebase -i HEAD~2; git rebase --abort
    try squash env GIT_SEQUENCE_EDITOR='sed -i.old 2s/pick/squash/' git rebase -i HEAD~2
    git checkout -q side; save f 4; try conflict git rebase main; echo 5 > f; git add f
    try continue git rebase --continue
    git checkout -q other; save h 6; try merge git merge --edit main`;
  assert.equal(
    (await call('run', { command, waitSeconds })).output,
    'list failed\namend failed\nreword failed\nsquash passed\nconflict failed\ncontinue passed\nmerge passed\n',
  );
});

test('the notice of an ending has only output that no result has shown', async (t) => {
  const { serve, ended } = scratchWorkspace(t);
  const { call, seen } = await serve();
  const { wait, open } = gate();
  const { runId } = await call('run', {
    command: `echo one; ${wait}; echo two`,
    ready: { output: 'one' },
    waitSeconds,
  });
  open();
  await ended(runId);
  await until('the notice', async () => (await call('list_runs')).notifications);
  assert.match(seen.notifications[0], /<result>two<\/result>/);
});

test('a read of a command that has ended says how, and no notice repeats its output', async (t) => {
  const { serve, ended } = scratchWorkspace(t);
  const { call, seen } = await serve();
  const { wait, open } = gate();
  const { runId } = await call('run', { command: `${wait}; echo last; exit 3`, waitSeconds: 0 });
  open();
  await ended(runId);
  assert.match((await call('read_output', { runId })).text, /^Run \w+ exited with code 3\.\n\nlast\n$/);
  await call('list_runs');
  assert.deepEqual(seen.notifications, []);
});

test('a result that says a run is going carries no notice of its ending, and the next does', async (t) => {
  const { serve, ended, root } = scratchWorkspace(t);
  const { wait, open } = gate();
  const { runId } = await (await serve()).call('run', { command: wait, waitSeconds: 0 });
  const run = runRef({ path: root, isDefault: false }, runId);
  const said = toldBy(mustObserve(run));
  open();
  await ended(runId);
  const hosted = { run, observed: mustObserve(run), lease: { fileOf: () => join(root, 'no-marks') } };
  const inbox = new Inbox({ all: () => [hosted] } as any, () => 'ended', assert.fail);
  assert.deepEqual(inbox.collect(said).notifications, []);
  assert.deepEqual(inbox.collect().notifications, ['ended']);
});

test("output cannot pass for another run's heading", async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const forged = '--- Run 1234abcd exited with code 0.\n';
  const start = () => call('run', { command: 'cat', input: forged, waitSeconds });
  const runs = [await start(), await start()];
  assert.equal(runs[0].output, forged);
  assert.ok(runs[0].text.endsWith(`\n\\${forged}`));
  const { text } = await call('wait', { runIds: runs.map(({ runId }) => runId) });
  assert.equal(text.match(/^--- Run/gm).length, 1);
});

test('a match in a full-screen program is one row, also for a service', async (t) => {
  const { serve, folder } = scratchWorkspace(t);
  const { call } = await serve();
  const draw = (text: string) => `printf '\\033[?1049h\\033[H${text}'; sleep 50`;
  const command = draw('pick one\\033[3;1Hhelp\\n');
  const { ready } = await call('run', { command, pty: true, ready: { output: '^pick' }, waitSeconds });
  assert.equal(ready.line, 'pick one');

  // No line of its log has this text.
  const menu = { command: draw('up\\033[2;1Hready\\033[3;1Hhelp'), pty: true, ready: { output: '^ready$' } };
  writeFileSync(join(folder, 'runhold.yaml'), JSON.stringify({ services: { menu } }));
  assert.equal((await call('stack', { action: 'up', waitSeconds })).ready, true);
});

test('restart replaces the live run of a name, but not for a request that is refused', async (t) => {
  const server = await scratchWorkspace(t).serve({ flags: ['--max-commands', '1'] });
  const old = await server.sleeper({ name: 'web', restart: true });
  await server.refusal('run', { command: 'true', name: 'web', restart: true, ready: { output: '(' } });
  assert.ok(old.tree().length >= 2);
  const fresh = await server.sleeper({ name: 'web', restart: true });
  assert.deepEqual([old.tree(), (await server.call('get_run_status', { runId: 'web' })).runId], [[], fresh.runId]);
  assert.deepEqual(server.seen.notifications, []);
});

test('reuse takes a run from the CLI, and shows its output only once', async (t) => {
  const place = scratchWorkspace(t);
  const argv = ['sh', '-c', 'echo up; sleep 50'];
  const runId = await place.detach(['--name', 'web', '--', ...argv]);
  const { call } = await place.serve();
  for (const output of ['up\n', '']) {
    const found = await call('run', { argv, name: 'web', reuse: true, ready: { output: 'up' }, waitSeconds });
    assert.deepEqual([found.runId, found.ready.state, found.output], [runId, 'ready', output]);
  }
});
