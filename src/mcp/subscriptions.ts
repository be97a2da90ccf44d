// Change notifications. Nothing is watched until a client asks.

import type { JSONRPCMessage, Server } from '@modelcontextprotocol/server';
import { listSubject, runSubject, type Subject, watch, whenFound } from '../api/internal/serving/watch.js';
import { codeOf } from '../base/errors.js';
import { listed, parseUri } from './resources.js';
import type { Workspace } from './workspace.js';

const MAX_WATCHES = 256;
const LIST = 'the list';

export class Subscriptions {
  /** The instance that the SDK has given the connection to. */
  server: Server | undefined;
  /** By URI. A subscriber is a `subscriptions/listen` request, or the one client of the earlier protocols. */
  readonly #watches = new Map<string, { readonly subscribers: Set<unknown>; stop(): void }>();

  readonly #workspace: Workspace;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  #subjectOf(uri: string): Subject {
    const workspace = this.#workspace;
    if (uri === LIST) return listSubject(workspace, () => String(listed(workspace).map((each) => each.uri)));
    const { runId = uri, part } = parseUri(uri) ?? {};
    if (part === undefined || part === 'log') return runSubject(workspace.find(runId), part ?? 'status');
    return runSubject(workspace.find(runId), uri.endsWith('events.live.jsonl') ? 'events' : 'verdict');
  }

  /** A client may subscribe before it starts a run under an id or a name of its own. The run's start is a change. */
  #watch(uri: string): () => void {
    const announce = (): void => this.#announce(uri);
    try {
      return watch(this.#subjectOf(uri), announce);
    } catch (error) {
      const { runId } = parseUri(uri) ?? {};
      if (runId === undefined || codeOf(error) !== 'no_such_run') throw error;
      let stop = whenFound(this.#workspace, runId, () => {
        stop = this.#watch(uri);
        announce();
      });
      return () => stop();
    }
  }

  #announce(uri: string): void {
    const sending = uri === LIST ? this.server?.sendResourceListChanged() : this.server?.sendResourceUpdated({ uri });
    sending?.catch(() => {});
  }

  /** Throws for a URI that no run can have. */
  add(uri: string, subscriber?: unknown): void {
    if (!this.#watches.has(uri)) {
      if (this.#watches.size >= MAX_WATCHES) throw new Error(`at most ${MAX_WATCHES} resources can be subscribed to`);
      this.#watches.set(uri, { subscribers: new Set(), stop: this.#watch(uri) });
    }
    this.#watches.get(uri)?.subscribers.add(subscriber);
  }

  remove(uri: string, subscriber?: unknown): void {
    const watched = this.#watches.get(uri);
    if (!watched?.subscribers.delete(subscriber) || watched.subscribers.size > 0) return;
    watched.stop();
    this.#watches.delete(uri);
  }

  #addIfThere(uri: unknown, subscriber?: unknown): void {
    try {
      this.add(String(uri), subscriber);
    } catch {
      // The SDK has acknowledged it already. Nothing is ever announced for it.
    }
  }

  /** The SDK answers `subscriptions/listen` itself and filters what is sent, but tells a server nothing of it. */
  overhear(message: JSONRPCMessage): void {
    if (!('method' in message)) return;
    const { method, params } = message;
    if (method === 'resources/list') this.#addIfThere(LIST);
    if (method === 'notifications/cancelled' && params?.requestId !== undefined) {
      for (const uri of [...this.#watches.keys()]) this.remove(uri, params.requestId);
    }
    if (method !== 'subscriptions/listen' || !('id' in message)) return;
    const { resourceSubscriptions: uris, resourcesListChanged } = Object(params?.notifications);
    for (const uri of Array.isArray(uris) ? uris : []) this.#addIfThere(uri, message.id);
    if (resourcesListChanged === true) this.#addIfThere(LIST, message.id);
  }
}
