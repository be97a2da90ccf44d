// What shards and batches promise on every engine.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../../test/support/until.js';
import { awaits, note } from './network.js';
import type { Lab } from './promises.js';

/** A folder with a suite of this many scenarios. Each notes its start as NAME-NUMBER, and waits for NAME-go. */
export function writeSuite({ client }: Lab, name: string, count: number): string[] {
  const names = Array.from({ length: count }, (_, index) => `${name}-${index + 1}`);
  const scenarios = names.map((each) => ({ name: each, steps: [{ run: `${note(each)}; ${awaits(`${name}-go`)}` }] }));
  client.write(`${name}/all.runhold.json`, JSON.stringify({ scenarios }));
  return names;
}

/** Starts a detached batch of six jobs like those scenarios, and resolves with their names once each worker has two. */
export async function beginBatch({ network, client, onBoth }: Lab, id: string): Promise<string[]> {
  const names = Array.from({ length: 6 }, (_, index) => `${id}-${index + 1}`);
  const job = ['sh', '-c', `${note('$0')}; ${awaits(`${id}-go`)}; echo $0`];
  await client.exits(0, ['each', '--detach', '--run-id', id, ...onBoth, '-j2', '--', ...job], {
    input: `${names.join('\n')}\n`,
  });
  const places = () => names.flatMap((name) => network.noted(name)).sort();
  await until('four jobs', () => places().length === 4, 120_000);
  assert.deepEqual(places(), ['n1', 'n1', 'n2', 'n2']);
  return names;
}

export function checkSpreading(lab: Lab): void {
  const { network, client, onBoth } = lab;
  const startsOf = (names: string[]): number[] => names.map((name) => network.noted(name).length);
  const onVictim = (names: string[]): boolean[] => names.map((name) => network.noted(name)[0] === 'n2');
  const printedBy = async (id: string) => (await client.exits(0, ['logs', id])).match(/^[\w-]+-\d$/gm) ?? [];

  test('through a partition and a killed supervisor, shards give one verdict and one report, and no job starts twice', async () => {
    const names = writeSuite(lab, 'shards', 4);
    const flags = ['--shards', '4', '--junit', 'results.xml', '--run-id', 'four-shards'];
    await client.exits(0, ['suite', 'shards', '--detach', ...onBoth, ...flags]);
    const [cutOff, orphaned] = await Promise.all(['cut-off-jobs', 'orphaned-jobs'].map((id) => beginBatch(lab, id)));
    const workers = new Set(await Promise.all(names.map((name) => network.untilNoted(name))));
    assert.equal(workers.size, 2);
    await network.cut(network.workers[1]);
    for (const id of ['four-shards', 'cut-off-jobs']) await client.untilUnreachable(id);
    for (const id of ['four-shards', 'orphaned-jobs']) await client.killSupervisor(id);
    for (const name of ['shards', 'cut-off-jobs', 'orphaned-jobs']) network.signal(`${name}-go`);
    // The worker that is in contact takes the jobs that were waiting.
    for (const name of cutOff) await network.untilNoted(name);
    await network.mend(network.workers[1]);

    await client.exits(0, ['wait', 'four-shards']);
    assert.deepEqual([client.manifest('four-shards').verdict, startsOf(names)], ['PASS', [1, 1, 1, 1]]);
    assert.equal(client.read('results.xml').match(/<testcase /g).length, 4);
    await client.exits(0, ['wait', 'cut-off-jobs']);
    assert.deepEqual((await printedBy('cut-off-jobs')).sort(), cutOff);
    await client.exits(4, ['wait', 'orphaned-jobs']);
    const rest = (await client.exits(0, ['each', '--resume', 'orphaned-jobs'])).trim().split('\n');
    assert.deepEqual([...(await printedBy('orphaned-jobs')), ...rest].sort(), orphaned);
    assert.deepEqual(startsOf([...cutOff, ...orphaned]), Array(12).fill(1));
  });

  test('a shard or a job that a power cut takes is INCONCLUSIVE, and runs again only when that is asked for', async () => {
    const [lost, retried] = ['lost', 'retried'].map((name) => writeSuite(lab, name, 2));
    await client.exits(0, ['suite', 'lost', '--detach', '--run-id', 'lost-shard', '--shards', '2', ...onBoth]);
    const flags = ['--run-id', 'retried-shard', '--shards', '2', '--retry-lost'];
    await client.exits(0, ['suite', 'retried', '--detach', ...flags, ...onBoth]);
    const jobs = await beginBatch(lab, 'lost-jobs');
    await Promise.all([...lost, ...retried].map((name) => network.untilNoted(name)));
    assert.ok(onVictim(lost).includes(true) && onVictim(retried).includes(true));
    const twiceIfLost = (names: string[]): number[] => onVictim(names).map((wasLost) => (wasLost ? 2 : 1));
    const expected = twiceIfLost([...retried, ...jobs]);
    await network.cutPower(network.workers[1]);
    for (const name of ['lost', 'retried', 'lost-jobs']) network.signal(`${name}-go`);
    await network.powerOn(network.workers[1]);

    await client.exits(4, ['wait', 'lost-shard']);
    assert.deepEqual([client.manifest('lost-shard').verdict, startsOf(lost)], ['INCONCLUSIVE', [1, 1]]);
    await client.exits(0, ['wait', 'retried-shard']);
    await client.exits(4, ['wait', 'lost-jobs']);
    await client.exits(4, ['each', '--resume', 'lost-jobs']);
    assert.deepEqual(startsOf(jobs), Array(6).fill(1));
    await client.exits(0, ['each', '--resume', 'lost-jobs', '--rerun-unknown']);
    assert.deepEqual(startsOf([...retried, ...jobs]), expected);
  });
}
