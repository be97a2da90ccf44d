// How the portable path launches wherever it can. Unlike a fork, it copies nothing of the host's memory.
import { once } from '../../../base/once.js';
import { hasRawBytes, toBytes } from '../../host/raw-bytes.js';
import { cFunction, errnoName } from '../../libc.js';
import { SystemError } from '../../system-error.js';
import { within } from '../../unix/launch/commands.js';
import type { SpawnRequest } from '../../unix/launch/spawner.js';
import { collect } from '../../unix/launch/wait.js';

const initActions = cFunction('int posix_spawn_file_actions_init(void *)');
const destroyActions = cFunction('int posix_spawn_file_actions_destroy(void *)');
const addCopy = cFunction('int posix_spawn_file_actions_adddup2(void *, int, int)');
const addClose = cFunction('int posix_spawn_file_actions_addclose(void *, int)');
const addChdir = cFunction('int posix_spawn_file_actions_addchdir_np(void *, void *)');
const initAttributes = cFunction('int posix_spawnattr_init(void *)');
const destroyAttributes = cFunction('int posix_spawnattr_destroy(void *)');
const setFlags = cFunction('int posix_spawnattr_setflags(void *, short)');
const setDefaultSignals = cFunction('int posix_spawnattr_setsigdefault(void *, void *)');
const setSignalMask = cFunction('int posix_spawnattr_setsigmask(void *, void *)');
const posixSpawn = cFunction('int posix_spawn(void *, void *, void *, void *, const char **, const char **)') as (
  ...args: unknown[]
) => number;

const isDarwin = process.platform === 'darwin';
const SIGNAL_FLAGS = { POSIX_SPAWN_SETSIGDEF: 0x04, POSIX_SPAWN_SETSIGMASK: 0x08 };
/** test/system/abi holds these to the headers. */
export const SPAWN_FLAGS = {
  linux: { ...SIGNAL_FLAGS, POSIX_SPAWN_SETSID: 0x80 },
  darwin: { ...SIGNAL_FLAGS, POSIX_SPAWN_SETSID: 0x400, POSIX_SPAWN_CLOEXEC_DEFAULT: 0x4000 },
} as const;
const { POSIX_SPAWN_SETSID, ...otherFlags } = SPAWN_FLAGS[isDarwin ? 'darwin' : 'linux'];
const FLAGS = Object.values(otherFlags).reduce((all: number, flag) => all | flag, 0);
/** Room for any system's `sigset_t`, `posix_spawnattr_t` or `posix_spawn_file_actions_t`. */
const OPAQUE_BYTES = 512;
const FIRST_SPARE_FD = 3;

const cString = (text: string): Buffer => toBytes(`${text}\0`);
const cStrings = (texts: readonly string[]): (Buffer | string | null)[] => [
  ...texts.map((text) => (hasRawBytes(text) ? cString(text) : text)),
  null,
];

const [actions, attributes] = [Buffer.alloc(OPAQUE_BYTES), Buffer.alloc(OPAQUE_BYTES)];
const [ALL_SIGNALS, NO_SIGNALS] = [Buffer.alloc(OPAQUE_BYTES, 0xff), Buffer.alloc(OPAQUE_BYTES)];

/** Given a directory and a relative path, macOS starts the program and yet reports ENOENT. */
function pathFor({ path, cwd }: SpawnRequest): string {
  if (!isDarwin || cwd === undefined) return path;
  const fromHost = within(cwd, path);
  return fromHost.startsWith('/') ? fromHost : within(process.cwd(), fromHost);
}

/** These functions return an error's number. */
function prepared(result: number): void {
  if (result !== 0) throw new SystemError('preparing posix_spawn', errnoName(result));
}

/**
 * A source that is also a target goes by way of a spare number, so that it is not overwritten first, and loses its
 * close-on-exec flag. The child makes that copy: one in the host would outlive a worker that is terminated here.
 */
function addMoves(moves: readonly (readonly [target: number, source: number])[]): void {
  const taken = new Set(moves.flat());
  const spares = new Map<number, number>();
  let spare = FIRST_SPARE_FD;
  for (const [, source] of moves) {
    if (spares.has(source) || !moves.some(([target]) => target === source)) continue;
    while (taken.has(spare)) spare++;
    prepared(addCopy(actions, source, spare));
    spares.set(source, spare++);
  }
  for (const [target, source] of moves) prepared(addCopy(actions, spares.get(source) ?? source, target));
  for (const copy of spares.values()) prepared(addClose(actions, copy));
}

/** Returns the pid of a child that the caller must collect, or the negative number of an error. */
export function spawnThroughLibc(request: SpawnRequest): number {
  const { argv, env, cwd, descriptors, passedDescriptors = [], session } = request;
  prepared(initActions(actions));
  try {
    prepared(initAttributes(attributes));
    addMoves([...descriptors.entries(), ...passedDescriptors.map((fd) => [fd, fd] as const)]);
    if (cwd !== undefined) prepared(addChdir(actions, cString(cwd)));
    prepared(setDefaultSignals(attributes, ALL_SIGNALS));
    prepared(setSignalMask(attributes, NO_SIGNALS));
    prepared(setFlags(attributes, session === 'host' ? FLAGS : FLAGS | POSIX_SPAWN_SETSID));
    const pid = new Int32Array(1);
    const failure = posixSpawn(pid, cString(pathFor(request)), actions, attributes, cStrings(argv), cStrings(env));
    return failure === 0 ? (pid[0] as number) : -failure;
  } finally {
    destroyAttributes(attributes);
    destroyActions(actions);
  }
}

/**
 * FreeBSD's posix_spawn starts no session, and glibc before 2.29 changes no directory. Where vfork is only emulated, a
 * failed launch would look like an exit with 127. So Linux tries one that must fail.
 */
export const hasExactSpawn: () => boolean = once(() => {
  if (process.platform !== 'linux') return isDarwin;
  try {
    const request = { path: '/dev/null/x', argv: ['x'], env: [], cwd: '/', descriptors: [], session: 'new' } as const;
    const result = spawnThroughLibc(request);
    if (result > 0) collect(result);
    return result < 0 && errnoName(-result) === 'ENOTDIR';
  } catch {
    return false;
  }
});
