import { now, sleep } from '../base/clock.js';
import { errorCode, isShortage } from './system-error.js';

const PAUSE_MS = 25;

/** Repeats a step, which must be safe to repeat, while it fails for want of descriptors, processes or memory. */
export async function outlastShortage<T>(deadline: number, step: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await step();
    } catch (error) {
      if (!isShortage(errorCode(error)) || now() >= deadline) throw error;
      await sleep(PAUSE_MS);
    }
  }
}
