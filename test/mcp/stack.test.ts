import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchWorkspace } from '../support/mcp.js';
import { isAlive } from '../support/processes.js';
import { gate } from '../support/recorded.js';
import { until } from '../support/until.js';

const API = `require('node:http').createServer((_, r) => r.end(process.pid + ' ' + process.env.WITHHELD))
  .listen(process.env.PORT, '127.0.0.1', () => console.log('listening'));
setTimeout(process.exit, 55000);`;
const api = {
  command: [process.execPath, 'api.js'],
  ports: { http: 'auto' },
  ready: { port: 'http' },
  env: { PORT: `\${api.http}` },
};

function project(t, services) {
  const place = scratchWorkspace(t);
  writeFileSync(join(place.folder, 'api.js'), API);
  writeFileSync(join(place.folder, 'runhold.yaml'), JSON.stringify({ services }));
  return place;
}

test('a stack comes up, restarts a service, tells of a lost one once, and goes down', async (t) => {
  const { wait, open } = gate();
  const place = project(t, {
    api,
    worker: { command: `echo up; ${wait}; echo broke; exit 3`, ready: { output: 'up' } },
  });
  const server = await place.serve({ flags: ['--inherit-env', 'PATH'], env: { WITHHELD: 'seen' } });
  const { call, refusal, seen } = server;
  assert.deepEqual((await call('stack')).services, []);
  assert.match(await refusal('stack', { action: 'restart', services: ['api'] }), /no stack is up/);

  const first = await call('stack', { action: 'up', services: ['api'] });
  const url = `http://127.0.0.1:${first.services.find(({ name }) => name === 'api').ports.http}`;
  const visit = async () => (await (await fetch(url, { headers: { connection: 'close' } })).text()).split(' ');
  const [pid, withheld] = await visit();
  assert.deepEqual([first.ready, withheld], [true, 'undefined']);
  assert.ok(first.text.includes(`api running http ${url.slice(7)}`), first.text);
  const second = await call('stack', { action: 'up' });
  assert.deepEqual([second.runId, /Started: (.*?)\./.exec(second.summary)[1]], [first.runId, 'worker']);

  for (const tool of ['get_run_events', 'get_run_artifacts']) {
    assert.equal((await call(tool, { runId: 'api' })).runId, first.runId);
  }
  assert.equal((await call('stack', { action: 'restart', services: ['api'] })).ready, true);
  const [later] = await visit();
  assert.deepEqual([isAlive(Number(pid)), isAlive(Number(later))], [false, true]);

  open();
  await until('the loss', async () => (await call('list_runs')).notifications);
  await until('its state', async () => (await call('stack')).text.includes('worker dead'));
  assert.match(await refusal('stack', { action: 'down', services: ['api'] }), /cancel_run/);
  assert.match((await call('stack', { action: 'down' })).summary, /proven gone/);
  await call('list_runs');
  assert.equal(isAlive(Number(later)), false);
  assert.equal(seen.notifications.length, 1);
  assert.match(seen.notifications[0], /service worker .*code 3.*broke/s);
});

test('a slow up returns in time, a failed one says why, and a stack ends with its server', async (t) => {
  const { wait, open } = gate();
  const slow = { command: `${wait}; echo up; sleep 50`, ready: { output: 'up' } };
  const place = project(t, { slow, bad: { command: 'echo no config; exit 4', ready: { output: 'up' } } });
  const server = await place.serve();
  const early = await server.call('stack', { action: 'up', services: ['slow'], waitSeconds: 0 });
  assert.deepEqual([early.ready, /under way/.test(early.summary)], [false, true]);
  const waiting = server.call('stack', { action: 'up', services: ['slow'] });
  open();
  assert.equal((await waiting).ready, true);
  const failed = await server.call('stack', { action: 'up' });
  assert.equal(failed.ready, false);
  assert.match(failed.reason, /service bad .*code 4.*no config/s);
  await server.call('list_runs');
  assert.deepEqual(server.seen.notifications, []);
  await server.client.close();
  const { cause, teardown } = await place.ended(early.runId);
  assert.deepEqual([cause, teardown], ['owner_shutdown', 'confirmed']);
});

test("a project's file above the workspace is refused, and its stack is not seen", async (t) => {
  const place = project(t, { api });
  for (const folder of ['.git', 'app']) mkdirSync(join(place.folder, folder));
  const { runId } = await place.json(['up', '-d', '--owner-pid', String(process.pid)]);
  const { call, refusal } = await place.serve({ flags: ['--workspace', 'app'] });
  assert.match(await refusal('stack', { action: 'up' }), /outside the workspace/);
  assert.match((await call('stack', { action: 'down' })).summary, /No stack/);
  assert.equal(place.manifest(runId).state, 'running');
});
