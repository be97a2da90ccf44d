import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { setEntryFolder } from '../../src/os/host/installation.js';
import { kubernetes } from '../../src/remote/drivers/kubernetes/driver.js';
import { LIBRARY, REPO } from '../support/paths.js';
import { isAlive } from '../support/processes.js';
import { kill, remoteRig } from '../support/remote.js';
import { until } from '../support/until.js';

const ON = ['--on', 'k8s://arn:aws:eks:cluster/main/ci', '--image', 'node:22', '--pod-idle', '2m'];
const waiting = (reason: string, message: string) => ({
  containerStatuses: [{ name: 'runhold', state: { waiting: { reason, message } } }],
});
const NO_ROOM = {
  conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '0/2 nodes are available' }],
};

function clusterRig() {
  const rig = remoteRig();
  const at = rig.onHost;
  const program = join(REPO, 'test/system/docs/given/kubernetes/bin/kubectl');
  const standIn = `#!/bin/sh\nSTAND_IN_CLUSTER='${at('')}' exec '${process.execPath}' '${program}' "$@"\n`;
  writeFileSync(at('bin/kubectl'), standIn, { mode: 0o755 });
  mkdirSync(at('pods'));
  const lines = (name: string) =>
    readFileSync(at(name), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  const pods = () => readdirSync(at('pods')).filter((name) => existsSync(at(`pods/${name}/pod.json`)));
  const pidOf = (file: string) => Number(readFileSync(at(`pods/${pods()[0]}/${file}`), 'utf8'));
  return {
    ...rig,
    pods,
    pidOf,
    created: () => lines('created'),
    calls: () => lines('calls'),
    setStatus: (status: object) => writeFileSync(at('status'), JSON.stringify(status)),
    async running(script: string, flags: string[] = [], options?) {
      const { code, stdout, stderr } = await rig.runhold(
        ['run', '--detach', ...ON, ...flags, '--shell', '--', script],
        options,
      );
      assert.equal(code, 0, stderr);
      const log = rig.file(stdout.trim(), 'local/logs/stdout.0.log');
      await until('its output', () => existsSync(log) && readFileSync(log, 'utf8').includes('up'));
      return stdout.trim();
    },
  };
}

test('a run gets a restricted, labelled Pod that holds neither command nor secret, and removes it', async () => {
  const rig = clusterRig();
  rig.write('input', 'sent\n');
  const id = `${'x'.repeat(62)}_-`;
  const script = 'cat input; echo "$DEPLOY_KEY" | wc -c; echo distinctive >/dev/null; exit 7';
  const { code, stdout, stderr } = await rig.runhold(
    ['run', ...ON, '--run-id', id, '--secret-env', 'DEPLOY_KEY', '--shell', '--', script],
    { env: { DEPLOY_KEY: 'hunter2hunter2' } },
  );
  assert.deepEqual([code, stdout.split(/\s+/)], [7, ['sent', '15', '']], stderr);
  const [{ metadata, spec }] = rig.created();
  assert.doesNotMatch(JSON.stringify([rig.created(), rig.calls()]), /hunter2|distinctive/);
  assert.equal(metadata.labels['io.runhold.owner'], readFileSync(join(rig.root, '.root-id'), 'utf8').trim());
  for (const value of Object.values<string>(metadata.labels)) assert.match(value, /^[a-z\d][\w.-]{0,61}[a-z\d]$/);
  assert.deepEqual([spec.restartPolicy, spec.automountServiceAccountToken], ['Never', false]);
  assert.deepEqual(
    [spec.securityContext.runAsNonRoot, spec.securityContext.seccompProfile.type],
    [true, 'RuntimeDefault'],
  );
  assert.deepEqual(spec.containers[0].securityContext, {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
  });
  assert.deepEqual(rig.calls()[0].words.slice(0, 2), ['--context=arn:aws:eks:cluster/main', '--namespace=ci']);
  assert.equal(rig.manifest(id).remote.host, `k8s://arn:aws:eks:cluster/main/ci/${metadata.name}`);
  assert.deepEqual(rig.pods(), []);
});

test('a template shapes the Pod, and one that would put work into it is refused before the cluster is asked', async () => {
  const rig = clusterRig();
  const run = (...flags: string[]) => rig.runhold(['run', '--on', 'k8s:///ci', ...flags, '--', 'true']);
  for (const [template, reason] of [
    ['spec: {containers: [{command: [make]}]}', /spec.containers.0.command: leave it out/],
    ['spec: {restartPolicy: Always}', /spec.restartPolicy/],
    ['nodeSelector: {disk: ssd}', /nodeSelector/],
    ['spec: [', /--pod-template/],
    ['spec: {}', /needs --image/],
  ] as const) {
    rig.write('pod.yaml', template);
    const { code, stderr } = await run('--pod-template', 'pod.yaml');
    assert.equal(code, 2, stderr);
    assert.match(stderr, reason);
  }
  assert.match((await rig.run(['--image', 'node:22', '--', 'true'])).stderr, /--image needs --on k8s/);
  assert.ok(!existsSync(rig.onHost('calls')));

  const container = '{image: own, resources: {limits: {cpu: 2}}, securityContext: {runAsUser: 0}}';
  rig.write('pod.yaml', `metadata: {labels: {team: a}}\nspec: {nodeSelector: {disk: ssd}, containers: [${container}]}`);
  writeFileSync(rig.onHost('refusal'), 'Error from server (Forbidden): violates PodSecurity');
  const { code, stderr } = await run('--pod-template', 'pod.yaml');
  assert.equal(code, 125);
  assert.match(stderr, /k8s:\/\/current\/ci\/.*violates PodSecurity/);
  assert.ok(!rig.calls().some(({ verb }) => verb === 'delete'));
  const [{ metadata, spec }] = rig.created();
  const [{ image, resources }] = spec.containers;
  assert.deepEqual(
    [metadata.labels.team, spec.nodeSelector, image, resources, spec.securityContext.runAsNonRoot],
    ['a', { disk: 'ssd' }, 'own', { limits: { cpu: 2 } }, undefined],
  );
});

test("a Pod that cannot be pulled or scheduled is an ENV_ERROR in the engine's words, and is removed", async () => {
  const rig = clusterRig();
  rig.setStatus(waiting('ErrImagePull', 'node:22: not found'));
  const pulled = await rig.runhold(['run', ...ON, '--run-id', 'no-image', '--', 'true']);
  assert.match(pulled.stderr, /ErrImagePull: node:22: not found/);
  assert.deepEqual([pulled.code, rig.manifest('no-image').verdict, rig.pods()], [125, 'ENV_ERROR', []]);
  rig.setStatus(NO_ROOM);
  const placed = await rig.runhold(['run', ...ON, '--pod-timeout', '3s', '--', 'true']);
  assert.match(placed.stderr, /did not start within --pod-timeout: (Unschedulable: 0\/2 nodes are available|Pending)/);
  assert.deepEqual([placed.code, rig.pods()], [125, []]);
});

test('a run and a suite say once why their Pods wait', async () => {
  const rig = clusterRig();
  rig.setStatus(NO_ROOM);
  const scenarios = ['a', 'b'].map((name) => ({ name, steps: [{ run: 'true' }] }));
  writeFileSync(join(rig.project, 'two.runhold.json'), JSON.stringify({ scenarios }));
  for (const words of [
    ['run', ...ON, '--', 'true'],
    ['suite', 'two.runhold.json', ...ON, '--shards', '2'],
  ]) {
    const { child, seen, done } = rig.launch(words);
    await until('the reason', () => (seen.stdout + seen.stderr).includes('waiting for'));
    child.kill('SIGINT');
    const { stdout, stderr } = await done;
    assert.equal((stdout + stderr).match(/waiting for k8s:\S+ Unschedulable: 0\/2 nodes/g)?.length, 1, stderr);
  }
  assert.deepEqual(rig.pods(), []);
});

test('a Pod that is told to end stops its run gracefully, and the result is read', async () => {
  const rig = clusterRig();
  const id = await rig.running(`trap 'echo tidied; exit 0' TERM; echo up; sleep 60 & wait`);
  process.kill(rig.pidOf('pid'), 'SIGTERM');
  await rig.runhold(['wait', id]);
  assert.deepEqual([rig.manifest(id).cause, rig.pods()], ['owner_shutdown', []]);
  assert.equal((await rig.runhold(['logs', id])).stdout, 'up\ntidied\n');
});

test('only a Pod that is known to have ended abandons a run, and a later supervisor asks the same cluster', async () => {
  const rig = clusterRig();
  const id = await rig.running('echo up; exec sleep 60', [], { env: { KUBECONFIG: 'first' } });
  const { pid } = (await until('the receipt', () => rig.manifest(id).receipt)) as any;
  await kill(rig.manifest(id).supervisor.pid);
  rig.setStatus({ phase: 'Running', conditions: [{ type: 'Ready', status: 'False' }] });
  const waited = rig.runhold(['wait', id], { env: { KUBECONFIG: 'second' } });
  await until('the note', () => /is not ready/.test(rig.manifest(id).remote.note));
  assert.equal((await rig.status(id)).state, 'unreachable');

  writeFileSync(rig.onHost('down'), '');
  rig.setStatus({ phase: 'Failed', reason: 'Evicted', message: 'The node was low on memory' });
  await until('the note', () => /i\/o timeout/.test(rig.manifest(id).remote.note));
  await kill(pid);
  rmSync(rig.onHost('down'));
  assert.equal((await waited).code, 4);
  const { state, remote } = await rig.status(id);
  assert.deepEqual([state, remote.note], ['abandoned', 'its Pod has ended (Evicted: The node was low on memory)']);
  assert.deepEqual([...new Set(rig.calls().map(({ kubeconfig }) => kubeconfig))], [join(rig.project, 'first')]);
  assert.deepEqual(rig.pods(), []);
});

test('a Pod is not taken for deleted while its context leads to another cluster', async () => {
  const rig = clusterRig();
  const id = await rig.running(`echo up; ${rig.awaits('go')}; exit 7`);
  await kill(rig.manifest(id).supervisor.pid);
  writeFileSync(rig.onHost('server'), 'https://second');
  const waited = rig.runhold(['wait', id]);
  await until('the note', () => /leads to https:\/\/second, .* https:\/\/first/.test(rig.manifest(id).remote.note));
  assert.equal((await rig.status(id)).state, 'unreachable');
  rig.signal('go');
  rmSync(rig.onHost('server'));
  assert.deepEqual([(await waited).code, rig.pods()], [7, []]);
});

test('nor is it taken for removed, until reap finds its cluster again', async () => {
  const rig = clusterRig();
  const id = await rig.running(`echo up; ${rig.awaits('go')}`);
  writeFileSync(rig.onHost('server'), 'https://second');
  rig.signal('go');
  await rig.runhold(['wait', id]);
  assert.deepEqual([rig.manifest(id).verdict, rig.manifest(id).teardown, rig.pods().length], ['PASS', 'pending', 1]);
  rmSync(rig.onHost('server'));
  await rig.runhold(['reap']);
  assert.deepEqual([rig.manifest(id).teardown, rig.pods()], ['reaped', []]);
});

test('a Pod that nobody reaches ends by itself, and a hundred Pods share their calls', async (t) => {
  const rig = clusterRig();
  setEntryFolder(dirname(LIBRARY));
  const { PATH } = process.env;
  process.env.PATH = rig.PATH;
  t.after(() => Object.assign(process.env, { PATH }));
  const pod = { image: 'node:22', template: {}, timeoutMs: 60_000, idleMs: 1000, kubeconfig: null };
  const request: any = { address: 'k8s://main/ci', rootId: 'root', runId: 'many-pods', spec: { pod } };
  const { signal } = new AbortController();
  const lone = await kubernetes.address(request);
  await kubernetes.lend(lone, request, signal);
  const first = rig.pidOf('pid');
  await until('its end', () => !isAlive(first));
  await kubernetes.giveBack(lone);

  rmSync(rig.onHost('calls'));
  rig.setStatus({ containerStatuses: [{ name: 'runhold', state: { running: {} } }] });
  const hosts = await Promise.all(Array.from({ length: 100 }, () => kubernetes.address(request)));
  await Promise.all(hosts.map((host) => kubernetes.lend(host, request, signal)));
  assert.equal(rig.pods().length, 100);
  rig.setStatus({ conditions: [{ type: 'Ready', status: 'False' }] });
  assert.deepEqual([...new Set(await Promise.all(hosts.map(kubernetes.whyGone)))], [undefined]);
  for (const host of hosts) assert.match(await kubernetes.open(host, ['true']).closed, /not ready/);
  await Promise.all(hosts.map(kubernetes.giveBack));
  assert.deepEqual(rig.pods(), []);
  assert.deepEqual(
    rig
      .calls()
      .map(({ verb }) => verb)
      .sort(),
    ['create', 'delete', 'get', 'get'],
  );
});
