import { cFunction, koffi } from '../libc.js';
import { fcntl } from '../unix/tracked.js';

const F_SETPIPE_SZ = 1031;
const RWF_NOWAIT = 8;

/** The most that an ordinary user may ask for. Pipes count against a quota, so only a busy one gets it. */
export const LARGE_PIPE_BYTES = 1024 * 1024;

/** A pipe that stays small is only slower, so a refusal is ignored. */
export const enlargePipe = (fd: number): void => void fcntl(fd, F_SETPIPE_SZ, LARGE_PIPE_BYTES);

const pwritev2 = cFunction('long pwritev2(int, void *, int, int64_t, int)');
const AT_FILE_POSITION = -1;

/**
 * O_NONBLOCK would change the descriptor for every process that shares it, where RWF_NOWAIT holds for one call.
 * A terminal refuses that flag, as a pipe does before Linux 6.4.
 */
export function eagerWriter(fd: number): (bytes: Buffer) => number {
  enlargePipe(fd);
  const vector = new BigUint64Array(2);
  return (bytes) => {
    vector[0] = koffi().address(bytes);
    vector[1] = BigInt(bytes.length);
    try {
      return Math.max(0, pwritev2(fd, vector, 1, AT_FILE_POSITION, RWF_NOWAIT));
    } catch {
      // musl has the function only since 1.2.5.
      return 0;
    }
  };
}
