import { messageOf } from '../base/errors.js';
import type { StartClient } from '../containers/client.js';
import type { StartOptions } from '../options/command.js';
import type { ProcessRecord } from '../os/types.js';
import { describeProcesses } from '../run/describe.js';
import type { Hosting } from '../run/hosting.js';
import { Owner } from '../run/owner.js';
import { stopAbandonedTree, type TreeCleanup } from '../tree/abandoned.js';
import type { StackContext } from './context.js';
import type { CommandPlan } from './file/plan.js';

/** Starts every process of one environment, so that a reaper or the backstop can find them all. */
export class Runner {
  readonly #live = new Map<Owner, { cleanup?: TreeCleanup }>();
  #launches = 0;
  #hasWarned = false;
  readonly #context: StackContext;
  readonly #environment: number;

  constructor(context: StackContext, environment: number) {
    this.#context = context;
    this.#environment = environment;
  }

  /** A full disk is no reason to fail a scenario: the guardian has its own record of every tree. */
  #note(write: () => void): void {
    try {
      if (!this.#context.hasConcluded) write();
    } catch (error) {
      if (!this.#hasWarned) this.#context.warn(`the ledger for reap could not be written: ${messageOf(error)}`);
      this.#hasWarned = true;
    }
  }

  /** Starts a container client, without a cgroup: podman's helpers must not be left in one of ours. */
  readonly launch: StartClient = (file, args, options, hosting) => {
    const { id, recording } = this.#context.host;
    const name = `${recording?.uniqueName ?? id}-${this.#environment}-${++this.#launches}`;
    const held: { cleanup?: TreeCleanup } = {};
    const onCleanup = (cleanup: TreeCleanup): void => {
      held.cleanup = cleanup;
      this.#note(() => recording?.trees.track(cleanup));
      hosting?.onCleanup?.(cleanup);
    };
    const owner = new Owner(file, args, options, { ...hosting, id: name, onCleanup });
    this.#live.set(owner, held);
    void owner.done.then(({ tree }) => {
      this.#live.delete(owner);
      if (!tree.empty) this.#context.failTeardown(describeProcesses(tree.survivors, 'surviving'));
      else if (held.cleanup) this.#note(() => recording?.trees.forget(held.cleanup as TreeCleanup));
    });
    return owner;
  };

  /** Starts one of the user's own commands. Its output goes to `hosting.sink` alone. */
  command(command: CommandPlan, options: StartOptions, hosting: Hosting): Owner {
    const isText = typeof command === 'string';
    const [file = '', ...args] = isText ? [command] : command;
    const shell = isText || options.shell;
    const { host, orphans } = this.#context;
    const own: Hosting = {
      prefersCgroup: host.isDedicated,
      measures: !this.#context.isLasting,
      onCleanup: ({ tree }) => tree.boundary === 'lineage' && orphans.adopt(),
    };
    const owner = this.launch(file, args, { ...options, shell, maxOutput: 0 }, { ...own, ...hosting });
    void owner.done.then(({ tree }) => this.#context.spared.add(tree.spared));
    return owner;
  }

  /** The live processes of all that it has started, as far as they can be listed now. */
  members(): ProcessRecord[] {
    try {
      return [...this.#live.keys()].flatMap((owner) => owner.members());
    } catch {
      return [];
    }
  }

  /** Resolves when all that it has started so far is over. */
  async drained(): Promise<void> {
    await Promise.all([...this.#live.keys()].map(({ done }) => done));
  }

  /** Kills every tree at once, for a teardown that has run out of time. */
  async killAll(): Promise<void> {
    const kills = [...this.#live].map(async ([owner, { cleanup }]) => {
      owner.cancel('owner_shutdown');
      if (cleanup) await stopAbandonedTree({ ...cleanup, graceMs: 0 });
      await owner.done;
    });
    await Promise.allSettled(kills);
  }
}
