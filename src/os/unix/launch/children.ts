// The children that this thread has started, and the orphans that it adopts. Each is collected exactly once.
import { once } from '../../../base/once.js';
import type { Termination } from '../../../lifecycle/outcome.js';
import { unless } from '../../system-error.js';
import type { ExitStatus } from '../../types.js';
import { collect, newStopSignal, peekExited, type WaitTarget } from './wait.js';

export interface ExitHooks {
  /** The last moment at which the child's pid and its session id count as its own. */
  beforeCollect?(): void;
  exit?(status: ExitStatus): void;
  fault?(error: unknown): void;
}

const uncollected = new Map<number, OwnChild>();
export const ownChildren: ReadonlyMap<number, OwnChild> = uncollected;

/** A child of this thread. A subclass starts it, and calls `collectIfExited` whenever it may have exited. */
export abstract class OwnChild {
  readonly pid: number;
  readonly #target: WaitTarget;
  readonly #hooks: ExitHooks;

  constructor(pid: number, target: WaitTarget, hooks: ExitHooks) {
    this.pid = pid;
    this.#target = target;
    this.#hooks = hooks;
    uncollected.set(pid, this);
  }

  /** It is still collected when it exits, but no longer keeps the host alive. */
  abstract unref(): void;
  protected abstract kill(): void;
  /** Called once, after the child has been collected. */
  protected abstract stopWatching(): void;

  get collected(): boolean {
    return uncollected.get(this.pid) !== this;
  }

  /** False also if other code in the host has collected it. */
  isWaitable(): boolean {
    return !this.collected && peekExited(this.#target) >= 0;
  }

  /** Runs the exit hooks now, if it has exited. Under a debugger, a pidfd is readable some time before that. */
  collectIfExited(): void {
    if (this.collected || peekExited(this.#target) === 0) return;
    try {
      this.#hooks.beforeCollect?.();
    } catch (error) {
      this.#hooks.fault?.(error);
    }
    const status = this.join();
    this.#hooks.exit?.(status);
  }

  /** The signal that has stopped it since this was last asked, or null. */
  newStopSignal(): string | null {
    return newStopSignal(this.#target);
  }

  /** Blocks until the child has exited, so it is for one that exits at once. Its hooks are not called. */
  join(): ExitStatus {
    const status = collect(this.#target);
    uncollected.delete(this.pid);
    this.stopWatching();
    return status;
  }

  killIfRunning(): void {
    // If other code in the host has collected it, its pid may be a stranger's already.
    if (!this.collected && peekExited(this.#target) === 0) unless(['EPERM'], () => this.kill());
  }

  /**
   * Kills and collects a helper that holds nothing of value. A host that has given up root since the launch may not
   * kill it, so `letGo` must make it exit by itself.
   */
  terminate(letGo?: () => void): void {
    this.killIfRunning();
    letGo?.();
    if (!this.collected) this.join();
  }
}

/** By pid: who is told how an adopted orphan ended. */
export const orphanWatchers = new Map<number, (ending: Termination) => void>();
let isAdopting = false;
let collectedCpuMs = 0;

export const orphansCpuMs = (): number => collectedCpuMs;

function collectOrphan(pid: number): Termination {
  const { termination, cpuMs } = collect(pid);
  collectedCpuMs += cpuMs ?? 0;
  return termination;
}

/** In a host that adopts orphans, collects every child that has exited. Returns the endings that nobody watched for. */
export function collectAdopted(): Termination[] {
  const unwatched: Termination[] = [];
  for (let pid = isAdopting ? peekExited('any') : 0; pid > 0; pid = peekExited('any')) {
    const [own, watcher] = [uncollected.get(pid), orphanWatchers.get(pid)];
    if (own !== undefined) own.collectIfExited();
    else if (watcher !== undefined) watcher(collectOrphan(pid));
    else unwatched.push(collectOrphan(pid));
  }
  return unwatched;
}

/** From now on, collects every child that ends. Only for runhold's own programs: it takes child_process's too. */
export const startCollectingOrphans: () => void = once(() => {
  isAdopting = true;
  process.on('SIGCHLD', collectAdopted).on('exit', collectAdopted);
});
