/**
 * For runhold's own programs, over a long task. V8 answers a steady stream of short-lived objects by growing its heap
 * by about 100 MiB, which buys nothing where the time goes into system calls. The returned function restores V8's
 * defaults, since bytecode that is cached at exit is good only for the same flags.
 */
export function keepHeapSmall(): () => void {
  const { setFlagsFromString }: typeof import('node:v8') = require('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=50');
  return () => setFlagsFromString('--semi-space-growth-factor=2 --heap-growing-percent=0');
}
