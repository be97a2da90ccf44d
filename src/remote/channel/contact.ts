import { unlessAborted } from '../../base/abort.js';
import { sleep } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import type { Driver, HostAddress } from '../drivers/driver.js';
import { Connection, ContactLost, HostGone, Silence } from './connection.js';
import { loaderWords } from './loader.js';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

/** Told why contact is lost, after each try to regain it has failed, and told undefined when it is back or the host is gone. */
export type ContactListener = (trouble: string | undefined, isGone?: boolean) => void;

/** The one channel to a host, which is opened again for as long as the host may still be there. */
export class Contact {
  /** The name of this loan on the host's disk. A host that lacks it is not the one that was lent. */
  token: string | undefined;
  hostname: string | undefined;
  /** Why the last try failed, until one succeeds. */
  trouble: string | undefined;
  /** It is known to be gone for good, and so is not out of contact. */
  isGone = false;
  #latest: Connection | undefined;
  #opening: Promise<Connection> | undefined;
  #regaining: Promise<Connection> | undefined;
  readonly #closing = new AbortController();
  readonly #driver: Driver;
  readonly #address: HostAddress;
  readonly #listener: ContactListener;

  constructor(driver: Driver, address: HostAddress, token: string | undefined, listener: ContactListener) {
    this.#driver = driver;
    this.#address = address;
    this.token = token;
    this.#listener = listener;
  }

  /** The open connection, or else one try at a new one. */
  connect(): Promise<Connection> {
    this.#opening ??= this.#open();
    return this.#opening;
  }

  async #open(): Promise<Connection> {
    this.#closing.signal.throwIfAborted();
    const connection = new Connection(this.#driver.open(this.#address, loaderWords(this.token)));
    this.#latest = connection;
    void connection.broken.then(() => {
      this.#opening = undefined;
    });
    ({ token: this.token, hostname: this.hostname } = await connection.ready);
    return connection;
  }

  /** A channel that merely closed is opened again before anyone is told. Silence is told at once, as a try may be slow. */
  #lose(error: Error): void {
    this.#regaining = undefined;
    if (!(error instanceof Silence)) return;
    this.trouble = error.message;
    this.#listener(this.trouble);
    // An idle host has no call that would try again, and gets no work until it answers.
    this.#regaining = this.#regain();
    this.#regaining.catch(() => {});
  }

  async #regain(): Promise<Connection> {
    const { signal } = this.#closing;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      try {
        const connection = await this.connect();
        void connection.broken.then((error) => this.#lose(error));
        this.trouble = undefined;
        this.#listener(undefined);
        return connection;
      } catch (error) {
        signal.throwIfAborted();
        const words =
          error instanceof HostGone ? error.message : await this.#driver.whyGone(this.#address).catch(() => undefined);
        signal.throwIfAborted();
        if (words !== undefined) {
          [this.trouble, this.isGone] = [undefined, true];
          this.#listener(undefined, true);
          throw new HostGone(words);
        }
        this.trouble = messageOf(error);
        this.#listener(this.trouble);
        await sleep(pauseMs, signal);
      }
    }
  }

  /** Does it, and does it again from its start whenever contact is lost. Rejects with `HostGone`. */
  async persist<Value>(action: (connection: Connection) => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    for (;;) {
      this.#regaining ??= this.#regain();
      const connection = await unlessAborted(this.#regaining, signal);
      try {
        return await unlessAborted(action(connection), signal);
      } catch (error) {
        if (!(error instanceof ContactLost)) throw error;
        await sleep(FIRST_PAUSE_MS, signal);
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error('the host was given back'));
    await this.#latest?.close();
  }
}
