// Runs in the Pods of a real cluster with two nodes, under partitions, power cuts and evictions.
import assert from 'node:assert/strict';
import { after, afterEach, before, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { clientOf } from './cluster/client.js';
import { BUSYBOX_IMAGE } from './cluster/images.js';
import { eventually, kubernetesNetwork, ON_CLUSTER } from './cluster/kubernetes.js';
import { awaits, note } from './cluster/network.js';
import { assertAbandoned, begin, checkPromises } from './cluster/promises.js';
import { beginBatch, checkSpreading, writeSuite } from './cluster/spreading.js';

const { network, start, kubectl, untilSchedulable, requests } = kubernetesNetwork();
const client = clientOf(network);
const onBoth = [...ON_CLUSTER, '--on', 'k8s:///ci', '--pod-template', 'spread.yaml'];
const lab = { network, client, on: ON_CLUSTER, onBoth };

const EVENLY = `{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule,
  labelSelector: {}, matchLabelKeys: [io.runhold.run]}`;
client.write('spread.yaml', `spec: {topologySpreadConstraints: [${EVENLY}]}`);

const pods = async (...flags: string[]) => JSON.parse(await kubectl(['get', 'pods', '--output=json', ...flags])).items;
const podOf = async (id: string) => (await pods(`--selector=io.runhold.run=${id}`))[0];

function evict({ metadata: { name } }): Promise<string> {
  const eviction = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
  return kubectl(['create', `--raw=/api/v1/namespaces/ci/pods/${name}/eviction`, '--filename=-'], eviction);
}

before(start);
afterEach(async () => {
  await network.restore();
  await untilSchedulable();
});
after(() => network.end());

checkPromises(lab);
checkSpreading(lab);

test('a Pod holds no command, and the API is asked nothing while its channel is up', async () => {
  client.write('pod.yaml', 'spec: {nodeSelector: {kubernetes.io/hostname: n2}}');
  const worker = await begin(lab, 'left-in-peace', awaits('looked'), ['--pod-template', 'pod.yaml']);
  const before = requests().length;
  const pod = await podOf('left-in-peace');
  assert.doesNotMatch(JSON.stringify(pod) + (await kubectl(['logs', pod.metadata.name])), /begun|looked/);
  await delay(5000);
  assert.deepEqual([worker.name, requests().slice(before)], ['n2', []]);
  network.signal('looked');
  await client.exits(0, ['wait', 'left-in-peace']);
});

test("a Pod that is refused, or cannot be scheduled, pulled or used, is an ENV_ERROR with the cluster's reason", async () => {
  const cases: [template: string, flags: string[], reason: RegExp][] = [
    ['{securityContext: {runAsUser: 0}}', [], /violates PodSecurity/],
    ['{nodeSelektor: {}}', [], /unknown field/],
    ['{nodeSelector: {disk: none}}', ['--pod-timeout', '10s'], /Unschedulable: 0\/2 nodes are available/],
    ['{}', ['--image', 'localhost/absent:1'], /ErrImagePull|ImagePullBackOff/],
    ['{}', ['--image', BUSYBOX_IMAGE], /no node on the PATH/],
  ];
  await Promise.all(
    cases.map(async ([template, flags, reason], index) => {
      const id = `unusable-${index}`;
      client.write(`${id}.yaml`, `spec: ${template}`);
      const words = ['run', '--run-id', id, ...ON_CLUSTER, '--pod-template', `${id}.yaml`, ...flags, '--', 'true'];
      const { code, stderr } = await client.runhold(words);
      assert.match(stderr.split('could not be used: ')[1], reason);
      assert.deepEqual(
        [code, client.manifest(id).verdict, client.manifest(id).teardown],
        [125, 'ENV_ERROR', 'confirmed'],
      );
    }),
  );
});

test('an evicted Pod stops its run gracefully, and the result is kept', async () => {
  await begin(lab, 'evicted-run', `trap 'sleep 3; echo tidied; exit' TERM; echo armed; sleep 240 & wait`, [
    '--grace',
    '30s',
  ]);
  await client.untilLogged('evicted-run', 'armed');
  await evict(await podOf('evicted-run'));
  await client.runhold(['wait', 'evicted-run']);
  const { outcome, cause } = client.manifest('evicted-run');
  assert.deepEqual([outcome, cause, network.noted('evicted-run').length], ['cancelled', 'owner_shutdown', 1]);
  assert.match(await client.exits(0, ['logs', 'evicted-run']), /tidied/);
});

test('an evicted shard is lost, and an evicted job is stopped, so each can be run again', async () => {
  const [scenario] = writeSuite(lab, 'evicted', 1);
  await client.exits(0, ['suite', 'evicted', '--detach', '--run-id', 'evicted-shard', '--retry-lost', ...ON_CLUSTER]);
  const jobs = await beginBatch(lab, 'evicted-jobs');
  await network.untilNoted(scenario);
  const victim = await podOf('evicted-jobs');
  const expected = jobs.map((name) => (network.noted(name)[0] === victim.spec.nodeName ? 2 : 1));
  await Promise.all([victim, await podOf('evicted-shard')].map(evict));
  await eventually('a second attempt', async () => network.noted(scenario).length === 2);
  await eventually('the jobs to stop', async () =>
    /takes no more/.test(await client.exits(0, ['logs', 'evicted-jobs'])),
  );
  for (const name of ['evicted-go', 'evicted-jobs-go']) network.signal(name);
  await client.exits(0, ['wait', 'evicted-shard']);
  await client.exits(4, ['wait', 'evicted-jobs']);
  await client.exits(0, ['each', '--resume', 'evicted-jobs']);
  assert.deepEqual(
    [scenario, ...jobs].map((name) => network.noted(name).length),
    [2, ...expected],
  );
});

test('the work of a Pod that was deleted or replaced while the client was dead is lost, and is not started again', async () => {
  const [scenario] = writeSuite(lab, 'replaced', 1);
  await client.exits(0, ['suite', 'replaced', '--detach', '--run-id', 'replaced-shard', ...ON_CLUSTER]);
  const jobs = await beginBatch(lab, 'replaced-jobs');
  const runs = ['deleted-pod', 'replaced-pod'];
  await Promise.all([...runs.map((id) => begin(lab, id, 'sleep 240')), network.untilNoted(scenario)]);
  const ids = [...runs, 'replaced-shard', 'replaced-jobs'];
  const victims = await Promise.all(ids.map(podOf));
  for (const id of ids) await client.killSupervisor(id);
  await kubectl(['delete', 'pods', ...victims.map(({ metadata }) => metadata.name), '--now']);
  for (const { metadata, spec } of victims.slice(1)) {
    // The API has added to these, and would refuse its own addition.
    delete spec.topologySpreadConstraints;
    const copy = { apiVersion: 'v1', kind: 'Pod', metadata: { name: metadata.name, labels: metadata.labels }, spec };
    await kubectl(['create', '--filename=-'], JSON.stringify(copy));
    await kubectl(['wait', `pod/${metadata.name}`, '--for=condition=Ready', '--timeout=120s']);
  }
  network.signal('replaced-jobs-go');
  await assertAbandoned(lab, 'deleted-pod', /its Pod was deleted/);
  await assertAbandoned(lab, 'replaced-pod', /replaced/);
  for (const id of ['replaced-shard', 'replaced-jobs']) await client.exits(4, ['wait', id]);
  assert.deepEqual([scenario, ...jobs].map((name) => network.noted(name).length).sort(), [0, 0, 1, 1, 1, 1, 1]);
});

test('a node that loses its containers starts the Pod again, and not the command', async () => {
  const worker = await begin(lab, 'started-twice', 'sleep 240');
  await network.cutPower(worker);
  await network.hub.run(['rm', '-r', worker.path('var/lib/containerd')]);
  await network.powerOn(worker);
  await assertAbandoned(lab, 'started-twice', /replaced|Pod has ended/);
});

test('a Pod outlasts a node that the cluster has given up on', async () => {
  const worker = await begin(lab, 'silent-node', `${awaits('node-back')}; exit 3`);
  await network.cut(worker);
  await eventually('the note', async () => /is not ready/.test(client.manifest('silent-node').remote.note));
  await eventually('the taint', async () =>
    (await kubectl(['get', 'node', worker.name, '-ojson'])).includes('NoExecute'),
  );
  await delay(3000);
  await network.mend(worker);
  network.signal('node-back');
  await client.exits(3, ['wait', 'silent-node']);
});

test('a Pod ends by itself only when nobody comes back, and reap then removes it', async () => {
  await begin(lab, 'forsaken', `trap '${note('wound-up')}; exit' TERM; sleep 240 & wait`, ['--pod-idle', '12s']);
  await delay(16_000);
  assert.deepEqual(network.noted('wound-up'), []);
  await client.killSupervisor('forsaken');
  await eventually('its end', async () => (await podOf('forsaken')).status.phase === 'Succeeded');
  assert.equal(network.noted('wound-up').length, 1);
  await client.exits(0, ['reap']);
  await eventually('its removal', async () => !(await podOf('forsaken')));
  await assertAbandoned(lab, 'forsaken', /Pod has ended/);
});

test('no Pod is left, and every permission of the role was used', async () => {
  await eventually('the last Pod to go', async () => (await pods()).length === 0);
  const used = new Set(requests());
  for (const verb of ['create', 'get', 'list', 'watch', 'delete']) assert.ok(used.has(`${verb} pods`), verb);
  assert.ok(used.has('create pods/exec'));
});
