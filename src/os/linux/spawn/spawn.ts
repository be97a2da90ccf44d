import { closeSync, constants, openSync } from 'node:fs';
import { once } from '../../../base/once.js';
import { hasRawBytes, toBytes, toPath } from '../../host/raw-bytes.js';
import { errnoName } from '../../libc.js';
import { BoundaryError, errorCode, LaunchError } from '../../system-error.js';
import { C } from '../../unix/abi.js';
import type { SpawnRequest as UnmarkedRequest } from '../../unix/launch/spawner.js';
import { collect } from '../../unix/launch/wait.js';
import { close } from '../../unix/tracked.js';
import { ABI, O_PATH, SYSCALL } from '../abi.js';
import type { Tag } from '../lineage/tag.js';
import type { Cloned } from './call-chain.js';
import { errnoAddress, runInChild, runInOrphan } from './call-chain.js';
import type { ChainCall } from './contexts.js';
import { Block } from './contexts.js';

/** What puts a child inside a boundary. */
export interface Marks {
  readonly tag?: Tag;
  readonly cgroupFolder?: string;
}

export type MarkedSpawnRequest = UnmarkedRequest & Marks;

const HIGHEST_DESCRIPTOR = 2 ** 32 - 1;
const PATH_MAX = 4096;
const POINTER_BYTES = 8;
const ERRNO_BYTES = 4;

/** The child saves errno after each of these, in this order. */
const STEPS = ['directory', 'boundary', 'setup', 'program'] as const;
type Step = (typeof STEPS)[number];

// The memory that the child reads and writes starts with each step's errno. The pointer tables and strings come last.
const LIMIT_OFFSET = 16;
const SELF_OFFSET = 32;
const TABLES_OFFSET = 40;

const usualBlock = once(() => new Block(64 * 1024));

interface ChildMemory {
  readonly block: Block;
  readonly argv: number;
  readonly env: number;
  readonly path: number;
  readonly pathTerminator: number;
}

function layOut({ path, argv, env }: MarkedSpawnRequest): ChildMemory {
  const text = [...argv, ...env, path, ''].join('\0');
  const envTable = TABLES_OFFSET + (argv.length + 1) * POINTER_BYTES;
  const stringsOffset = envTable + (env.length + 1) * POINTER_BYTES;
  const raw = hasRawBytes(text) ? toBytes(text) : null;
  const end = stringsOffset + Buffer.byteLength(raw ?? text);
  const size = end + PATH_MAX + 1;
  const block = size <= usualBlock().bytes.length ? usualBlock() : new Block(size);
  const { bytes, address } = block;
  bytes.fill(0, 0, stringsOffset).fill('x', end, size - 1);
  bytes[size - 1] = 0;
  if (raw === null) bytes.write(text, stringsOffset);
  else raw.copy(bytes, stringsOffset);

  let cursor = stringsOffset;
  const isAscii = end - stringsOffset === text.length;
  const place = (value: string): number => {
    const start = address + cursor;
    cursor = (isAscii ? cursor + value.length : bytes.indexOf(0, cursor)) + 1;
    return start;
  };
  for (const [index, word] of argv.entries()) block.setWord(TABLES_OFFSET + index * POINTER_BYTES, place(word));
  for (const [index, entry] of env.entries()) block.setWord(envTable + index * POINTER_BYTES, place(entry));
  return {
    block,
    argv: address + TABLES_OFFSET,
    env: address + envTable,
    path: place(path),
    pathTerminator: address + end - 1,
  };
}

function descriptorCalls({ descriptors, passedDescriptors = [] }: MarkedSpawnRequest): ChainCall[] {
  const calls: ChainCall[] = [];
  let spare = Math.max(descriptors.length, ...descriptors, ...passedDescriptors) + 1;
  // A source that is also some other source's target moves out of the way first.
  const sources = descriptors.map((source) => {
    if (source >= descriptors.length || descriptors[source] === source) return source;
    calls.push(['dup2', source, spare]);
    return spare++;
  });
  for (const [target, source] of sources.entries()) {
    // Node marks even its standard streams close-on-exec, and dup2 onto the same number would not clear that.
    calls.push(source === target ? ['fcntl', target, C.F_SETFD, 0] : ['dup2', source, target]);
  }
  let firstToClose = descriptors.length;
  for (const fd of [...passedDescriptors].sort((a, b) => a - b)) {
    if (fd > firstToClose) calls.push(['syscall', SYSCALL.closeRange, firstToClose, fd - 1, 0]);
    calls.push(['fcntl', fd, C.F_SETFD, 0]);
    firstToClose = fd + 1;
  }
  calls.push(['syscall', SYSCALL.closeRange, firstToClose, HIGHEST_DESCRIPTOR, 0]);
  return calls;
}

function tagCalls(tag: Tag | undefined, { bytes, address }: Block): ChainCall[] {
  if (tag === undefined) return [];
  bytes.set(tag.limit, LIMIT_OFFSET);
  return [['setrlimit', tag.resource, address + LIMIT_OFFSET]];
}

/**
 * These go through syscall(2), since glibc's own functions would change every thread of the host, whose memory the
 * child shares. For the same reason the kernel marks the host as not dumpable, which keeps that user from tracing it.
 */
function userCalls({ user }: MarkedSpawnRequest): ChainCall[] {
  if (user === undefined) return [];
  const { setgroups, setgid, setuid } = ABI.credentials;
  const calls: ChainCall[] = process.geteuid?.() === 0 ? [['syscall', setgroups, 0, 0]] : [];
  if (user.gid !== undefined) calls.push(['syscall', setgid, user.gid]);
  if (user.uid !== undefined) calls.push(['syscall', setuid, user.uid]);
  return calls;
}

function failureAt(step: Step, code: string): LaunchError {
  return step === 'boundary' ? new BoundaryError(code) : new LaunchError(step, code);
}

function withOpen<T>(step: Step, path: string, flags: number, use: (fd: number) => T): T {
  let fd: number;
  try {
    fd = openSync(toPath(path), flags);
  } catch (error) {
    throw failureAt(step, errorCode(error) ?? 'EIO');
  }
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/**
 * The child joins its cgroup by writing pid 0, which means itself, to `cgroup.procs`.
 *
 * That write takes a lock of the whole system. On some kernels the first one after a quiet spell waits 10 to 20 ms for
 * an RCU grace period, and the host's thread waits with it. (On Linux 7.3 it takes 0.05 ms.) We accept that wait:
 *
 * - clone3(2) can start a child inside a cgroup, but glibc has no wrapper for it that runs a function. Through
 *   syscall(2) the child would need a forged return address, which only x64 allows.
 * - `pidfd_spawn` with POSIX_SPAWN_SETCGROUP needs glibc 2.39, and bypasses a preloaded `execve`.
 * - An earlier write from another thread would hide part of the wait, but costs every launch a thread.
 */
function withCgroup(folder: string, block: Block, start: (joining: ChainCall[]) => Cloned): Cloned {
  block.bytes.write('0', SELF_OFFSET);
  return withOpen('boundary', `${folder}/cgroup.procs`, constants.O_WRONLY, (fd) =>
    start([['write', fd, block.address + SELF_OFFSET, 1]]),
  );
}

/**
 * Returns once the child has executed the program, already marked, or has died. Otherwise throws, and nothing has run.
 */
export function spawnProcess(request: MarkedSpawnRequest, run = runInChild): Cloned {
  const { block, argv, env, path, pathTerminator } = layOut(request);
  const errno = errnoAddress();
  const saveErrno = (step: Step): ChainCall => [
    'memcpy',
    block.address + STEPS.indexOf(step) * ERRNO_BYTES,
    errno,
    ERRNO_BYTES,
  ];

  const startChain = (directory: number | undefined, joining: ChainCall[]): Cloned => {
    const setup: ChainCall[] = [['memset', errno, 0, ERRNO_BYTES]];
    if (directory !== undefined) setup.push(['fchdir', directory], saveErrno('directory'));
    setup.push(...joining, ...tagCalls(request.tag, block), saveErrno('boundary'));
    if (request.session !== 'host') setup.push(['setsid']);
    setup.push(...descriptorCalls(request));
    if (request.session === 'terminal') setup.push(['ioctl', 0, C.TIOCSCTTY, 0]);
    setup.push(...userCalls(request));
    // The chain cannot branch, so errno itself ends the path. After any failure that byte is not zero, the path runs
    // on into the padding, past PATH_MAX, and nothing is executed in the wrong directory or outside its boundary.
    setup.push(saveErrno('setup'), ['memcpy', pathTerminator, errno, 1]);
    return run(setup, [['execve', path, argv, env], saveErrno('program')]);
  };
  const start = (directory?: number): Cloned =>
    request.cgroupFolder === undefined
      ? startChain(directory, [])
      : withCgroup(request.cgroupFolder, block, (joining) => startChain(directory, joining));

  // The host opens the directory, so that a preloaded library that redirects paths, such as fakechroot, sees this one.
  const { cwd } = request;
  const { pid, pidfd } =
    cwd === undefined ? start() : withOpen('directory', cwd, O_PATH | constants.O_DIRECTORY, start);
  for (const [index, step] of STEPS.entries()) {
    const failure = block.bytes.readInt32LE(index * ERRNO_BYTES);
    if (failure === 0) continue;
    collect({ pidfd });
    close(pidfd);
    throw failureAt(step, errnoName(failure));
  }
  return { pid, pidfd };
}

/**
 * Like `spawnProcess`, for a process that is not this one's descendant. Its pid may be another's as soon as it ends.
 */
export function spawnOrphan(request: UnmarkedRequest): number {
  const { pid, pidfd } = spawnProcess(request, runInOrphan);
  collect({ pidfd });
  close(pidfd);
  return pid;
}
