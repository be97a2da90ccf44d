import assert from 'node:assert/strict';
import { chmodSync, cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { dropLogs, logSizeOf } from '../../src/store/index/log-quota.js';
import { LIBRARY } from '../support/paths.js';
import { killWithGuardian } from '../support/recorded.js';
import { project, scenario } from '../support/suites.js';
import { until } from '../support/until.js';

const numbers = (count: number) => Array.from({ length: count }, (_, index) => `${index + 1}\n`).join('');
const untilExists = (name: string) => `for n in $(seq 2000); do [ -e ${name} ] && break; sleep 0.02; done`;
const loud = (p, count: number) => ({ command: `seq ${count}; sleep ${p.marker}`, ready: { output: `^${count}$` } });
const logs = (p, id: string, ...flags: string[]) => p.cli(['logs', id, '--resource', 'loud', ...flags]);
const page = async (p, id: string, ...flags: string[]) => JSON.parse((await logs(p, id, '--json', ...flags)).stdout);

test("a service's log has the tail, cursors and search of a run's, in the CLI and the library", async () => {
  const p = project();
  const suite = { services: { loud: loud(p, 6000) }, scenarios: [scenario('a', 'true')] };
  const id = await p.detach(suite, '--capture-logs=always', '--keep-environment=50s');
  await p.cli(['wait', id]);
  assert.equal((await logs(p, id, '--tail', '2')).stdout, '5999\n6000\n');
  assert.equal((await logs(p, id, '--grep', '^77$', '--context', '1')).stdout, '76\n77\n78\n');
  const { nextCursor } = await page(p, id, '--head', '2');
  assert.equal((await logs(p, id, '--cursor', nextCursor, '--head', '1')).stdout, '3\n');
  assert.match((await p.cli(['logs', id, '--cursor', nextCursor])).stderr, /from another run's log/);
  assert.match((await p.cli(['logs', id, '--resource', 'other'])).stderr, /choose from "loud"/);

  const runs = await require(LIBRARY).openRuns({ root: p.root });
  const { text, done } = await runs.logs(id, { resource: 'loud', cursor: nextCursor, tail: 1 });
  assert.deepEqual([text, done], ['6000\n', false]);
  assert.equal((await runs.grep(id, '^600.?$', { resource: 'loud' })).text, '600\n6000\n');
  assert.equal((await runs.serviceLog(id, 'loud', { head: 1 })).text, '1\n');

  // The log of a kept suite's service ends at the teardown.
  const following = logs(p, id, '--follow');
  assert.deepEqual([(await runs.teardown(id)).teardown, p.survivors()], ['confirmed', []]);
  assert.equal((await following).stdout, numbers(6000));
  assert.equal((await runs.logs(id, { resource: 'loud', cursor: nextCursor, tail: 1 })).done, true);
});

test('--max-log caps it, and the size of the root counts it and can drop it', async () => {
  const p = project();
  const suite = { services: { loud: loud(p, 100_000) }, scenarios: [scenario('a', 'true')] };
  const { id, directory } = await p.result(suite, '--capture-logs=always', '--max-log=64KiB');
  const { text, lostBytes } = await page(p, id);
  assert.match(text, /^1\n2\n.*bytes of stdout were dropped.*\n100000\n$/s);
  const keptBytes = numbers(100_000).length - lostBytes;
  assert.ok(keptBytes > 32 * 1024 && keptBytes <= 64 * 1024, `${keptBytes}`);

  const run = { root: { path: p.root, isDefault: false }, id, path: directory };
  assert.ok(logSizeOf(run) > keptBytes);
  await dropLogs(run);
  assert.deepEqual([logSizeOf(run), (await page(p, id)).lostBytes], [0, numbers(100_000).length]);
});

for (const capture of ['always', 'on-failure']) {
  test(`under ${capture}, a follower waits for the service, reads it live, and ends at the verdict`, async () => {
    const p = project();
    const services = {
      first: { command: `${untilExists('go')}; echo up; sleep ${p.marker}`, ready: { output: 'up' } },
      loud: { ...loud(p, 3), dependsOn: ['first'] },
    };
    const id = await p.detach({ services, scenarios: [scenario('a', untilExists('seen'))] }, '--capture-logs', capture);
    const runs = await require(LIBRARY).openRuns({ root: p.root });
    let text = '';
    const mistyped = runs.logs(id, { resource: 'lound', follow: true })[Symbol.asyncIterator]().next();
    await assert.rejects(mistyped, { code: 'no_such_log', message: /choose from .*"loud"/ });
    const following = (async () => {
      for await (const each of runs.logs(id, { resource: 'loud', follow: true })) {
        text += each.text;
        if (text === numbers(3)) p.write('seen', '');
      }
    })();
    p.write('go', '');
    await following;
    assert.deepEqual([text, (await runs.wait(id)).verdict], [numbers(3), 'PASS']);
    assert.equal(existsSync(p.path(`runs/${id}/local/logs/02-loud`)), capture === 'always');
  });
}

test('the log outlives a killed supervisor', async () => {
  const p = project();
  const suite = { services: { loud: loud(p, 3) }, scenarios: [scenario('a', `sleep ${p.marker}`)] };
  const id = await p.detach(suite, '--capture-logs=on-failure');
  await until('the output', async () => (await logs(p, id)).stdout === numbers(3));
  await killWithGuardian(p.manifest(id).supervisor.pid);
  await until('the run to be reaped', async () => {
    await p.cli(['reap']);
    return p.manifest(id).state === 'abandoned';
  });
  assert.ok(p.manifest(id).files.includes('local/logs/01-loud'));
  assert.deepEqual([(await logs(p, id)).stdout, p.survivors()], [numbers(3), []]);
});

test('what may be the start of a secret at the verdict is left out', async () => {
  const p = project({ SOME_TOKEN: 'Zq8-first-Xw3-second' });
  const service = { command: `printf 'up\\nZq8-first'; sleep ${p.marker}`, ready: { output: '^up$' } };
  const { id } = await p.result(
    { services: { loud: service }, scenarios: [scenario('a', 'true')] },
    '--capture-logs=always',
  );
  assert.equal((await logs(p, id)).stdout, 'up\n');
});

test("a service's file of 0.1.0 is read whole, and searched, as a log", async () => {
  const p = project();
  cpSync('test/store/stored/0.1.0', p.root, { recursive: true });
  chmodSync(p.root, 0o700);
  const file = p.path('runs/stored-suite/local/logs/01-api.log');
  const read = (...flags: string[]) => p.cli(['logs', 'stored-suite', '--resource', 'api', ...flags]);
  writeFileSync(file, numbers(5000));
  assert.equal((await read()).stdout, numbers(5000));
  assert.equal((await read('--grep', '^4999')).stdout, '4999\n');
  rmSync(file);
  assert.match((await read()).stderr, /dropped to bound the size of the root/);
});
