import { readFileSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import type { LaunchStep } from '../../../lifecycle/outcome.js';
import { toBytes } from '../../host/raw-bytes.js';
import { cFunction, checked, cVariadic, exitNow, lastErrno } from '../../libc.js';
import { throughFs } from '../../runtime/fs-numbers.js';
import { errorCode } from '../../system-error.js';
import type { User } from '../../types.js';
import { C } from '../../unix/abi.js';
import { setInheritable } from '../../unix/descriptors.js';

export interface ExecOrder {
  readonly path: string;
  readonly argv: readonly string[];
  readonly env: readonly string[];
  readonly cwd: string | undefined;
  readonly inherited: readonly number[];
  readonly takesTerminal: boolean;
  readonly user: User | undefined;
}

export interface ExecFailure {
  readonly step: LaunchStep;
  readonly errno: string;
}

type Strings = (Buffer | null)[];
const execve = cFunction('int execve(void *, void **, void **)') as unknown as (
  path: Buffer,
  argv: Strings,
  env: Strings,
) => number;
const ioctl = cVariadic('int ioctl(int, unsigned long, ...)', 'long');
const chdir = cFunction('int chdir(void *)');
const setDisposition = cFunction('intptr_t signal(int, intptr_t)');
const setMask = cFunction('int pthread_sigmask(int, void *, void *)');

// Not those of `process`, which not every runtime has.
const setgroups = cFunction('int setgroups(size_t, void *)');
const setgid = cFunction('int setgid(unsigned int)');
const setuid = cFunction('int setuid(unsigned int)');

const SIG_DFL = 0;
/** Room for any system's `sigset_t`. */
const SIGSET_BYTES = 128;

const cString = (text: string): Buffer => toBytes(`${text}\0`);

function become({ uid, gid }: User): void {
  if (process.geteuid?.() === 0) checked('setgroups', setgroups(0, null));
  if (gid !== undefined) checked('setgid', setgid(gid));
  if (uid !== undefined) checked('setuid', setuid(uid));
}

/** Returns only when it failed. */
function execute(order: ExecOrder, announce: () => void): ExecFailure {
  const { path, argv, env, cwd, inherited, takesTerminal, user } = order;
  if (cwd !== undefined && chdir(cString(cwd)) < 0) return { step: 'directory', errno: lastErrno() };
  if (takesTerminal && ioctl(0, C.TIOCSCTTY, 0) < 0) return { step: 'setup', errno: lastErrno() };
  try {
    if (user) become(user);
  } catch (error) {
    return { step: 'setup', errno: errorCode(error) ?? 'EPERM' };
  }
  announce();
  // Node has marked its first descriptors close-on-exec, and ignores these two signals.
  for (const fd of inherited) setInheritable(fd, true);
  for (const signal of [constants.signals.SIGPIPE, constants.signals.SIGXFSZ]) setDisposition(signal, SIG_DFL);
  setMask(C.SIG_SETMASK, Buffer.alloc(SIGSET_BYTES), null);
  execve(cString(path), [...argv.map(cString), null], [...env.map(cString), null]);
  return { step: 'program', errno: lastErrno() };
}

/** The whole life of the exec helper: it reads its order from one pipe, and reports a failure on the other. */
export function becomeCommand(ordersFd: number, answersFd: number): never {
  for (const fd of [ordersFd, answersFd]) setInheritable(fd, false);
  const answer = (text: string): number => throughFs(answersFd, (fd) => writeSync(fd, text));
  const order = throughFs(ordersFd, (fd) => readFileSync(fd, 'utf8'));
  answer(JSON.stringify(execute(JSON.parse(order), () => answer('\n'))));
  return exitNow(1);
}
