import type { Hosting } from '../run/hosting.js';
import type { Owner } from '../run/owner.js';
import type { Client } from './client.js';
import { type ContainerOwner, labelFlags } from './identity.js';

export interface Volume {
  /** An absolute path. Absent for a named or an anonymous volume. */
  readonly source?: string;
  /** One that is kept outlives the run. The engine makes it when it is first used. */
  readonly named?: { readonly name: string; readonly isKept: boolean };
  readonly target: string;
  /** With commas, as in `ro,z`. */
  readonly options?: string;
}

export interface ContainerSpec {
  readonly name: string;
  readonly image: string;
  /** Replaces the image's command, not its entrypoint. */
  readonly command: readonly string[];
  readonly network: string;
  /** Its name on that network. */
  readonly alias: string;
  readonly ports: readonly { readonly host: number; readonly container: number }[];
  readonly volumes: readonly Volume[];
  readonly env: Readonly<Record<string, string>>;
  /** These reach the runtime through its client's environment, never its arguments. */
  readonly secretEnv: Readonly<Record<string, string>>;
  readonly stopSignal: string | undefined;
}

const each = (flag: string, values: readonly string[]): string[] => values.flatMap((value) => [flag, value]);

/** `--volume` turns a missing source into an empty folder, so it is used only for options that `--mount` lacks. */
function volumeFlags({ source, named, target, options }: Volume): string[] {
  if (source === undefined || !/^(?:r[ow])?$/.test(options ?? '') || /[,"\n]/.test(source + target)) {
    return ['--volume', [source ?? named?.name, target, options].filter(Boolean).join(':')];
  }
  return ['--mount', `type=bind,source=${source},target=${target}${options === 'ro' ? ',readonly' : ''}`];
}

/** Both runtimes refuse a name that exists. */
export async function createNetwork(client: Client, name: string, ownership: Required<ContainerOwner>): Promise<void> {
  await client.call(['network', 'create', ...labelFlags(ownership), name]);
}

/** For a volume that goes with the run. */
export async function createVolume(client: Client, name: string, ownership: Required<ContainerOwner>): Promise<void> {
  await client.call(['volume', 'create', ...labelFlags(ownership), name]);
}

/** Pulls a missing image. Unlike `create`, it may be cancelled at any point. */
export async function ensureImage(client: Client, image: string, signal: AbortSignal): Promise<void> {
  await client
    .call(['image', 'inspect', '--format', '{{.Id}}', image], { signal })
    .catch(() => client.call(['pull', '--quiet', image], { signal, timeout: undefined }));
}

export class Container {
  readonly #client: Client;
  readonly id: string;

  private constructor(client: Client, id: string) {
    this.#client = client;
    this.id = id;
  }

  static async create(client: Client, spec: ContainerSpec, ownership: Required<ContainerOwner>): Promise<Container> {
    const args = [
      ...['create', '--pull=never', '--name', spec.name, ...labelFlags(ownership)],
      ...['--network', spec.network, '--network-alias', spec.alias],
      // The engine's default driver may be one that `logs` cannot read.
      ...['--log-driver', 'json-file'],
      ...each(
        '--publish',
        spec.ports.map(({ host, container }) => `127.0.0.1:${host}:${container}`),
      ),
      ...spec.volumes.flatMap(volumeFlags),
      ...each('--env', [...Object.entries(spec.env).map((pair) => pair.join('=')), ...Object.keys(spec.secretEnv)]),
      ...each('--stop-signal', spec.stopSignal ? [spec.stopSignal] : []),
      ...[spec.image, ...spec.command],
    ];
    return new Container(client, await client.call(args, { env: spec.secretEnv }));
  }

  /** Does not attach: this call starts podman's shared helpers, so it must end by itself and never be stopped. */
  async start(): Promise<void> {
    await this.#client.call(['start', this.id]);
  }

  /** Passes on all its output, from the first byte. The client ends when the container does. */
  follow(output: Pick<Hosting, 'sink' | 'beforeLastRead'>): Owner {
    return this.#client.start(['logs', '--follow', this.id], { maxOutput: 0 }, { ...output, stderr: 'merge' });
  }

  /** Its exit code, once it has one. */
  wait(signal: AbortSignal): Promise<string> {
    return this.#client.call(['wait', this.id], { signal, timeout: undefined });
  }

  async isRunning(): Promise<boolean> {
    return (await this.#client.call(['container', 'inspect', '--format', '{{.State.Running}}', this.id])) === 'true';
  }

  /** Its kernel's list of TCP sockets. Undefined where the image has no `cat` to read it with. */
  async socketTable(signal: AbortSignal): Promise<string | undefined> {
    // A failure is accepted: without IPv6 the second file is missing, and the first is still the answer.
    const args = ['exec', this.id, 'cat', '/proc/net/tcp', '/proc/net/tcp6'];
    const { text } = (await this.#client.start(args, { signal }).done).stdout;
    return text.includes('local_address') ? text : undefined;
  }

  /** The host's command that runs `words` inside it. */
  inside(words: readonly string[]): string[] {
    return [this.#client.runtime, 'exec', this.id, ...words];
  }

  async stop(graceMs: number): Promise<void> {
    await this.#client.call(['stop', '-t', String(Math.ceil(graceMs / 1000)), this.id], { timeout: undefined });
  }

  async remove(): Promise<void> {
    await this.#client.call(['rm', '--force', '--volumes', this.id]);
  }
}
