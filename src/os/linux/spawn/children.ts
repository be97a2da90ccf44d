import { clearInterval, setInterval } from '../../../base/clock.js';
import { once } from '../../../base/once.js';
import { cFunction } from '../../libc.js';
import type { ExitHooks } from '../../unix/launch/children.js';
import { OwnChild, ownChildren, startCollectingOrphans } from '../../unix/launch/children.js';
import { peekExited } from '../../unix/launch/wait.js';
import { close } from '../../unix/tracked.js';
import { sendThrough } from '../proc/pidfd.js';
import { preparePoller, watchDescriptor } from './poller.js';
import { type MarkedSpawnRequest, spawnProcess } from './spawn.js';

const prctl = cFunction('int prctl(int, long, long, long, long)');
const PR_SET_CHILD_SUBREAPER = 36;
const POLL_MS = 20;

/**
 * Whether the host began with children, as when a shell with background jobs `exec`s it. Their orphans are not ours.
 */
const inheritedChildren = once(() => peekExited('any') >= 0);

/** A child whose exit is heard through its pidfd. */
export class PidfdChild extends OwnChild {
  readonly #pidfd: number;
  #unwatch: (() => void) | undefined;

  constructor(request: MarkedSpawnRequest, hooks: ExitHooks = {}) {
    inheritedChildren();
    preparePoller();
    const { pid, pidfd } = spawnProcess(request);
    super(pid, { pidfd }, hooks);
    this.#pidfd = pidfd;
    this.#watch(true);
  }

  #watch(keepsHostAlive: boolean): void {
    this.#unwatch?.();
    const look = (): void => this.collectIfExited();
    try {
      this.#unwatch = watchDescriptor(this.#pidfd, 'readable', look, keepsHostAlive);
    } catch {
      // As when the user has no epoll watch left. The child has started, so it is too late to fail its launch.
      const timer = setInterval(look, POLL_MS);
      if (!keepsHostAlive) timer.unref();
      this.#unwatch = () => clearInterval(timer);
    }
  }

  unref(): void {
    if (!this.collected) this.#watch(false);
  }

  protected kill(): void {
    sendThrough(this.#pidfd, 'SIGKILL');
  }

  protected stopWatching(): void {
    this.#unwatch?.();
    close(this.#pidfd);
  }
}

/**
 * Makes this process collect its descendants' orphans, and says whether every one of them comes from a command of
 * ours. Only for runhold's own hosts: it would take the exit status of a `child_process` child too.
 */
export const adoptOrphans: () => boolean = once(() => {
  const exclusive = !inheritedChildren() && process.pid !== 1;
  // Where a sandbox refuses this, no orphan comes here, and the boundary works as it does in a library's host.
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  startCollectingOrphans();
  return exclusive;
});

export function isAdoptedOrphan(pid: number): boolean {
  return !ownChildren.has(pid) && peekExited(pid) >= 0;
}
