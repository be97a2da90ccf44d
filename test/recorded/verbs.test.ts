import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launch } from '../support/cli.js';
import { CLI } from '../support/paths.js';
import { gate, scratchRoot } from '../support/recorded.js';
import { until } from '../support/until.js';

const record = (at, id: string, script: string, ...flags: string[]) =>
  at.runhold(['run', '--run-id', id, ...flags, '--', 'sh', '-c', script]);

test('verbs take an id, or a prefix or suffix that only one run has', async () => {
  const at = scratchRoot();
  for (const id of ['build-one', 'build-one-more']) await record(at, id, 'true');
  assert.equal((await at.json(['status', 'build-one'])).runId, 'build-one');
  assert.equal((await at.json(['status', 'more'])).runId, 'build-one-more');
  assert.equal((await at.json(['status', 'build-one-'])).runId, 'build-one-more');
  for (const [text, message] of [
    ['build', /ambiguous/],
    ['absent', /no run "absent"/],
    ['../runs', /no run/],
  ] as const) {
    const { code, stderr } = await at.runhold(['status', text]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

test('list is newest first, filters, and survives damage and strangers in the root', async () => {
  const at = scratchRoot();
  await record(at, 'zzz-oldest', 'true', '--label', 'team=a');
  await record(at, 'broken-run', 'true');
  await record(at, 'future-run', 'true');
  await record(at, 'aaa-failed', 'exit 1 # \x1b[31m', '--label', 'team=b');
  const { id } = await at.sleeper(['--label', 'team=a']);
  writeFileSync(at.file('broken-run', 'run.json'), '{"schemaVersion": 1, "sta');
  at.edit('future-run', { schemaVersion: 7 });
  at.edit('zzz-oldest', { createdAt: '2020-01-01T00:00:00.000Z', addedLater: true });
  mkdirSync(join(at.root, 'node_modules/thing'), { recursive: true });
  writeFileSync(join(at.root, 'just-a-file'), '');

  const ids = async (...flags) => (await at.json(['list', ...flags])).runs.map(({ runId }) => runId);
  assert.deepEqual(await ids(), [id, 'aaa-failed', 'zzz-oldest']);
  assert.deepEqual(await ids('--limit', '2'), [id, 'aaa-failed']);
  assert.deepEqual(await ids('--label', 'team=a'), [id, 'zzz-oldest']);
  assert.deepEqual(await ids('--state', 'running'), [id]);
  assert.deepEqual(await ids('--state', 'completed', '--since', '1h'), ['aaa-failed']);
  const table = await at.runhold(['list']);
  assert.equal(table.code, 0);
  assert.match(table.stdout, /aaa-failed +- +completed +FAIL +1 .*sh -c 'exit 1/);
  assert.ok(!table.stdout.includes('\x1b'));
  assert.match(table.stderr, /broken-run is damaged/);
  assert.match((await at.runhold(['status', 'future-run'])).stderr, /schemaVersion 7/);
  assert.equal((await at.runhold(['list', '--state', 'asleep'])).code, 2);
  await at.runhold(['cancel', id, '--wait']);
});

test('wait takes several runs, the first of them, or a time limit, and cancels nothing', async () => {
  const at = scratchRoot();
  const { wait, open } = gate();
  const slow = await at.detach(['--', 'sh', '-c', `${wait}; exit 5`]);
  await record(at, 'passed-run', 'true');
  await record(at, 'failed-run', 'exit 3');
  const timedOut = await at.runhold(['wait', slow, 'passed-run', '--timeout', '50ms']);
  assert.equal(timedOut.code, 6);
  assert.match(timedOut.stderr, /^runhold: the wait timed out: run \S+ is still running; it has \d+ live process.*\n$/);
  assert.equal((await at.runhold(['wait', slow, 'failed-run', '--any'])).code, 3);
  const all = at.runhold(['wait', 'passed-run', slow, 'failed-run', '--json']);
  open();
  assert.equal((await all).code, 5);
  assert.deepEqual(
    JSON.parse((await all).stdout).runs.map(({ exitCode }) => exitCode),
    [0, 5, 3],
  );
  at.edit('passed-run', { exitCode: 42 });
  assert.equal((await at.runhold(['wait', 'passed-run'])).code, 42);
});

test('wait names the leftovers that were stopped, and takes no cancelled command for one', async () => {
  const at = scratchRoot();
  const leaky = await at.runhold(['wait', await at.detach(['--', 'sh', '-c', 'sleep 50 &'])]);
  assert.match(leaky.stderr, /\(PASS, exit code 0\); stopped 1 leftover process: \w+ \(pid \d+\)\n$/);
  const late = await at.runhold(['wait', await at.detach(['--timeout', '2s', '--', 'sleep', '50'])]);
  assert.match(late.stderr, /timed out \(\w+, exit code 124\)(?:; it had .*)?\n$/);
});

test('cancel returns at once, can be repeated, and shows the run as draining', async () => {
  const at = scratchRoot();
  const { wait, open } = gate();
  const id = await at.detach(['--grace', '40s', '--', 'sh', '-c', `trap '' TERM; echo up; ${wait}`]);
  await until('the trap', async () => (await at.runhold(['logs', id])).stdout === 'up\n');
  assert.equal((await at.json(['cancel', id])).answer, 'requested');
  assert.equal(statSync(at.file(id, 'cancel.request')).size, 0);
  assert.equal((await at.json(['status', id])).state, 'draining');
  await until('the manifest', () => at.manifest(id).stopRequested && at.manifest(id).phase === 'finalizing');
  assert.equal(at.manifest(id).state, 'running');
  assert.match((await at.runhold(['cancel', id])).stdout, /already been asked/);
  open();
  const { treeGone, outcome, cause, stopReason, exitCode } = await at.json(['cancel', id, '--wait']);
  assert.deepEqual(
    [treeGone, outcome, cause, stopReason, exitCode],
    [true, 'cancelled', 'user_request', 'cancel-requested', 130],
  );
  const late = await at.runhold(['cancel', id]);
  assert.equal(late.code, 0);
  assert.match(late.stdout, /already finished/);
});

test('logs selects, cleans, and continues from a cursor', async () => {
  const at = scratchRoot();
  const { wait, open } = gate();
  const id = await at.detach([
    '--',
    'sh',
    '-c',
    `printf '\\033[1mone\\033[0m\\n1%%\\r2%%\\n'; ${wait}; printf end >&2`,
  ]);
  const logs = async (...flags) => (await at.runhold(['logs', id, ...flags])).stdout;
  await until('the output', async () => (await logs()) === 'one\n2%\n');
  const { nextCursor } = await at.json(['logs', id]);
  const follower = at.launch(['logs', id, '--follow']);
  await until('the follower', () => follower.seen.stdout !== '');
  open();
  assert.equal((await follower.done).stdout, 'one\n2%\nend');
  assert.equal(await logs('--cursor', nextCursor), 'end');
  assert.equal(await logs('--raw', '--stream', 'stdout'), '\x1b[1mone\x1b[0m\n1%\r2%\n');
  assert.deepEqual([await logs('--head', '1'), await logs('--tail', '1')], ['one\n', 'end']);
  await record(at, 'other-run', 'echo other');
  for (const cursor of [nextCursor, 'nonsense']) {
    assert.equal((await at.runhold(['logs', 'other-run', '--cursor', cursor])).code, 2);
  }
});

test('the cap holds with no caller alive, and what was dropped is shown', async () => {
  const at = scratchRoot();
  const id = await at.detach(['--max-log', '64KiB', '--', 'seq', '500000']);
  await at.runhold(['wait', id]);
  const { text, lostBytes } = await at.json(['logs', id]);
  assert.ok(text.startsWith('1\n2\n') && text.endsWith('499999\n500000\n') && text.length < 66_000);
  assert.ok(lostBytes > 3_000_000);
  assert.match((await at.runhold(['logs', id, '--raw'])).stderr, /\d+ bytes of stdout were dropped/);
});

test('a follower of a quiet run ends when its reader closes', async () => {
  const at = scratchRoot();
  const { id, tree } = await at.sleeper([], 'echo first');
  const script = `"$0" "$1" logs ${id} --follow | head -n 1`;
  assert.equal((await launch('sh', ['-c', script, process.execPath, CLI], at.withRoot()).done).stdout, 'first\n');
  assert.equal(tree().length, 2);
  await at.runhold(['cancel', id, '--wait']);
});

test('events are followed to the end, continue from a cursor, and leave out a torn line', async () => {
  const at = scratchRoot();
  const { id } = await at.sleeper();
  const early = await at.json(['events', id]);
  const follower = at.launch(['events', id, '--follow']);
  await at.runhold(['cancel', id]);
  assert.equal((await follower.done).stdout, readFileSync(at.file(id, 'events.live.jsonl'), 'utf8'));
  const all = at.events(id);
  appendFileSync(at.file(id, 'events.live.jsonl'), '{"v":1,"type":"torn"}');
  const rest = await at.json(['events', id, '--cursor', early.nextCursor]);
  assert.deepEqual([...early.events, ...rest.events], all);
  assert.deepEqual([early.done, rest.done], [false, true]);
  await record(at, 'other-run', 'true');
  for (const [run, cursor] of [
    ['other-run', early.nextCursor],
    [id, 'nonsense'],
    [id, `${early.nextCursor}1`],
  ]) {
    assert.equal((await at.runhold(['events', run, '--cursor', cursor])).code, 2);
  }
});

test('every verb has examples in its help', async () => {
  for (const verb of ['list', 'status', 'wait', 'logs', 'events', 'cancel', 'reap', 'prune']) {
    assert.match(
      (await scratchRoot().runhold([verb, '--help'])).stdout,
      new RegExp(`--json[^]*Examples:\n  runhold ${verb}`),
    );
  }
});
