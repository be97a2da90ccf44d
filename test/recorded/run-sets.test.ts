import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { scratchRoot } from '../support/recorded.js';

const idsOf = ({ runs }) => runs.map(({ runId }) => runId).sort();

describe('sets of runs', { concurrency: 2 }, () => {
  test('cancel, wait and prune take several ids and labels, and touch no other run', async () => {
    const { open, runhold, json } = scratchRoot();
    const runs = await open();
    const start = async (labels = {}) => (await runs.start('sleep', ['50'], { labels })).id;
    const [a, b, c, other] = [await start({ job: 'x' }), await start({ job: 'x' }), await start(), await start()];
    assert.equal((await runhold(['cancel', a, 'no-such-run'])).code, 2);
    assert.match((await runhold(['prune', a])).stderr, /is not over/);
    assert.equal((await runs.status(a)).state, 'running');

    assert.deepEqual(idsOf(await json(['cancel', c, a, '--label=job=x', '--wait'])), [a, b, c].sort());
    const waited = await json(['wait', '--label=job=x']);
    assert.deepEqual([waited.exitCode, idsOf(waited)], [130, [a, b].sort()]);
    assert.equal((await runs.status(other)).state, 'running');
    await runs.cancel([other], { wait: true });

    assert.equal((await runhold(['wait', '--label=job=y'])).code, 2);
    for (const nothing of [{ ids: [] }, { labels: {} }]) await assert.rejects(runs.prune(nothing), /at least one/);
    assert.deepEqual((await json(['prune', '--label=job=x', '--keep=1'])).pruned.length, 1);
    assert.deepEqual((await json(['prune', c, '--label=job=x'])).pruned.length, 2);
    assert.deepEqual(idsOf(await runs.list()), [other]);
  });

  test('list --failed leaves out what passed or was cancelled, and --here other projects', async () => {
    const { runhold, json, folder, detach } = scratchRoot();
    const cwd = join(folder, 'project');
    mkdirSync(join(cwd, '.git'), { recursive: true });
    await Promise.all([
      runhold(['run', '--run-id=passed-here', 'true'], { cwd }),
      runhold(['run', '--run-id=failed-here', 'false'], { cwd }),
      runhold(['run', '--run-id=timed-out', '--timeout=0.05', 'sleep', '50']),
      detach(['sleep', '50']).then((id) => runhold(['cancel', '--wait', id])),
    ]);
    assert.deepEqual(idsOf(await json(['list', '--failed'])), ['failed-here', 'timed-out']);
    assert.deepEqual(idsOf(await json(['list', '--here'], { cwd: join(cwd, '.git') })), ['failed-here', 'passed-here']);
  });
});
