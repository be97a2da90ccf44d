import { Refusal } from '../../base/errors.js';
import type { StreamName } from '../../os/types.js';
import { isRead } from '../options/wiring.js';
import type { Owner } from '../owner.js';
import type { OutputFeed, OutputListener } from './feed.js';

export interface Piece {
  readonly bytes: Buffer;
  readonly stream: StreamName;
}

/** With this much unread, the command's pipe is paused. */
const MOST_UNREAD_BYTES = 128 * 1024;

/** Throws unless the host reads one of these streams. A run that was rejected has none, and says so itself. */
export function mustBeRead({ plan }: Owner, streams: readonly StreamName[]): void {
  if (plan === undefined || streams.some((stream) => isRead(plan.wiring, stream))) return;
  throw new Refusal(`${streams.join(' or ')} cannot be read, as the options send it elsewhere: leave it a pipe`);
}

/** One reader's share of a run's output, from the first byte, at that reader's pace. */
export class Subscription {
  #unread: Piece[] = [];
  #unreadBytes = 0;
  #isOver = false;
  #refusal: unknown;
  #wakeReader: (() => void) | undefined;
  #resumes: (() => void)[] = [];
  readonly #owner: Owner;
  readonly #feed: OutputFeed;
  readonly #streams: readonly StreamName[];

  constructor(owner: Owner, feed: OutputFeed, streams: readonly StreamName[]) {
    this.#owner = owner;
    this.#feed = feed;
    this.#streams = streams;
    try {
      mustBeRead(owner, streams);
      for (const stream of streams) this.#catchUp(stream);
      feed.listeners.add(this.#listener);
      void owner.done.then(() => this.#end());
    } catch (error) {
      this.#refusal = error;
      this.#isOver = true;
    }
  }

  #catchUp(stream: StreamName): void {
    const missed = this.#feed.passed[stream];
    const kept = missed > 0 ? this.#owner.printed()?.[stream] : undefined;
    if (kept === undefined) return;
    if (kept.truncated) {
      const remedy = 'start to read right after the call, or raise maxOutput';
      throw new Refusal(`${stream} had passed maxOutput before it was read, so some is gone: ${remedy}`, 'wrong_state');
    }
    this.#add(kept.bytes.subarray(0, missed), stream);
  }

  #add(chunk: Buffer, stream: StreamName): void {
    this.#unread.push({ bytes: Buffer.from(chunk), stream });
    this.#unreadBytes += chunk.length;
    this.#wakeReader?.();
  }

  readonly #listener: OutputListener = (chunk, stream) => {
    if (!this.#streams.includes(stream)) return undefined;
    this.#add(chunk, stream);
    if (this.#unreadBytes < MOST_UNREAD_BYTES) return undefined;
    return new Promise((resume) => this.#resumes.push(resume));
  };

  #end(): void {
    this.#isOver = true;
    this.#feed.listeners.delete(this.#listener);
    this.#wakeReader?.();
  }

  #drain(): Piece[] {
    const pieces = this.#unread;
    this.#unread = [];
    this.#unreadBytes = 0;
    for (const resume of this.#resumes.splice(0)) resume();
    return pieces;
  }

  /** All that is unread, once there is any. Empty when the run has finished. One call at a time. */
  async take(): Promise<Piece[]> {
    if (this.#refusal) throw this.#refusal;
    if (this.#unread.length === 0 && !this.#isOver) {
      await new Promise<void>((wake) => {
        this.#wakeReader = wake;
      });
    }
    return this.#drain();
  }

  /** The reader has left early. Stops the run, and resolves when its tree is gone. */
  async abandon(): Promise<void> {
    if (this.#refusal) return;
    this.#owner.cancel('user_request');
    this.#end();
    this.#drain();
    await this.#owner.done;
  }
}
