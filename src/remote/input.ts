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
import { NO_BYTES } from './channel/frames.js';
import type { LentHost } from './lent-host.js';
import { localSecrets } from './prepare.js';

/** How far a foreground run's input has got: nothing sent, some, or all that the command will take. */
export type InputStage = 'open' | 'begun' | 'ended';

export class HostInput {
  readonly #id: string;
  readonly #host: LentHost;
  readonly #signal: AbortSignal;
  /** The secrets that the host has not been told. */
  readonly #untold: Set<string>;
  /** The end of what was sent, since a secret may come in two pieces. */
  #tail = NO_BYTES;

  constructor(recording: Pick<Recording, 'run' | 'request'>, host: LentHost, signal: AbortSignal) {
    this.#id = recording.run.id;
    this.#host = host;
    this.#signal = signal;
    this.#untold = new Set(localSecrets(recording));
  }

  /** A secret that the input holds goes ahead of it, since the command may print it at once. */
  async #send(message: InputMessage): Promise<InputAnswer> {
    const untold = [...this.#untold];
    const recent = Buffer.concat([this.#tail, Buffer.from(message.base64 ?? '', 'base64')]);
    this.#tail = recent.subarray(-Math.max(1, ...untold.map((value) => Buffer.byteLength(value))));
    const secrets = untold.filter((value) => recent.includes(value));
    const messages = [...secrets.map((secret) => ({ secret })), message];
    const answers = await Promise.all(messages.map((each) => this.#host.input(this.#id, each, this.#signal)));
    for (const secret of secrets) this.#untold.delete(secret);
    return answers.at(-1) as InputAnswer;
  }

  /** Never rejects. Input that waited for the host would arrive long after its sender had given up, so it is refused. */
  async tell(message: InputMessage): Promise<InputAnswer> {
    if (this.#host.contact.trouble !== undefined) return { refused: 'its host is unreachable' };
    try {
      return await this.#send(message);
    } catch (error) {
      if (error instanceof ContactLost) return { refused: 'contact was lost, so it may or may not have arrived' };
      return { refused: messageOf(error).replace(/^cannot send to run \S+: /, '') };
    }
  }

  /** Unlike a piece of input, its end may be sent twice. A command that has closed its stdin needs none. */
  async end(): Promise<void> {
    const message = { base64: '', eof: true, isLast: true };
    await this.#host.call('input', { id: this.#id, message }, this.#signal).catch(() => {});
  }

  /** Sends all of it, and then its end. A command need not read it all. */
  async sendAll(input: AsyncIterable<Buffer>, onStage: (stage: InputStage) => Promise<void>): Promise<void> {
    let begun: Promise<void> | undefined;
    try {
      for await (const bytes of input) {
        begun ??= onStage('begun');
        await begun;
        await this.#send({ base64: bytes.toString('base64') });
      }
    } catch (error) {
      if (!this.#signal.aborted && codeOf(error) !== 'input_closed') throw error;
    }
    if (this.#signal.aborted) return;
    if (begun) await onStage('ended');
    await this.end();
  }
}

/** Passes on what `send`, `screen` and `attach` ask, until the returned function is called. */
export function relayInput({ run, manifest }: Recording, input: HostInput): () => void {
  const { stdin, pty } = manifest.current.request;
  if (stdin !== 'open' && !pty) return () => {};

  async function serve(channel: Channel): Promise<void> {
    for await (const line of linesFrom(channel)) {
      const message = parseObject<InputMessage>(line);
      const answer = message ? await input.tell(message) : { refused: 'the message was garbled' };
      channel.outgoing.write(`${JSON.stringify(answer)}\n`);
    }
    channel.close();
  }

  const folder = runFile(run, 'input');
  createDirectory(folder);
  return platform.channels.listen(folder, (channel) => void serve(channel));
}
