import { isMainThread } from 'node:worker_threads';
import { clearTimeout, setImmediate, setTimeout } from '../../../base/clock.js';
import type { ExitHooks } from '../../unix/launch/children.js';
import { OwnChild, ownChildren } from '../../unix/launch/children.js';
import type { SpawnRequest } from '../../unix/launch/spawner.js';
import { needsExecHelper, spawnThroughExecHelper } from './exec-helper.js';
import { spawnPortably } from './spawn.js';

// The main thread hears SIGCHLD, and its looks are only a safety net. A worker hears no signal: it looks when one of
// a child's pipes ends, and less and less often after that.
const LOOK_MS = isMainThread ? { least: 50, most: 30_000 } : { least: 1, most: 50 };
/** The longest pause when nobody waits for any child, as when only the guardian is left. */
const IDLE_LOOK_MS = 30_000;
/** Each exit costs a look at a tree, and hundreds of those would stall the host. */
const EXITS_PER_TURN = 64;

/** The children that keep the host alive, and a placeholder for one that is being started. */
const awaited = new Set<object>();
let timer: NodeJS.Timeout | undefined;
let listening = false;

function lookIn(pauseMs: number): void {
  clearTimeout(timer);
  if (isMainThread && listening !== awaited.size > 0) {
    listening = !listening;
    process[listening ? 'on' : 'off']('SIGCHLD', expectExit);
  }
  if (ownChildren.size === 0) return;
  const next = Math.min(pauseMs * 2, awaited.size > 0 ? LOOK_MS.most : IDLE_LOOK_MS);
  timer = setTimeout(() => look(next), pauseMs);
  if (awaited.size === 0) timer.unref();
}

function look(pauseMs: number): void {
  // The timer is set first, so that a launch from an exit hook can shorten it.
  lookIn(pauseMs);
  let exits = 0;
  for (const child of [...ownChildren.values()]) {
    child.collectIfExited();
    if (child.collected && ++exits === EXITS_PER_TURN) {
      expectExit();
      break;
    }
  }
}

let isLookDue = false;

/** Looks for exited children in this turn of the loop, and again soon. Many calls make one look, which asks after all. */
export function expectExit(): void {
  if (isLookDue) return;
  isLookDue = true;
  setImmediate(() => {
    isLookDue = false;
    look(LOOK_MS.least);
  });
}

/** A child whose exit is found by asking, when SIGCHLD comes or a timer fires. */
export class PortableChild extends OwnChild {
  constructor(request: SpawnRequest, hooks: ExitHooks = {}) {
    // SIGCHLD must be listened for before the child can exit.
    const hold = {};
    awaited.add(hold);
    let pid: number;
    try {
      lookIn(LOOK_MS.least);
      pid = (needsExecHelper(request) ? spawnThroughExecHelper : spawnPortably)(request);
    } catch (error) {
      awaited.delete(hold);
      lookIn(LOOK_MS.least);
      throw error;
    }
    super(pid, pid, hooks);
    awaited.add(this).delete(hold);
    lookIn(LOOK_MS.least);
  }

  unref(): void {
    if (awaited.delete(this)) lookIn(LOOK_MS.least);
  }

  protected kill(): void {
    process.kill(this.pid, 'SIGKILL');
  }

  protected stopWatching(): void {
    awaited.delete(this);
    lookIn(LOOK_MS.least);
  }
}
