import { now } from '../base/clock.js';
import type { Listener, ListenerTable } from '../os/listeners.js';
import { describeHolder, portsAmong, reachedAt } from './ports.js';
import type { Pace, ProbeResult, RunView } from './probe.js';

/** How often a port is looked at. That can be often, since listing listeners takes well under a millisecond. */
export const LISTENER_PACE: Pace = { minMs: 5, maxMs: 20 };
/** Finding who owns a listener reads every descriptor of the tree, so it is repeated only this often while the listeners stay the same. */
const RECHECK_MS = 250;
const MOST_PORTS_NAMED = 8;

/** Decides whether a run is the one that listens. */
export class ListenerCheck {
  #last: { readonly keys: string; readonly at: number; readonly finding: ProbeResult } | undefined;
  #others = { keys: '', words: '' };
  readonly #holders = new Map<string, string>();
  readonly #table: ListenerTable;
  readonly #view: RunView;

  constructor(table: ListenerTable, view: RunView) {
    this.#table = table;
    this.#view = view;
  }

  anyPort(): ProbeResult {
    return this.#decide(this.#table.list(), (ours) => {
      if (ours.length === 0) return { ready: false, saw: 'the run listens on no port' };
      return listening(Math.min(...ours.map(({ port }) => port)));
    });
  }

  /**
   * Ready when the run listens on the port, and no process outside it would get a connection to one of `addresses`.
   * With `elsewhereToo`, a listener of the run on another address counts as well.
   */
  port(port: number, addresses: readonly string[], elsewhereToo: boolean): ProbeResult {
    const all = this.#table.list();
    const onPort = all.filter((listener) => listener.port === port);
    const reached = addresses.flatMap((address) => reachedAt(onPort, address));
    return this.#decide(onPort, (ours) => {
      const candidates = reached.length === 0 && elsewhereToo && ours.length === 0 ? onPort : reached;
      const stranger = candidates.find((listener) => !ours.includes(listener));
      if (stranger !== undefined) {
        return {
          ready: false,
          saw: `port ${port} is held by ${this.#holderOf(stranger)}, which is not known to be part of the run`,
        };
      }
      if (reached.length > 0 || (elsewhereToo && ours.length > 0)) return listening(port);
      const [own] = ours;
      const instead = own
        ? ` of ${addresses.join(' or ')}; the run listens on ${own.address} only`
        : this.#otherPorts(all);
      return { ready: false, saw: `nothing listens on port ${port}${instead}` };
    });
  }

  /** The usual cause of a long wait is a wrong number. They are looked for only when the machine's listeners change. */
  #otherPorts(all: readonly Listener[]): string {
    const keys = all.map(({ key }) => key).join();
    if (keys === this.#others.keys) return this.#others.words;
    const listed = portsAmong(this.#table.heldBy(all, this.#view.members())).slice(0, MOST_PORTS_NAMED).join(', ');
    this.#others = { keys, words: listed && `; the run listens on ${listed}` };
    return this.#others.words;
  }

  /** The answer is kept, since naming a process outside the run reads the descriptors of every process. */
  #holderOf(listener: Listener): string {
    const holder = this.#holders.get(listener.key) ?? describeHolder(this.#table, listener);
    this.#holders.set(listener.key, holder);
    return holder;
  }

  #decide(listeners: readonly Listener[], judge: (ours: readonly Listener[]) => ProbeResult): ProbeResult {
    const keys = listeners.map(({ key }) => key).join();
    const last = this.#last;
    if (last?.keys === keys && now() - last.at < RECHECK_MS) return last.finding;
    const finding = judge(listeners.length === 0 ? [] : this.#table.heldBy(listeners, this.#view.members()));
    this.#last = { keys, at: now(), finding };
    return finding;
  }
}

export const listening = (port: number): ProbeResult => ({ ready: true, saw: `listening on port ${port}`, port });
