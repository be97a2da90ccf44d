// What a Pod's status says of it as a host.
import { CONTAINER } from './pod.js';

interface Reasoned {
  readonly reason?: string;
  readonly message?: string;
}

interface ContainerStatus {
  readonly name: string;
  readonly state?: {
    readonly running?: object;
    readonly waiting?: Reasoned;
    readonly terminated?: Reasoned & { readonly exitCode?: number };
  };
}

/** The fields that are read, of what the API gives. */
export interface Pod {
  readonly metadata: { readonly name: string; readonly deletionTimestamp?: string };
  readonly spec?: { readonly nodeName?: string };
  readonly status?: Reasoned & {
    readonly phase?: string;
    readonly conditions?: readonly (Reasoned & { readonly type: string; readonly status: string })[];
    readonly initContainerStatuses?: readonly ContainerStatus[];
    readonly containerStatuses?: readonly ContainerStatus[];
  };
}

/** Why a Pod has not started. A failed `pull` is tried again by its node, and a Pod with no `room` by the scheduler. */
export interface Obstacle {
  readonly kind: 'final' | 'pull' | 'room' | 'starting';
  readonly words: string;
}

const FINAL_REASONS = ['InvalidImageName', 'ErrImageNeverPull', 'CreateContainerConfigError'];
const PULL_REASONS = ['ErrImagePull', 'ImagePullBackOff'];
const REGISTRY_REFUSED = /not found|manifest unknown|denied|unauthorized/i;

const wordsOf = ({ reason, message }: Reasoned): string => [reason, message].filter(Boolean).join(': ');
const conditionOf = (pod: Pod, type: string) => pod.status?.conditions?.find((each) => each.type === type);
const stateOf = (pod: Pod) => pod.status?.containerStatuses?.find(({ name }) => name === CONTAINER)?.state;

export const isRunning = (pod: Pod): boolean => stateOf(pod)?.running !== undefined && !pod.metadata.deletionTimestamp;

/** Undefined while the Pod may still answer. */
export function whyEnded(pod: Pod): string | undefined {
  const ended = stateOf(pod)?.terminated;
  if (!ended && pod.status?.phase !== 'Failed' && pod.status?.phase !== 'Succeeded') return undefined;
  const container = ended && `${wordsOf(ended)}, exit code ${ended.exitCode}`;
  const why = wordsOf(pod.status ?? {}) || wordsOf(conditionOf(pod, 'DisruptionTarget') ?? {}) || container;
  return `its Pod has ended${why ? ` (${why})` : ''}`;
}

/** The control plane marks the Pods of a node that has fallen silent. That is no proof that they have ended. */
export function whyNotReady(pod: Pod): string | undefined {
  const isNotReady = conditionOf(pod, 'Ready')?.status === 'False' && !pod.metadata.deletionTimestamp;
  return isNotReady ? `its Pod on the node ${pod.spec?.nodeName} is not ready` : undefined;
}

export function obstacleOf(pod: Pod): Obstacle {
  const ended = whyEnded(pod) ?? (pod.metadata.deletionTimestamp && 'its Pod was deleted before it could be used');
  if (ended) return { kind: 'final', words: ended };
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'False') return { kind: 'room', words: wordsOf(scheduled) };
  const containers = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  const waits = containers.flatMap(({ state }) => state?.waiting ?? []);
  for (const wait of waits) {
    const words = wordsOf(wait);
    if (FINAL_REASONS.includes(wait.reason ?? '')) return { kind: 'final', words };
    if (PULL_REASONS.includes(wait.reason ?? ''))
      return { kind: REGISTRY_REFUSED.test(words) ? 'final' : 'pull', words };
  }
  return { kind: 'starting', words: wordsOf(waits[0] ?? {}) || 'Pending' };
}
