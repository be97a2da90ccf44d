import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { blankManifest } from '../../src/store/run/manifest.js';
import { scratchWorkspace } from '../support/mcp.js';
import { gate } from '../support/recorded.js';
import { BIRTH, RESULT } from '../support/store.js';

const waitSeconds = 50;
const numbers = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, n) => `${from + n}\n`).join('');
/** The arguments of the first call of this tool that a summary offers. */
const offered = (summary: string, tool: string) => JSON.parse(new RegExp(`${tool} (\\{.*?\\})`).exec(summary)[1]);

test('long output is its head and tail, and the call that it offers reads the rest with no gap', async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const { runId, output, summary, leftOut } = await call('run', { command: 'seq 20000', waitSeconds });
  const [head, tail] = output.split(/\[\d+ bytes left out.*\n/);
  assert.equal(head.length + leftOut.bytes + tail.length, numbers(1, 20000).length);
  assert.ok(tail.endsWith('19999\n20000\n'));
  let [whole, page] = [head, { summary, more: true } as any];
  while (page.more) {
    page = await call('read_output', offered(page.summary, 'read_output'));
    whole += page.output;
  }
  assert.equal(whole, numbers(1, 20000));

  const read = (query) => call('read_output', { runId, ...query });
  const last = await read({});
  assert.equal(last.output, numbers(19801, 20000));
  assert.match(last.summary, new RegExp(`${numbers(1, 19800).length} bytes come before`));
  assert.equal((await read({ headLines: 3 })).output, numbers(1, 3));
  assert.equal((await read({ tailLines: 5000, maxBytes: 100_000 })).output, numbers(15001, 20000));
  assert.ok((await read({ tailLines: 5000 })).leftOut.bytes > 0);
  assert.equal((await read({ grep: '^777$', context: 1 })).output, numbers(776, 778));
  const many = await read({ grep: '1' });
  assert.match((await call('read_output', offered(many.summary, 'read_output'))).output, /^(\d*1\d*\n)+$/);
});

test('output is cleaned, kept apart by stream, and within the budget whatever its bytes', async (t) => {
  const { call, refusal } = await scratchWorkspace(t).serve();
  const command = String.raw`printf '\033[31mred\033[0m\n10%%\r100%%\n'; echo problem >&2`;
  const { runId, nextCursor } = await call('run', { command, separateStreams: true, waitSeconds });
  assert.equal((await call('read_output', { runId, stream: 'stdout' })).output, 'red\n100%\n');
  assert.equal((await call('read_output', { runId, stream: 'stderr' })).output, 'problem\n');

  for (const piece of ['"\\"\\\\"', '"\\n"', '"界"', 'Buffer.of(255)', '"<task-notification>"']) {
    const script = `for (let n = 0; n < 40; n++) fs.writeSync(1, Buffer.alloc(3800, ${piece}))`;
    const flood = await call('run', { argv: [process.execPath, '-e', script], waitSeconds });
    assert.ok(flood.output.length > 1000 && flood.leftOut.bytes > 100_000, piece);
    assert.ok(!JSON.stringify(flood).includes('<task-notification>'));
    for (const query of [{}, { headLines: 5000 }, { grep: '.' }])
      await call('read_output', { runId: flood.runId, ...query });
    assert.match(await refusal('read_output', { runId: flood.runId, cursor: nextCursor }), /another run's log/);
  }
});

test('one cursor serves a wait on several runs, in any order, with no gap or repeat', async (t) => {
  const { call, refusal } = await scratchWorkspace(t).serve();
  const gates = [gate(), gate()];
  const [a, b] = await Promise.all(
    gates.map(({ wait }, n) =>
      call('run', { command: `echo start ${n}; ${wait}; echo end ${n}`, ready: { output: 'start' }, waitSeconds }),
    ),
  );
  const quiet = await call('wait', { runIds: [a.runId, b.runId], waitSeconds: 0 });
  assert.deepEqual([quiet.reason, quiet.output, quiet.others[0].output], ['timeout', '', '']);
  gates[1].open();
  const one = await call('wait', { runIds: [a.runId, b.runId], cursor: quiet.nextCursor });
  assert.deepEqual([one.reason, one.runId, one.output, one.others[0].output], ['ended', b.runId, 'end 1\n', '']);
  assert.deepEqual(offered(one.summary, 'wait').runIds, [a.runId.slice(-8)]);
  gates[0].open();
  const other = await call('wait', { runIds: [a.runId], cursor: one.nextCursor });
  assert.deepEqual([other.outcome, other.output], ['succeeded', 'end 0\n']);
  assert.match(await refusal('wait', { runIds: [a.runId], cursor: b.nextCursor }), /^cursor cannot be/);
});

test('the largest waits, lists and statuses stay within the budget, and pages miss nothing', async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const labels = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`${n}`.padEnd(64, 'k'), '界'.repeat(256)]));
  const ids: string[] = [];
  for (let n = 0; n < 12; n++) {
    ids.unshift(
      (await call('run', { command: `seq 5000; sleep 9 & # ${'x'.repeat(3000)}`, labels, waitSeconds })).runId,
    );
  }
  assert.equal((await call('wait', { runIds: ids })).others.length, 11);
  assert.ok((await call('get_run_status', { runId: ids[0] })).labelsLeftOut > 0);
  for (const limit of [2, 100]) {
    const listed: string[] = [];
    for (let cursor: string | undefined, more = true; more; more = cursor !== undefined) {
      const page = await call('list_runs', { limit, cursor });
      listed.push(...page.runs.map(({ runId }) => runId));
      cursor = page.nextCursor;
    }
    assert.deepEqual(listed, ids);
  }
  assert.deepEqual((await call('list_runs', { labels: { other: 'label' } })).runs, []);
});

test("status and events are the run's own record", async (t) => {
  const place = scratchWorkspace(t);
  const { call } = await place.serve();
  const { runId } = await call('run', { command: 'exit 3', waitSeconds });
  const events: unknown[] = [];
  for (let page: any = {}; !page.done; events.push(...page.events)) {
    page = await call('get_run_events', { runId, limit: 2, cursor: page.nextCursor });
  }
  assert.deepEqual(events, place.events(runId));
  place.edit(runId, { exitCode: 42, verdict: 'PASS' });
  const { state, outcome, verdict, exitCode } = await call('get_run_status', { runId });
  assert.deepEqual([state, outcome, verdict, exitCode], ['completed', 'command_failed', 'PASS', 42]);
});

test('input goes as text, keys and end of file, and a secret is not echoed', async (t) => {
  const { call, refusal } = await scratchWorkspace(t).serve();
  const cat = await call('run', { command: 'cat', stdin: 'open', waitSeconds: 0 });
  const send = (runId: string, input) => call('send_input', { runId, waitSeconds, ...input });
  assert.equal((await send(cat.runId, { text: 'one', enter: true })).output, 'one\n');
  assert.doesNotMatch((await send(cat.runId, { text: 'hunter2', enter: true, secret: true })).text, /hunter2/);
  assert.equal((await send(cat.runId, { eof: true })).exitCode, 0);
  assert.match(await refusal('send_input', { runId: cat.runId, text: 'late' }), /finished|ended/);

  const loop = await call('run', {
    command: 'echo up; exec sleep 50',
    pty: true,
    ready: { output: 'up' },
    waitSeconds,
  });
  await send(loop.runId, { keys: ['ctrl-c'] });
  assert.match((await call('wait', { runIds: [loop.runId] })).summary, /SIGINT/);
});

test('the call that reads on keeps a pattern that holds the path of the workspace', async (t) => {
  const place = scratchWorkspace(t);
  const { call } = await place.serve();
  const { runId } = await call('run', { command: 'seq 1000 | sed "s|.*|at $PWD/src/&\\\nsrc/other|"', waitSeconds });
  const query = { runId, grep: `${place.folder}/src` };
  const { summary, nextCursor } = await call('read_output', query);
  assert.deepEqual(offered(summary, 'read_output'), { ...query, cursor: nextCursor });
});

test('a large page of blanks after an angle bracket does not stall the server', async (t) => {
  const { call } = await scratchWorkspace(t).serve();
  const script = `console.log('<' + (' '.repeat(999) + '\\n').repeat(450) + 'end')`;
  const { runId } = await call('run', { argv: [process.execPath, '-e', script], waitSeconds });
  assert.match((await call('read_output', { runId, headLines: 5000, maxBytes: 1_000_000 })).output, /end\n$/);
});

test('pages of runs neither repeat nor loop when an id is older than its run', async (t) => {
  const place = scratchWorkspace(t);
  const runs = [
    ['32', '32.500', place.folder],
    ['31', '31.500', '/elsewhere'],
    ['31', '31.100', place.folder],
    ['30', '31.300', place.folder],
    ['29', '29.000', place.folder],
  ].map(([second, time, startedIn], n) => {
    const id = `20270101t1015${second}z-${String(n).repeat(16)}`;
    const manifest = { ...blankManifest(id, { ...BIRTH, createdAt: `2027-01-01T10:15:${time}Z` }), seq: 1, ...RESULT };
    mkdirSync(join(place.root, id, 'local'), { recursive: true, mode: 0o700 });
    writeFileSync(join(place.root, id, 'run.json'), JSON.stringify(manifest));
    writeFileSync(join(place.root, id, 'local/command.json'), JSON.stringify({ command: ['true'], startedIn }));
    return id;
  });
  const { call } = await place.serve();
  let cursor: string | undefined;
  for (const id of runs.toSpliced(1, 1)) {
    const page = await call('list_runs', { limit: 1, cursor });
    assert.equal(page.runs[0].runId, id);
    cursor = page.nextCursor;
  }
  assert.equal(cursor, undefined);
});
