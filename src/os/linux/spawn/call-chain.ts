// How a child runs code of ours between clone and execve, in a program that has no C of its own.
//
// The problem. A command must be inside its boundary, with its tag or in its cgroup, before it can fork. So the step
// belongs in the child, before execve. It cannot be done in the host and inherited, because a child that another
// thread starts at that moment would inherit it too, and be stopped with the run. And JavaScript cannot run in the
// child, which has none of V8's other threads and perhaps some of their locks.
//
// The way out. makecontext(3) makes a context that calls one function with given arguments, and when that returns,
// resumes the context in its `uc_link`. A row of them is a program with no branches, written as data:
//
//   reset each signal -> fchdir -> join the boundary -> setsid -> dup2 ... -> close_range -> execve -> _exit(127)
//
// clone(2) starts the child in `setcontext`, on the first of them. As in posix_spawn, the flags are CLONE_VM and
// CLONE_VFORK: the child borrows the host's memory, so a launch costs the same whatever the size of the heap, and this
// thread sleeps until the child has executed a program or died.
//
// What follows from that:
//
// - No handler of the host may run in the child, where it would act on the host's memory. Signals are blocked from
//   before the clone until every one has its default action. Each context carries a signal mask, which does that.
// - Return values are lost, but the child shares this thread's errno. A `memcpy` in the chain saves it for the host to
//   read. spawn.ts has the means by which a failed step keeps execve from succeeding.
// - `execve` may be a preloaded wrapper (snoopy, fakechroot) that needs any amount of stack, so it gets as much as a
//   main thread has. It runs as it does under the vfork of a shell or of Python.
// - With a shadow stack, each makecontext maps another that nothing frees. Such a host takes the portable path.
//
// Rejected alternatives:
//
// - posix_spawn has no step for a resource limit, and none for a cgroup before glibc 2.39. It is the portable path.
// - child_process has neither, and its fork copies the page tables of the whole heap.
// - Marking the child once it has started leaves a moment in which it can fork a process that has no mark.
// - A program in between, such as `sh -c 'ulimit ...; exec ...'`, costs a second execve. A shell also alters the
//   environment and argv[0], and turns a failed launch into an exit code.
// - An addon of our own would make this file twenty lines of C, and need a compiler at each install or a binary for
//   each system. Machine code in a buffer would need memory that is executable, and a version for each architecture.

import { once } from '../../../base/once.js';
import { cFunction, checked, errnoName } from '../../libc.js';
import { SystemError } from '../../system-error.js';
import { collect } from '../../unix/launch/wait.js';
import { close, cOpener } from '../../unix/tracked.js';
import { ABI } from '../abi.js';
import { Block, type ChainCall, Contexts, functionAddress } from './contexts.js';

const pidfdOut = new Int32Array(1);
const clone = cOpener('int clone(intptr_t, intptr_t, int, intptr_t, void *)', pidfdOut);
const sigprocmask = cFunction('int sigprocmask(int, void *, void *)');
const errnoLocation = cFunction('intptr_t __errno_location()');

const CLONE_VM = 0x100;
const CLONE_PIDFD = 0x1000;
const CLONE_VFORK = 0x4000;
const CLONE_PARENT_SETTID = 0x100000;
const CLONE_FLAGS = CLONE_VM | CLONE_VFORK | CLONE_PIDFD;
const SIGCHLD = 17;
const SIG_SETMASK = 2;
const SIGSET_BYTES = 128;
const KERNEL_SIGSET_BYTES = 8;
const HIGHEST_SIGNAL = 64;
const UNCATCHABLE = [9, 19];
const MAX_CALLS = 192;
const STACK_BYTES = 8 * 1024 * 1024;
const BETWEEN_STACK_BYTES = 16 * 1024;

export interface Cloned {
  readonly pid: number;
  readonly pidfd: number;
}

/** This thread's errno, which the child shares. */
export const errnoAddress: () => number = once(() => errnoLocation());

const ALL_SIGNALS = Buffer.alloc(SIGSET_BYTES, 0xff);
const hostMask = Buffer.alloc(SIGSET_BYTES);
const contexts = once(() => new Contexts(MAX_CALLS + 1, STACK_BYTES));
let slotsPrepared = 0;

function arm(slot: number, call: ChainCall, signals: 'blocked' | 'unblocked'): void {
  if (slot >= slotsPrepared) contexts().prepare(slotsPrepared++);
  contexts().arm(slot, call, signals);
}

/** The host's handlers must never run in the child, and what the host ignores (SIGPIPE) the command must not. */
const signalResets = once((): { count: number; rearm(): void; defaultAction: Block } => {
  const defaultAction = new Block(64);
  const calls = Array.from({ length: HIGHEST_SIGNAL }, (_, index) => index + 1)
    .filter((signal) => !UNCATCHABLE.includes(signal))
    .map((signal): ChainCall => ['syscall', ABI.rtSigaction, signal, defaultAction.address, 0, KERNEL_SIGSET_BYTES]);
  for (const [slot, call] of calls.entries()) arm(slot, call, 'blocked');
  return { count: calls.length, rearm: contexts().remember(calls.length), defaultAction };
});

function armChain(setup: readonly ChainCall[], final: readonly ChainCall[]): void {
  const resets = signalResets();
  if (resets.count + setup.length + final.length >= MAX_CALLS) throw new RangeError('too many descriptors to pass on');
  resets.rearm();
  let slot = resets.count;
  for (const call of setup) arm(slot++, call, 'blocked');
  for (const call of final) arm(slot++, call, 'unblocked');
  arm(slot, ['_exit', 127], 'blocked');
}

function withSignalsBlocked<T>(work: () => T): T {
  sigprocmask(SIG_SETMASK, ALL_SIGNALS, hostMask);
  try {
    return work();
  } finally {
    sigprocmask(SIG_SETMASK, hostMask, null);
  }
}

/**
 * Starts a child that resets every signal, makes the `setup` calls with signals blocked, then the `final` calls with
 * none blocked, and exits with 127 unless one of them replaced it. A call that fails does not stop the next.
 * Linux before 5.2 ignores the request for a pidfd, which is then -1.
 */
export function runInChild(setup: readonly ChainCall[], final: readonly ChainCall[]): Cloned {
  armChain(setup, final);
  return cloneInto(contexts());
}

function cloneInto({ block, freeStackTop }: Contexts): Cloned {
  pidfdOut[0] = -1;
  const entry = functionAddress('setcontext');
  return withSignalsBlocked(() => {
    const pid = checked('clone', clone(entry, freeStackTop, CLONE_FLAGS | SIGCHLD, block.address, pidfdOut));
    return { pid, pidfd: pidfdOut[0] as number };
  });
}

/** Memory for an orphan's short-lived parent. It sleeps in `clone` while the chain runs, so it needs its own stack. */
const between = once(() => ({ calls: new Contexts(3, BETWEEN_STACK_BYTES), result: new Block(8) }));

/**
 * Like `runInChild`, for a grandchild whose parent exits at once. The pidfd is that parent's, for the caller to
 * collect.
 */
export function runInOrphan(setup: readonly ChainCall[], final: readonly ChainCall[]): Cloned {
  armChain(setup, final);
  const { block, freeStackTop } = contexts();
  const { calls, result } = between();
  const flags = CLONE_VM | CLONE_VFORK | CLONE_PARENT_SETTID | SIGCHLD;
  const steps: ChainCall[] = [
    ['clone', functionAddress('setcontext'), freeStackTop, flags, block.address, result.address],
    ['memcpy', result.address + 4, errnoAddress(), 4],
    ['_exit', 0],
  ];
  for (const [index, call] of steps.entries()) {
    calls.prepare(index);
    calls.arm(index, call, 'blocked');
  }
  result.bytes.fill(0);
  const { pidfd } = cloneInto(calls);
  const pid = result.bytes.readInt32LE();
  if (pid > 0) return { pid, pidfd };
  collect({ pidfd });
  close(pidfd);
  throw new SystemError('clone', errnoName(result.bytes.readInt32LE(4)));
}
