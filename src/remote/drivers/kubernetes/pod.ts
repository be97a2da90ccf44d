// The Pod that serves as a host. It only idles: a Pod's spec is stored and shown, its arguments are rewritten, and a
// node that loses its state may start it a second time.
import type { PodSettings } from '../../../recorded/launcher/pod-settings.js';

export const CONTAINER = 'runhold';

/** On the container's own disk, so that a container that is started again has no token. */
const HOST_DIR = '/tmp/runhold';
const HOME = '/tmp/home';
/** `node` in Node's own images. */
const USER = 1000;
const GRACE_SECONDS = 60;
const LONGEST_NAP_SECONDS = 30;
/** A Pod that nobody has ever reached holds nothing to come back for. */
const UNUSED_SECONDS = 600;

/**
 * The first process, which is a shell because that collects orphans. The agent touches its loan while a channel is up,
 * and after `$2` naps with no touch, or `$3` with no loan, the runs are stopped as at an eviction.
 */
const IDLE = `
leave() {
  trap : TERM INT QUIT HUP
  for agent in "$RUNHOLD_HOST_DIR"/programs/*/dist/agent.js; do [ -e "$agent" ] && node "$agent" "$RUNHOLD_HOST_DIR" drain; done
  exit 0
}
trap leave TERM INT QUIT HUP
mkdir -p "$HOME" 2>/dev/null
mkdir -p -m 700 "$RUNHOLD_HOST_DIR" || exit
naps=0 most=$3
while [ $naps -lt $most ]; do
  : > "$RUNHOLD_HOST_DIR/nap"
  sleep $1 & wait $!
  naps=$((naps + 1))
  for loan in "$RUNHOLD_HOST_DIR"/loans/*; do [ "$loan" -nt "$RUNHOLD_HOST_DIR/nap" ] && naps=0 most=$2; done
done
leave`;

function idleCommand(idleMs: number): string[] {
  const seconds = idleMs / 1000;
  const nap = Math.min(LONGEST_NAP_SECONDS, Math.ceil(seconds / 4));
  const naps = [seconds, Math.min(seconds, UNUSED_SECONDS)].map((limit) => String(Math.ceil(limit / nap)));
  return ['sh', '-c', IDLE, 'runhold-idle', String(nap), ...naps];
}

/** Left alone, the control plane deletes the Pods of a node after five minutes of silence, with their results. */
const OUTLAST_SILENCE = ['not-ready', 'unreachable'].map((taint) => ({
  key: `node.kubernetes.io/${taint}`,
  operator: 'Exists',
  effect: 'NoExecute',
}));

/** The user's template over defaults that pass the `restricted` level. The template's first container is the host. */
export function podFor(name: string, labels: Record<string, string>, settings: PodSettings): object {
  const { metadata = {}, spec = {} } = settings.template;
  const [container = {}, ...others] = spec.containers ?? [];
  const user = { runAsUser: USER, ...spec.securityContext, ...container.securityContext }.runAsUser;
  const env = container.env ?? [];
  const tolerations = spec.tolerations ?? [];
  // The image may know nothing of this user, who would then have no home to write to.
  const ownEnv = Object.entries({ RUNHOLD_HOST_DIR: HOST_DIR, ...(user !== 0 && { HOME }) })
    .filter(([variable]) => !env.some((given) => given.name === variable))
    .map(([variable, value]) => ({ name: variable, value }));
  const host = {
    ...container,
    name: CONTAINER,
    image: settings.image,
    command: idleCommand(settings.idleMs),
    env: [...ownEnv, ...env],
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: {
      ...(user !== 0 && { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } }),
      ...container.securityContext,
    },
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, name, namespace: undefined, labels: { ...metadata.labels, ...labels } },
    spec: {
      automountServiceAccountToken: spec.serviceAccountName !== undefined,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: GRACE_SECONDS,
      ...spec,
      restartPolicy: 'Never',
      tolerations: [
        ...OUTLAST_SILENCE.filter(({ key }) => !tolerations.some((each) => each.key === key)),
        ...tolerations,
      ],
      securityContext: {
        ...(user !== 0 && { runAsNonRoot: true, runAsUser: USER, runAsGroup: USER }),
        seccompProfile: { type: 'RuntimeDefault' },
        ...spec.securityContext,
      },
      containers: [host, ...others],
    },
  };
}
