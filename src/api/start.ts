import type { Readable } from 'node:stream';
import { Refusal } from '../base/errors.js';
import type { Argument, LinesOptions, RunOptions } from '../options/command.js';
import { KEYSTROKES, type Keystrokes } from '../options/queries.js';
import type { ReadyOptions } from '../options/readiness.js';
import { checkNames } from '../options/table.js';
import { signalToSend } from '../options/values.js';
import type { StreamName } from '../os/types.js';
import type { ReadyResult } from '../ready/not-ready.js';
import type { Hosting } from '../run/hosting.js';
import { Keyboard } from '../run/input/keyboard.js';
import { bytesOf, keystrokesOf } from '../run/input/keys.js';
import { type BareHandle, startHosted } from '../run/run.js';
import { OutputFeed } from '../run/streams/feed.js';
import type { TreeState } from '../tree/doing.js';
import { type TerminalHandle, terminalHandle } from './terminal.js';

export interface RunHandle extends BareHandle, TerminalHandle {
  /** Its stdout from the first byte. Once taken it must be read, or the command is held back. Destroying it stops the run. */
  readonly stdout: Readable;
  /** The same for its stderr. */
  readonly stderr: Readable;
  /**
   * Each line, without its ending, at the loop's pace. Leaving the loop early stops the run.
   * @example
   * for await (const line of start('npm', ['test']).lines()) console.log(line);
   */
  lines(options?: LinesOptions): AsyncIterableIterator<string>;
  /**
   * Resolves when every condition holds. Rejects with `NotReady` if the run ends or the time runs out first. After
   * `send`, `output` looks only at what follows.
   */
  ready(options: Omit<ReadyOptions, 'cursor'>): Promise<ReadyResult>;
  /** For a run with `stdin: "open"` or `pty`. Resolves once the command's pipe or terminal has it all. */
  send(input: string | Uint8Array | Keystrokes): Promise<void>;
  /** Sends a signal, such as `SIGHUP`, to the command alone, and cancels nothing. False if the command has ended. */
  signal(name: string | number): boolean;
  /** Its live processes, what each is doing, and whether one waits for input. */
  status(): Promise<TreeState>;
}

const reading = (): typeof import('../run/streams/reading.js') => require('../run/streams/reading.js');

/** Not enumerable, since a stream that is made and never read would hold the command back. */
function streamProperty(make: () => Readable): PropertyDescriptor {
  let stream: Readable | undefined;
  return { get: () => (stream ??= make()) };
}

/** `start`, with what `$` builds on. */
export function startWithHandle(
  file: string,
  args: unknown,
  options: RunOptions | undefined,
  hosting?: Hosting,
): { readonly handle: RunHandle; wholeStdout(): Promise<string> } {
  const feed = new OutputFeed();
  const streamed = new Set<StreamName>();
  const { sink, beforeLastRead } = feed;
  const { handle, owner, call } = startHosted(file, args, options, { ...hosting, sink, beforeLastRead }, streamed);
  const started = { owner, feed, call, streamed, done: handle.done };
  let keyboard: Keyboard | undefined;
  let lastSend = feed.passed;

  async function send(input: string | Uint8Array | Keystrokes): Promise<void> {
    const keystrokes = keystrokesOf(input);
    checkNames(KEYSTROKES, keystrokes);
    const { child } = owner;
    if (child === undefined || owner.phase === 'finished')
      throw new Refusal('cannot send: the run has finished', 'input_closed');
    if (!owner.takesInput)
      throw new Refusal('cannot send, as stdin is closed: start with stdin: "open" or pty', 'input_closed');
    keyboard ??= new Keyboard(child);
    const applicationKeys = (): boolean => child.terminal?.display.hasApplicationKeys === true;
    const bytes = bytesOf(keystrokes, child.resize !== undefined, applicationKeys);
    if (bytes.length > 0) lastSend = feed.passed;
    await keyboard.type(bytes, keystrokes.eof ?? false);
  }

  async function ready(conditions: ReadyOptions): Promise<ReadyResult> {
    const from = lastSend;
    return (await import('../ready/owned.js')).awaitOwnerReady(owner, feed, from, conditions);
  }

  const methods = {
    ready,
    send,
    status: async () => (await import('../run/doing.js')).stateOfOwner(owner, owner.plan),
    lines: (settings?: LinesOptions) => reading().linesOf(started, settings),
    signal: (name: string | number) => owner.signal(signalToSend.parse('the signal', name)),
  };
  const whole = Object.defineProperties(Object.assign(handle, terminalHandle(owner, call.options), methods), {
    stdout: streamProperty(() => reading().streamOf(started, 'stdout')),
    stderr: streamProperty(() => reading().streamOf(started, 'stderr')),
  });
  return { handle: whole as RunHandle, wholeStdout: () => reading().wholeStdout(started) };
}

/**
 * Starts a command, and returns at once.
 * @example
 * await using server = start('npm', ['run', 'dev']);
 * await server.ready({ port: 5173 });
 */
export function start(file: string, options?: RunOptions): RunHandle;
export function start(file: string, args?: readonly Argument[], options?: RunOptions): RunHandle;
export function start(file: string, args?: unknown, options?: RunOptions): RunHandle {
  return startWithHandle(file, args, options).handle;
}
