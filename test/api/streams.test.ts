import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { runhold } from '../support/library.js';
import { scratch } from '../support/paths.js';
import { isAlive } from '../support/processes.js';

const start = (script: string, options = {}) => runhold.start('sh', ['-c', script], { timeout: '50s', ...options });

async function all(items: AsyncIterable<unknown>) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

const SPLIT = String.raw`printf 'a\342\202'; sleep 0.1; printf '\254\r'; sleep 0.1; printf '\n\nlast'; echo err >&2`;

test('lines are whole, from the stream that was asked for', async () => {
  const job = start(SPLIT);
  const [stdout, stderr, both] = await Promise.all(
    [job.lines(), job.lines({ stream: 'stderr' }), job.lines({ stream: 'both' })].map(all),
  );
  assert.deepEqual([stdout, stderr], [['a€', '', 'last'], ['err']]);
  assert.deepEqual(both.sort(), ['', 'a€', 'err', 'last']);
  assert.throws(() => job.lines({ stream: 'all' as never }), /give one of stdout, stderr, both/);
});

test('a stream of text splits no character, and one of bytes loses none', async () => {
  const job = start(SPLIT);
  const [chunks, stderr] = await Promise.all([all(job.stdout), text(job.stderr)]);
  assert.deepEqual([chunks.map(String).join(''), stderr], ['a€\r\n\nlast', 'err\n']);
  const input = Buffer.concat([randomBytes(3e6), Buffer.of(0xe2)]);
  assert.ok(input.equals(await buffer(start('cat', { input }).stdout)));
});

test('a listener has had all the data by the time of the report', async () => {
  const job = start(String.raw`printf 'a\342'`);
  const chunks = [];
  job.stdout.on('data', (chunk) => chunks.push(chunk));
  await job.done;
  assert.deepEqual([...Buffer.concat(chunks)], [0x61, 0xe2]);
});

test('a binary message that ends like the start of a character is still delivered', async () => {
  const job = start('cat', { stdin: 'open' });
  await job.send(Uint8Array.of(0xc3));
  for await (const chunk of job.stdout) {
    assert.deepEqual([[...chunk], job.phase], [[0xc3], 'running']);
    break;
  }
});

test('a reader that comes late gets it all, or is told that it cannot', async () => {
  const job = start('seq 3; read x; seq 4 5', { stdin: 'open' });
  await job.ready({ output: '3' });
  const lines = job.lines();
  await job.send('\n');
  assert.deepEqual(await all(lines), ['1', '2', '3', '4', '5']);
  assert.equal(await text(job.stdout), '1\n2\n3\n4\n5\n');

  const cut = start('seq 1000', { maxOutput: 10 });
  const early = cut.lines();
  await cut.done;
  assert.equal((await all(early)).length, 1000);
  await assert.rejects(all(cut.lines()), /passed maxOutput before it was read/);
  await assert.rejects(text(start('true', { stdout: 'ignore' }).stdout), /stdout cannot be read/);
});

test('a reader that stalls holds the command back, and then gets more than maxOutput', async () => {
  for (const read of [(job) => job.lines(), (job) => job.stdout]) {
    const mark = join(scratch(), 'finished');
    const job = start(`yes ${'x'.repeat(999)} | head -n 20000; touch ${mark}`, { check: true, idleTimeout: '40s' });
    const reader = read(job);
    await delay(400);
    assert.ok(!existsSync(mark));
    let bytes = 0;
    for await (const item of reader) bytes += item.length + Number(typeof item === 'string');
    assert.deepEqual([bytes, (await job.done).outcome], [20e6, 'succeeded']);
  }
});

test('leaving a loop early stops the tree, and is no failure', async () => {
  const job = start('sleep 50 & echo $!; wait', { check: true });
  let pid;
  for await (pid of job.lines()) break;
  assert.deepEqual([job.phase, isAlive(Number(pid))], ['finished', false]);
  const flood = start('yes');
  for await (const _ of flood.stdout) break;
  assert.equal((await flood.done).cause, 'user_request');
});

test('a timeout ends a run whose reader has stalled', async () => {
  const job = start('yes', { timeout: 300 });
  job.lines();
  const { cause, errors } = await job.done;
  assert.deepEqual([cause, errors], ['deadline_exceeded', []]);
});

test('the loop throws after the last line when a check fails, and always when nothing ran', async () => {
  const seen = [];
  await assert.rejects(async () => {
    for await (const line of start('echo a; exit 3', { check: true }).lines()) seen.push(line);
  }, /exited with code 3/);
  assert.deepEqual([seen, await all(start('echo a; exit 3').lines())], [['a'], ['a']]);
  await assert.rejects(all(runhold.start('no-such-program').lines()), /not found on PATH/);
  await assert.rejects(all(start('true', { stranger: 1 }).lines()), /"stranger" is not an option/);
});
