import { at, now } from '../../base/clock.js';

/** A shorter task is over before its heap has grown, and need not load node:v8. */
const DELAY_MS = 500;

/**
 * For runhold's own programs, over a long task. V8 answers a steady stream of short-lived objects by growing its heap
 * by about 100 MiB, which buys nothing where the time goes into system calls. The returned function restores V8's
 * defaults, since bytecode that is cached at exit is good only for the same flags.
 */
export function keepHeapSmall(): () => void {
  const setFlags = (flags: string): void => (require('node:v8') as typeof import('node:v8')).setFlagsFromString(flags);
  let isSet = false;
  const disarm = at(now() + DELAY_MS, () => {
    isSet = true;
    setFlags('--semi-space-growth-factor=1 --heap-growing-percent=50');
  });
  return () => (isSet ? setFlags('--semi-space-growth-factor=2 --heap-growing-percent=0') : disarm());
}
