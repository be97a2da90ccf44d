// The hosts of one run that has several.
import { messageOf, quote } from '../base/errors.js';
import type { RemoteSpec } from '../recorded/launcher/remote-spec.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { noteRemote, reportContact, untilOrphaned } from './attendance.js';
import type { ContactListener } from './channel/contact.js';
import { LentHost } from './lent-host.js';
import { type Preparation, prepareHost } from './prepare.js';
import { type Fetch, filesRenamed, linksLeft } from './workspace/fetch.js';
import { listWorkspace, nothingSent, type Workspace } from './workspace/listing.js';
import { Versions } from './workspace/versions.js';

export class Fleet {
  /** Aborts when nobody is left to record anything for. */
  readonly orphaned: AbortSignal;
  /** Called when a host that was out of contact answers, or is found to be gone. */
  onRegained: () => void = () => {};
  readonly #recording: Recording;
  readonly #warn: (message: string) => void;
  readonly #enough = new AbortController();
  /** By key, the hosts that are out of contact. */
  readonly #troubles = new Map<string, { readonly name: string; readonly trouble: string }>();
  readonly #versions: Versions;
  readonly #held = new Set<LentHost>();
  readonly #underWay = new Set<Promise<unknown>>();
  #workspace: Promise<Workspace> | undefined;
  /** The paths to fetch that no host has had so far. */
  #missing: readonly string[] | undefined;
  #uncleared: string | undefined;
  #borrowed = 0;
  readonly #toldWaits = new Set<string>();

  constructor(recording: Recording, warn: (message: string) => void) {
    this.#recording = recording;
    this.#warn = warn;
    this.#versions = new Versions(recording.run);
    this.orphaned = untilOrphaned(recording);
    recording.onStop(() => this.#enough.abort(new Error('the run was stopped')));
    this.orphaned.addEventListener('abort', () => this.#enough.abort(this.orphaned.reason));
  }

  /** Aborts once the run is stopped, orphaned or over, and so nothing more is to start. */
  get unwanted(): AbortSignal {
    return this.#enough.signal;
  }

  /** The run is `unreachable` while any host is. */
  #noteContact({ key, address: { name } }: LentHost, ...[trouble, isGone]: Parameters<ContactListener>): void {
    const wasLost = this.#troubles.has(key);
    if (trouble !== undefined) this.#troubles.set(key, { name, trouble });
    else this.#troubles.delete(key);
    const [first] = this.#troubles.values();
    const { unreachableSince } = this.#recording.manifest.current.remote ?? {};
    if (first || unreachableSince) reportContact(this.#recording, first?.trouble, isGone, first?.name ?? name);
    if (wasLost && trouble === undefined) this.onRegained();
  }

  /** Many hosts may wait for one reason. */
  readonly #tellWait = (message: string): void => {
    if (!this.#toldWaits.has(message)) this.#warn(message);
    this.#toldWaits.add(message);
  };

  #track<Value>(work: Promise<Value>): Promise<Value> {
    const settled: Promise<unknown> = work.catch(() => {}).then(() => this.#underWay.delete(settled));
    this.#underWay.add(settled);
    return work;
  }

  /** A host that has the workspace and has run the setup. Rejects with a message for the user. */
  borrow(spec: RemoteSpec, env: Preparation['env']): Promise<LentHost> {
    return this.#track(this.#borrow(spec, env));
  }

  async #borrow(spec: RemoteSpec, env: Preparation['env']): Promise<LentHost> {
    const recording = this.#recording;
    const { signal } = this.#enough;
    const key = `host${++this.#borrowed}`;
    const warning = key === 'host1' && nothingSent(spec);
    if (warning) this.#warn(warning);
    const host: LentHost = await LentHost.choose(recording, key, spec, (...news) => this.#noteContact(host, ...news));
    this.#held.add(host);
    this.#workspace ??= listWorkspace(spec, recording.run.root.path, signal);
    try {
      await prepareHost(recording, host, { spec, workspace: this.#workspace, env, onWait: this.#tellWait, signal });
      return host;
    } catch (error) {
      await this.giveBack(host);
      throw error;
    }
  }

  /** The hosts that an earlier supervisor did not give back. */
  recall(): LentHost[] {
    const hosts = LentHost.recall(this.#recording.run, (host) => this.#noteContact.bind(this, host));
    for (const host of hosts) this.#held.add(host);
    return hosts;
  }

  /** Resolves with why it failed. */
  async fetch(host: LentHost, fetch: Fetch | undefined): Promise<string | undefined> {
    if (fetch === undefined) return undefined;
    try {
      const fetching = host.fetch(fetch, this.orphaned, this.#versions);
      const { missing, left, renamed } = await fetching.finally(() => this.#versions.save());
      if (renamed.length > 0) this.#warn(filesRenamed(host.address.name, renamed));
      if (left.length > 0) this.#warn(linksLeft(left));
      this.#missing = missing.filter((path) => this.#missing?.includes(path) ?? true);
      return undefined;
    } catch (error) {
      return `the files of ${host.address.name} could not be fetched: ${messageOf(error)}`;
    }
  }

  /** Call it once all that the host has is safe here. */
  async giveBack(host: LentHost): Promise<void> {
    if (!this.#held.delete(host)) return;
    const failure = await this.#track(host.giveBack());
    // A host that is no longer used is not out of contact.
    this.#noteContact(host, undefined, true);
    if (failure === undefined) return;
    this.#uncleared = failure;
    this.#warn(`${host.address.name} could not be cleared, and "runhold reap" will try again: ${failure}`);
  }

  /** Gives back every host, those that are still being prepared too. Resolves with whether all are proven clear. */
  async close(): Promise<boolean> {
    this.#enough.abort(new Error('it is no longer needed'));
    await Promise.all(this.#underWay);
    await Promise.all([...this.#held].map((host) => this.giveBack(host)));
    for (const path of this.#missing ?? []) this.#warn(`no host has a file at ${quote(path || '.')} to fetch`);
    noteRemote(this.#recording, { unreachableSince: undefined, note: this.#uncleared });
    return this.#uncleared === undefined;
  }
}
