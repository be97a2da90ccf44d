import { constants } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import type * as Koffi from 'koffi';
import { messageOf } from '../base/errors.js';
import { once } from '../base/once.js';
import { SystemError } from './system-error.js';

/** Loads koffi's prebuilt package directly. The `koffi` package would add only an install script and 5 ms. */
export const koffi = once((): typeof Koffi => {
  const name = `@koromix/koffi-${process.platform}-${process.arch}`;
  try {
    return require(name);
  } catch (cause) {
    const reason = messageOf(cause).split('\n')[0];
    throw new Error(
      `${name} did not load (${reason}): install runhold on this machine, with its optional dependencies`,
      { cause },
    );
  }
});

const unbound: (() => unknown)[] = [];

function bindAll(): void {
  for (const bind of unbound.splice(0)) {
    try {
      bind();
    } catch {
      // This system lacks the function, which is an error only for whoever calls it.
    }
  }
}

/** Binds a native function at its first call. In a worker, any first call binds all that are known by then. */
export function binding<T>(bind: () => T): () => T {
  const bound = once(bind);
  if (isMainThread) return bound;
  unbound.push(bound);
  return () => {
    if (unbound.length > 0) bindAll();
    return bound();
  };
}

const hostSymbols = once(() => koffi().load(null));

type Argument = number | bigint | string | ArrayBufferView | null;
export type CFunction = (...args: Argument[]) => number;

const natives = new Map<string, () => CFunction>();

/** The function as koffi makes it, with no JavaScript around it. */
export function nativeFunction(prototype: string, variadicType?: string): () => CFunction {
  const key = `${prototype}${variadicType}`;
  const native =
    natives.get(key) ??
    binding((): CFunction => {
      const bound = hostSymbols().func(prototype);
      // koffi binds a variadic function again whenever its types change, and first at its first call.
      if (variadicType !== undefined) bound(-1, 0, variadicType, variadicType.endsWith('*') ? null : 0);
      return bound;
    });
  natives.set(key, native);
  return native;
}

/**
 * The errno of the last C call. The thread's own is read at once, by a native call: any entry to a JavaScript function
 * may compile or collect, and V8's system calls then overwrite it.
 */
export const lastCall = { errno: 0 };

/** Calls a native function, and keeps its errno. */
export function callNative(native: CFunction, args: readonly Argument[]): number {
  const { errno } = koffi();
  const result = native(...args);
  lastCall.errno = errno();
  return result;
}

/** A function of the C library. The build finds prototypes in the source, so each must be one plain string. */
export function cFunction(prototype: string): CFunction {
  const bound = nativeFunction(prototype);
  return (...args) => callNative(bound(), args);
}

/** `fcntl` or `ioctl` with one type of third argument, which Apple's arm64 passes on the stack. */
export function cVariadic(prototype: string, type: string): (fd: number, request: number, value: Argument) => number {
  const bound = nativeFunction(prototype, type);
  return (fd, request, value) => callNative(bound(), [fd, request, type, value]);
}

/** The arguments of each `nativeFunction` call that a Unix system can make, which the build fills in. */
declare const C_PROTOTYPES: readonly Parameters<typeof nativeFunction>[];

/**
 * koffi aborts the whole host if its worker is terminated while it loads or binds, though not while it calls, and
 * nothing can put off a termination. So a worker does both as it imports the library, before it can be given work.
 */
export function bindEarlyInWorker(): void {
  if (isMainThread) return;
  try {
    koffi();
  } catch {
    // The first run reports it.
    return;
  }
  const isListed = typeof C_PROTOTYPES !== 'undefined' && process.platform !== 'win32';
  if (isListed) for (const [prototype, type] of C_PROTOTYPES) nativeFunction(prototype, type);
  bindAll();
}

// libuv's own names lack ENOEXEC and ECHILD. Of two names for one number, the first is the usual one.
const errnoNames = once(
  () =>
    new Map(
      Object.entries(constants.errno)
        .map(([name, errno]) => [errno, name] as const)
        .reverse(),
    ),
);

export function errnoName(errno: number): string {
  return errnoNames().get(errno) ?? `errno ${errno}`;
}

/** The name of the error from the last C call. */
export function lastErrno(): string {
  return errnoName(lastCall.errno);
}

/** Passes a C result through, and throws for the negative one that means failure. */
export function checked(call: string, result: number): number {
  if (result < 0) throw new SystemError(call, lastErrno());
  return result;
}

/** Why koffi cannot be loaded, or null. Its binaries come in optional packages, which an install can leave out. */
export function koffiObstacle(): string | null {
  try {
    koffi();
    return null;
  } catch (error) {
    return messageOf(error);
  }
}

const exit = cFunction('void _exit(int)');

/** A Unix system's `Platform.exitNow`. */
export function exitNow(code: number): never {
  try {
    exit(code);
  } catch {
    // koffi is missing, which is what this process is leaving to report.
  }
  return process.exit(code);
}
