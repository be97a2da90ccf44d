import { readlinkSync } from 'node:fs';
import { messageOf } from '../../../base/errors.js';
import { once } from '../../../base/once.js';
import { isPortableForced, PORTABLE_VARIABLE } from '../../host/own-start.js';
import { cFunction, errnoName, koffi } from '../../libc.js';
import { errorCode, isShortage, SystemError } from '../../system-error.js';
import { collect } from '../../unix/launch/wait.js';
import { close } from '../../unix/tracked.js';
import { ABI, KNOWN_ARCHITECTURE, SYSCALL } from '../abi.js';
import { errnoAddress, runInChild } from './call-chain.js';
import { Block, functionAddress } from './contexts.js';

const MOST_TRIES = 3;
const askStatus = cFunction('long syscall(long, long, void *, long, long, long)');

/** The request fails where the kernel or the processor has no shadow stacks. */
function hasShadowStack(): boolean {
  const status = new Uint32Array(2);
  return askStatus(...ABI.shadowStackStatus, status, 0, 0, 0) === 0 && status[0] !== 0;
}

/** Has a child try each call that an old kernel, a seccomp filter or an emulator may lack. Returns what is wrong. */
function tryLaunch(triesLeft = MOST_TRIES): string | null {
  const report = new Block(8);
  report.bytes.writeInt32LE(-1);
  const errno = errnoAddress();
  const { pid, pidfd } = runInChild(
    [
      ['memset', errno, 0, 4],
      ['syscall', SYSCALL.closeRange, 3, 2 ** 32 - 1, 0],
      ['syscall', SYSCALL.pidfdOpen, process.pid, 0],
      ['memcpy', report.address, errno, 4],
    ],
    [],
  );
  const termination = pidfd < 0 ? undefined : collect({ pidfd }).termination;
  const ending = termination?.kind ?? 'unknown';
  if (pidfd >= 0) close(pidfd);
  if (ending === 'unknown') collect(pid);
  // That is the work of a person or of the OOM killer, and says nothing about the kernel.
  const wasKilled = termination?.kind === 'signaled' && termination.signal === 'SIGKILL';
  if (wasKilled && triesLeft > 1) return tryLaunch(triesLeft - 1);
  const failure = report.bytes.readInt32LE();
  if (failure > 0) throw new SystemError('close_range or pidfd_open', errnoName(failure));
  return failure === 0 && ending === 'exited' ? null : 'this system only emulates vfork or pidfd';
}

/** Why the tuned Linux path cannot be used here, or null. */
export const kernelObstacle: () => string | null = once(() => {
  if (isPortableForced) return `${PORTABLE_VARIABLE}=1 asks for the portable path`;
  if (!KNOWN_ARCHITECTURE) return `it is built for x64 and arm64, not ${process.arch}`;
  try {
    koffi();
    if (functionAddress('gnu_get_libc_version') === 0) return 'it needs glibc';
    if (readlinkSync('/proc/self') !== String(process.pid)) return '/proc belongs to another pid namespace';
    return hasShadowStack() ? 'its way of launching does not work with a shadow stack' : tryLaunch();
  } catch (error) {
    // A shortage says nothing about the kernel, so the trial is made again next time.
    if (isShortage(errorCode(error))) throw error;
    return `it needs Linux 5.9 or later, /proc and the koffi package (${messageOf(error).split('\n')[0]})`;
  }
});
