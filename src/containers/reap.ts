import { messageOf, quote } from '../base/errors.js';
import { RUNTIMES } from '../options/suite.js';
import type { Engine } from '../store/run/suite-fields.js';
import type { CleanupTask } from '../tree/guardian.js';
import { Client, type Runtime, RuntimeError } from './client.js';
import { type ContainerOwner, identify, labelsOf, OWNER_LABEL, RUN_LABEL } from './identity.js';

export interface ContainerCleanup extends CleanupTask, Engine, Required<ContainerOwner> {
  readonly kind: 'containers';
}

export interface Holdings {
  readonly containers: readonly string[];
  readonly networks: readonly string[];
  /** Named ones that go with the run. Present only if there are any. */
  readonly volumes?: readonly string[];
}

const LIST_CONTAINERS = ['ps', '--all', '--format', '{{.Names}}'];
const LIST_NETWORKS = ['network', 'ls', '--format', '{{.Name}}'];
const LIST_VOLUMES = ['volume', 'ls', '--format', '{{.Name}}'];
const REMOVAL_ROUNDS = 3;

/** Each call has one filter, since whether two of them mean "and" differs between runtimes and their versions. */
async function byOwner(client: Client, list: readonly string[], run: string, owner: string) {
  const labelled = (label: string): Promise<string[]> => client.lines([...list, '--filter', `label=${label}`]);
  const candidates = await labelled(run);
  const owned = new Set(candidates.length > 0 ? await labelled(owner) : []);
  return { ours: candidates.filter((name) => owned.has(name)), others: candidates.filter((name) => !owned.has(name)) };
}

async function holdings(client: Client, ownership: ContainerOwner): Promise<Holdings> {
  const [containers, networks, volumes] = await Promise.all([
    byOwner(client, LIST_CONTAINERS, ...labelsOf(ownership)),
    byOwner(client, LIST_NETWORKS, ...labelsOf(ownership)),
    byOwner(client, LIST_VOLUMES, ...labelsOf(ownership)),
  ]);
  return {
    containers: containers.ours,
    networks: networks.ours,
    ...(volumes.ours.length > 0 && { volumes: volumes.ours }),
  };
}

const namesIn = (held: Holdings): string[] => Object.values(held).flat();

/** A network is removed without force, which would also remove a stranger's container that has joined it. */
async function remove(client: Client, { containers, networks, volumes }: Holdings): Promise<void> {
  if (containers.length > 0) {
    // podman would otherwise give each container its whole grace, one after another.
    await client.call(['stop', '-t', '0', ...containers]).catch(() => {});
    await client.call(['rm', '--force', '--volumes', ...containers]);
  }
  if (volumes) await client.call(['volume', 'rm', ...volumes]);
  if (networks.length > 0) await client.call(['network', 'rm', ...networks]);
}

/** Removes all that carries both labels, and returns it. The proof is an empty listing, not a call's exit code. */
export async function sweep(client: Client, ownership: ContainerOwner): Promise<Holdings> {
  const found = await holdings(client, ownership);
  let [left, complaint] = [found, ''];
  for (let round = 0; namesIn(left).length > 0; round++) {
    if (round === REMOVAL_ROUNDS) {
      throw new RuntimeError(`${namesIn(left).join(', ')} could not be removed${complaint}`);
    }
    await remove(client, left).catch((error: unknown) => {
      complaint = `: ${messageOf(error)}`;
    });
    left = await holdings(client, ownership);
  }
  return found;
}

function clientOf(runtime: Runtime): Client {
  // The name may come from a manifest, which is data: it must not choose a program to run.
  if (!RUNTIMES.includes(runtime))
    throw new RuntimeError(`the container runtime ${quote(runtime)} is neither docker nor podman`);
  return new Client(runtime);
}

/** The containers with a run label that are not this root's. They are never removed. */
export async function foreignContainers(runtime: Runtime, ownerId: string): Promise<string[]> {
  return (await byOwner(clientOf(runtime), LIST_CONTAINERS, RUN_LABEL, `${OWNER_LABEL}=${ownerId}`)).others;
}

/** For a run whose owner is gone. Throws, with nothing removed, unless the engine is the one that the run used. */
export async function reapContainers(target: Engine & ContainerOwner, dryRun = false): Promise<Holdings> {
  const client = clientOf(target.runtime);
  if ((await identify(client)) !== target.runtimeId) {
    throw new RuntimeError(`${target.runtime} now talks to another engine than the one that ran its containers`);
  }
  return (dryRun ? holdings : sweep)(client, target);
}
