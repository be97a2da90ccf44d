// The exec helper is a Node process that becomes the command, for the launches that cannot otherwise be made exactly.
// Neither posix_spawn nor child_process can give a controlling terminal. child_process also passes only UTF-8, and
// outside macOS it feeds whatever the kernel will not execute to sh. A shell in this place would alter the environment
// and argv[0], and turn a failed launch into an exit code.

import { closeSync, constants, openSync, readFileSync, readSync, writeFileSync } from 'node:fs';
import { once } from '../../../base/once.js';
import { entryScript } from '../../host/installation.js';
import { hasRawBytes } from '../../host/raw-bytes.js';
import { throughFs } from '../../runtime/fs-numbers.js';
import { scriptArgv } from '../../runtime/own-programs.js';
import { LaunchError, unless } from '../../system-error.js';
import { openPipe } from '../../unix/descriptors.js';
import { within } from '../../unix/launch/commands.js';
import { helperEnvironment } from '../../unix/launch/scripts.js';
import type { SpawnRequest } from '../../unix/launch/spawner.js';
import { collect } from '../../unix/launch/wait.js';
import { close } from '../../unix/tracked.js';
import { markersIn } from '../session/marker.js';
import type { ExecFailure, ExecOrder } from './exec-helper-program.js';
import { goesThroughNode, spawnPortably } from './spawn.js';

/** An ELF file's magic number, word size and byte order end at 6, and its machine is in the last two of these. */
const HEADER_BYTES = 20;

/** Null for a file that cannot be read, about which the launch itself will tell. */
function headerOf(path: string): string | null {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const header = Buffer.alloc(HEADER_BYTES);
    return header.toString('latin1', 0, readSync(fd, header, 0, HEADER_BYTES, 0));
  } catch {
    return null;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

const kindOf = (header: string): string => header.slice(0, 6) + header.slice(HEADER_BYTES - 2);
const nativeKind = once(() => kindOf(headerOf(process.execPath) ?? ''));

export function needsExecHelper(request: SpawnRequest): boolean {
  const { path, argv, env, cwd, session, user } = request;
  if (session === 'terminal') return true;
  // posix_spawn cannot change the user.
  if (!goesThroughNode(request)) return user !== undefined;
  if ([path, cwd ?? '', ...argv, ...env].some(hasRawBytes)) return true;
  const header = process.platform === 'darwin' ? null : headerOf(within(cwd, path));
  return header !== null && !/^#![ \t]*\S/.test(header) && kindOf(header) !== nativeKind();
}

/** Like `spawnPortably`, but it blocks for as long as Node takes to start. */
export function spawnThroughExecHelper(request: SpawnRequest): number {
  const { path, argv, env, cwd, descriptors, passedDescriptors = [], session, user } = request;
  const script = entryScript('exec-helper');
  const open = new Set<number>();
  const release = (...fds: number[]): void => {
    for (const fd of fds) if (open.delete(fd)) close(fd);
  };
  const pipe = (): ReturnType<typeof openPipe> => {
    const ends = openPipe();
    open.add(ends.read).add(ends.write);
    return ends;
  };
  try {
    const [orders, answers] = [pipe(), pipe()];
    const words = scriptArgv(script, String(orders.read), String(answers.write));
    const pid = spawnPortably({
      ...request,
      path: words[0],
      cwd: undefined,
      // That user may be unable to read runhold's files.
      user: undefined,
      argv: words,
      // The marker comes first in it, so that a guardian finds the helper too.
      env: [...markersIn(env), ...helperEnvironment()],
      passedDescriptors: [...passedDescriptors, orders.read, answers.write],
    });
    release(orders.read, answers.write);
    const inherited = [...descriptors.keys(), ...passedDescriptors];
    const order: ExecOrder = { path, argv, env, cwd, inherited, user, takesTerminal: session === 'terminal' };
    unless(['EPIPE'], () => throughFs(orders.write, (fd) => writeFileSync(fd, JSON.stringify(order))));
    release(orders.write);
    // The exec closes the pipe. Before it the helper sends one newline, and after a failure what went wrong.
    const answer = throughFs(answers.read, (fd) => readFileSync(fd, 'utf8'));
    if (answer === '\n') return pid;
    collect(pid);
    const { step, errno }: ExecFailure = answer === '' ? { step: 'setup', errno: 'ECHILD' } : JSON.parse(answer);
    throw new LaunchError(step, errno);
  } finally {
    release(...open);
  }
}
