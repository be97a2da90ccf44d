import { isWritable } from '../options/wiring.js';
import type { Child, StreamName } from '../os/types.js';
import { Capture } from '../output/capture.js';
import { Witnesses } from '../output/witnesses.js';
import type { Hosting } from './hosting.js';
import { IdleTimer } from './idle-timer.js';
import type { RunPlan } from './options/plan.js';
import type { RunReport } from './report.js';
import type { StreamWriter } from './streams/writable.js';

const STREAMS: readonly StreamName[] = ['stdout', 'stderr'];

type Observer = (chunk: Buffer, stream: StreamName) => unknown;

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

export interface OutputEvents {
  idle(): void;
  observerFailed(error: unknown): void;
}

/** Takes a command's output to its captures, its witnesses and its observers, at the observers' pace. */
export class OutputFlow {
  readonly #captures: Record<StreamName, Capture>;
  readonly #witnesses: Witnesses | undefined;
  readonly #observers = new Set<Observer>();
  /** By stream: settles when the observers have taken everything so far. */
  readonly #delivery: Partial<Record<StreamName, Promise<void>>> = {};
  /** Chunks that came while the observers were busy. The pipe is paused then, so only its last read can add any. */
  readonly #backlog: Record<StreamName, Buffer[]> = { stdout: [], stderr: [] };
  readonly #writers = new Map<Observer, StreamWriter>();
  #idle: IdleTimer | undefined;
  #child: Child | undefined;
  readonly #plan: RunPlan;
  readonly #events: OutputEvents;

  constructor(plan: RunPlan, sink: Hosting['sink'], events: OutputEvents) {
    this.#plan = plan;
    this.#events = events;
    const { maxOutput, witnesses, onOutput } = plan;
    this.#captures = { stdout: new Capture(maxOutput), stderr: new Capture(maxOutput) };
    this.#witnesses = witnesses.length > 0 ? new Witnesses(witnesses) : undefined;
    if (sink !== undefined) this.#observers.add(sink);
    if (onOutput !== undefined) this.#observers.add((chunk, stream) => onOutput(Buffer.from(chunk), stream));
  }

  /** Whether the run's options gave an observer, beside the host's. */
  get hasOwnObserver(): boolean {
    return this.#plan.onOutput !== undefined || this.#writers.size > 0;
  }

  attach(child: Child): void {
    this.#child = child;
    for (const name of STREAMS) {
      const destination = this.#plan.wiring[name];
      if (!isWritable(destination)) continue;
      const { StreamWriter } = require('./streams/writable.js') as typeof import('./streams/writable.js');
      const writer = StreamWriter.claim(destination);
      const observer: Observer = (chunk, stream) => (stream === name ? writer.write(chunk) : undefined);
      this.#writers.set(observer, writer);
      this.#observers.add(observer);
    }
    if (this.#plan.idleTimeout !== undefined) this.#idle = new IdleTimer(this.#plan.idleTimeout, this.#events.idle);
  }

  accept(chunk: Buffer, stream: StreamName): void {
    this.#idle?.sawOutput();
    this.#captures[stream].append(chunk);
    this.#witnesses?.scan(chunk, stream);
    if (this.#delivery[stream] !== undefined) {
      this.#backlog[stream].push(Buffer.from(chunk));
      return;
    }
    const taking = this.#show(chunk, stream);
    if (taking !== undefined) this.#delivery[stream] = this.#holdBack(stream, taking);
  }

  /** Calls the observers, and returns a promise only if one of them did. An observer that fails is called no more. */
  #show(chunk: Buffer, stream: StreamName): Promise<unknown> | undefined {
    let taking: Promise<unknown>[] | undefined;
    for (const observer of this.#observers) {
      const fail = (error: unknown): void => this.#fail(observer, error);
      try {
        const result = observer(chunk, stream);
        if (isThenable(result)) taking = [...(taking ?? []), Promise.resolve(result).catch(fail)];
      } catch (error) {
        fail(error);
      }
    }
    return taking && Promise.all(taking);
  }

  #fail(observer: Observer, error: unknown): void {
    if (this.#observers.delete(observer)) this.#events.observerFailed(error);
  }

  async #holdBack(stream: StreamName, taking: Promise<unknown>): Promise<void> {
    const pipe = this.#child?.[stream];
    const endPause = this.#idle?.pause();
    pipe?.pause();
    await taking;
    const backlog = this.#backlog[stream];
    while (backlog.length > 0) await this.#show(Buffer.concat(backlog.splice(0)), stream);
    this.#delivery[stream] = undefined;
    endPause?.();
    try {
      pipe?.resume();
    } catch (error) {
      this.#events.observerFailed(error);
    }
  }

  stopIdleTimer(): void {
    this.#idle?.stop();
  }

  /** Reads the pipes dry. If the observers are behind then, `wait` decides how long they get. */
  async finish(writersRemain: boolean, wait: (delivery: Promise<unknown>) => Promise<void>): Promise<void> {
    try {
      await Promise.all(STREAMS.map((stream) => this.#child?.[stream]?.finish(writersRemain)));
      const { stdout, stderr } = this.#delivery;
      if ((stdout ?? stderr) !== undefined) await wait(Promise.all([stdout, stderr]));
      for (const [observer, { failure }] of this.#writers) if (failure) this.#fail(observer, failure);
    } finally {
      this.#observers.clear();
      for (const writer of this.#writers.values()) writer.release();
    }
  }

  report(): Pick<RunReport, 'stdout' | 'stderr' | 'witnesses'> {
    const { stdout, stderr } = this.#captures;
    return { stdout: stdout.report(), stderr: stderr.report(), witnesses: this.#witnesses?.sightings ?? [] };
  }
}
