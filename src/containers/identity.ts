// Which engine a run's containers are on, and the labels that say whose they are.
import { messageOf } from '../base/errors.js';
import { RUNTIMES } from '../options/suite.js';
import type { Engine } from '../store/run/suite-fields.js';
import { Client, type Runtime, RuntimeError } from './client.js';

interface Info {
  readonly ID?: string;
  readonly Name?: string;
  readonly DockerRootDir?: string;
  readonly ServerErrors?: readonly string[];
  readonly host?: { readonly hostname: string };
  readonly store?: { readonly graphRoot: string };
}

const ANSWER_TIMEOUT = '30s';

async function podmanId(hostName: string, storageRoot: string): Promise<string> {
  const { createHash } = await import('node:crypto');
  return createHash('sha256').update(`${hostName}\0${storageRoot}`).digest('hex').slice(0, 32);
}

/** Throws when the engine cannot be reached. */
export async function identify(client: Client, signal?: AbortSignal): Promise<string> {
  const ask = (verb: string, format: string): Promise<string> =>
    client.call([verb, '--format', format], { timeout: ANSWER_TIMEOUT, signal });
  // The answer's shape tells the engine, and not the program's name: `docker` may be a script that runs podman.
  const info: Info = JSON.parse(await ask('info', '{{json .}}'));
  const { ID, Name = '', DockerRootDir = '', ServerErrors, host, store } = info;
  if (host && store) return podmanId(host.hostname, store.graphRoot);
  // With a format, docker exits with 0 even when it has reached no engine.
  if (!ID) throw new RuntimeError(`${client.runtime} info: ${ServerErrors?.join('; ') || 'it names no engine'}`);
  // podman's imitation of docker's API makes up a new ID for every call.
  const isPodman = (await ask('version', '{{json .Server.Components}}')).includes('"Podman Engine"');
  return isPodman ? podmanId(Name, DockerRootDir) : ID;
}

/** The runtime that was asked for, else the first whose engine answers. */
export async function findEngine(wanted: Runtime | undefined, signal: AbortSignal): Promise<Engine> {
  const faults: string[] = [];
  for (const runtime of wanted ? [wanted] : RUNTIMES) {
    try {
      return { runtime, runtimeId: await identify(new Client(runtime), signal) };
    } catch (error) {
      faults.push(messageOf(error));
    }
  }
  throw new RuntimeError(faults.join('\n'));
}

export const RUN_LABEL = 'io.runhold.run';
export const OWNER_LABEL = 'io.runhold.owner';
const CLAIM_LABEL = 'io.runhold.claim';

/** Whose a container or network is. Anyone can choose a run id, so only both together prove it. */
export interface ContainerOwner {
  readonly runId: string;
  /** The root's id. */
  readonly ownerId: string;
  /** Random. A guardian holds no lock on its run, so by the time it acts a later run may have the same id. */
  readonly claim?: string;
}

/** The two labels by which to find what is the owner's. */
export const labelsOf = ({ runId, ownerId, claim }: ContainerOwner): [run: string, owner: string] => [
  claim === undefined ? `${RUN_LABEL}=${runId}` : `${CLAIM_LABEL}=${claim}`,
  `${OWNER_LABEL}=${ownerId}`,
];

export const labelFlags = (ownership: Required<ContainerOwner>): string[] =>
  [`${RUN_LABEL}=${ownership.runId}`, ...labelsOf(ownership)].flatMap((label) => ['--label', label]);
