import { PS, type PsOptions, TEARDOWN } from '../options/queries.js';
import {
  SERVICE_CHOICE,
  type ServiceChoice,
  type StackOptions,
  WHICH_STACK,
  type WhichStack,
} from '../options/stack.js';
import { checkOptions, type Given } from '../options/table.js';
import type { LiveList, Ownership } from '../recorded/client/live.js';
import type { TeardownResult } from '../recorded/client/teardown.js';
import type { DownResult } from '../stack/up/down.js';
import type { StackResult } from '../stack/up/result.js';
import { mustBeRun } from '../store/index/target.js';
import type { Root, RunRef } from '../store/root/layout.js';
import type { ServiceReport } from '../store/run/services.js';

/** The run that the options name, or else the project's stack. */
export async function stackOf(root: Root, find: (id: string) => RunRef, options: ServiceChoice): Promise<RunRef> {
  const { cwd, run } = checkOptions(SERVICE_CHOICE, options);
  return run === undefined ? (await import('../store/index/stacks.js')).mustFindStack(root, cwd) : mustBeRun(find(run));
}

/** The methods of `Runs` for stacks, services and what is live. */
export class StackMethods {
  readonly #root: Root;
  readonly #find: (id: string) => RunRef;

  constructor(root: Root, find: (id: string) => RunRef) {
    this.#root = root;
    this.#find = find;
  }

  /** The live runs of this project, with each service of a stack or a kept suite by itself. */
  async ps(options: PsOptions = {}): Promise<LiveList> {
    const { all } = checkOptions(PS, options);
    return (await import('../recorded/client/live.js')).listLive(this.#root, all);
  }

  /** The port of a live service or run: `api`, or `api.http` where it has several. */
  async port(address: string): Promise<number> {
    return (await import('../recorded/client/live.js')).portAt(address, this.#find);
  }

  /** Which run or service owns a TCP port, given as `':3000'`, or a pid. */
  async why(portOrPid: string | number): Promise<Ownership> {
    return (await import('../recorded/client/live.js')).ownerOf(this.#root, portOrPid);
  }

  /** Ends a suite's kept environment, and waits for that unless `wait` is false. */
  async teardown(id: string, options: Given<typeof TEARDOWN> = {}): Promise<TeardownResult> {
    checkOptions(TEARDOWN, options);
    return (await import('../recorded/client/teardown.js')).tearDown(mustBeRun(this.#find(id)), options);
  }

  /**
   * Starts a project's services as a detached stack, or those of a live one that are missing, dead or changed.
   * Rejects with a `StackError` unless all become ready.
   * @example
   * const { ports } = await runs.up({ services: ['api'] });
   */
  async up(options: StackOptions = {}): Promise<StackResult> {
    const [{ prepareStack }, { mustBeUp, upDetached }] = await Promise.all([
      import('../stack/up/request.js'),
      import('../stack/up/client.js'),
    ]);
    return mustBeUp(await upDetached(this.#root, await prepareStack(options), options));
  }

  /** Stops the project's stack, if it has one, and resolves once that is gone. */
  async down(options: WhichStack = {}): Promise<DownResult> {
    const { cwd } = checkOptions(WHICH_STACK, options);
    return (await import('../stack/up/down.js')).down(this.#root, cwd);
  }

  /** Stops a service and starts it again on the same ports. Rejects with a `StackError` unless it becomes ready. */
  async restartService(name: string, options: ServiceChoice = {}): Promise<StackResult> {
    const { askService, mustBeUp } = await import('../stack/up/client.js');
    return mustBeUp(await askService(await stackOf(this.#root, this.#find, options), 'restart', name));
  }

  /** Stops one service, which then stays stopped until `up` or `restartService`. */
  async stopService(name: string, options: ServiceChoice = {}): Promise<ServiceReport> {
    return (await import('../stack/up/client.js')).stopService(await stackOf(this.#root, this.#find, options), name);
  }
}
