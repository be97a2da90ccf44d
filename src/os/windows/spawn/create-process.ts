import { resolve } from 'node:path';
import { ownRuntime } from '../../runtime/own-programs.js';
import { LaunchError } from '../../system-error.js';
import type { LaunchSpec } from '../../types.js';
import { addressOf, closeHandle, duplicate, errorName, type Handle, kernel32, lastError, pinned } from '../win32.js';
import { entriesOf, environmentBlock, helperEnvironment, systemRoot } from './environment.js';
import { openDevice, READ_AND_WRITE } from './pipes.js';
import { joinCommandLine } from './quoting.js';

const createProcessW = kernel32(
  'int CreateProcessW(const char16_t *, void *, void *, void *, int, uint32_t, void *, const char16_t *, void *, void *)',
);
const initializeAttributes = kernel32('int InitializeProcThreadAttributeList(void *, uint32_t, uint32_t, void *)');
const updateAttribute = kernel32(
  'int UpdateProcThreadAttribute(void *, uint32_t, uintptr_t, uintptr_t, size_t, void *, void *)',
);
const deleteAttributes = kernel32('void DeleteProcThreadAttributeList(void *)');

export const DETACHED_PROCESS = 0x8;
export const CREATE_BREAKAWAY_FROM_JOB = 0x1000000;
export const CREATE_NO_WINDOW = 0x8000000;
const CREATE_UNICODE_ENVIRONMENT = 0x400;
const EXTENDED_STARTUPINFO_PRESENT = 0x80000;
const STARTF_USESTDHANDLES = 0x100;
const ATTRIBUTE = { handleList: 0x20002, jobList: 0x2000d, pseudoConsole: 0x20016 } as const;
const ATTRIBUTE_LIST_BYTES = 256;
const ERROR_DIRECTORY = 267;
/** In characters, with the NUL that ends it. */
const LONGEST_COMMAND_LINE = 32767;

export interface Creation extends Pick<LaunchSpec, 'path' | 'argv' | 'verbatim' | 'env' | 'cwd'> {
  readonly flags: number;
  /** Its three streams, with null for the null device, or the pseudoconsole that provides them. */
  readonly streams: readonly (Handle | null)[] | { readonly pseudoConsole: Handle };
  /** The process is created inside this job, and never exists outside it. */
  readonly job?: Handle;
}

export interface Created {
  readonly pid: number;
  readonly process: Handle;
}

function handleArray(handles: readonly Handle[]): Buffer {
  const array = pinned(8 * handles.length);
  for (const [index, handle] of handles.entries()) array.writeBigInt64LE(BigInt(handle), 8 * index);
  return array;
}

/** STARTUPINFOEXW. With no handles, the flag keeps Windows from passing on the host's own in place of the console's. */
function startupInformation(streams: Buffer, attributes: Buffer): Buffer {
  const startup = Buffer.alloc(112);
  startup.writeUInt32LE(startup.length, 0);
  startup.writeUInt32LE(STARTF_USESTDHANDLES, 60);
  streams.copy(startup, 80);
  startup.writeBigUInt64LE(addressOf(attributes), 104);
  return startup;
}

function create(creation: Creation, inherited: readonly Handle[]): Created {
  const { path, argv, verbatim, env, cwd, streams, job } = creation;
  const line = verbatim ? argv.join(' ') : joinCommandLine(argv);
  if (line.length >= LONGEST_COMMAND_LINE) throw new LaunchError('program', 'E2BIG');
  // The list points into these, so they are referred to again after the call.
  const memory = { list: pinned(ATTRIBUTE_LIST_BYTES), handles: handleArray(inherited), jobs: handleArray([job ?? 0]) };
  initializeAttributes.must(memory.list, 2, 0, BigUint64Array.of(BigInt(ATTRIBUTE_LIST_BYTES)));
  const set = (attribute: number, value: number | bigint, bytes: number): number =>
    updateAttribute.must(memory.list, 0, attribute, value, bytes, null, null);
  try {
    if ('pseudoConsole' in streams) set(ATTRIBUTE.pseudoConsole, streams.pseudoConsole, 8);
    else set(ATTRIBUTE.handleList, addressOf(memory.handles), memory.handles.length);
    if (job !== undefined) set(ATTRIBUTE.jobList, addressOf(memory.jobs), memory.jobs.length);
    // PROCESS_INFORMATION: the process, its thread, then their ids.
    const result = Buffer.alloc(24);
    const succeeded = createProcessW(
      path,
      Buffer.from(`${line}\0`, 'utf16le'),
      null,
      null,
      Number(inherited.length > 0),
      creation.flags | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
      environmentBlock(env),
      cwd === undefined ? null : resolve(cwd),
      startupInformation(memory.handles, memory.list),
      result,
    );
    if (!succeeded) {
      const code = lastError();
      throw new LaunchError(code === ERROR_DIRECTORY ? 'directory' : 'program', errorName(code));
    }
    closeHandle(Number(result.readBigInt64LE(8)));
    return { pid: result.readUInt32LE(16), process: Number(result.readBigInt64LE(0)) };
  } finally {
    deleteAttributes(memory.list);
  }
}

/** The process inherits copies of its three streams and no other handle. */
export function createProcess(creation: Creation): Created {
  const { streams } = creation;
  const temporary: Handle[] = [];
  const keep = (handle: Handle): Handle => {
    temporary.push(handle);
    return handle;
  };
  try {
    const given = 'pseudoConsole' in streams ? [] : streams;
    const copies = given.map((handle) => keep(duplicate(handle ?? keep(openDevice('NUL', READ_AND_WRITE)), true)));
    return create(creation, copies);
  } finally {
    for (const handle of temporary) closeHandle(handle);
  }
}

/** A Node process of runhold's own, with no console. */
export function createHelper(args: readonly string[], stdin: Handle | null = null): Created {
  const { path } = ownRuntime();
  return createProcess({
    path,
    argv: [path, ...args],
    env: entriesOf(helperEnvironment()),
    // A working directory cannot be removed.
    cwd: systemRoot(),
    flags: DETACHED_PROCESS,
    streams: [stdin, null, null],
  });
}
