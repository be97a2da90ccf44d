// When hundreds of trees are stopped at once, their steps wait in one queue. That leaves the event loop its turns, and
// lets one reading of the process table serve every step that was queued before it.
import { now, setImmediate } from '../base/clock.js';

const TURN_MS = 10;
/** What follows a step, such as a run's report, is not counted in the turn's time. */
const STEPS_PER_TURN = 64;

const queue: (() => void)[] = [];

function serve(): void {
  // The first step pays for the reading, and others must get the use of it however long that took.
  const began = now();
  queue[0]?.();
  const endsAt = now() + Math.max(TURN_MS, now() - began);
  let served = 1;
  while (served < Math.min(queue.length, STEPS_PER_TURN) && now() < endsAt) queue[served++]?.();
  queue.splice(0, served);
  if (queue.length > 0) setImmediate(serve);
}

/** Does the step in a later turn of the event loop. It is told when it was queued. */
export function inTurn<T>(step: (since: number) => T): Promise<T> {
  const since = now();
  return new Promise((resolve, reject) => {
    const run = (): void => {
      try {
        resolve(step(since));
      } catch (error) {
        reject(error);
      }
    };
    if (queue.push(run) === 1) setImmediate(serve);
  });
}
