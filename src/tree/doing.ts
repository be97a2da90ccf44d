// Says what a tree's members are doing, and so why a run is quiet. Only Linux shows that.
import { once } from '../base/once.js';
import { linuxActivity } from '../os/linux/proc/activity.js';
import { inputsOf } from '../os/linux/waiting/inputs.js';
import { type InputWait, threadStates } from '../os/linux/waiting/threads.js';
import { withDescendants } from '../os/processes.js';
import type { ProcessRecord } from '../os/types.js';
import type { NamedProcess } from './tree.js';

export interface LiveProcess extends NamedProcess {
  /** Absent where the system does not show it. */
  readonly doing?: 'running' | 'reading input' | 'stopped' | 'sleeping';
}

/** A tree at one moment. */
export interface TreeState {
  readonly processes: readonly LiveProcess[];
  /** Present when one of them waits to read the run's stdin or terminal. */
  readonly waitingFor?: 'input';
  /** That process, and the unfinished last line of the output, scrubbed. It may be empty. */
  readonly waiting?: NamedProcess & { readonly prompt: string };
}

/** A look at a tree blocks its host. The youngest members are the ones that do the work. */
const MOST_LOOKED_INTO = 200;
const PROMPT_CHARACTERS = 200;
const [HIDE_CURSOR, SHOW_CURSOR] = ['\x1b[?25l', '\x1b[?25h'];
/** The end of a question. With no space after it, a bracket is as likely the end of a progress bar. */
const ASKS = /(?:[:?>›] ?|[\])$#%] )$/;

interface Shown {
  readonly prompt: string;
  readonly hidesCursor: boolean;
}

interface Evidence extends Shown {
  readonly isSleeping: boolean;
  /** It has no child, socket or watch on files. */
  readonly isAlone: boolean;
  treeListens(): boolean;
  /** Of the process and its descendants. */
  listens(): boolean;
}

/**
 * A main thread that is blocked in a read is waiting, unless it only keeps a server alive. But servers, watchers and
 * spinners also listen for keys, in an event loop or a spare thread, just as a line editor does. There it takes a
 * question at the end of the output, or a program that takes single keys and has nothing else to wait for.
 */
function isWaiting({ isBlocked, isMainThread, timeout, takesKeys }: InputWait, evidence: Evidence): boolean {
  const { prompt, isSleeping, isAlone } = evidence;
  if (isBlocked && isMainThread) return prompt !== '' || !evidence.treeListens();
  if (!isSleeping) return false;
  if (ASKS.test(prompt)) return isBlocked || !evidence.listens();
  // An idle Node has a timer of its own, of 8 to 30 s, so a long one is no sign of work if a menu is on the screen.
  const showsMenu = prompt !== '' || evidence.hidesCursor;
  return takesKeys && isAlone && (timeout === 'none' || (timeout === 'long' && showsMenu));
}

function lookAtEach(
  members: readonly ProcessRecord[],
  hostPid: number,
  shown: Shown,
): Map<number, LiveProcess['doing']> {
  const inputs = inputsOf(hostPid);
  const parents = new Set(members.map(({ parentPid }) => parentPid));
  const youngest = members.toSorted((a, b) => a.startTime - b.startTime).slice(-MOST_LOOKED_INTO);
  const anyListens = (some: readonly ProcessRecord[]): boolean =>
    linuxActivity.socketUseOf(some.map(({ pid }) => pid)).listens;
  const treeListens = once(() => anyListens(youngest));
  return new Map(
    youngest.map((member) => {
      const hasChild = parents.has(member.pid);
      const { state, waits = [], hasOtherSources } = threadStates(member.pid, hasChild, inputs) ?? {};
      const evidence = {
        ...shown,
        isSleeping: state === 'sleeping',
        isAlone: !hasChild && !hasOtherSources,
        treeListens,
        listens: () => anyListens(withDescendants([member], youngest)),
      };
      return [member.pid, waits.some((wait) => isWaiting(wait, evidence)) ? 'reading input' : state];
    }),
  );
}

/** `hostPid` owns the tree. `output` is the end of what it has printed, cleaned and scrubbed, and `raw` is that as it came. */
export function stateOfTree(
  members: readonly ProcessRecord[],
  hostPid: number | undefined,
  output = '',
  raw = '',
): TreeState {
  const line = output.slice(output.lastIndexOf('\n') + 1);
  // All that a full-screen program has drawn reads as one long line.
  const prompt = line.length <= PROMPT_CHARACTERS || ASKS.test(line) ? line.slice(-PROMPT_CHARACTERS) : '';
  const shown = { prompt, hidesCursor: raw.lastIndexOf(HIDE_CURSOR) > raw.lastIndexOf(SHOW_CURSOR) };
  let doings: Map<number, LiveProcess['doing']> | undefined;
  try {
    if (process.platform === 'linux' && hostPid && members.length > 0) doings = lookAtEach(members, hostPid, shown);
  } catch {
    // This only explains. A host with no descriptor left, or in a sandbox, must still stop its tree and report.
  }
  const processes = members.map(({ pid, name }) => {
    const doing = doings?.get(pid);
    return { pid, name, ...(doing && { doing }) };
  });
  const reader = processes.findLast(({ doing }) => doing === 'reading input');
  if (reader === undefined) return { processes };
  return { processes, waitingFor: 'input', waiting: { pid: reader.pid, name: reader.name, prompt } };
}
