// The hub as a control plane and the workers as its nodes. The laptop has only the role that docs/kubernetes.md gives,
// in the namespace `ci`, which enforces the `restricted` level.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { REPO } from '../../test/support/paths.js';
import { until } from '../../test/support/until.js';
import { cached, must, needPackages } from '../support/fetch.js';
import { BUSYBOX_IMAGE, imageArchive, NODE_IMAGE } from './images.js';
import type { Machine } from './machine.js';
import { addressOf, Network } from './network.js';

export const ON_CLUSTER = ['--on', 'k8s://lab/ci', '--image', NODE_IMAGE];

const PROGRAMS = ['kubernetes-server=1.34', 'kubernetes-node=1.34', 'kubernetes-client=1.34', 'etcd'];

/** A kubelet refuses to start unless it can read these values or set them. It is shown plain files that hold them. */
const SYSCTLS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

const kubeletConfig = (certificate: string) => ({
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  authentication: { anonymous: { enabled: false }, webhook: { enabled: false }, x509: { clientCAFile: certificate } },
  authorization: { mode: 'AlwaysAllow' },
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  volumePluginDir: '/var/lib/kubelet/volume-plugins',
  nodeLeaseDurationSeconds: 12,
  // The rest keeps it from managing the machine's cgroups, memory, firewall and disk.
  cgroupDriver: 'cgroupfs',
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  oomScoreAdj: 0,
  makeIPTablesUtilChains: false,
  localStorageCapacityIsolation: false,
  imageGCHighThresholdPercent: 100,
  evictionHard: { 'nodefs.available': '0%' },
});

const UNWANTED_PLUGINS = [
  ...['aufs', 'btrfs', 'devmapper', 'zfs'].map((name) => `snapshotter.v1.${name}`),
  ...['internal.v1.opt', 'internal.v1.tracing', 'tracing.processor.v1.otlp'],
].map((name) => `io.containerd.${name}`);

const containerdConfig = (networks: string) => `
version = 2
disabled_plugins = ${JSON.stringify(UNWANTED_PLUGINS)}
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${BUSYBOX_IMAGE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "${networks}" }
`;

const flags = (values: object): string[] => Object.entries(values).map(([name, value]) => `--${name}=${value}`);

function documentedRole(): string {
  const blocks = readFileSync(join(REPO, 'docs/kubernetes.md'), 'utf8').split(/^```\w*\n/m);
  return blocks.find((block) => block.includes('kind: Role'));
}

/** `until`, for a probe that costs a process or two. */
export const eventually = (what: string, probe: () => Promise<unknown>) =>
  until(what, async () => (await probe()) || delay(400), 150_000);

export function kubernetesNetwork() {
  needPackages('containerd', 'runc', 'containernetworking-plugins', 'openssl');
  const programs = cached('kubernetes', (folder) => {
    must('micromamba', [
      'create',
      '--yes',
      '--always-copy',
      `--prefix=${folder}/all`,
      '-c',
      'conda-forge',
      ...PROGRAMS,
    ]);
    must('sh', ['-ec', 'mv all/bin .; rm -r all'], { cwd: folder });
  });
  const network: Network = new Network({ path: [join(programs, 'bin')], hasCgroups: true, boot });
  const { folder, hub, laptop } = network;
  const [certificate, key] = [join(folder, 'certificate.pem'), join(folder, 'key.pem')];
  const tokens = { admin: randomUUID(), runner: randomUUID() };
  const kubeconfigOf = (user: string): string =>
    network.write(`${user}.kubeconfig`, {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'lab',
      contexts: [{ name: 'lab', context: { cluster: 'lab', user, namespace: 'ci' } }],
      clusters: [{ name: 'lab', cluster: { server: 'https://hub:6443', 'certificate-authority': certificate } }],
      users: [{ name: user, user: { token: tokens[user] } }],
    });
  const kubeconfig = kubeconfigOf('admin');
  hub.env.KUBECONFIG = kubeconfig;
  laptop.env.KUBECONFIG = kubeconfigOf('runner');

  /** As the cluster's administrator. */
  const kubectl = (args: string[], input?: string) => hub.run(['kubectl', ...args], { input });

  async function boot(worker: Machine): Promise<void> {
    const { name } = worker;
    const shown = Object.entries(SYSCTLS).map(
      ([path, value], index) =>
        `echo ${value} > /run/sysctl${index}; mount --bind /run/sysctl${index} /proc/sys/${path}`,
    );
    await worker.sh(['mount --make-rshared /', ...shown].join('\n'));
    mkdirSync(join(folder, `${name}.cni`), { recursive: true });
    const ipam = {
      type: 'host-local',
      subnet: `203.0.113.${64 * Number(name.at(-1))}/26`,
      routes: [{ dst: '0.0.0.0/0' }],
    };
    network.write(`${name}.cni/pods.conflist`, { cniVersion: '0.4.0', name: 'pods', plugins: [{ type: 'ptp', ipam }] });
    const toml = network.write(`${name}.toml`, containerdConfig(join(folder, `${name}.cni`)));
    worker.daemon('containerd', ['containerd', `--config=${toml}`]);
    await eventually('containerd', async () => (await worker.attempt(['ctr', 'version'])).code === 0);
    await worker.sh(
      `ctr -n k8s.io images list | grep -q ${NODE_IMAGE} || ctr -n k8s.io images import ${imageArchive()}`,
    );
    const config = network.write(`${name}.kubelet`, kubeletConfig(certificate));
    worker.daemon('kubelet', ['kubelet', ...flags({ config, kubeconfig, 'node-ip': addressOf(name) })]);
  }

  async function startControlPlane(): Promise<void> {
    const subject = ['-subj', '/CN=hub', '-addext', `subjectAltName=DNS:hub,IP:${addressOf('hub')}`];
    must('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, '-keyout', key, '-out', certificate]);
    const users = `${tokens.admin},admin,admin,system:masters\n${tokens.runner},runner,runner\n`;
    const rules = [{ level: 'Metadata', users: ['runner'], resources: [{ group: '' }] }];
    const policy = {
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['ResponseStarted', 'ResponseComplete'],
      rules,
    };
    hub.daemon('etcd', ['etcd', '--data-dir=/var/lib/etcd']);
    hub.daemon('apiserver', [
      'kube-apiserver',
      ...flags({
        'etcd-servers': 'http://127.0.0.1:2379',
        'advertise-address': addressOf('hub'),
        'service-cluster-ip-range': '198.51.100.0/24',
        'authorization-mode': 'RBAC',
        'token-auth-file': network.write('tokens.csv', users),
        'tls-cert-file': certificate,
        'tls-private-key-file': key,
        'kubelet-client-certificate': certificate,
        'kubelet-client-key': key,
        'service-account-issuer': 'https://hub:6443',
        'service-account-key-file': key,
        'service-account-signing-key-file': key,
        'audit-policy-file': network.write('audit-policy.json', policy),
        'audit-log-path': '/var/log/audit.log',
        // A Pod that does not tolerate a silent node is deleted at once, and not after five minutes.
        'default-unreachable-toleration-seconds': 1,
      }),
    ]);
    await eventually('the API', async () => (await hub.attempt(['kubectl', 'get', '--raw=/readyz'])).code === 0);
    const alone = { kubeconfig, 'leader-elect': false, 'secure-port': 0 };
    const nodes = { 'node-monitor-grace-period': '20s', 'flex-volume-plugin-dir': '/var/lib/flex' };
    hub.daemon('controllers', ['kube-controller-manager', ...flags({ ...alone, ...nodes })]);
    hub.daemon('scheduler', ['kube-scheduler', ...flags(alone)]);
  }

  const untilSchedulable = () =>
    eventually('two nodes with no taint', async () => {
      const { items } = JSON.parse(await kubectl(['get', 'nodes', '--output=json']));
      return items.length === 2 && items.every(({ spec }) => !spec.taints?.length);
    });

  async function start(): Promise<void> {
    await network.startHub();
    await startControlPlane();
    await network.restore();
    await kubectl(['create', 'namespace', 'ci']);
    await kubectl(['label', 'namespace', 'ci', 'pod-security.kubernetes.io/enforce=restricted']);
    await kubectl(['apply', '--filename=-'], documentedRole());
    await kubectl(['create', 'rolebinding', 'runhold', '--role=runhold', '--user=runner']);
    await eventually('its service account', () => kubectl(['get', 'serviceaccounts', '--output=name']));
    await untilSchedulable();
  }

  /** What the laptop has asked of the API so far, such as `create pods/exec`. */
  const requests = (): string[] =>
    readFileSync(hub.path('var/log/audit.log'), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .map(({ verb, objectRef }) => `${verb} ${[objectRef.resource, objectRef.subresource].filter(Boolean).join('/')}`);

  return { network, start, kubectl, untilSchedulable, requests };
}
