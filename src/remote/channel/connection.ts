import { clearInterval, now, setInterval, settlesBy } from '../../base/clock.js';
import { messageOf, RunholdError } from '../../base/errors.js';
import {
  type AnswerFrame,
  type ArgsOf,
  type CallName,
  GREETING_MARK,
  type Greeting,
  HEARTBEAT_MS,
  type Reply,
} from '../protocol.js';
import type { Channel } from './channel.js';
import { encodeFrame, frameReader } from './frames.js';
import { packageFor } from './loader.js';

/** The channel failed. That says nothing of the host, nor of a call that was under way. */
export class ContactLost extends Error {}

export class Silence extends ContactLost {}

/** The host, or the run's place on it, is known to be gone for good. */
export class HostGone extends Error {}

/** Missed beats are counted, and not time, so that a machine that was asleep or busy does not blame the host. */
const SILENT_BEATS = 8;
/** A login may be slow, and the first one carries runhold itself. */
const SILENT_BEATS_AT_FIRST = 45;
const GOODBYE_MS = 1000;
const MAX_NOISE_CHARS = 64 * 1024;

type Ready = Extract<Greeting, { say: 'ready' }>;

/** Calls to the agent over one channel, any number at a time. */
export class Connection {
  /** Rejects with `ContactLost`, with `HostGone`, or with what the host lacks. */
  readonly ready: Promise<Ready>;
  /** Resolves when no call can succeed any more. */
  readonly broken: Promise<Error>;
  readonly #channel: Channel;
  readonly #waiting = new Map<number, { resolve(reply: never): void; reject(error: Error): void }>();
  #break!: (error: Error) => void;
  #failure: Error | undefined;
  #lastId = 0;
  #isReady = false;
  #silentBeats = 0;
  readonly #heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS);

  /** The channel runs `loaderWords`. */
  constructor(channel: Channel) {
    this.#channel = channel;
    this.broken = new Promise((resolve) => {
      this.#break = resolve;
    });
    this.ready = new Promise((resolve, reject) => {
      void this.broken.then(reject);
      this.#listen(resolve);
    });
    void channel.closed.then((words) => this.#fail(new ContactLost(words)));
  }

  #listen(onReady: (greeting: Ready) => void): void {
    const readFrames = frameReader<AnswerFrame>((frame, body) => this.#settle(frame, body));
    let text = '';
    const readGreetings = (bytes: Buffer): void => {
      text = text.slice(-MAX_NOISE_CHARS) + bytes.toString('latin1');
      for (let end = text.indexOf('\n'); end >= 0 && !this.#isReady; end = text.indexOf('\n')) {
        const [, json] = Buffer.from(text.slice(0, end), 'latin1').toString().split(GREETING_MARK);
        text = text.slice(end + 1);
        if (json !== undefined) this.#greeted(JSON.parse(json), onReady);
      }
      if (this.#isReady) readFrames(Buffer.from(text, 'latin1'));
    };
    this.#channel.onData = (bytes) => {
      this.#silentBeats = 0;
      try {
        if (this.#failure === undefined) (this.#isReady ? readFrames : readGreetings)(bytes);
      } catch (error) {
        this.drop(this.#isReady ? new ContactLost(messageOf(error)) : (error as Error));
      }
    };
  }

  #greeted(greeting: Greeting, onReady: (greeting: Ready) => void): void {
    if (greeting.say === 'gone')
      throw new HostGone('it no longer has this run: it was replaced, or its disk was wiped');
    if (greeting.say === 'unfit') throw new Error(greeting.why);
    if (greeting.say === 'send') this.#channel.write(packageFor(greeting.platform));
    else {
      this.#isReady = true;
      onReady(greeting);
    }
  }

  #settle({ id = 0, answer, error }: AnswerFrame, body: Buffer): void {
    const caller = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (error) caller?.reject(new RunholdError(error.message, error.code));
    else caller?.resolve({ answer, body } as never);
  }

  #beat(): void {
    const most = this.#isReady ? SILENT_BEATS : SILENT_BEATS_AT_FIRST;
    if (++this.#silentBeats > most) this.drop(new Silence(`no answer in ${(most * HEARTBEAT_MS) / 1000} s`));
    else if (this.#isReady) this.#channel.write(encodeFrame({}));
  }

  #fail(error: Error): void {
    if (this.#failure) return;
    this.#failure = error;
    clearInterval(this.#heartbeat);
    for (const { reject } of this.#waiting.values()) reject(error);
    this.#waiting.clear();
    this.#break(error);
  }

  call<Name extends CallName>(name: Name, args: ArgsOf<Name>, body?: Buffer): Promise<Reply<Name>> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#waiting.set(++this.#lastId, { resolve, reject });
      this.#channel.write(encodeFrame({ id: this.#lastId, name, args }, body));
    });
  }

  drop(error: Error): void {
    this.#fail(error);
    this.#channel.destroy();
  }

  /** Resolves when the engine's client has ended. */
  async close(): Promise<void> {
    const isIdle = this.#isReady && this.#failure === undefined;
    this.#fail(new ContactLost('the channel was closed'));
    this.#channel.end();
    if (!isIdle || !(await settlesBy(now() + GOODBYE_MS, this.#channel.closed))) this.#channel.destroy();
    await this.#channel.closed;
  }
}
