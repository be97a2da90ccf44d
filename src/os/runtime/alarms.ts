// How the event loops of Bun and Deno watch a descriptor. Neither has the parts of libuv that Node's alarms use.
import { clearInterval, clearTimeout, setInterval, setTimeout } from '../../base/clock.js';
import { once } from '../../base/once.js';
import { C } from '../unix/abi.js';
import { fcntl } from '../unix/tracked.js';
import { RUNTIME } from './current.js';

/** Calls back from the event loop whenever a descriptor is readable, and perhaps when it is not. At first it keeps nothing alive. */
export interface LoopAlarm {
  keepHostAlive(keep: boolean): void;
  /** It does not ring afterwards. */
  close(): void;
}

interface Hold {
  ref(): void;
  unref(): void;
}

type BunSocket = Hold & { terminate(): void };

/** How often an alarm rings while the host has no descriptor to spare for it. */
const SHORTAGE_MS = 10;

const ignore = (): void => {};
const keepAlive = (hold: Hold | undefined, keep: boolean): void => (keep ? hold?.ref() : hold?.unref());

/**
 * Bun watches any descriptor that it is given as a socket. Once that is readable, its `recv` fails with ENOTSOCK,
 * having consumed nothing, and Bun closes the socket. That is the ring, and a new copy of the descriptor takes over.
 * A blocking `poll` through koffi's thread pool would cost two thread switches a ring, and could not be unreferenced.
 */
function bunAlarm(fd: number, ring: () => void): LoopAlarm {
  const bun: { connect(options: object): Promise<BunSocket> } = Reflect.get(globalThis, 'Bun');
  let keep = false;
  let isClosed = false;
  let socket: BunSocket | undefined;
  let timer: NodeJS.Timeout | undefined;
  const wake = (): void => {
    socket = undefined;
    timer = undefined;
    try {
      if (!isClosed) ring();
    } finally {
      if (!isClosed) watch();
    }
  };
  const wakeSoon = (): void => {
    timer = setTimeout(wake, SHORTAGE_MS);
    keepAlive(timer, keep);
  };
  const open = (opened: BunSocket): void => {
    socket = opened;
    if (isClosed) opened.terminate();
    else keepAlive(opened, keep);
  };
  const handlers = { open, close: wake, data: ignore };
  const watch = (): void => {
    const copy = fcntl(fd, C.F_DUPFD_CLOEXEC, 0);
    if (copy < 0) wakeSoon();
    else bun.connect({ fd: copy, socket: handlers }).catch(wakeSoon);
  };
  watch();
  return {
    keepHostAlive(wanted) {
      keep = wanted;
      keepAlive(socket ?? timer, keep);
    },
    close() {
      isClosed = true;
      clearTimeout(timer);
      socket?.terminate();
    },
  };
}

type Pointer = object;

interface DenoLibc {
  poll(entry: Pointer, count: number, timeoutMs: number): Promise<number>;
  malloc(bytes: number): Pointer;
  memcpy(to: Pointer, from: Int32Array, bytes: number): void;
  free(memory: Pointer): void;
}

const denoLibc = once(
  (): DenoLibc =>
    Reflect.get(globalThis, 'Deno').dlopen(process.platform === 'darwin' ? '/usr/lib/libSystem.B.dylib' : 'libc.so.6', {
      poll: { parameters: ['pointer', 'usize', 'i32'], result: 'i32', nonblocking: true },
      malloc: { parameters: ['usize'], result: 'pointer' },
      memcpy: { parameters: ['pointer', 'buffer', 'usize'], result: 'void' },
      free: { parameters: ['pointer'], result: 'void' },
    }).symbols,
);

const POLLIN = 1;
/** The longest that a wait outlasts the need for it, and how late an alarm that keeps nothing alive may ring. */
const DENO_TURN_MS = 50;

/**
 * Deno reads a descriptor before it waits for it, which an epoll set refuses, and its `uv_poll` loses wake-ups. So one
 * of its threads waits in `poll`. Such a call keeps the host alive, so where that is not wanted, a timer rings instead.
 */
function denoAlarm(fd: number, ring: () => void): LoopAlarm {
  const { poll, malloc, memcpy, free } = denoLibc();
  let keep = false;
  let isClosed = false;
  let isPolling = false;
  const wait = async (): Promise<void> => {
    isPolling = true;
    // Not a JavaScript buffer, which would be freed under the waiting thread if this one were terminated.
    const entry = malloc(8);
    memcpy(entry, Int32Array.of(fd, POLLIN), 8);
    try {
      while (keep && !isClosed) if ((await poll(entry, 1, DENO_TURN_MS)) > 0 && !isClosed) ring();
    } finally {
      free(entry);
      isPolling = false;
    }
  };
  const timer = setInterval(() => isPolling || ring(), DENO_TURN_MS).unref();
  return {
    keepHostAlive(wanted) {
      keep = wanted;
      // A launch holds the host for its guardian too, but only for a moment.
      queueMicrotask(() => keep && !isPolling && wait());
    },
    close() {
      isClosed = true;
      clearInterval(timer);
    },
  };
}

/** Undefined under Node. The descriptor must not be a socket, and must stay open until the alarm is closed. */
export const runtimeAlarm: ((fd: number, ring: () => void) => LoopAlarm) | undefined = {
  node: undefined,
  bun: bunAlarm,
  deno: denoAlarm,
}[RUNTIME];
