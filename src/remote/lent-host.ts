// A host on loan to one recorded run. The order of its steps is what makes a start happen at most once:
//
//   1. The host's address is flushed here, and then the engine is asked for it.
//   2. The host makes a token on its own disk. That is flushed here, and acknowledged, before any work is sent.
//   3. Work is sent under a fixed id, as often as it takes. The host refuses a repeat, and a replacement has no token.
//   4. A verdict comes only from the host's final manifest. The host is given back once that is safe here.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { unlessAborted } from '../base/abort.js';
import { codeOf, messageOf } from '../base/errors.js';
import { engineOf } from '../options/remote.js';
import { createDirectory, flushDirectoryAhead, writeDurably } from '../os/files/private.js';
import { platform } from '../os/platform.js';
import { ifPresent } from '../os/system-error.js';
import type { StreamName } from '../os/types.js';
import type { Position } from '../output/log/format.js';
import type { RemoteSpec } from '../recorded/launcher/remote-spec.js';
import type { InputAnswer, InputMessage } from '../recorded/supervisor/input.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { type RunRef, runFile } from '../store/root/layout.js';
import { readJson } from '../store/root/read-file.js';
import type { Receipt } from '../store/run/manifest.js';
import type { RunStatus } from '../store/run/status.js';
import { ContactLost, HostGone, Silence } from './channel/connection.js';
import { Contact, type ContactListener } from './channel/contact.js';
import type { Driver, HostAddress, HostRequest } from './drivers/driver.js';
import { DRIVERS } from './drivers/drivers.js';
import type { ArgsOf, CallName, HostStart, Reply } from './protocol.js';
import { type Fetch, type Fetched, fetchFiles } from './workspace/fetch.js';
import type { Workspace } from './workspace/listing.js';
import { sendWorkspace } from './workspace/send.js';
import type { Versions } from './workspace/versions.js';

/** local/hosts/KEY.json, from before a host is lent until it has been given back. */
interface StoredHost {
  readonly address: HostAddress;
  /** No work was sent to a host that has none. */
  readonly token?: string;
}

export interface Follower {
  /** Default: the start of the log. */
  readonly from?: Position;
  /** A promise pauses the reading. */
  onOutput?(bytes: Buffer, stream: StreamName): unknown;
  /** The host's cap dropped this much before it was read. */
  onLoss?(length: number, stream: StreamName): unknown;
  onLaunch?(receipt: Receipt | null): void;
  readonly signal?: AbortSignal;
}

/** Replaces a small file, so that a power cut leaves either the old one or the new. */
export async function storeJson(folder: string, name: string, data: object): Promise<void> {
  const draft = join(folder, `${name}.tmp`);
  await writeDurably(draft, `${JSON.stringify(data)}\n`);
  await platform.files.replace(draft, join(folder, name));
  await platform.files.flushDirectory(folder);
}

/** Unless it says otherwise, a method waits out any loss of contact, and rejects with `HostGone` if the host is. */
export class LentHost {
  /** Tells the hosts of one run apart. It is part of a file's name. */
  readonly key: string;
  readonly address: HostAddress;
  readonly contact: Contact;
  readonly #run: RunRef;
  readonly #driver: Driver;
  #request: HostRequest | undefined;

  private constructor(run: RunRef, key: string, stored: StoredHost, listener: ContactListener, driver?: Driver) {
    this.key = key;
    this.address = stored.address;
    this.#run = run;
    this.#driver = driver ?? DRIVERS[stored.address.engine];
    this.contact = new Contact(this.#driver, stored.address, stored.token, listener);
  }

  /** A host that is yet to be borrowed. Whatever happens from here on, call `giveBack`. */
  static async choose(
    { run, rootId, uniqueName }: Pick<Recording, 'run' | 'rootId' | 'uniqueName'>,
    key: string,
    spec: RemoteSpec,
    listener: ContactListener,
    driver: Driver = DRIVERS[engineOf(spec.on)],
  ): Promise<LentHost> {
    const request = { address: spec.on, uniqueName: `${uniqueName}-${key}`, rootId, runId: run.id, spec };
    const host = new LentHost(run, key, { address: await driver.address(request) }, listener, driver);
    host.#request = request;
    return host;
  }

  /** The hosts that an earlier supervisor of this run did not give back. */
  static recall(run: RunRef, listenerOf?: (host: LentHost) => ContactListener): LentHost[] {
    const folder = runFile(run, 'hosts');
    return (ifPresent(() => readdirSync(folder)) ?? []).flatMap((name) => {
      const stored = name.endsWith('.json') && readJson<StoredHost>(join(folder, name));
      if (!stored) return [];
      const host: LentHost = new LentHost(run, name.slice(0, -'.json'.length), stored, (...news) =>
        listenerOf?.(host)(...news),
      );
      return host;
    });
  }

  async #store(): Promise<void> {
    const folder = runFile(this.#run, 'hosts');
    if (createDirectory(folder)) await flushDirectoryAhead(runFile(this.#run, 'local'));
    await storeJson(folder, `${this.key}.json`, { address: this.address, token: this.contact.token });
  }

  /** Steps 1 and 2. A host that cannot be reached at first is a failure, in the engine's words, and is not waited for. */
  async borrow(signal: AbortSignal, onWait: (words: string) => void): Promise<void> {
    if (this.#driver.lend) {
      await this.#store();
      signal.throwIfAborted();
      await this.#driver.lend(this.address, this.#request as HostRequest, signal, onWait);
    }
    signal.throwIfAborted();
    const connection = await unlessAborted(this.contact.connect(), signal);
    const kept = connection.call('keep', {});
    kept.catch(() => {});
    await this.#store();
    await unlessAborted(kept, signal);
  }

  call<Name extends CallName>(name: Name, args: ArgsOf<Name>, signal?: AbortSignal): Promise<Reply<Name>> {
    return this.contact.persist((connection) => connection.call(name, args), signal);
  }

  /** Once, before any work. */
  send(workspace: Workspace, signal?: AbortSignal): Promise<void> {
    return this.contact.persist((connection) => sendWorkspace(connection, workspace), signal);
  }

  /** Rejects with the host's refusal, if it has one. After an abort the work may have started: `cancel` and `follow` it. */
  async start(start: HostStart, signal?: AbortSignal): Promise<Reply<'start'>['answer']> {
    return (await this.call('start', start, signal)).answer;
  }

  /** A host that cannot answer now, as for want of descriptors, has lost nothing yet. A new channel finds out if it has. */
  #read(args: ArgsOf<'read'>, signal: AbortSignal | undefined): Promise<Reply<'read'>> {
    return this.contact.persist(async (connection) => {
      try {
        return await connection.call('read', args);
      } catch (error) {
        if (error instanceof ContactLost) throw error;
        if (codeOf(error) === 'damaged_run') throw new HostGone(messageOf(error));
        connection.drop(new Silence(messageOf(error)));
        throw await connection.broken;
      }
    }, signal);
  }

  /** Passes on each byte of the run's log once, and resolves with its last status. An id that was never started never will be. */
  async follow(id: string, follower: Follower = {}): Promise<RunStatus> {
    const from = { stdout: 0, stderr: 0, ...follower.from };
    for (let isLaunched = false; ; ) {
      const { answer, body } = await this.#read({ id, from, isLaunched }, follower.signal);
      if (answer.isLaunched && !isLaunched) follower.onLaunch?.(answer.receipt);
      isLaunched ||= answer.isLaunched;
      let at = 0;
      for (const [stream, length, isLost] of answer.pieces) {
        await (isLost
          ? follower.onLoss?.(length, stream)
          : follower.onOutput?.(body.subarray(at, at + length), stream));
        if (!isLost) at += length;
        from[stream] += length;
      }
      if (answer.status) return answer.status;
    }
  }

  /** Resolves when the host has the request. */
  async cancel(id: string, signal?: AbortSignal): Promise<void> {
    await this.call('cancel', { id }, signal);
  }

  /** It is never repeated: after `ContactLost`, the input may or may not have arrived. */
  async input(id: string, message: InputMessage, signal?: AbortSignal): Promise<InputAnswer> {
    const connection = await this.contact.persist(async (open) => open, signal);
    return (await connection.call('input', { id, message })).answer as InputAnswer;
  }

  /** Files of the workspace, to the same paths under `into`. */
  fetch({ paths, into }: Fetch, signal?: AbortSignal, versions?: Versions): Promise<Fetched> {
    const rescue = join(runFile(this.#run, 'rescued'), this.key);
    return fetchFiles(this.contact, {}, paths, into, { signal, versions, rescue });
  }

  /** The directory of a run that is over, or these paths of it. */
  collect(id: string, into: string, paths: readonly string[] = [''], signal?: AbortSignal): Promise<Fetched> {
    return fetchFiles(this.contact, { run: id }, paths, into, { signal });
  }

  /** Says why not, if the host could not be cleared. */
  async #release(): Promise<string | undefined> {
    const { contact } = this;
    if (contact.token === undefined || contact.isGone) return undefined;
    const release = async (): Promise<unknown> => (await contact.connect()).call('release', {});
    try {
      const open = await contact.connect();
      // A channel that breaks just now says nothing of the host.
      await open.call('release', {}).catch((error: unknown) => {
        if (error instanceof ContactLost && !(error instanceof Silence)) return open.broken.then(release);
        throw error;
      });
      return undefined;
    } catch (error) {
      return error instanceof HostGone ? undefined : messageOf(error);
    }
  }

  /** Stops and removes all that is there. It tries once, and resolves with why it failed: `reap` then tries again. */
  async giveBack(): Promise<string | undefined> {
    try {
      // A host that ends with its loan takes everything with it.
      const failure = this.#driver.keepsFiles ? (this.contact.trouble ?? (await this.#release())) : undefined;
      await this.contact.close();
      if (failure !== undefined) return failure;
      await this.#driver.giveBack(this.address);
      rmSync(join(runFile(this.#run, 'hosts'), `${this.key}.json`), { force: true });
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
}
