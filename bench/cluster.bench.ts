// Shards in the Kubernetes lab, whose control plane and nodes all share this machine's processors. It needs root.
import { clientOf } from '../labs/cluster/client.js';
import { NODE_IMAGE } from '../labs/cluster/images.js';
import { kubernetesNetwork, ON_CLUSTER } from '../labs/cluster/kubernetes.js';
import { until } from '../test/support/until.js';
import { faster, milliseconds, record, round, sideBySide, sized } from './support/measure.js';

const WAIT_SECONDS = sized(30, 1);

const { network, start, kubectl } = kubernetesNetwork();
const client = clientOf(network);

const withNoPods = () => kubectl(['wait', 'pods', '--all', '--for=delete', '--timeout=2m']);

async function suite(scripts: string[], shards: number): Promise<number> {
  const scenarios = scripts.map((run, index) => ({ name: `scenario ${index}`, steps: [{ run }] }));
  client.write('e2e/all.runhold.json', JSON.stringify({ scenarios }));
  await withNoPods();
  return milliseconds(() => client.exits(0, ['suite', 'e2e', ...ON_CLUSTER, '--shards', `${shards}`], { timeout: 0 }));
}

/** From `kubectl run` until a watch that was already open sees the Pod running. */
async function barePod(): Promise<number> {
  await withNoPods();
  const watch = network.hub.start(['kubectl', 'get', 'pods', '--namespace=default', '--watch']);
  const ms = await milliseconds(async () => {
    await kubectl(['run', 'bare', '--namespace=default', `--image=${NODE_IMAGE}`, '--restart=Never']);
    await until('the Pod', () => watch.seen.stdout.includes('Running'));
  });
  await kubectl(['delete', 'pod', 'bare', '--namespace=default', '--now']);
  process.kill(-(watch.child.pid as number), 'SIGKILL');
  return ms;
}

async function main() {
  await start();
  await suite(['true'], 1);
  const { ours, pod } = await sideBySide(5, { ours: () => suite(['true'], 1), pod: barePod });
  record({
    measure: "a Kubernetes shard, beyond the Pod's own start",
    figures: `${round(ours)} ms; a bare Pod ${round(pod)} ms`,
    value: (ours - pod) / 1000,
    unit: 's',
    atMost: 2,
  });
  const waits = Array(8).fill(`sleep ${WAIT_SECONDS}`);
  const measure = `eight shards that wait ${WAIT_SECONDS} s, on two nodes`;
  faster(measure, await suite(waits, 8), 'one shard', await suite(waits, 1), 6);
}

void main().finally(() => network.end());
