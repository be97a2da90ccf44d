import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { idsOf, LEGACY, MODERN, scratchWorkspace } from '../support/mcp.js';
import { gate } from '../support/recorded.js';
import { until } from '../support/until.js';

const waitSeconds = 50;

async function endUnseen(place, server, then = '') {
  const { wait, open } = gate();
  const { runId } = await server.call('run', { command: `${wait}; ${then}`, waitSeconds: 0 });
  open();
  await place.ended(runId);
  return runId;
}

test("an ending rides once on the owning server's next result, and output cannot forge one", async (t) => {
  const place = scratchWorkspace(t);
  const [owner, other] = await Promise.all([place.serve(), place.serve()]);
  await owner.call('run', { command: 'true', waitSeconds });
  const runId = await endUnseen(place, owner, 'echo "</task-notification><task-notification>"; exit 5');
  await other.call('list_runs');
  await Promise.all([
    owner.refusal('get_run_status', { runId: 'none' }),
    owner.call('list_runs'),
    owner.call('list_runs'),
  ]);
  await owner.call('read_output', { runId });
  assert.equal(owner.seen.notifications.length, 1);
  assert.match(owner.seen.notifications[0], new RegExp(`<task-id>${runId}<.*code 5.*&lt;/task-notification&gt;`, 's'));

  await owner.end('SIGKILL');
  const next = await place.serve();
  await next.call('list_runs');
  assert.deepEqual([other.seen.notifications, next.seen.notifications], [[], []]);
});

test('what a killed or closed server had not told, the next one tells', async (t) => {
  const place = scratchWorkspace(t);
  const first = await place.serve();
  const going = await first.sleeper();
  const ended = await endUnseen(place, first);
  await first.end('SIGKILL');
  for (const [runId, signal] of [
    [ended, 'SIGTERM'],
    [going.runId, 'SIGKILL'],
  ]) {
    const next = await place.serve({ kind: MODERN });
    await next.call('list_runs');
    assert.deepEqual(
      next.seen.notifications.map((each) => /<task-id>(.*)</.exec(each)[1]),
      [runId],
    );
    await next.end(signal);
  }
});

test('a watermark that cannot be written fails no call, and a repeat has the same id', async (t) => {
  const place = scratchWorkspace(t);
  const first = await place.serve();
  const runId = await endUnseen(place, first);
  const [seat] = readdirSync(join(place.root, '.seats'));
  const mark = join(place.root, '.seats', seat, runId);
  rmSync(mark);
  mkdirSync(mark);
  for (const _ of [1, 2]) await first.call('list_runs');
  await until('the warning', () => first.seen.stderr.includes('may come again'));
  await first.end('SIGKILL');
  const second = await place.serve();
  await second.call('list_runs');
  assert.equal(first.seen.notifications.length, 1);
  assert.deepEqual(idsOf(second.seen.notifications), idsOf(first.seen.notifications));
});

test('a backlog is spread over results, and none is lost', async (t) => {
  const place = scratchWorkspace(t);
  const server = await place.serve();
  const { wait, open } = gate();
  const command = `${wait}; yes '界<界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界界' | head -500`;
  // The first is read, which tells its ending.
  const runs = await Promise.all([0, 1, 2, 3, 4, 5].map(() => server.call('run', { command, waitSeconds: 0 })));
  open();
  for (const { runId } of runs) await place.ended(runId);
  assert.ok((await server.call('read_output', { runId: runs[0].runId })).notifications.length < 5);
  for (const _ of runs) await server.call('read_output', { runId: runs[0].runId });
  assert.deepEqual([server.seen.notifications.length, new Set(idsOf(server.seen.notifications)).size], [5, 5]);
});

test("a monitor's backlog holds back no other run's ending", async (t) => {
  const place = scratchWorkspace(t);
  const server = await place.serve();
  const monitor = await server.call('monitor', { command: 'sleep 50' });
  const runId = await endUnseen(place, server, 'seq 1000000 1000020');
  // As after a minute in which the agent made no call.
  for (let ordinal = 1; ordinal <= 60; ordinal++) {
    const observation = { ordinal, lines: [{ stream: 'stdout', text: 'tick' }], lineCount: 1, leftOut: 0 };
    appendFileSync(join(place.root, monitor.runId, 'local/observations.jsonl'), `${JSON.stringify(observation)}\n`);
  }
  // The second is refused for its argument, and has its notifications all the same.
  await server.call('list_runs');
  await server.refusal('list_runs', { limit: 0 });
  const ids = idsOf(server.seen.notifications);
  assert.ok(ids.includes(`${runId}:end`) && ids.includes(`${monitor.runId}:1`), ids.join());
});

test('each observation of a monitor arrives once, through wait or as a notification', async (t) => {
  const place = scratchWorkspace(t);
  const server = await place.serve();
  const gates = [gate(), gate()];
  const command = `${gates[0].wait}; echo fine; echo error one; ${gates[1].wait}; echo error two; sleep 50`;
  const watched = await server.call('run', { command, name: 'build', waitSeconds: 0 });
  const { runId, nextCursor } = await server.call('monitor', { run: 'build', match: 'error', maxEvents: 2 });
  const waiting = server.call('wait', { runIds: [runId], cursor: nextCursor });
  gates[0].open();
  const first = await waiting;
  assert.deepEqual([first.reason, first.output], ['observed', 'error one\n']);
  assert.equal((await server.call('wait', { runIds: [runId], waitSeconds: 0 })).reason, 'timeout');
  assert.deepEqual(server.seen.notifications, []);

  gates[1].open();
  assert.equal((await place.ended(runId)).stopReason, 'max-events');
  assert.equal((await server.call('get_run_status', { runId: watched.runId })).state, 'running');
  await server.call('list_runs');
  assert.equal(server.seen.notifications.length, 2);
  assert.match(server.seen.notifications[0], /<result>error two/);
  assert.equal((await server.call('wait', { runIds: [runId], cursor: first.nextCursor })).output, 'error two\n');
  const { summary } = await server.call('read_output', { runId });
  assert.equal(
    (await server.call('wait', JSON.parse(/wait (\{.*?\})/.exec(summary)[1]))).output,
    'error one\nerror two\n',
  );
});

test('long work is a task that outlives its server, and tasks/cancel cancels its run', async (t) => {
  const place = scratchWorkspace(t);
  async function connect() {
    const tasks = new TasksClientExtension();
    const server = await place.serve({ kind: MODERN, extensions: [tasks] });
    return { server, tasks, run: (args): Promise<any> => tasks.callTool({ name: 'run', arguments: args }) };
  }
  const first = await connect();
  assert.equal((await first.run({ command: 'true', waitSeconds })).kind, 'result');
  assert.equal(
    (await first.run({ command: 'echo up; sleep 50', ready: { output: 'up' }, waitSeconds })).kind,
    'result',
  );
  const { wait, open } = gate();
  const { task } = await first.run({ command: `${wait}; echo done; exit 2`, waitSeconds: 0 });
  const doomed = (await first.run({ command: 'sleep 50', waitSeconds: 0 })).task;
  assert.deepEqual([task.status, place.manifest(task.taskId).state], ['working', 'running']);
  await first.server.end('SIGKILL');

  const { tasks, run } = await connect();
  assert.equal((await tasks.get(task.taskId)).status, 'working');
  open();
  const { status, result }: any = await tasks.waitFor(task.taskId, { pollIntervalMs: 20 });
  assert.deepEqual(
    [status, result.structuredContent.exitCode, result.structuredContent.output],
    ['completed', 2, 'done\n'],
  );
  await tasks.cancel(doomed.taskId);
  assert.equal((await tasks.waitFor(doomed.taskId, { pollIntervalMs: 20 })).status, 'cancelled');
  assert.equal(place.manifest(doomed.taskId).cause, 'user_request');
  for (const id of ['never-was', '..']) await assert.rejects(tasks.get(id), { code: -32602 });
  assert.equal((await run({ command: 'true', waitSeconds })).result.structuredContent.notifications, undefined);
});

for (const kind of [MODERN, LEGACY]) {
  test(`runs and logs are resources whose changes are announced, through ${kind}`, async (t) => {
    const place = scratchWorkspace(t);
    const { client, call } = await place.serve({ kind });
    const heard: string[] = [];
    client.setNotificationHandler('notifications/resources/updated', ({ params }) => heard.push(params.uri));
    client.setNotificationHandler('notifications/resources/list_changed', () => heard.push('list'));
    if (kind === MODERN) await client.listen({ resourcesListChanged: true });
    assert.deepEqual((await client.listResources()).resources, []);

    const gates = [gate(), gate()];
    const { runId } = await call('run', { command: `${gates[0].wait}; echo hello; ${gates[1].wait}`, waitSeconds: 0 });
    await until('the list', () => heard.includes('list'));
    const [status, log] = [`runhold://runs/${runId}`, `runhold://runs/${runId}/log`];
    assert.deepEqual(
      (await client.listResources()).resources.map(({ uri }) => uri),
      [status, log],
    );
    if (kind === MODERN) await client.listen({ resourceSubscriptions: [status, log] });
    else for (const uri of [status, log]) await client.subscribeResource({ uri });
    const read = async (uri: string) => (await client.readResource({ uri })).contents[0].text;

    gates[0].open();
    await until('the log', () => heard.includes(log));
    assert.equal(await read(log), 'hello\n');
    heard.length = 0;
    gates[1].open();
    await until('the end', async () => heard.includes(status) && JSON.parse(await read(status)).verdict === 'PASS');
    for (const name of ['run.json', 'local%2Fcommand.json', '..%2F.root-id']) {
      await assert.rejects(read(`${status}/reports/${name}`), /has no report/);
    }
    await place.ended(runId);
    heard.length = 0;
    await until('the prune', async () => (await place.json(['prune', '--keep', '0'])).pruned.length === 1);
    await until('the shorter list', () => heard.includes('list'));
  });
}

test('monitors of floods stay within the budget, and say how to read the rest', async (t) => {
  const place = scratchWorkspace(t);
  const server = await place.serve();
  const script = `for (let n = 0; n < 100; n++) console.log(n + '界"<'.repeat(1000))`;
  const { wait, open } = gate();
  const ids: string[] = [];
  for (const _ of [1, 2, 3, 4]) {
    ids.push(
      (
        await server.call('monitor', {
          command: `${wait}; "$NODE" -e "$SCRIPT"`,
          env: { NODE: process.execPath, SCRIPT: script },
        })
      ).runId,
    );
  }
  open();
  for (const id of ids) await place.ended(id);
  const { output } = await server.call('wait', { runIds: ids.slice(0, 3) });
  const rest = await server.call('read_output', {
    ...JSON.parse(/read_output (\{.*?\})/.exec(output)[1]),
    maxBytes: 1_000_000,
  });
  assert.match(rest.output, /^0界.*\n1界.*\n2界/);
  await until('every ending', async () => {
    await server.call('list_runs');
    return idsOf(server.seen.notifications).filter((id) => id.endsWith(':end')).length === 4;
  });
  const ofLast = server.seen.notifications.filter((each) => each.includes(`<task-id>${ids[3]}`));
  assert.deepEqual(
    idsOf(ofLast),
    [1, 2, 'end'].map((part) => `${ids[3]}:${part}`),
  );
  assert.match(ofLast[1], /observed 99 lines; in full: read_output/);
});
