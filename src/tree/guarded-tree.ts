import type { Limits } from '../os/limits.js';
import { platform } from '../os/platform.js';
import type {
  Boundary,
  BoundaryKind,
  Child,
  ChildListener,
  CommandRequest,
  ProcessIdentity,
  ProcessRecord,
  TreeIdentity,
} from '../os/types.js';
import type { TreeCleanup } from './abandoned.js';
import { createBoundary, removeBoundary } from './boundaries.js';
import { guard } from './guardian.js';
import { isBoundaryAtFault, launchCommand, type Stdio } from './launch.js';
import { type CommandSession, DEFAULT_SPARE } from './sparing/list.js';
import { type StopPolicy, Tree } from './tree.js';

export interface TreeRequest {
  readonly boundaries: readonly BoundaryKind[];
  readonly name: string;
  readonly adoptsOrphans: boolean;
  readonly limits?: Limits;
  readonly mayMoveHost?: boolean;
  readonly policy: StopPolicy;
  readonly stdio: Stdio;
  readonly onCleanup: ((cleanup: TreeCleanup) => void) | undefined;
}

function hostSession(): CommandSession['hostSession'] {
  const host = platform.inspect(process.pid);
  return host === null ? undefined : { sessionId: host.sessionId, groupId: host.groupId };
}

/** What an owner needs of its tree. */
export type Guarded = Pick<
  GuardedTree,
  'tree' | 'boundary' | 'cleanup' | 'launch' | 'announceLeader' | 'members' | 'dispose'
>;

/** A tree that this thread answers for: from before its boundary exists until it is removed, the guardian knows it. */
export class GuardedTree {
  tree: Tree;
  #boundary: Boundary;
  readonly #hostSession: CommandSession['hostSession'];
  #child: Child | undefined;
  #leader: ProcessIdentity | undefined;
  #unguard: (() => void) | undefined;
  readonly #request: TreeRequest;

  constructor(request: TreeRequest) {
    this.#request = request;
    this.#hostSession = request.stdio.terminal === 'host' ? hostSession() : undefined;
    this.#boundary = this.#createBoundary(request.boundaries);
    this.tree = this.#treeInBoundary();
  }

  #createBoundary(kinds: readonly BoundaryKind[]): Boundary {
    const { name, adoptsOrphans, limits, mayMoveHost } = this.#request;
    try {
      return createBoundary(kinds, {
        name,
        adoptsOrphans,
        limits,
        mayMoveHost,
        announce: (identity) => this.#announce(identity),
      });
    } catch (error) {
      this.#unguard?.();
      throw error;
    }
  }

  origin(): CommandSession {
    return { leaderPid: this.#child?.pid, hostSession: this.#hostSession };
  }

  #treeInBoundary(): Tree {
    return new Tree(this.#boundary, this.#request.policy, () => this.origin());
  }

  #cleanupFor(identity: TreeIdentity): TreeCleanup {
    const { spare, startedIn, stopSignal, stopTarget, graceMs } = this.#request.policy;
    return {
      kind: 'tree',
      tree: this.#leader === undefined ? identity : { ...identity, leader: this.#leader },
      stopSignal,
      stopTarget,
      graceMs,
      spare: spare === DEFAULT_SPARE ? undefined : spare,
      startedIn,
      hostSession: this.#hostSession,
    };
  }

  #announce(identity: TreeIdentity): void {
    const unguardPrevious = this.#unguard;
    const cleanup = this.#cleanupFor(identity);
    this.#unguard = guard(cleanup);
    unguardPrevious?.();
    this.#request.onCleanup?.(cleanup);
  }

  get boundary(): Boundary {
    return this.#boundary;
  }

  get cleanup(): TreeCleanup {
    return this.#cleanupFor(this.#boundary.identity);
  }

  /**
   * Launches the command, in the next weaker boundary if this one will not take it. When this throws, nothing has run.
   * `descriptors` take the place of the request's streams.
   */
  launch(command: CommandRequest, listener: ChildListener, descriptors?: Partial<Stdio>): Child {
    const { boundaries, limits } = this.#request;
    const stdio = { ...this.#request.stdio, ...descriptors };
    for (;;) {
      try {
        this.#child = launchCommand(this.#boundary, command, stdio, listener);
        return this.#child;
      } catch (error) {
        const weaker = boundaries.slice(boundaries.indexOf(this.#boundary.identity.boundary) + 1);
        // No weaker boundary can throttle, or take in a pipeline's earlier stage.
        const isNeeded = limits?.cpus !== undefined || this.#child !== undefined;
        if (weaker.length === 0 || isNeeded || !isBoundaryAtFault(error)) throw error;
        // It is removed first, since the guardian forgets this boundary when it hears of the next.
        this.#boundary.dispose();
        this.#boundary = this.#createBoundary(weaker);
        this.tree = this.#treeInBoundary();
      }
    }
  }

  /** Tells the guardian who the command is, for when it drops its mark, as `su` does. */
  announceLeader(): void {
    this.#leader = this.#child?.identity() ?? undefined;
    this.#announce(this.#boundary.identity);
  }

  members(since?: number): readonly ProcessRecord[] {
    return this.#boundary.listMembers(since).members;
  }

  /** `isSettled`: every member is dead or released. If not, the boundary stays, and the guardian will try again. */
  async dispose(isSettled: boolean, deadline: number): Promise<void> {
    this.#child?.dispose();
    if (!isSettled) return;
    await removeBoundary(this.#boundary, deadline);
    this.#unguard?.();
  }
}
