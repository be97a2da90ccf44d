// What shards and batches promise on every engine.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { awaits, note } from './network.js';
import type { Lab } from './promises.js';

/** A folder with a suite of this many scenarios. Each notes its start as NAME-NUMBER, and waits for NAME-go. */
function writeSuite({ client }: Lab, name: string, count: number): string[] {
  const names = Array.from({ length: count }, (_, index) => `${name}-${index + 1}`);
  const scenarios = names.map((each) => ({ name: each, steps: [{ run: `${note(each)}; ${awaits(`${name}-go`)}` }] }));
  client.write(`${name}/all.runhold.json`, JSON.stringify({ scenarios }));
  return names;
}

export function checkSpreading(lab: Lab): void {
  const { network, client, onBoth } = lab;
  const startsOf = (names: string[]): number[] => names.map((name) => network.noted(name).length);

  test('shards on both workers give one verdict and one report, through a partition and a killed supervisor', async () => {
    const names = writeSuite(lab, 'shards', 4);
    const flags = ['--shards', '4', '--junit', 'results.xml', '--run-id', 'four-shards'];
    await client.exits(0, ['suite', 'shards', '--detach', ...onBoth, ...flags]);
    const workers = new Set(await Promise.all(names.map((name) => network.untilNoted(name))));
    assert.equal(workers.size, 2);
    await network.cut(network.workers[1]);
    await client.untilUnreachable('four-shards');
    await client.killSupervisor('four-shards');
    network.signal('shards-go');
    await network.mend(network.workers[1]);
    await client.exits(0, ['wait', 'four-shards']);
    assert.deepEqual([client.manifest('four-shards').verdict, startsOf(names)], ['PASS', [1, 1, 1, 1]]);
    assert.equal(client.read('results.xml').match(/<testcase /g).length, 4);
  });

  test('a shard that a power cut takes is INCONCLUSIVE, and runs again only with --retry-lost', async () => {
    const [lost, retried] = ['lost', 'retried'].map((name) => writeSuite(lab, name, 2));
    const onVictim = (names: string[]): boolean[] => names.map((name) => network.noted(name)[0] === 'n2');
    await client.exits(0, ['suite', 'lost', '--detach', '--run-id', 'lost-shard', '--shards', '2', ...onBoth]);
    const flags = ['--run-id', 'retried-shard', '--shards', '2', '--retry-lost'];
    await client.exits(0, ['suite', 'retried', '--detach', ...flags, ...onBoth]);
    await Promise.all([...lost, ...retried].map((name) => network.untilNoted(name)));
    assert.ok(onVictim(lost).includes(true) && onVictim(retried).includes(true));
    await network.cutPower(network.workers[1]);
    for (const name of ['lost-go', 'retried-go']) network.signal(name);
    await network.powerOn(network.workers[1]);
    await client.exits(4, ['wait', 'lost-shard']);
    assert.deepEqual([client.manifest('lost-shard').verdict, startsOf(lost)], ['INCONCLUSIVE', [1, 1]]);
    await client.exits(0, ['wait', 'retried-shard']);
    assert.deepEqual(
      startsOf(retried),
      onVictim(retried).map((wasLost) => (wasLost ? 2 : 1)),
    );
  });

  test('a batch starts each job once, through a partition', async () => {
    const items = Array.from({ length: 40 }, (_, index) => `job-${index}`);
    const job = ['sh', '-c', `${note('$0')}; ${note('any-job')}; ${awaits('jobs-go')}; echo $0`, '{}'];
    const done = client.exits(0, ['each', ...onBoth, '-j', '2', '--run-id', 'many-jobs', '--', ...job], {
      input: `${items.join('\n')}\n`,
    });
    const worker = await network.untilNoted('any-job');
    await network.cut(worker);
    network.signal('jobs-go');
    await client.untilUnreachable('many-jobs');
    await network.mend(worker);
    assert.deepEqual((await done).trim().split('\n').sort(), [...items].sort());
    assert.deepEqual([...new Set(startsOf(items))], [1]);
  });
}
