import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runsNamed } from '../../src/store/index/names.js';
import { storedRoot } from '../support/stored.js';

const MINTED = '20270102t044440z-d337d19ea4411ca9';

test('list, status and wait read the runs of 0.1.0', async () => {
  const { root, json, text, runhold } = storedRoot('0.1.0');
  const { runs, damaged } = await json(['list']);
  assert.deepEqual(damaged, []);
  assert.deepEqual(
    runs.map(({ runId, kind, state, verdict, command }) => [runId, kind, state, verdict, command[0]]),
    [
      ['stored-crashed', 'command', 'crashed', null, 'sh'],
      ['stored-suite', 'suite', 'completed', 'FAIL', 'suite'],
      ['stored-monitor', 'monitor', 'completed', 'PASS', 'printf'],
      [MINTED, 'command', 'completed', 'PASS', 'seq'],
      ['stored-command', 'command', 'completed', 'FAIL', 'sh'],
    ],
  );
  const codes = [];
  for (const { runId, state } of runs) {
    assert.match(await text('status', runId), new RegExp(`^state +${state}\\b`, 'm'));
    codes.push((await runhold(['wait', runId])).code);
  }
  assert.deepEqual(codes, [4, 1, 0, 0, 3]);
  const { report, request, cwd } = await json(['status', 'stored-command']);
  assert.deepEqual([report.stdout.bytesSeen, request.labels, cwd], [9, { team: 'a' }, '/srv/shop']);
  const [named] = runsNamed({ path: root, isDefault: false }, { name: 'build', project: '/srv/shop' });
  assert.equal(named.id, MINTED);
});

test('logs and events read them, also from the cursors that 0.1.0 gave out', async () => {
  const { json, text } = storedRoot('0.1.0');
  assert.equal(await text('logs', 'stored-command', '--raw'), 'one\n\x1b[31mtwo\x1b[0m\nthree');
  assert.equal(await text('logs', 'stored-command', '--cursor', 'l4.0.00.e65513f8'), 'two\nthree');
  assert.match(await text('logs', MINTED), /^1\n2\n.*\n\[2869 bytes of stdout were dropped\]\n.*\n1000\n$/s);
  assert.equal(await text('logs', 'stored-monitor'), 'fine\nerror: one\n');
  assert.equal(await text('logs', 'stored-suite', '--resource', 'api'), 'listening\n');
  assert.equal(await text('logs', 'stored-crashed', '--follow'), 'begun\n');

  const types = async (...args: string[]) => (await json(['events', ...args])).events.map(({ type }) => type);
  assert.deepEqual(await types('stored-command'), ['run-started', 'phase-changed', 'phase-changed', 'run-completed']);
  assert.deepEqual(await types('stored-command', '--cursor', 'e199ilbjlp2.541'), []);
  assert.deepEqual(await types('stored-crashed'), ['run-started', 'phase-changed']);
  assert.equal((await types('stored-suite')).length, 15);
  assert.equal((await types('stored-monitor')).at(-1), 'run-completed');
});

test('a consumer goes on from its acknowledgement, and its token from 0.1.0 holds', async () => {
  const { json } = storedRoot('0.1.0');
  const read = async (...args: string[]) => (await json(['notifications', '--consumer', ...args])).notifications;
  const waiting = await read('early');
  assert.deepEqual(
    waiting.map(({ id, status }) => [id, status]),
    [
      [`${MINTED}:end`, 'succeeded'],
      ['stored-monitor:1', 'running'],
      ['stored-monitor:end', 'succeeded'],
      ['stored-suite:end', 'command_failed'],
      ['stored-crashed:end', 'crashed'],
    ],
  );
  assert.equal(waiting[1].result, 'error: one');
  assert.deepEqual(await read('early', '--ack', 'n384.2gf7au2sr5'), []);
  assert.equal((await read('new'))[0].id, 'stored-command:end');
});

test('the root can be reaped, pruned and launched into', async () => {
  const { json, runhold } = storedRoot('0.1.0');
  assert.deepEqual((await json(['reap'])).reaped, [
    { runId: 'stored-crashed', state: 'abandoned', stopReason: 'crashed', teardown: 'reaped', stopped: [] },
  ]);
  assert.equal((await json(['prune', '--keep', '0'])).pruned.length, 5);
  assert.equal((await runhold(['run', '--record', '--', 'true'])).code, 0);
});

test('logs of 0.1.0, which have no times, are shown whole with --since and --timestamps', async () => {
  const { text, runhold } = storedRoot('0.1.0');
  const whole = await text('logs', 'stored-command');
  const { stdout, stderr } = await runhold(['logs', 'stored-command', '--timestamps', '--since', '2020-01-01']);
  assert.deepEqual([stdout.replace(/^- +/gm, ''), /has no times/.test(stderr)], [whole, true]);
  assert.equal(await text('logs', 'stored-command', '--since', '2999-01-01'), '');
  assert.match(await text('logs', 'stored-command', MINTED), /^build +\| 1$/m);
});
