// One watch for all the Pods of a run that have yet to start. It is open only while there are any.
import { StringDecoder } from 'node:string_decoder';
import { sleep } from '../../../base/clock.js';
import { complaintOf, kubectl, type Place } from './kubectl.js';
import { isRunning, type Pod } from './status.js';

export interface PodListener {
  onChange(pod: Pod): void;
  onFailure(error: Error): void;
}

interface WatchEvent {
  readonly type: string;
  readonly object: Pod;
}

const PAUSE_MS = 1000;
const MOST_FAILURES = 5;

export class PodWatch {
  readonly #place: Place;
  readonly #selector: string;
  readonly #listeners = new Map<string, PodListener>();
  readonly #pods = new Map<string, Pod>();
  #stop: AbortController | undefined;

  constructor(place: Place, selector: string) {
    this.#place = place;
    this.#selector = selector;
  }

  /** Whether the run has a Pod that will make room when it is given back. */
  get hasRunning(): boolean {
    return [...this.#pods.values()].some(isRunning);
  }

  /** Call it before the Pod is made. Returns a function that stops listening. */
  listen(name: string, listener: PodListener): () => void {
    this.#listeners.set(name, listener);
    if (this.#stop === undefined) {
      this.#stop = new AbortController();
      void this.#watch(this.#stop.signal);
    }
    return () => {
      if (!this.#listeners.delete(name) || this.#listeners.size > 0) return;
      this.#stop?.abort();
      this.#stop = undefined;
    };
  }

  #take({ type, object }: WatchEvent): void {
    if (type === 'ERROR' || type === 'BOOKMARK') return;
    const { name, deletionTimestamp = type === 'DELETED' ? 'unknown' : undefined } = object.metadata;
    const pod = { ...object, metadata: { name, deletionTimestamp } };
    if (type === 'DELETED') this.#pods.delete(name);
    else this.#pods.set(name, pod);
    this.#listeners.get(name)?.onChange(pod);
  }

  /** The API server ends every watch after a while. kubectl begins each with a list, so the next misses no state. */
  async #watch(signal: AbortSignal): Promise<void> {
    const args = ['get', 'pods', `--selector=${this.#selector}`, '--watch', '--output-watch-events', '--output=json'];
    for (let failures = 1; !signal.aborted; failures++) {
      const decoder = new StringDecoder();
      let rest = '';
      const onOutput = (bytes: Buffer, stream: string): void => {
        if (stream !== 'stdout' || signal.aborted) return;
        const lines = (rest + decoder.write(bytes)).split('\n');
        rest = lines.pop() as string;
        for (const line of lines) if (line.startsWith('{')) this.#take(JSON.parse(line));
      };
      this.#pods.clear();
      const report = await kubectl(this.#place, args, { timeout: undefined, maxOutput: '8KiB', onOutput, signal }).done;
      const complaint = complaintOf(report);
      if (this.#pods.size > 0 && !complaint.includes('Forbidden')) failures = 0;
      if (failures >= MOST_FAILURES && !signal.aborted) {
        for (const listener of [...this.#listeners.values()]) listener.onFailure(new Error(complaint));
      }
      await sleep(PAUSE_MS, signal);
    }
  }
}
