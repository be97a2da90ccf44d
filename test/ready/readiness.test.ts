import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { freePorts, listeningPorts, portHolder } from '../../src/ready/ports.js';
import { awaitReady, prepareProbes } from '../../src/ready/readiness.js';
import { launch } from '../support/cli.js';
import { until } from '../support/until.js';

const never = new Promise(() => {});
const freePort = async () => (await freePorts(1))[0];
const viewOf = (more = {}) => ({ members: () => [process.pid], output() {}, ended: never, ...more });
const ready = async (spec, view = viewOf(), limits = {}) =>
  awaitReady(await prepareProbes(spec), view, { timeoutMs: 30_000, ...limits });

/** Stops a wait that must not succeed, once its probe has said what it saw. */
async function refusedBy(spec, view = viewOf()) {
  const [probe] = await prepareProbes(spec);
  const stop = new AbortController();
  let first;
  const report = (finding) => {
    first ??= finding;
    stop.abort();
  };
  await probe.watch(view, report, stop.signal);
  assert.equal(first.ready, false);
  return first.saw;
}

async function serve(t, port, host = '127.0.0.1', handler: any = (_, response) => response.end()) {
  const server = createServer(handler).listen(port, host);
  t.after(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return server;
}

async function stranger(t, port) {
  const script = `require('http').createServer((q, r) => { console.log('asked'); r.end(); })
    .listen(${port}, '127.0.0.1', () => console.log('up')); setTimeout(process.exit, 50000);`;
  const { child, seen, done } = launch(process.execPath, ['-e', script]);
  t.after(() => child.kill() && done);
  await until('the server', () => seen.stdout);
  return { pid: child.pid, seen };
}

const hasIPv6 = () =>
  new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false));
    server.listen(0, '::1', () => server.close(() => resolve(true)));
  });

test('a wait for the wrong port names the right one', async (t) => {
  const [port, other] = await freePorts(2);
  await serve(t, other);
  assert.equal(await refusedBy({ port }), `nothing listens on port ${port}; the run listens on ${other}`);
});

test('a port is ready once the run listens on it', async (t) => {
  const port = await freePort();
  assert.equal(await refusedBy({ port }), `nothing listens on port ${port}`);
  assert.equal(await refusedBy({ port: 'any' }), 'the run listens on no port');
  const waiting = ready({ port: [port, 'any'] });
  await serve(t, port);
  const result = await waiting;
  assert.deepEqual([result.state, result.port], ['ready', port]);
  assert.deepEqual(await listeningPorts([process.pid]), [port]);
});

test("a stranger's listener is named, gets no request, and counts only with anyListener", async (t) => {
  const port = await freePort();
  assert.equal(await portHolder(port), null);
  assert.match(await refusedBy({ port, anyListener: true }), /nothing accepts/);
  const { pid, seen } = await stranger(t, port);
  const url = `http://localhost:${port}/`;
  for (const spec of [{ port }, { url }]) assert.match(await refusedBy(spec), new RegExp(`held by pid ${pid} \\(`));
  assert.match(await refusedBy({ port: 'any' }), /no port/);
  assert.match(await portHolder(port), new RegExp(`^pid ${pid} `));
  assert.equal(seen.stdout, 'up\n');
  assert.equal((await ready({ port, url, anyListener: true })).state, 'ready');
  assert.equal((await ready({ port, url }, viewOf({ members: () => [pid] }))).state, 'ready');
});

test('localhost means both addresses, and a stranger on either spoils it', async (t) => {
  if (!(await hasIPv6())) return t.skip('no IPv6');
  const port = await freePort();
  await serve(t, port, '::1');
  assert.equal((await ready({ port, url: `http://localhost:${port}` })).state, 'ready');
  assert.match(await refusedBy({ url: `http://127.0.0.1:${port}` }), /listens on ::1 only/);
  await stranger(t, port);
  for (const spec of [{ port }, { url: `http://localhost:${port}` }]) assert.match(await refusedBy(spec), /held by/);
  assert.equal((await ready({ url: `http://[::1]:${port}` })).state, 'ready');
});

test('a URL needs 2xx or 3xx, follows no redirect, and does not wait for a body', async (t) => {
  const port = await freePort();
  const statuses = [503, 404, 302];
  const asked = [];
  await serve(t, port, '127.0.0.1', (request, response) => {
    asked.push(`${request.method} ${request.url}`);
    response.writeHead(statuses.shift(), { location: '/elsewhere' }).flushHeaders();
  });
  const url = `http://user:secret@127.0.0.1:${port}/health?key=1`;
  assert.equal(await refusedBy({ url }), 'HTTP 503');
  const { probes } = await ready({ url });
  assert.deepEqual(probes, [{ probe: `url http://127.0.0.1:${port}/health`, ready: true, saw: 'HTTP 302' }]);
  assert.deepEqual(asked, Array(3).fill('GET /health?key=1'));
});

test('the end of the run, an abort and the timeout each end a wait whose request hangs', async (t) => {
  const port = await freePort();
  const server = await serve(t, port, '127.0.0.1', () => {});
  const spec = { url: `http://127.0.0.1:${port}` };
  assert.equal((await ready(spec, viewOf({ ended: once(server, 'request') }))).state, 'ended');
  const stop = new AbortController();
  server.once('request', () => stop.abort());
  assert.equal((await ready(spec, viewOf(), { signal: stop.signal, timeoutMs: Infinity })).state, 'aborted');
  const { state, probes } = await ready({ ...spec, port, output: 'up' }, viewOf(), { timeoutMs: 200 });
  assert.equal(state, 'timeout');
  assert.deepEqual(
    probes.map(({ saw }) => saw),
    [`listening on port ${port}`, 'no answer yet', 'nothing has been printed'],
  );
});

const printing = (text) => (scanner) => scanner.push(Buffer.from(text), 'stderr');

test('output gives the first matching line, and a prompt counts without a line feed', async () => {
  const output = printing('boot\n\x1b[32mready\x1b[m on 1\nready on 2\nName? ');
  const first = await ready({ output: 'ready on \\d' }, viewOf({ output }));
  assert.deepEqual([first.line, first.afterLine], ['ready on 1', { stdout: 0, stderr: 24 }]);
  assert.equal((await ready({ output: /name\? $/i }, viewOf({ output }))).line, 'Name? ');
});

test("an ended run's output is still read to its end", async () => {
  const output = (scanner) => new Promise(setImmediate).then(() => printing('a\ndone')(scanner));
  const view = viewOf({ output, ended: Promise.resolve() });
  assert.equal((await ready({ output: 'done' }, view)).line, 'done');
  const { state, probes } = await ready({ output: 'never' }, view);
  assert.deepEqual([state, probes[0].saw], ['ended', 'no line has matched']);
});

test('bad conditions are refused', async () => {
  for (const bad of [{ port: 0 }, { port: '80' }, { url: 'localhost:3000' }, { url: 'nope' }, { output: '(' }]) {
    await assert.rejects(prepareProbes(bad), { name: 'Refusal' });
  }
});

test('free ports are usable, and none is handed out twice', async (t) => {
  const ports = [];
  for (let round = 0; round < 10; round++) ports.push(...(await freePorts(40)));
  assert.equal(new Set(ports).size, 400);
  assert.ok((await serve(t, ports.at(-1))).listening);
});
