import { Refusal } from '../base/errors.js';
import type { StartOptions } from '../options/command.js';
import { KEYSTROKES, type Keystrokes } from '../options/queries.js';
import type { ReadyOptions } from '../options/readiness.js';
import { checkNames } from '../options/table.js';
import type { StreamName } from '../os/types.js';
import type { ReadyResult } from '../ready/not-ready.js';
import type { OutputListeners } from '../ready/owned.js';
import { Holdback } from '../run/holdback.js';
import { Keyboard } from '../run/input/keyboard.js';
import { bytesOf } from '../run/input/keys.js';
import { type BareHandle, startHosted } from '../run/run.js';
import { type TerminalHandle, terminalHandle } from './terminal.js';

export interface RunHandle extends BareHandle, TerminalHandle {
  /** Resolves when every condition holds. Rejects with `NotReady` if the run ends or the time runs out first. */
  ready(options: Omit<ReadyOptions, 'cursor'>): Promise<ReadyResult>;
  /** For a run with `stdin: "open"` or `pty`. Resolves once the command's pipe or terminal has it all. */
  send(input: string | Keystrokes): Promise<void>;
}

/**
 * Starts a command, and returns at once.
 * @example
 * await using server = start('npm', ['run', 'dev']);
 * await server.ready({ port: 5173 });
 */
export function start(file: string, options?: StartOptions): RunHandle;
export function start(file: string, args?: readonly string[], options?: StartOptions): RunHandle;
export function start(file: string, args?: unknown, options?: StartOptions): RunHandle {
  const listeners: OutputListeners = new Set();
  const holdback = new Holdback();
  function sink(chunk: Buffer, stream: StreamName): Promise<void> | undefined {
    const behind = [...listeners].flatMap((listener) => listener(chunk, stream) ?? []);
    return behind.length === 0 ? undefined : holdback.until(Promise.all(behind));
  }
  const { handle, owner, settings } = startHosted(file, args, options, { sink, beforeLastRead: holdback.end });
  let keyboard: Keyboard | undefined;

  async function send(input: string | Keystrokes): Promise<void> {
    const keystrokes = typeof input === 'string' ? { text: input } : input;
    checkNames(KEYSTROKES, keystrokes);
    const { child } = owner;
    if (child === undefined || owner.phase === 'finished')
      throw new Refusal('cannot send: the run has finished', 'input_closed');
    if (!owner.takesInput)
      throw new Refusal('cannot send, as stdin is closed: start with stdin: "open" or pty', 'input_closed');
    keyboard ??= new Keyboard(child);
    const applicationKeys = (): boolean => child.terminal?.display.hasApplicationKeys === true;
    await keyboard.type(bytesOf(keystrokes, child.resize !== undefined, applicationKeys), keystrokes.eof ?? false);
  }

  const ready: RunHandle['ready'] = async (conditions) =>
    (await import('../ready/owned.js')).awaitOwnerReady(owner, settings, listeners, conditions);
  return Object.assign(handle, terminalHandle(owner, settings), { ready, send });
}
