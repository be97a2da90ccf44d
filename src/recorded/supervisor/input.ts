// The supervisor's side of `send`, `screen` and `attach`. Each line from a caller is one message, and gets one line in answer.

import { messageOf } from '../../base/errors.js';
import { TERMINAL } from '../../options/command.js';
import { readOptions } from '../../options/table.js';
import { createDirectory } from '../../os/files/private.js';
import type { Channel } from '../../os/files/types.js';
import { platform } from '../../os/platform.js';
import type { Child, TerminalSize } from '../../os/types.js';
import type { Screen } from '../../output/screen/types.js';
import { describeClosedStdin, Keyboard } from '../../run/input/keyboard.js';
import type { RunChild, Terminal } from '../../run/terminal/terminal.js';
import { runFile } from '../../store/root/layout.js';
import type { Recording } from './recording.js';

export interface InputMessage {
  /** Which of a stack's services it is for. */
  readonly service?: string;
  readonly base64?: string;
  /** To be scrubbed from now on. */
  readonly secret?: string;
  readonly eof?: boolean;
  /** With `eof`: no input will follow. */
  readonly isLast?: boolean;
  readonly size?: TerminalSize;
  /** What to tell of the terminal, after all the above is done. `full-screen` gets a screen only of such a program. */
  readonly wants?: 'screen' | 'full-screen' | 'paint' | 'keys';
}

export interface InputAnswer {
  /** Why it was not written. */
  readonly refused?: string;
  readonly screen?: Screen;
  readonly applicationKeys?: boolean;
  readonly paint?: string;
  readonly fullScreen?: boolean;
  /** The length of the run's own log at the moment of `screen` or `paint`. */
  readonly logBytes?: number;
}

async function tell(
  { secrets, log }: Recording,
  { display }: Terminal,
  wants: InputMessage['wants'],
): Promise<InputAnswer> {
  if (wants === 'keys') return { applicationKeys: display.hasApplicationKeys };
  if (wants === 'full-screen' && !display.isFullScreen) return {};
  const picture = wants === 'paint' ? { paint: display.paint(secrets) } : { screen: display.read(secrets) };
  const answer = { ...picture, fullScreen: display.isFullScreen, logBytes: log.totals().stdout.bytes };
  // The caller reads on from there.
  await log.written();
  return answer;
}

/** The lines that come in, until the other side has gone. */
export async function* linesFrom({ incoming }: Channel): AsyncGenerator<string, undefined> {
  let begun = '';
  try {
    for await (const chunk of incoming.setEncoding('utf8')) {
      const lines = (chunk as string).split('\n');
      lines[0] = begun + lines[0];
      begun = lines.pop() ?? '';
      yield* lines;
    }
  } catch {
    // A broken channel is one that has ended.
  }
}

/**
 * Takes input for the command, or for each service's latest, until the returned function is called. Without
 * `takesKeys`, only its terminal can be read and resized.
 */
export function acceptInput(
  recording: Recording,
  childOf: (service?: string) => RunChild | undefined,
  takesKeys = true,
): () => void {
  const keyboards = new WeakMap<Child, Keyboard>();

  async function obey(line: string, channel: Channel): Promise<InputAnswer> {
    try {
      const { service, base64, secret, eof = false, isLast, size, wants } = JSON.parse(line) as InputMessage;
      const child = childOf(service);
      if (child === undefined) return { refused: 'it has no process now' };
      if (base64 !== undefined && !takesKeys) return { refused: describeClosedStdin() };
      const keyboard = keyboards.get(child) ?? new Keyboard(child);
      keyboards.set(child, keyboard);
      // Before the write, since a terminal echoes at once.
      if (secret) recording.secrets.add(secret);
      if (size) child.resize?.(readOptions(TERMINAL, size));
      const callerWaits = (): boolean => !channel.incoming.destroyed && !channel.incoming.readableEnded;
      if (base64 !== undefined) await keyboard.type(Buffer.from(base64, 'base64'), eof, callerWaits);
      if (isLast) child.terminal?.keepClosed();
      return wants && child.terminal ? await tell(recording, child.terminal, wants) : {};
    } catch (error) {
      return { refused: error instanceof SyntaxError ? 'the message was garbled' : messageOf(error) };
    }
  }

  async function serve(channel: Channel): Promise<void> {
    for await (const line of linesFrom(channel)) {
      channel.outgoing.write(`${JSON.stringify(await obey(line, channel))}\n`);
    }
    channel.close();
  }

  const folder = runFile(recording.run, 'input');
  createDirectory(folder);
  return platform.channels.listen(folder, (channel) => void serve(channel));
}
