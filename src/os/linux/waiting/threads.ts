// What the threads of one process are doing, and whether one of them waits on the host's input.
import { readdirSync } from 'node:fs';
import { unless } from '../../system-error.js';
import { accessOf, openFiles, UNREADABLE } from '../proc/open-files.js';
import { readProcFile, statFields } from '../proc/proc.js';
import { type BlockedCall, blockedCall, watchedByEpoll } from './calls.js';
import { controllingTerminal, hasBlockedReader, isTerminal, takesKeys } from './inputs.js';

const MOST_THREADS = 256;

/** One thread's wait on an input. */
export interface InputWait {
  /** Nothing but input can end it. */
  readonly isBlocked: boolean;
  readonly isMainThread: boolean;
  /** Undefined where that cannot be seen. */
  readonly timeout: BlockedCall['timeout'] | undefined;
  /** The input is a terminal that hands over single keys. */
  readonly takesKeys: boolean;
}

export interface ThreadStates {
  readonly state: 'running' | 'stopped' | 'sleeping';
  readonly waits: readonly InputWait[];
  /** It has a socket or watches files, so that more than input can wake it. */
  readonly hasOtherSources: boolean;
}

interface Found extends Omit<InputWait, 'isMainThread' | 'takesKeys'> {
  readonly input: string;
}

interface Subject {
  readonly pid: number;
  readonly inputs: ReadonlySet<string>;
  /** By descriptor. Empty for another user's process. */
  readonly files: ReadonlyMap<number, string>;
  /** Its controlling terminal, if that is an input and it is in the foreground there. */
  readonly terminal: string | undefined;
  readonly hasChild: boolean;
}

function inputAmong({ files, inputs, terminal }: Subject, fds: readonly number[]): string | undefined {
  return fds.map((fd) => (files.get(fd) === '/dev/tty' ? terminal : files.get(fd))).find((it) => it && inputs.has(it));
}

function fromCall(subject: Subject, { fds, timeout, isLoop }: BlockedCall): Found | undefined {
  const input = inputAmong(subject, fds);
  return input ? { input, timeout, isBlocked: fds.length === 1 && timeout === 'none' && !isLoop } : undefined;
}

/**
 * Under Yama, as on Ubuntu, only an ancestor sees a call's arguments, but the kernel function that the thread sleeps in
 * is still shown. Of a setuid program, such as `sudo` at its prompt, not even that is, and only the terminal can tell.
 */
function withoutCall(subject: Subject, thread: string): Found | undefined {
  const { pid, files, terminal, hasChild } = subject;
  const found = (input: string | undefined, isBlocked: boolean): Found | undefined =>
    input ? { input, isBlocked, timeout: isBlocked ? 'none' : undefined } : undefined;
  const holding = (prefix: string): number[] => [...files].flatMap(([fd, it]) => (it.startsWith(prefix) ? fd : []));
  const place = readProcFile(pid, `task/${thread}/wchan`) ?? '';
  if (/pipe_(?:read|wait)/.test(place)) {
    const pipes = holding('pipe:').filter((fd) => accessOf(pid, fd)?.reads);
    return pipes.length === 1 ? found(inputAmong(subject, pipes), true) : undefined;
  }
  if (/ep_poll|epoll_wait/.test(place)) {
    const watched = holding('anon_inode:[eventpoll]').flatMap((fd) => watchedByEpoll(pid, fd));
    return found(inputAmong(subject, watched), false);
  }
  if (terminal === undefined || hasChild) return undefined;
  if (/select|poll/.test(place)) return takesKeys(terminal) ? found(terminal, false) : undefined;
  const mayRead = files.size === 0 || /wait_woken|n_tty_read/.test(place);
  // A read of one's own terminal from the background would stop this process.
  const mayAsk =
    controllingTerminal(process.pid)?.path !== terminal || controllingTerminal(process.pid)?.isInForeground;
  return mayRead && mayAsk && hasBlockedReader(terminal) ? found(terminal, true) : undefined;
}

/** Undefined when the process has gone. Nothing here disturbs it. */
export function threadStates(pid: number, hasChild: boolean, inputs: ReadonlySet<string>): ThreadStates | undefined {
  const threads = (unless(UNREADABLE, () => readdirSync(`/proc/${pid}/task`)) ?? [])
    .slice(0, MOST_THREADS)
    .map((id) => ({ id, state: statFields(pid, `task/${id}/stat`, 1)[0] ?? 'X' }));
  const isAny = (states: string): boolean => threads.some(({ state }) => states.includes(state));
  const state = isAny('RD') ? 'running' : isAny('Tt') ? 'stopped' : isAny('S') ? 'sleeping' : undefined;
  if (state === undefined) return undefined;
  const files = new Map([...openFiles(pid)].map(({ fd, target }) => [fd, target]));
  const own = controllingTerminal(pid);
  const terminal = own?.isInForeground && inputs.has(own.path) ? own.path : undefined;
  const subject = { pid, inputs, files, terminal, hasChild };
  const holdsInput = terminal !== undefined || inputAmong(subject, [...files.keys()]) !== undefined;
  const waits = threads.flatMap(({ id, state }) => {
    const call = holdsInput && state === 'S' ? blockedCall(pid, id) : undefined;
    const found = call === 'hidden' ? withoutCall(subject, id) : call && fromCall(subject, call);
    if (found === undefined) return [];
    const { input, ...wait } = found;
    return { ...wait, isMainThread: id === String(pid), takesKeys: isTerminal(input) && takesKeys(input) };
  });
  const hasOtherSources = [...files.values()].some((target) => /^socket:|^anon_inode:inotify/.test(target));
  return { state, waits, hasOtherSources };
}
