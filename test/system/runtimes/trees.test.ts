import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { ESCAPES_SESSION, HOSTILE_TREES, hostileTree } from '../../support/hostile-trees.js';
import { fixture } from '../../support/paths.js';
import { childrenOf, commandLineOf, isAlive, pidsMentioning, uniqueSeconds } from '../../support/processes.js';
import { until } from '../../support/until.js';
import { inEach } from './support.js';

function hostileTrees(t, isPortable: boolean, then: 'exit' | 'stay') {
  const trees = Object.entries(HOSTILE_TREES)
    .filter(([name]) => !isPortable || name !== ESCAPES_SESSION)
    .map(([name, script]) => ({ name, ...hostileTree(script, fixture(''), then) }));
  const bystander = spawn('sleep', ['50'], { stdio: 'ignore' });
  t.after(() => {
    bystander.kill();
    for (const tree of trees) tree.cleanUp();
  });
  return {
    env: { TREES: JSON.stringify(trees.map(({ args }) => args)) },
    survivors: () => trees.filter((tree) => tree.hasSurvivors()).map(({ name }) => name),
    bystander: bystander.pid,
  };
}

inEach('the hostile trees go when their commands end', async ({ passes, isPortable }, t) => {
  const { env, survivors, bystander } = hostileTrees(t, isPortable, 'exit');
  const source = `for (const args of JSON.parse(process.env.TREES)) {
    const { outcome, tree } = await run('sh', args, { grace: 50 });
    assert.deepEqual([outcome, tree.empty], ['succeeded', true], args[1]);
  }`;
  await passes(source, { env });
  assert.deepEqual(survivors(), []);
  assert.ok(isAlive(bystander));
});

inEach('the hostile trees go when the host is killed, even after its guardian was', async (host, t) => {
  const { env, survivors, bystander } = hostileTrees(t, host.isPortable, 'stay');
  const source = `await run('true');
    for (const args of JSON.parse(process.env.TREES)) await start('sh', args, { grace: 50 }).ready({ output: 'ready' });
    console.log('up');`;
  const { child, seen } = host.start([host.write(source)], { env });
  await until('the trees', () => seen.stdout.includes('up'));
  const guardians = () => childrenOf(child.pid).filter((pid) => commandLineOf(pid)?.includes('runhold-guardian'));
  const [first] = guardians();
  process.kill(first, 'SIGKILL');
  await until('another guardian', () => guardians().some((pid) => pid !== first));
  child.kill('SIGKILL');
  await until('the trees to end', () => survivors().length === 0);
  assert.ok(isAlive(bystander));
});

inEach('a tree goes when its host exits or its worker is terminated', async ({ passes, write }) => {
  const [first, second] = [uniqueSeconds(), uniqueSeconds()];
  const startTree = (seconds: string) =>
    `await start('sh', ['-c', '(setsid sleep ${seconds} &); echo up; sleep ${seconds}']).ready({ output: 'up' });`;
  const worker = write(`${startTree(first)} (await import('node:worker_threads')).parentPort.postMessage('up');`);
  const output = await passes(`
    const worker = new (await import('node:worker_threads')).Worker(${JSON.stringify(worker)});
    await new Promise((resolve, reject) => worker.on('message', resolve).on('error', reject));
    await worker.terminate();
    const isLeft = async () => (await run('pgrep', ['-f', 'sleep ${first}'])).exitCode === 0;
    for (let turns = 0; turns < 200 && (await isLeft()); turns++) await sleep(50);
    console.log(await isLeft());
    ${startTree(second)}
    setTimeout(() => process.exit(0), 20);`);
  assert.equal(output, 'false\n');
  await until('the tree to end', () => pidsMentioning(second).length === 0);
});
