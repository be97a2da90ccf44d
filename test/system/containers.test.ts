// Against a real engine with the image in it: podman from .ci/checks/containers, or docker from the docker lab.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, test } from 'node:test';
import { REPO } from '../support/paths.js';
import { isAlive } from '../support/processes.js';
import { guardianOf, killWithGuardian } from '../support/recorded.js';
import { stackProject } from '../support/stacks.js';
import { get, project, ref, scenario, verdicts } from '../support/suites.js';
import { PATIENCE, until } from '../support/until.js';

const ENGINE = process.env.LAB_ENGINE ?? 'podman';
const IS_PODMAN = ENGINE === 'podman';
if (IS_PODMAN) assert.match(process.env.DOCKER_HOST ?? '', /runhold-podman/, 'run this through .ci/checks/containers');

const image = 'localhost/runhold-test';
const client = (...args: string[]) => execFileSync(ENGINE, args, { encoding: 'utf8', stdio: 'pipe' }).trim();
const listed = (...args: string[]) =>
  client(...args)
    .split('\n')
    .filter(Boolean)
    .sort();
const running = () => listed('ps', '--format', '{{.Names}}');
const holdings = () => ({
  containers: listed('ps', '--all', '--format', '{{.Names}}'),
  networks: listed('network', 'ls', '--format', '{{.Name}}'),
  volumes: listed('volume', 'ls', '--quiet'),
});
const labelled = (name: string, ...labels: string[]) =>
  client('run', '--detach', '--name', name, ...labels.flatMap((label) => ['--label', label]), image, 'sleep', '2700');
const remove = (...names: string[]) => client('rm', '--force', ...(IS_PODMAN ? ['--time', '0'] : []), ...names);

const web = (more = {}) => ({
  image,
  command: 'mkdir /site && echo hello >/site/index.html && echo serving && exec httpd -f -p 80 -h /site',
  ports: { http: { container: 80 } },
  volumes: ['/scratch'],
  ready: { port: 'http' },
  grace: '0s',
  ...more,
});
const WEB_URL = `http://127.0.0.1:${ref('web.http')}/`;
const oneStep = (step, more = {}) => ({ services: { web: web(more) }, scenarios: [scenario('a', step)] });

async function underWay(p, ...flags: string[]) {
  const id = await p.detach(oneStep(`touch going; exec sleep ${p.marker}`), ...flags);
  await p.appears('going');
  return id;
}

async function crashed(p, ...flags: string[]) {
  const id = await underWay(p, ...flags);
  await killWithGuardian(p.manifest(id).supervisor.pid);
  assert.equal(running().length, 2);
  return id;
}

let atFirst: ReturnType<typeof holdings>;
before(() => {
  labelled('bystander');
  atFirst = holdings();
});
afterEach(() => assert.deepEqual([holdings(), running()], [atFirst, ['bystander']]));
after(() => remove('bystander'));

test('the example passes: its containers reach each other by name', async () => {
  client('tag', image, 'docker.io/library/busybox:stable');
  const { code, stdout } = await project().cli(['suite', join(REPO, 'examples/containers')]);
  assert.equal(code, 0, stdout);
});

test('a suite with containers is recorded unasked, names its engine without a path, and takes report flags', async () => {
  const p = project();
  const { code, id, resources, teardown } = await p.result(oneStep(get(WEB_URL)), '--junit', 'out.xml');
  assert.deepEqual([code, teardown, resources[0].kind, resources[0].image], [0, 'confirmed', 'container', image]);
  const { runtime, runtimeId } = p.manifest(id).containers;
  assert.equal(runtime, ENGINE);
  if (IS_PODMAN) assert.match(runtimeId, /^[0-9a-f]{32}$/);
  else assert.equal(runtimeId, client('info', '--format', '{{.ID}}'));
  assert.ok(!p.read(`runs/${id}/run.json`).includes(process.env.HOME));
  assert.equal(p.read('out.xml'), p.read(`runs/${id}/results.xml`));
});

test("a failure keeps the container's log, and its secret is neither there nor in the client's arguments", async () => {
  const p = project({ GIVEN: 'open-sesame' });
  const service = {
    command: 'echo "key: $KEY"; touch /up; exec sleep 50',
    env: { KEY: ref('secret:env/GIVEN') },
    ready: { command: ['test', '-e', '/up'], output: '^key' },
  };
  // Only podman remembers the arguments that made a container.
  const step = IS_PODMAN
    ? `podman inspect --format '{{.Config.CreateCommand}}' $(podman ps -ql) >created; false`
    : 'false';
  const { code, id } = await p.result(oneStep(step, service), '--capture-logs', 'on-failure');
  assert.deepEqual([code, p.read(`runs/${id}/local/logs/01-web/stdout.0.log`)], [1, 'key: [redacted]\n']);
  if (IS_PODMAN) assert.match(p.read('created'), /--env KEY localhost/);
});

test('a published port is ready only once something in the container listens, beyond its loopback', async () => {
  const p = project();
  const unready = (command) => p.suite(oneStep('true', { command, ready: { port: 80, timeout: `${3 * PATIENCE}s` } }));
  const [deaf, local] = [await unready('sleep 50'), await unready('httpd -f -p 127.0.0.1:80')];
  assert.deepEqual([deaf.code, local.code], [3, 3]);
  assert.match(deaf.stdout, /nothing in the container listens/);
  assert.match(local.stdout, /only on the container's own loopback/);
});

test('in an image without cat, a published port is ready once a connection stays open', async () => {
  const command = 'mkdir /site; echo hello >/site/index.html; sleep 1; exec httpd -f -p 80 -h /site';
  const { code, stderr } = await project().result(oneStep(get(WEB_URL), { command: `rm /bin/cat; ${command}` }));
  assert.equal(code, 0, stderr);
});

test('a container that dies mid-run is an environment error with its last lines', async () => {
  const p = project();
  const command = 'echo up; until [ -e /here/going ]; do sleep 0.1; done; echo last words; exit 7';
  const service = { command, volumes: ['.:/here'], ready: { output: 'up' } };
  const result = await p.result(oneStep(`touch going; sleep ${p.marker}`, service));
  assert.deepEqual([result.code, verdicts(result), p.survivors()], [3, ['ENV_ERROR'], []]);
  assert.match(result.stderr, /exited with code 7\n.*\n.*web \| last words/);
});

test('a volume whose source is missing is an environment error, and ro holds', async () => {
  const p = project();
  const mistyped = await p.result(oneStep('true', { volumes: ['./sede:/seed'] }));
  assert.deepEqual([mistyped.code, p.has('sede')], [3, false]);
  assert.match(mistyped.stderr, /volume whose source does not exist\n.*\/sede"/);
  for (const folder of ['seed', 'a, "b"']) {
    p.write(`${folder}/data`, '');
    const command = 'test -f /seed/data && ! touch /seed/new && echo up && exec sleep 50';
    const service = { command, volumes: [`./${folder}:/seed:ro`], ready: { output: '^up' } };
    assert.equal((await p.result(oneStep('true', service))).code, 0);
  }
});

test('a failed step is a failure, and no wait, when the runtime cannot say whether a container runs', async () => {
  const p = project();
  const real = execFileSync('sh', ['-c', `command -v ${ENGINE}`], { encoding: 'utf8' }).trim();
  p.write(`bin/${ENGINE}`, `#!/bin/sh\n[ "$1 $2" = 'container inspect' ] && exit 125\nexec ${real} "$@"\n`);
  chmodSync(p.path(`bin/${ENGINE}`), 0o755);
  const env = { PATH: `${p.path('bin')}:${process.env.PATH}` };
  const { code } = await p.launchSuite(oneStep('false'), ['--timeout', '50s'], { env }).done;
  assert.equal(code, 1);
});

test("docker's reason for reaching no engine is passed on", async () => {
  const p = project();
  const env = { DOCKER_HOST: `unix://${p.path('nobody.sock')}` };
  const { code, stdout } = await p.launchSuite(oneStep('true'), ['--container-runtime', 'docker'], { env }).done;
  assert.deepEqual([code, stdout.includes('nobody.sock')], [3, true]);
  assert.equal((await p.cli(['reap', '--container-runtime', 'docker'], { env })).code, 2);
});

test('a missing image or program is an environment error that says so', async () => {
  const p = project();
  const missing = await p.suite(oneStep('true', { image: '127.0.0.1:1/nothing' }));
  assert.deepEqual([missing.code, /web has no image to run\n.*(podman|docker) pull/.test(missing.stdout)], [3, true]);
  const typo = await p.suite(oneStep('true', { command: ['no-such-program'] }));
  assert.deepEqual([typo.code, /could not be started\n.*no-such-program/s.test(typo.stdout)], [3, true]);
});

test('the stop command runs inside the container, and the stop signal reaches it', async () => {
  const p = project();
  const command = `trap 'echo signal >>/here/order; exit' USR1; echo up; sleep 50 & wait`;
  const service = { command, volumes: ['.:/here'], ready: { output: 'up' }, stopSignal: 'SIGUSR1', grace: '2s' };
  const { teardown } = await p.result(oneStep('true', { ...service, stop: 'echo command >>/here/order' }));
  assert.deepEqual([teardown, p.lines('order')], ['confirmed', ['command', 'signal']]);
});

test('--parallel gives each scenario its own container, network and port', async () => {
  const scenarios = ['a', 'b'].map((name) => scenario(name, get(WEB_URL)));
  const { code, resources } = await project().result({ services: { web: web() }, scenarios }, '--parallel', '2');
  assert.deepEqual([code, new Set(resources.map(({ ports }) => ports.http)).size], [0, 2]);
});

test('cancel removes the containers, also while they are being made', async () => {
  const p = project();
  const early = await p.detach(oneStep(`sleep ${p.marker}`));
  await until('the network', () => holdings().networks.length > atFirst.networks.length);
  await p.cli(['cancel', early, '--wait']);
  const late = await underWay(p);
  await p.cli(['cancel', late, '--wait']);
  for (const id of [early, late])
    assert.deepEqual([p.manifest(id).exitCode, p.manifest(id).teardown], [130, 'confirmed']);
});

test("a kept container serves on loopback, with runhold's three labels and none of the user's, until teardown", async () => {
  const p = project();
  const id = await p.detach(oneStep('true'), '--keep-environment=50s', '--label', 'team=tea');
  assert.equal((await p.cli(['wait', id])).code, 0);
  const { http } = (await p.status(id)).resources[0].ports;
  assert.equal(await (await fetch(`http://127.0.0.1:${http}`)).text(), 'hello\n');
  const [{ Config, NetworkSettings }] = JSON.parse(
    client(
      'inspect',
      running().find((name) => name !== 'bystander'),
    ),
  );
  const [network] = JSON.parse(client('network', 'inspect', ...Object.keys(NetworkSettings.Networks)));
  const [claim] = /^[0-9a-f]{10}$/.exec(Config.Labels['io.runhold.claim']);
  const expected = {
    'io.runhold.run': id,
    'io.runhold.owner': p.read('runs/.root-id').trim(),
    'io.runhold.claim': claim,
  };
  assert.deepEqual([Config.Labels, network[IS_PODMAN ? 'labels' : 'Labels']], [expected, expected]);
  assert.deepEqual(NetworkSettings.Ports, { '80/tcp': [{ HostIp: '127.0.0.1', HostPort: String(http) }] });
  assert.equal(holdings().volumes.length, 1);
  assert.equal((await p.cli(['teardown', id])).code, 0);
});

test('the guardian removes the containers of a supervisor that was killed, and reap then finds nothing', async () => {
  const p = project();
  const id = await underWay(p);
  process.kill(p.manifest(id).supervisor.pid, 'SIGKILL');
  await until('the guardian', () => holdings().networks.length === atFirst.networks.length);
  assert.deepEqual([(await p.cli(['reap'])).code, p.manifest(id).teardown], [0, 'reaped']);
});

test('a guardian that was held up leaves alone the containers of a later run with the same id', async (t) => {
  const p = project();
  const id = await underWay(p, '--run-id', 'nightly-1');
  const supervisor = p.manifest(id).supervisor.pid;
  const [guardian] = guardianOf(supervisor);
  process.kill(guardian, 'SIGSTOP');
  t.after(() => isAlive(guardian) && process.kill(guardian, 'SIGCONT'));
  process.kill(supervisor, 'SIGKILL');
  await until('the reaping', async () => (await p.cli(['reap'])) && p.manifest(id).teardown === 'reaped');
  assert.equal((await p.cli(['prune', id])).code, 0);
  await p.detach(oneStep(`touch again; exec sleep ${p.marker}`), '--run-id', id);
  await p.appears('again');
  const held = holdings();
  process.kill(guardian, 'SIGCONT');
  await until("the guardian's end", () => !isAlive(guardian));
  assert.deepEqual([holdings(), running().length], [held, 2]);
  await p.cli(['cancel', id, '--wait']);
});

test('reap removes what carries both labels, and lists what carries only a run label', async () => {
  const p = project();
  const id = await crashed(p);
  labelled('same-run-other-owner', `io.runhold.run=${id}`, 'io.runhold.owner=0123');
  labelled('same-owner-other-run', 'io.runhold.run=another-run', `io.runhold.owner=${p.read('runs/.root-id').trim()}`);
  const held = holdings();
  const [{ engine }] = JSON.parse((await p.cli(['reap', '--dry-run', '--json'])).stdout).reaped;
  assert.deepEqual([engine.containers.length, engine.networks.length, holdings()], [1, 1, held]);

  const { code, stdout } = await p.cli(['reap']);
  assert.match(stdout, /1 container and 1 network.*\n.*unknown owner.*same-run-other-owner\n$/);
  assert.deepEqual(
    [code, p.manifest(id).state, p.manifest(id).teardown, p.survivors()],
    [0, 'abandoned', 'reaped', []],
  );
  assert.deepEqual(running(), ['bystander', 'same-owner-other-run', 'same-run-other-owner']);
  assert.match((await p.cli(['reap'])).stdout, /^nothing to reap\n.*unknown owner: same-run-other-owner\n$/);
  const fromNewRoot = async (...flags) =>
    JSON.parse((await project().cli(['reap', '--json', ...flags])).stdout).foreign.sort();
  assert.deepEqual(await fromNewRoot(), []);
  assert.deepEqual(await fromNewRoot('--container-runtime', ENGINE), ['same-owner-other-run', 'same-run-other-owner']);
  remove('same-owner-other-run', 'same-run-other-owner');
});

test('reap removes nothing on another engine or without one, and a launch skips that run', async () => {
  const p = project();
  const id = await crashed(p);
  const manifest = p.manifest(id);
  const unreachable = { env: { [IS_PODMAN ? 'CONTAINER_HOST' : 'DOCKER_HOST']: `unix://${p.path('nobody.sock')}` } };
  assert.equal((await p.cli(['reap'], unreachable)).code, 3);
  assert.equal((await p.cli(['run', '--record', '--', 'true'], unreachable)).code, 0);
  p.write(`runs/${id}/run.json`, { ...manifest, containers: { ...manifest.containers, runtimeId: 'another' } });
  const { code, stderr } = await p.cli(['reap']);
  assert.match(stderr, /another engine/);
  assert.deepEqual([code, p.manifest(id).teardown, running().length], [3, 'pending', 2]);

  p.write(`runs/${id}/run.json`, manifest);
  await p.cli(['run', '--detach', '--', 'true']);
  await until('the reaping at launch', () => p.manifest(id).teardown === 'reaped');
});

test("reaping a copy of a root leaves the original's containers", async () => {
  const p = project();
  const id = await underWay(p);
  execFileSync('cp', ['-a', p.root, p.path('copy')]);
  assert.equal((await p.cli(['reap', '--artifacts-dir', p.path('copy')])).code, 3);
  assert.equal(running().length, 2);
  await p.cli(['cancel', id, '--wait']);
});

test('with no engine, only a suite with images is an environment error', async () => {
  const p = project({ PATH: '/nowhere' });
  const { code, stdout } = await p.suite(oneStep('true'));
  assert.deepEqual([code, /no container engine answers/.test(stdout)], [3, true]);
  assert.equal((await p.suite({ scenarios: [scenario('a', [process.execPath, '-v'])] })).code, 0);
});

test("docker's client runs and reaps a suite, through podman's imitation of its API", {
  skip: !IS_PODMAN,
}, async (t) => {
  const service = spawn('podman', ['system', 'service', '--time=120', process.env.DOCKER_HOST], { stdio: 'ignore' });
  t.after(() => service.kill());
  await until('the socket', () => existsSync(new URL(process.env.DOCKER_HOST).pathname));
  const p = project();
  const { code, id, stderr } = await p.result(oneStep(get(WEB_URL)));
  assert.deepEqual([code, p.manifest(id).containers.runtime], [0, 'docker'], stderr);
  await crashed(p, '--container-runtime', 'docker');
  assert.equal((await p.cli(['reap'])).code, 0);
});

/** A service that adds a line to a named volume at each start, and copies all its lines to the project. */
const counting = (more = {}) => ({
  image,
  command: 'echo line >>/data/lines; cp /data/lines /here/; echo up; exec sleep 50',
  volumes: ['data:/data', '.:/here'],
  ready: { output: '^up' },
  grace: '0s',
  ...more,
});

test("a stack's named volume outlives it, and a suite of the same file has its own, which does not", async () => {
  const p = project();
  p.write('runhold.yaml', { services: { a: counting() }, scenarios: [scenario('a', 'true')] });
  for (const lines of [1, 2]) {
    assert.equal((await p.cli(['up', '-d'])).code, 0);
    assert.equal((await p.cli(['down'])).code, 0);
    assert.equal(p.lines('lines').length, lines);
  }
  assert.equal((await p.cli(['suite', 'runhold.yaml'])).code, 0);
  assert.equal(p.lines('lines').length, 1);
  const kept = holdings().volumes.filter((name) => !atFirst.volumes.includes(name));
  client('volume', 'rm', ...kept);
  assert.match(kept.join(), /^runhold-[^,]+-data$/);
});

test("a suite's containers share a named volume, which goes even after a crash", async () => {
  const p = project();
  p.write('.env', 'API_TOKEN=tk8f3a9b27c1');
  const services = { a: counting(), b: counting({ dependsOn: ['a'], envFile: '.env' }) };
  const id = await p.detach({ services, scenarios: [scenario('a', `touch going; exec sleep ${p.marker}`)] });
  await p.appears('going');
  const made = client(
    'inspect',
    running().find((name) => name.endsWith('-b')),
  );
  await killWithGuardian(p.manifest(id).supervisor.pid);
  assert.match((await p.cli(['reap'])).stdout, /2 containers, 1 volume and 1 network/);
  assert.equal(p.lines('lines').length, 2);
  // Once, as its variable: podman would also show it among the arguments that made the container.
  assert.equal(made.split('tk8f3a9b27c1').length - 1, 1);
});

test("a stack's container is replaced on its port by restart and by its death, after a one-shot in another", async (t) => {
  const seed = { image, command: 'echo seeded', oneShot: true };
  const p = await stackProject(t, { seed, web: web({ dependsOn: ['seed'], restart: 'on-failure' }) });
  const { runId, ports } = await p.up();
  const page = async () => (await fetch(`http://127.0.0.1:${ports.web.http}/`)).text();
  await p.runs.restartService('web', p.here);
  assert.equal(await page(), 'hello\n');
  client('kill', ...running().filter((name) => name.endsWith('-web')));
  await p.reaches(runId, 'web', { state: 'running', restarts: 2 });
  assert.equal(await page(), 'hello\n');
  assert.equal((await p.runs.down(p.here)).stack.teardown, 'confirmed');
});
