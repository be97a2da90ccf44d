import { platform } from '../platform.js';

/**
 * How runhold's own programs exit: the `exit` listeners run, and then the process ends at once. `process.exit` would go
 * on to join Node's other threads, and one of them may never return: a write to a frozen disk, or a compiler that waits
 * for this very thread to collect garbage (nodejs/node#54918). koffi would also flush stdout to the disk, however large.
 */
export function exitHost(code: number): never {
  process.on('exit', () => platform.exitNow(code));
  return process.exit(code);
}
