import { OWNER_LABEL, RUN_LABEL } from '../../../containers/identity.js';
import { platform } from '../../../os/platform.js';
import type { PodSettings } from '../../../recorded/launcher/pod-settings.js';
import { hashOf } from '../../../store/root/ids.js';
import { type Channel, channelOver } from '../../channel/channel.js';
import type { Driver, HostAddress } from '../driver.js';
import { type Cluster, locate, placeFlags, placeVariables } from './kubectl.js';
import { CONTAINER, podFor } from './pod.js';
import { HOST_LABEL, Pods } from './pods.js';

interface PodAddress extends HostAddress, Cluster {
  readonly pod: string;
  readonly labels: Record<string, string>;
}

const RUN_CHARS_IN_NAME = 40;

/** A label's value has at most 63 characters, and ends in a letter or a digit. */
const asLabel = (id: string): string =>
  /^.{0,62}[a-z0-9]$/.test(id) ? id : `${id.slice(0, 50)}-${hashOf(id).toString(16)}`;

const shared = new Map<string, Pods>();

function podsOf({ kubeconfig, context, namespace, server, labels }: PodAddress): Pods {
  const cluster = { kubeconfig, context, namespace, server };
  const selector = Object.entries(labels)
    .map((pair) => pair.join('='))
    .join(',');
  const key = JSON.stringify([cluster, selector]);
  const pods = shared.get(key) ?? new Pods(cluster, selector);
  shared.set(key, pods);
  return pods;
}

function findCluster(address: string, { kubeconfig }: PodSettings): Promise<Cluster> {
  const [, context = '', namespace = ''] = /^k8s:\/\/(.*)\/(.*)$/.exec(address) ?? [];
  return locate({ kubeconfig, context, namespace });
}

const clusters = new WeakMap<PodSettings, Map<string, Promise<Cluster>>>();

/** It is asked once a run, and kept, since the user may switch to another cluster meanwhile. */
function clusterAt(address: string, settings: PodSettings): Promise<Cluster> {
  const known = clusters.get(settings) ?? new Map<string, Promise<Cluster>>();
  const cluster = known.get(address) ?? findCluster(address, settings);
  clusters.set(settings, known.set(address, cluster));
  return cluster;
}

const unopened = (words: string): Channel => ({
  write() {},
  onData() {},
  closed: Promise.resolve(words),
  end() {},
  destroy() {},
});

export const kubernetes: Driver<PodAddress> = {
  keepsFiles: false,

  async address({ address, rootId, runId, spec }) {
    const cluster = await clusterAt(address, spec.pod as PodSettings);
    const pod = `runhold-${runId.slice(0, RUN_CHARS_IN_NAME).replaceAll('_', '-')}-${platform.randomHex(6)}`;
    const labels = { [RUN_LABEL]: asLabel(runId), [OWNER_LABEL]: rootId };
    return { engine: 'k8s', name: `k8s://${cluster.context}/${cluster.namespace}/${pod}`, ...cluster, pod, labels };
  },

  async lend(host, { spec }, signal, onWait) {
    const settings = spec.pod as PodSettings;
    const pods = podsOf(host);
    const over = new AbortController();
    const running = pods.untilRunning(host.pod, settings.timeoutMs, AbortSignal.any([signal, over.signal]), onWait);
    running.catch(() => {});
    try {
      const manifest = podFor(host.pod, { ...host.labels, [HOST_LABEL]: host.pod }, settings);
      await pods.create(host.pod, manifest, Object.keys(settings.template).length > 0);
      await running;
    } finally {
      over.abort();
    }
  },

  open(host, words) {
    const doubt = podsOf(host).whyNotToTry(host.pod);
    if (doubt !== undefined) return unopened(doubt);
    const exec = ['exec', '--stdin', host.pod, `--container=${CONTAINER}`, '--', ...words];
    return channelOver('kubectl', [...placeFlags(host), ...exec], placeVariables(host));
  },

  whyGone: (host) => podsOf(host).whyGone(host.pod),
  giveBack: (host) => podsOf(host).remove(host.pod),
};
