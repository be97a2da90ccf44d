// Input for a command on a host. It is never sent twice, so a loss of contact in the middle is an error.
import { codeOf, messageOf } from '../base/errors.js';
import { createDirectory } from '../os/files/private.js';
import type { Channel } from '../os/files/types.js';
import { platform } from '../os/platform.js';
import { type InputAnswer, type InputMessage, linesFrom } from '../recorded/supervisor/input.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { runFile } from '../store/root/layout.js';
import { parseObject } from '../store/root/read-file.js';
import { ContactLost } from './channel/connection.js';
import type { LentHost } from './lent-host.js';

/** Never rejects. Input that waited for the host would arrive long after its sender had given up, so it is refused. */
export async function tell(
  host: LentHost,
  id: string,
  message: InputMessage,
  signal: AbortSignal,
): Promise<InputAnswer> {
  if (host.contact.trouble !== undefined) return { refused: 'its host is unreachable' };
  try {
    return await host.input(id, message, signal);
  } catch (error) {
    if (error instanceof ContactLost) return { refused: 'contact was lost, so it may or may not have arrived' };
    return { refused: messageOf(error).replace(/^cannot send to run \S+: /, '') };
  }
}

/** Passes on what `send`, `screen` and `attach` ask, until the returned function is called. */
export function relayInput({ run, manifest }: Recording, host: LentHost, signal: AbortSignal): () => void {
  const { stdin, pty } = manifest.current.request;
  if (stdin !== 'open' && !pty) return () => {};

  async function serve(channel: Channel): Promise<void> {
    for await (const line of linesFrom(channel)) {
      const message = parseObject<InputMessage>(line);
      const answer = message ? await tell(host, run.id, message, signal) : { refused: 'the message was garbled' };
      channel.outgoing.write(`${JSON.stringify(answer)}\n`);
    }
    channel.close();
  }

  const folder = runFile(run, 'input');
  createDirectory(folder);
  return platform.channels.listen(folder, (channel) => void serve(channel));
}

/** How far a foreground run's input has got: nothing sent, some, or all that the command will take. */
export type InputStage = 'open' | 'begun' | 'ended';

/** Unlike a piece of input, its end may be sent twice. A command that has closed its stdin needs none. */
export async function endInput(host: LentHost, id: string, signal: AbortSignal): Promise<void> {
  await host.call('input', { id, message: { base64: '', eof: true } }, signal).catch(() => {});
}

/** Sends all of it, and then its end. A command need not read it all. */
export async function sendStream(
  host: LentHost,
  id: string,
  input: AsyncIterable<Buffer>,
  onStage: (stage: InputStage) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  let begun: Promise<void> | undefined;
  try {
    for await (const bytes of input) {
      begun ??= onStage('begun');
      await begun;
      await host.input(id, { base64: bytes.toString('base64') }, signal);
    }
  } catch (error) {
    if (!signal.aborted && codeOf(error) !== 'input_closed') throw error;
  }
  if (signal.aborted) return;
  if (begun) await onStage('ended');
  await endInput(host, id, signal);
}
