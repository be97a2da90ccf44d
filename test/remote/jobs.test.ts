import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { BOTH, twoHosts } from '../support/hosts.js';
import { kill } from '../support/remote.js';
import { until } from '../support/until.js';

const itemsUpTo = (count: number) => Array.from({ length: count }, (_, place) => String(place + 1));
const input = (count: number) => ({ input: `${itemsUpTo(count).join('\n')}\n` });
const job = (script: string) => ['--shell', '--', `echo {} >> $SEEN; ${script}`];
const detach = async (rig, count: number, ...args: string[]): Promise<string> =>
  (await rig.runhold(['each', '--detach', ...BOTH, '-j', '1', ...args], input(count))).stdout.trim();
const countsOf = (rig, id: string) => {
  const { passed, failed, unknown, notStarted } = rig.manifest(id).jobs;
  return { passed, failed, unknown, notStarted };
};

test('a slow job holds up no other, and setup, send, fetch, secrets and resume work', async () => {
  const rig = twoHosts();
  rig.write('.gitignore', 'data\nout\n');
  rig.write('data', 'sent');
  const script = `case {} in 1) ${rig.awaits('go')};; 9) touch ${rig.onHost('go')}; [ -e ${rig.onHost('mended')} ] || exit 1;; esac
    echo {} $(cat data) $TOKEN; echo $HOST > out/{}`;
  const flags = ['-j', '1', '-k', '--send', 'data', '--setup', 'mkdir out', '--fetch', 'out', '--secret-env', 'TOKEN'];
  const env = { TOKEN: 'a-value-to-hide' };
  const first = await rig.runhold(['each', ...BOTH, ...flags, '--run-id', 'first-batch', ...job(script)], {
    ...input(9),
    env,
  });
  assert.equal(first.code, 1, first.stderr);
  assert.equal(first.stdout.replace(/ sent \[\w+\]\n/gi, ' '), '1 2 3 4 5 6 7 8 ');
  const hosts = itemsUpTo(8).map((item) => rig.read(`out/${item}`));
  assert.equal(hosts.filter((host) => host === hosts[0]).length, 1);
  assert.deepEqual([rig.seen(), rig.loans(), rig.channelsTo(rig.a), rig.channelsTo(rig.b)], [itemsUpTo(9), [], 1, 1]);
  rig.signal('mended');
  const second = await rig.runhold(['each', '--resume', 'first-batch'], { env });
  assert.equal(second.code, 0, second.stderr);
  assert.match(rig.read('out/9'), /^[ab]\n$/);
});

test('each job starts once across a loss of contact, while the other host goes on', async () => {
  const rig = twoHosts();
  const id = await detach(rig, 6, ...job(`${rig.awaits('go')}; echo done {}`));
  await rig.untilSeen(2);
  await rig.b.cut();
  await until('the loss of contact', () => rig.manifest(id).remote.unreachableSince);
  rig.signal('go');
  await rig.untilSeen(6);
  rig.b.mend();
  assert.equal((await rig.runhold(['wait', id])).code, 0);
  const { stdout } = await rig.runhold(['logs', id, '--stream', 'stdout']);
  assert.deepEqual(stdout.match(/\d/g)?.sort(), itemsUpTo(6));
  assert.deepEqual([rig.seen(), rig.loans()], [itemsUpTo(6), []]);
});

test("a lost host's job is unknown and is not run again, and the other host does the rest", async () => {
  const rig = twoHosts();
  const id = await detach(rig, 5, '--retries', '2', ...job(rig.awaits('go')));
  await rig.untilSeen(2);
  await kill(rig.supervisorOn(rig.b, 'batch-worker-1'));
  rig.signal('go');
  assert.equal((await rig.runhold(['wait', id])).code, 4);
  assert.deepEqual(countsOf(rig, id), { passed: 4, failed: 0, unknown: 1, notStarted: 0 });
  assert.match((await rig.runhold(['logs', id])).stdout, /item [12] .* may have run, and was lost with ssh:\/\/b/);
  assert.deepEqual([rig.seen(), rig.loans()], [itemsUpTo(5), []]);
});

test('a job that its host stops, as at an eviction, fails no batch, and resume runs it again', async () => {
  const rig = twoHosts();
  const id = await detach(rig, 2, ...job(rig.awaits('go')));
  await rig.untilSeen(2);
  process.kill(rig.supervisorOn(rig.b, 'batch-worker-1'), 'SIGTERM');
  await until('the stop', () => rig.manifest(id).jobs?.failed === 1);
  rig.signal('go');
  assert.deepEqual([(await rig.runhold(['wait', id])).code, rig.manifest(id).verdict], [4, 'INCONCLUSIVE']);
  assert.equal((await rig.runhold(['each', '--resume', id])).code, 0);
  assert.equal(rig.seen().length, 3);
});

test('after its supervisor has died, resume takes the results of the jobs that were under way, and runs the rest', async () => {
  const rig = twoHosts();
  const id = await detach(
    rig,
    5,
    '--fetch',
    'out',
    ...job(`${rig.awaits('go')}; echo done {}; mkdir -p out; echo > out/{}`),
  );
  await rig.untilSeen(2);
  await kill(rig.manifest(id).supervisor.pid);
  rig.signal('go');
  const { code, stderr } = await rig.runhold(['each', '--resume', id]);
  assert.equal(code, 0, stderr);
  assert.deepEqual(countsOf(rig, id), { passed: 2, failed: 0, unknown: 0, notStarted: 3 });
  assert.equal((await rig.runhold(['logs', id, '--stream', 'stdout'])).stdout, 'done 1\ndone 2\n');
  for (const item of itemsUpTo(5)) assert.equal(readFileSync(join(rig.project, 'out', item), 'utf8'), '\n');
  assert.deepEqual([rig.seen(), rig.loans()], [itemsUpTo(5), []]);
});

test('after its supervisor has died, the log gets the output that was waiting for its turn', async () => {
  const rig = twoHosts();
  const id = await detach(rig, 2, '--keep-order', ...job(`if [ {} = 1 ]; then ${rig.awaits('go')}; fi; echo done {}`));
  await until('the second job', () => rig.manifest(id).jobs?.passed === 1);
  await kill(rig.manifest(id).supervisor.pid);
  rig.signal('go');
  assert.equal((await rig.runhold(['wait', id])).code, 0);
  assert.equal((await rig.runhold(['logs', id, '--stream', 'stdout'])).stdout, 'done 1\ndone 2\n');
});

test('after its supervisor has died, the JUnit report has every item', async () => {
  const rig = twoHosts();
  const script = `case {} in 1) exit 0;; 2) exit 3;; esac; ${rig.awaits('go')}; [ {} = 3 ]`;
  const id = await detach(rig, 5, '--junit', 'results.xml', ...job(script));
  await rig.untilSeen(4);
  await kill(rig.manifest(id).supervisor.pid);
  rig.signal('go');
  assert.equal((await rig.runhold(['wait', id])).code, 1);
  const cases = rig.read('results.xml').split('<testcase ').slice(1);
  const endOf = (text: string) =>
    `${/\bname="(.*?)"/.exec(text)?.[1]} ${/<(?:failure|error|skipped).*?message="(.*?)"/.exec(text)?.[1]}`;
  assert.deepEqual(cases.map(endOf), [
    '1 undefined',
    '2 exited with code 3',
    '3 undefined',
    '4 exited with code 1',
    '5 was not started',
  ]);
});

test('a cancel stops the jobs, and with no host nothing starts', async () => {
  const rig = twoHosts();
  const id = await detach(rig, 4, ...job('exec sleep 60'));
  await rig.untilSeen(2);
  await rig.runhold(['cancel', id]);
  assert.equal((await rig.runhold(['wait', id])).code, 130);
  assert.deepEqual([countsOf(rig, id).notStarted, rig.loans()], [2, []]);
  writeFileSync(rig.b.onHost('down'), '');
  const { code, stderr } = await rig.runhold(['each', '--on', 'ssh://b', ...job('true')], input(2));
  assert.equal(code, 4, stderr);
  assert.match(stderr, /no host is left: ssh:\/\/b could not be used: .*No route/);
  assert.deepEqual(rig.seen(), ['1', '2']);
});
