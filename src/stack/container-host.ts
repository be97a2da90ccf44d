import { Client, type Runtime } from '../containers/client.js';
import { findEngine } from '../containers/identity.js';
import { type ContainerCleanup, sweep } from '../containers/reap.js';
import { platform } from '../os/platform.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { guard } from '../tree/guardian.js';

/** A container's name is also a DNS label on its network. */
const MAX_NAME = 63;
const CLAIM_BYTES = 5;

/** A run's claim on a container engine: recorded before its first container, and given up after its last. */
export class ContainerHost {
  readonly cleanup: ContainerCleanup;
  readonly #release: () => void;

  private constructor(cleanup: ContainerCleanup, release: () => void) {
    this.cleanup = cleanup;
    this.#release = release;
  }

  static async open(recording: Recording, runtime: Runtime | undefined, signal: AbortSignal): Promise<ContainerHost> {
    const engine = await findEngine(runtime, signal);
    await recording.manifest.update({ containers: engine });
    // Containers outlive a power cut, so the record of them must too.
    await platform.files.flushDirectory(recording.run.path);
    const cleanup: ContainerCleanup = {
      kind: 'containers',
      ...engine,
      runId: recording.run.id,
      ownerId: recording.rootId,
      claim: platform.randomHex(CLAIM_BYTES),
    };
    return new ContainerHost(cleanup, guard(cleanup));
  }

  /** Numbers come before the service's name, so cutting it short loses no uniqueness. */
  nameOf(...parts: readonly (number | string)[]): string {
    const name = [this.cleanup.ownerId, this.cleanup.claim, ...parts].join('-');
    return name.toLowerCase().replaceAll('_', '-').slice(0, MAX_NAME).replace(/-+$/, '');
  }

  /** If this throws, the cleanup task stays with the guardian. */
  async close(): Promise<void> {
    await sweep(new Client(this.cleanup.runtime), this.cleanup);
    this.#release();
  }
}
