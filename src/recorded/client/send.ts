import { onAbort } from '../../base/abort.js';
import { at, now, settlesBy } from '../../base/clock.js';
import { Refusal, RunholdError } from '../../base/errors.js';
import { SEND, type SendOptions } from '../../options/queries.js';
import { readOptions } from '../../options/table.js';
import { createDirectory } from '../../os/files/private.js';
import type { Channel } from '../../os/files/types.js';
import { platform } from '../../os/platform.js';
import { liveLines } from '../../run/describe.js';
import { describeClosedStdin } from '../../run/input/keyboard.js';
import { bytesOf } from '../../run/input/keys.js';
import { idOf, type RunRef, runFile } from '../../store/root/layout.js';
import { describeRun } from '../../store/run/describe.js';
import { isLive, mustObserve, type Observed, readStatus, whenOver } from '../../store/run/status.js';
import { logReaderOf } from '../../store/streams/logs.js';
import { type InputAnswer, type InputMessage, linesFrom } from '../supervisor/input.js';

export interface Sent {
  readonly runId: string;
  readonly bytes: number;
  /** The end of the log before the input: read on from here for the response. */
  readonly cursor: string;
}

/** The command did not take the input in time. Some or all of it may still arrive. */
class SendTimeout extends RunholdError {
  override readonly name = 'SendTimeout';
}

const PIECE_BYTES = 256 * 1024;
/** The input may be what ended the run, and the answer is then already on its way. */
const LAST_ANSWER_MS = 1000;

const cannotSend = (run: RunRef, why: string): Refusal =>
  new Refusal(`cannot send to run ${idOf(run)}: ${why}`, 'input_closed');
const hasFinished = (run: RunRef): Refusal => cannotSend(run, `it has finished: it ${describeRun(readStatus(run))}`);

/** Refuses a run that can take no input. */
export function observeListening(run: RunRef): Observed {
  const observed = mustObserve(run);
  if (!isLive(observed)) throw hasFinished(run);
  if (observed.service && observed.service.pid === null) {
    const { kind, state } = observed.service;
    throw cannotSend(run, kind === 'container' ? 'a container takes no input' : `it is ${state}`);
  }
  if (observed.request.stdin === 'open') return observed;
  throw cannotSend(
    run,
    observed.supervisor?.detached === false ? 'only a detached run takes input' : describeClosedStdin(),
  );
}

/** An open line to a run's stdin. Close it afterwards. */
export class InputLine {
  /** Resolves when it is closed, which it is soon after the run has ended. */
  readonly closed: Promise<unknown>;
  readonly #answers: AsyncGenerator<string, undefined>;
  readonly #closing = new AbortController();
  readonly #run: RunRef;
  readonly #channel: Channel;

  private constructor(run: RunRef, channel: Channel) {
    this.#run = run;
    this.#channel = channel;
    this.#answers = linesFrom(channel);
    // A supervisor that ends without having taken the call never hangs up.
    const { signal } = this.#closing;
    this.closed = new Promise((resolve) => signal.addEventListener('abort', resolve));
    whenOver(run, { signal })
      .then(() => settlesBy(now() + LAST_ANSWER_MS, this.closed))
      .catch(() => {})
      .finally(() => this.close());
  }

  static async open(run: RunRef): Promise<InputLine> {
    const folder = runFile(run, 'input');
    createDirectory(folder);
    return new InputLine(run, await platform.channels.call(folder));
  }

  /** Resolves when the supervisor has done it. Answers come in the order asked. */
  async ask(message: InputMessage): Promise<InputAnswer> {
    this.#channel.outgoing.write(`${JSON.stringify({ ...message, service: this.#run.service })}\n`);
    const { value } = await this.#answers.next();
    if (value === undefined) throw cannotSend(this.#run, 'it has finished');
    const answer = JSON.parse(value) as InputAnswer;
    if (answer.refused !== undefined) throw cannotSend(this.#run, answer.refused);
    return answer;
  }

  async write(bytes: Buffer, eof = false): Promise<void> {
    let start = 0;
    do {
      const piece = bytes.subarray(start, start + PIECE_BYTES);
      start += PIECE_BYTES;
      await this.ask({ base64: piece.toString('base64'), eof: eof && start >= bytes.length });
    } while (start < bytes.length);
  }

  close(): void {
    if (this.#closing.signal.aborted) return;
    this.#closing.abort();
    this.#channel.close();
  }
}

/** Writes to a detached run's stdin, and resolves once its pipe or terminal has it all. `stream` goes first. */
export async function send(
  run: RunRef,
  options: SendOptions,
  stream?: AsyncIterable<Uint8Array | string>,
): Promise<Sent> {
  const { text, secret, eof, timeout: timeoutMs, signal } = readOptions(SEND, options);
  const observed = observeListening(run);
  const atTerminal = Boolean(observed.request.pty);
  let bytes = bytesOf(options, atTerminal);
  const inApplicationMode = options.key === undefined ? bytes : bytesOf(options, atTerminal, () => true);
  const hidden = secret
    ? Buffer.from(text ?? '')
        .toString()
        .trim()
    : '';
  const cursor = logReaderOf(run, observed).endCursor(false);
  const line = await InputLine.open(run);
  let failure: unknown;
  const giveUp = (reason: unknown): void => {
    failure ??= reason;
    line.close();
  };
  async function inTime<Result>(step: Promise<Result>): Promise<Result> {
    const late = `run ${run.id} has not read its input in ${timeoutMs / 1000} s: some or all of it may still arrive`;
    const explain = async (): Promise<string[]> => liveLines((await import('./doing.js')).stateOfRun(run).processes);
    const timeOut = async (): Promise<void> =>
      giveUp(new SendTimeout([late, ...(await explain().catch(() => []))].join('; '), 'timed_out'));
    return step.finally(at(now() + timeoutMs, timeOut));
  }
  const stopListening = onAbort(signal, () => giveUp(signal?.reason));
  try {
    signal?.throwIfAborted();
    let streamed = 0;
    if (hidden !== '') await inTime(line.ask({ secret: hidden }));
    for await (const chunk of stream ?? []) {
      const piece = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
      await inTime(line.write(piece));
      streamed += piece.length;
    }
    if (!inApplicationMode.equals(bytes) && (await inTime(line.ask({ wants: 'keys' }))).applicationKeys)
      bytes = inApplicationMode;
    // The command may have ended on the last of the stream, which is no failure to send.
    if (streamed === 0 || bytes.length > 0 || eof) await inTime(line.write(bytes, eof));
    return { runId: idOf(run), bytes: streamed + bytes.length, cursor };
  } catch (error) {
    throw failure ?? error;
  } finally {
    stopListening();
    line.close();
  }
}
