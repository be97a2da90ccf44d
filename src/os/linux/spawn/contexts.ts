import { once } from '../../../base/once.js';
import { cFunction, checked, koffi } from '../../libc.js';
import { ABI, CONTEXT_OFFSETS } from '../abi.js';

const dlopen = cFunction('intptr_t dlopen(const char *, int)');
const dlsym = cFunction('intptr_t dlsym(intptr_t, const char *)');
const getcontext = cFunction('int getcontext(intptr_t)');
const makecontext = cFunction('void makecontext(intptr_t, intptr_t, int, long, long, long, long, long)');

const RTLD_DEFAULT = 0;
const RTLD_LAZY = 1;
const RTLD_NOLOAD = 4;
/** Room for the three words that makecontext leaves at the top of a stack, and for one that setcontext pushes. */
const TOP_BYTES = 64;

/** The name of a C function, and up to five integers or addresses. */
export type ChainCall = readonly [name: string, ...args: number[]];

const libc = once(() => dlopen('libc.so.6', RTLD_LAZY | RTLD_NOLOAD));
const addresses = new Map<string, number>();

/**
 * Zero when the C library lacks the function. `execve` is looked up as any program would find it, so that a preloaded
 * wrapper sees every launch. The rest are the C library's own, as in posix_spawn: a wrapper of `dup2` would note the
 * child's descriptors in the host's memory, and may leave errno set when it has succeeded.
 */
export function functionAddress(name: string): number {
  if (!addresses.has(name)) addresses.set(name, dlsym(name === 'execve' ? RTLD_DEFAULT : libc(), name));
  return addresses.get(name) as number;
}

/** Memory that C code may point into: a Buffer of its own never moves. */
export class Block {
  readonly bytes: Buffer;
  readonly address: number;

  constructor(size: number, allocate: (size: number) => Buffer = Buffer.alloc) {
    this.bytes = allocate(size);
    this.address = Number(koffi().address(this.bytes));
  }

  setWord(offset: number, value: number): void {
    this.bytes.writeUInt32LE(value % 2 ** 32, offset);
    this.bytes.writeUInt32LE(Math.floor(value / 2 ** 32), offset + 4);
  }
}

/**
 * A row of contexts from makecontext(3). Each makes one C call, and then goes on to the next.
 *
 * Only one call runs at a time, so they share a stack. Each starts a little higher on it than the one before, and so
 * overwrites only what earlier calls have finished with.
 */
export class Contexts {
  readonly block: Block;
  /** The top of the part of the stack that no context starts from. */
  readonly freeStackTop: number;
  readonly #stack: Block;

  constructor(count: number, stackBytes: number) {
    this.block = new Block(count * ABI.contextBytes);
    // Only the pages that a call reaches take memory. V8 would answer an unshared buffer of this size with a full collection.
    this.#stack = new Block(stackBytes + count * TOP_BYTES, (size) => Buffer.from(new SharedArrayBuffer(size)));
    this.freeStackTop = this.#stack.address + stackBytes;
  }

  /** Links a context to the next and gives it its stack. Each context needs this once. */
  prepare(index: number): void {
    const { block } = this;
    const offset = index * ABI.contextBytes;
    const top = this.freeStackTop + (index + 1) * TOP_BYTES;
    checked('getcontext', getcontext(block.address + offset));
    block.setWord(offset + CONTEXT_OFFSETS.uc_link, block.address + offset + ABI.contextBytes);
    block.setWord(offset + CONTEXT_OFFSETS['uc_stack.ss_sp'], this.#stack.address);
    block.setWord(offset + CONTEXT_OFFSETS['uc_stack.ss_size'], top - this.#stack.address);
  }

  /**
   * Returns a function that arms the first contexts again as they are now, far more cheaply than `arm`. Running them
   * leaves the contexts as they were, and spoils only the tops of their stacks.
   */
  remember(count: number): () => void {
    const start = this.freeStackTop - this.#stack.address;
    const tops = Uint8Array.from(this.#stack.bytes.subarray(start, start + count * TOP_BYTES));
    return () => this.#stack.bytes.set(tops, start);
  }

  /**
   * Sets a context's call. Each use needs this again, since later calls overwrite what makecontext put on the stack.
   */
  arm(index: number, call: ChainCall, signals: 'blocked' | 'unblocked'): void {
    const { bytes, address } = this.block;
    const offset = index * ABI.contextBytes;
    const mask = signals === 'blocked' ? -1 : 0;
    bytes.writeInt32LE(mask, offset + ABI.contextMaskOffset);
    bytes.writeInt32LE(mask, offset + ABI.contextMaskOffset + 4);
    const [name, a = 0, b = 0, c = 0, d = 0, e = 0] = call;
    makecontext(address + offset, functionAddress(name), 5, a, b, c, d, e);
  }
}
