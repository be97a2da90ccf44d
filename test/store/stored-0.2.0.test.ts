import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { REPO } from '../support/paths.js';
import { storedRoot } from '../support/stored.js';

const GIVEN = JSON.parse(readFileSync(join(REPO, 'test/store/stored/0.2.0.json'), 'utf8'));

async function openRoot() {
  const at = storedRoot('0.2.0');
  const { runs, damaged } = await at.json(['list']);
  assert.deepEqual(damaged, []);
  // Only a stack cannot be given an id.
  return { ...at, runs, stack: runs.find(({ kind }) => kind === 'stack').runId };
}

test('list, status, wait and events read every kind of run', async () => {
  const { runs, stack, json, text, runhold } = await openRoot();
  const seen = [];
  for (const { runId, kind, state, verdict } of runs) {
    const [status, { code }, { events }] = await Promise.all([
      text('status', runId),
      runhold(['wait', runId]),
      json(['events', runId]),
    ]);
    assert.match(status, new RegExp(`^state +${state}\\b`, 'm'));
    seen.push([runId, kind, verdict, code, events.at(-1).type]);
  }
  assert.deepEqual(seen, [
    ['stored-crashed', 'command', null, 4, 'phase-changed'],
    ['stored-spread', 'suite', 'FAIL', 1, 'run-completed'],
    ['stored-remote', 'command', 'PASS', 0, 'run-completed'],
    [stack, 'stack', 'PASS', 0, 'run-completed'],
    ['stored-batch', 'batch', 'FAIL', 1, 'run-completed'],
    ['stored-shard-2', 'suite', 'FAIL', 1, 'run-completed'],
    ['stored-shard-1', 'suite', 'PASS', 0, 'run-completed'],
    ['stored-monitor', 'monitor', 'PASS', 0, 'run-completed'],
    ['stored-terminal', 'command', 'PASS', 0, 'run-completed'],
    ['stored-command', 'command', 'FAIL', 3, 'run-completed'],
  ]);
  const byId = Object.fromEntries(runs.map((run) => [run.runId, run]));
  assert.equal(byId['stored-command'].limits.maxMemoryBytes, 2 ** 30);
  assert.deepEqual([byId['stored-remote'].remote.engine, byId['stored-remote'].remote.hostname], ['ssh', 'builder']);
  assert.deepEqual([byId['stored-batch'].jobs.passed, byId['stored-batch'].jobs.failed], [1, 1]);
});

test('their logs, times and screens are whole, also from the cursors that 0.2.0 gave out', async () => {
  const { stack, json, text } = await openRoot();
  assert.match(await text('logs', 'stored-command', '-t'), /^20\S+Z one\n20\S+Z two\n$/);
  assert.equal(await text('logs', 'stored-command', '--cursor', GIVEN.logCursor), 'two\n');
  assert.deepEqual((await json(['events', 'stored-command', '--cursor', GIVEN.eventCursor])).events, []);
  assert.match(await text('screen', 'stored-terminal'), /^first\n\n {4}third\n/);
  assert.equal(await text('logs', `${stack}/api`), 'listening\n');
  assert.equal(await text('logs', 'stored-shard-1', '--resource', 'api'), 'listening\n');
  assert.match(await text('logs', 'stored-batch'), /^good\nbad\n/);
  assert.equal(await text('logs', 'stored-remote'), 'far\n');
  assert.match(await text('logs', 'stored-spread'), /^FAIL: 1 passed, 1 failed/m);
});

test('its shards merge, and its batch resumes with the item that failed', async () => {
  const { root, json, runhold } = await openRoot();
  const merged = await runhold(['report', join(root, 'stored-shard-1'), join(root, 'stored-shard-2')]);
  assert.match(merged.stdout, /\| declined\n.*FAIL: 1 passed, 1 failed/s);
  assert.equal(merged.code, 1);
  // The project's folder is not on this machine, so the job is tried and cannot start.
  assert.match((await runhold(['each', '--resume', 'stored-batch'])).stderr, /item 2 "bad" did not start/);
  const [{ request, jobs }] = (await json(['list', '--limit', '1'])).runs;
  assert.deepEqual([request.resumes, jobs.total], ['stored-batch', 1]);
});

test('a consumer goes on from its acknowledgement, and the root can be reaped and pruned', async () => {
  const { json } = await openRoot();
  const read = async (...args: string[]) =>
    (await json(['notifications', '--consumer', 'early', ...args])).notifications;
  const waiting = await read();
  assert.deepEqual([waiting.length, waiting[0].id, waiting[1].result], [10, 'stored-terminal:end', 'error: one']);
  assert.deepEqual(await read('--ack', GIVEN.token), []);
  const [{ runId, state, teardown }] = (await json(['reap'])).reaped;
  assert.deepEqual([runId, state, teardown], ['stored-crashed', 'abandoned', 'reaped']);
  assert.equal((await json(['prune', '--keep', '0'])).pruned.length, 10);
});
