// Calls into Windows. Every structure in this folder is laid out for the 64-bit ABIs, x64 and ARM64.

import { once } from '../../base/once.js';
import { binding, koffi } from '../libc.js';
import { SystemError } from '../system-error.js';

/** Declared as `intptr_t` in every prototype. Handles are small, so a number holds them. */
export type Handle = number;
export const INVALID_HANDLE: Handle = -1;
export const CURRENT_PROCESS: Handle = -1;
export const CURRENT_THREAD: Handle = -2;

export const ERROR = {
  fileNotFound: 2,
  accessDenied: 5,
  lockViolation: 33,
  invalidParameter: 87,
  insufficientBuffer: 122,
  alreadyExists: 183,
  moreData: 234,
} as const;

/** The names that the rest of runhold knows failures by. */
const ERRNO_NAMES: Record<number, string> = {
  2: 'ENOENT',
  3: 'ENOENT',
  4: 'EMFILE',
  5: 'EACCES',
  8: 'ENOMEM',
  14: 'ENOMEM',
  32: 'ETXTBSY',
  123: 'ENOENT',
  193: 'ENOEXEC',
  206: 'E2BIG',
  216: 'ENOEXEC',
  267: 'ENOTDIR',
  740: 'EPERM',
  1455: 'ENOMEM',
  1816: 'EAGAIN',
};

export const errorName = (code: number): string => ERRNO_NAMES[code] ?? `Windows error ${code}`;

type Argument = number | bigint | string | ArrayBufferView | null;
type Library = ReturnType<ReturnType<typeof koffi>['load']>;

export interface Win32Function {
  (...args: Argument[]): number;
  /** For the many calls that return 0 on failure. */
  must(...args: Argument[]): number;
  /** On the thread pool. */
  later(...args: Argument[]): Promise<void>;
}

const load = (name: string | null): (() => Library) => once(() => koffi().load(name));
const kernel = load('kernel32.dll');
/** koffi keeps the last error of its own calls apart from what Node does between them. */
const getLastError = once(() => kernel().func('uint32_t GetLastError()'));

export const lastError = (): number => getLastError()();
export const failure = (call: string, code: number = lastError()): SystemError =>
  new SystemError(call, errorName(code));

function binder(library: () => Library): (prototype: string) => Win32Function {
  return (prototype) => {
    const bound = binding(() => getLastError() && library().func(prototype));
    const call = (...args: Argument[]): number => bound()(...args);
    return Object.assign(call, {
      must(...args: Argument[]): number {
        const result = call(...args);
        if (result === 0) throw failure(/\w+(?=\()/.exec(prototype)?.[0] ?? prototype);
        return result;
      },
      later: (...args: Argument[]) => new Promise<void>((done) => bound().async(...args, () => done())),
    });
  };
}

/** Each takes a prototype, and binds it at its first call. */
export const kernel32 = binder(kernel);
export const advapi32 = binder(load('advapi32.dll'));
export const ntdll = binder(load('ntdll.dll'));
export const iphlpapi = binder(load('iphlpapi.dll'));
export const user32 = binder(load('user32.dll'));
const libuv = binder(load(null));

/** The address of a function of kernel32, for Windows itself to call back. */
export const kernel32Address = (name: string): bigint => koffi().address(kernel().symbol(name));

export const closeHandle = kernel32('int CloseHandle(intptr_t)');
export const sleep = kernel32('void Sleep(uint32_t)');
const duplicateHandle = kernel32('int DuplicateHandle(intptr_t, intptr_t, intptr_t, void *, uint32_t, int, uint32_t)');
const DUPLICATE_SAME_ACCESS = 2;

// node.exe has its own copy of the C runtime, so only its libuv can translate its descriptors.
export const handleOf = libuv('intptr_t uv_get_osfhandle(int)');
export const makePipe = libuv('int uv_pipe(void *, int, int)');
export const descriptorFor = libuv('int uv_open_osfhandle(intptr_t)');

/** What a call writes through a pointer to a handle or a pointer. */
export function received(call: (out: BigInt64Array) => unknown): number {
  const out = new BigInt64Array(1);
  call(out);
  return Number(out[0]);
}

export function duplicate(handle: Handle, inheritable = false): Handle {
  const self = CURRENT_PROCESS;
  return received((out) =>
    duplicateHandle.must(self, handle, self, out, 0, Number(inheritable), DUPLICATE_SAME_ACCESS),
  );
}

export function closing<Result>(handle: Handle, use: (handle: Handle) => Result): Result {
  try {
    return use(handle);
  } finally {
    closeHandle(handle);
  }
}

/** Memory whose address may be stored in another structure: V8 never moves the contents of an ArrayBuffer. */
export const pinned = (bytes: number): Buffer => Buffer.from(new ArrayBuffer(bytes));
export const addressOf = (memory: Buffer): bigint => koffi().address(memory);

const readProcessMemory = kernel32('int ReadProcessMemory(intptr_t, uintptr_t, void *, size_t, void *)');

export function readMemory(process: Handle, address: number | bigint, bytes: number): Buffer | null {
  const copy = Buffer.alloc(bytes);
  return readProcessMemory(process, address, copy, bytes, null) ? copy : null;
}

/** Milliseconds in a count of 100 ns. */
export const ticksToMs = (ticks: bigint): number => Number(ticks) / 1e4;
