import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { constants } from 'node:os';
import { test } from 'node:test';
import { project, ref, SERVER, scenario } from '../support/suites.js';

const serving = (p) => [`"${process.execPath}" "${SERVER}" ${p.marker}`, '--free-port', 'PORT'];
const fetching = (path = '') => [
  process.execPath,
  '-e',
  `fetch(\`http://127.0.0.1:${ref('process.env.PORT')}/${path}\`).then((r) => console.log(r.status))`,
];

test('the command runs once the service is ready by each kind of probe', async () => {
  const p = project();
  for (const probe of [
    ['--ready-port', 'PORT'],
    ['--ready-port', 'any'],
    ['--ready-url', 'http://127.0.0.1:$PORT/'],
    ['--ready-output', '^listen'],
  ]) {
    const { code, stdout } = await p.cli(['with', ...serving(p), ...probe, '--', ...fetching()]);
    assert.deepEqual([code, stdout, p.survivors()], [0, '200\n', []]);
  }
  assert.ok(!p.has('runs'));
});

test('every port and URL that is given is waited for, by with, run, wait and a suite file', async () => {
  const p = project();
  // The first port opens last, and only after `opened` has been written.
  const program = `const serve = (port) => require('http').createServer((_, r) => r.end()).listen(port, '127.0.0.1');
    serve(process.env.B); setTimeout(() => { require('fs').writeFileSync('opened', ''); serve(process.env.A); }, 400);
    setTimeout(process.exit, 30000)`;
  const server = [process.execPath, p.write('two.cjs', program)];
  const free = ['--free-port', 'A', '--free-port', 'B'];
  for (const [key, values] of [
    ['port', ['A', 'B']],
    ['url', ['http://127.0.0.1:$A/', 'http://127.0.0.1:$B/']],
  ] as const) {
    const flags = (prefix) => values.flatMap((value) => [prefix + key, value]);
    const check = ['rm', 'opened'];
    assert.equal((await p.cli(['with', server.join(' '), ...free, ...flags('--ready-'), '--', ...check])).code, 0);
    for (const [atLaunch, later] of [
      [flags('--ready-'), undefined],
      [[], flags('--')],
    ]) {
      const id = (await p.cli(['run', '--detach', ...free, ...atLaunch, '--', ...server])).stdout.trim();
      if (later) assert.equal((await p.cli(['wait', id, ...later])).code, 0);
      rmSync(p.path('opened'));
      await p.cli(['cancel', id, '--wait']);
    }
    const api = {
      command: server,
      ports: { A: 'auto', B: 'auto' },
      env: { A: ref('api.A'), B: ref('api.B') },
      ready: { [key]: values.map((value) => value.replace(/\$(\w)/, (_, name) => ref(`api.${name}`))) },
    };
    assert.equal((await p.suite({ services: { api }, scenarios: [scenario('both', check)] })).code, 0);
  }
  const twice = await p.cli(['with', 'true', '--ready-command', 'false', '--ready-command', 'true', '--', 'true']);
  assert.deepEqual([twice.code, twice.stderr], [2, 'runhold: --ready-command can be given only once\n']);
});

test('the command has stdin, stdout and stderr, literal arguments, and the exit code', async () => {
  const p = project();
  const words = ['sh', '-c', 'cat; echo "$0" >&2; exit 4', `${ref('a.b')} $${ref('c')}`];
  const args = ['with', `echo noise; touch up; sleep ${p.marker}`, '--ready-command', 'test -f up', '--'];
  const { code, stdout, stderr } = await p.cli([...args, ...words], { input: 'in\x1b[0m' });
  assert.deepEqual([code, stdout, stderr.split('\n').at(-4), p.survivors()], [4, 'in\x1b[0m', words[3], []]);
  assert.equal((await p.cli([...args, 'no-such-program'])).code, 127);
  assert.equal((await p.cli([...args, 'sh', '-c', 'kill -USR2 $$'])).code, 128 + constants.signals.SIGUSR2);
});

test('a service that dies, or whose port is taken, is exit 3', async (t) => {
  const p = project();
  const crashed = await p.cli(['with', ...serving(p), '--ready-port', 'PORT', '--', ...fetching('crash')]);
  assert.match(crashed.stderr, /the service exited with code 7\n.*\n.*last words of the server/);
  const stranger = createServer().listen(0, '127.0.0.1');
  t.after(() => stranger.close());
  await once(stranger, 'listening');
  const args = ['with', `sleep ${p.marker}`, '--ready-port', String((stranger.address() as any).port)];
  const taken = await p.cli([...args, '--', 'touch', 'ran']);
  assert.deepEqual([crashed.code, taken.code, p.has('ran')], [3, 3, false]);
  assert.equal((await p.cli([...args, '--any-listener', '--', 'true'])).code, 0);
});

test('with takes the recording and report flags', async () => {
  const p = project();
  const run = (...flags) =>
    p.cli(['with', `sleep ${p.marker}`, ...flags, '--', 'sh', '-c', 'echo out; echo err >&2; exit 9']);
  const id = (await run('--detach')).stdout.trim();
  assert.equal((await p.cli(['wait', id])).code, 9);
  assert.equal((await p.cli(['logs', id, '--stream', 'stderr'])).stdout, 'err\n');
  const { code, stdout } = await run('--junit', 'j.xml');
  assert.deepEqual([code, stdout, p.survivors()], [9, 'out\n', []]);
  assert.match(p.read('j.xml'), /<failure[^>]*exited with code 9[^<]*\nout\n/);
});

test('--timeout says so, and stops both sides', async () => {
  const p = project();
  const { code, stderr } = await p.cli(['with', `sleep ${p.marker}`, '--timeout', '300ms', '--', 'sleep', p.marker]);
  assert.deepEqual([code, /the run timed out\n$/.test(stderr), p.survivors()], [124, true, []]);
});

test('a service that was not quoted is refused', async () => {
  const p = project();
  const { code, stderr } = await p.cli(['with', 'touch', 'started', '--ready-port', '3000', '--', 'true']);
  assert.deepEqual([code, p.has('started')], [2, false]);
  assert.match(stderr, /quote it, as in "touch started"/);
});
