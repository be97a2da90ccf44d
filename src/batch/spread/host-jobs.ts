// The jobs of one host, from the batch's side.
import { messageOf } from '../../base/errors.js';
import { frameReader } from '../../remote/channel/frames.js';
import type { LentHost } from '../../remote/lent-host.js';
import type { HostStart } from '../../remote/protocol.js';
import type { JobCommand } from '../command.js';
import type { JobAttempt, OutputSink } from '../runner.js';
import { type Order, type WorkerNews, workerId } from './protocol.js';

export interface WorkerEnd {
  readonly hasStarted: boolean;
  /** Why it may have run more than its log says. */
  readonly doubt?: string;
  readonly wasStopped?: boolean;
}

/** Passes on a worker's news from its start to its end. */
export async function readWorker(
  host: LentHost,
  id: string,
  onNews: (news: WorkerNews, body: Buffer) => void,
  signal: AbortSignal,
): Promise<WorkerEnd> {
  let isDone = false;
  const onOutput = frameReader<WorkerNews>((news, body) => {
    isDone ||= 'done' in news;
    onNews(news, body);
  });
  try {
    const { stopReason, cause, verdict } = await host.follow(id, { onOutput, signal });
    if (stopReason === 'not-started') return { hasStarted: false };
    const doubt = verdict === null ? 'its worker there died, or the host restarted' : 'its log there is not whole';
    return { hasStarted: true, doubt: isDone ? undefined : doubt, wasStopped: cause !== null };
  } catch (error) {
    return { hasStarted: true, doubt: messageOf(error) };
  }
}

/** The worker finishes the jobs that it has, and takes no more. */
export async function closeWorker(host: LentHost, id: string, signal: AbortSignal): Promise<void> {
  await host.call('input', { id, message: { eof: true } }, signal).catch(() => {});
}

export const noResult = (verdict: JobAttempt['verdict'], message: string): JobAttempt => ({
  ...{ verdict, message },
  ...{ termination: { kind: 'not_started' }, peakMemoryBytes: null },
});

interface Job {
  readonly order: Order;
  readonly sink: OutputSink;
  readonly settle: (attempt: JobAttempt | undefined) => void;
  isSent?: boolean;
}

export class HostJobs {
  readonly host: LentHost;
  /** Why it takes no more jobs. */
  failure: string | undefined;
  readonly #start: Omit<HostStart, 'id'>;
  readonly #signal: AbortSignal;
  readonly #jobs = new Map<number, Job>();
  #serial = 0;
  #workers = 0;
  /** The worker that takes orders now. */
  #open: string | undefined;
  #attending: Promise<void> | undefined;
  #isSending = false;
  #isCancelled = false;

  readonly #onFailure: () => void;

  constructor(host: LentHost, start: Omit<HostStart, 'id'>, signal: AbortSignal, onFailure: () => void) {
    this.#onFailure = onFailure;
    this.host = host;
    this.#start = start;
    this.#signal = signal;
  }

  get hasWorked(): boolean {
    return this.#workers > 0;
  }

  get running(): number {
    return this.#jobs.size;
  }

  /** Resolves with nothing if the job is proven not to have started here, and never to start. */
  run(command: JobCommand, number: number, sink: OutputSink): Promise<JobAttempt | undefined> {
    return new Promise((settle) => {
      const serial = ++this.#serial;
      this.#jobs.set(serial, { order: { serial, number, command }, sink, settle });
      this.#attending ??= this.#attend();
      void this.#send();
    });
  }

  /** One message is on its way at a time, so the orders arrive in their order, and those that wait go together. */
  async #send(): Promise<void> {
    if (this.#isSending) return;
    this.#isSending = true;
    for (let id = this.#open; id !== undefined && !this.#isCancelled; id = this.#open) {
      const due = [...this.#jobs.values()].filter(({ isSent }) => !isSent);
      // What is not sent is known not to have run, and goes to another host.
      if (due.length === 0 || this.host.contact.isGone) break;
      for (const job of due) job.isSent = true;
      const base64 = Buffer.from(JSON.stringify(due.map(({ order }) => order))).toString('base64');
      // Whether they arrived is for the worker's log to say.
      await this.host.call('input', { id, message: { base64 } }, this.#signal).catch(() => {});
    }
    this.#isSending = false;
  }

  #settle(serial: number, attempt: JobAttempt | undefined): void {
    const job = this.#jobs.get(serial);
    this.#jobs.delete(serial);
    job?.settle(attempt);
  }

  /** Resolves with whether it took any job. */
  async #runWorker(): Promise<boolean> {
    const { host } = this;
    const id = workerId(++this.#workers);
    const refusal = await host.start({ ...this.#start, id }, this.#signal).then(() => undefined, messageOf);
    if (refusal === undefined) this.#open = id;
    if (this.#isCancelled) this.cancel();
    void this.#send();
    let hasTaken = false;
    const onNews = (news: WorkerNews, body: Buffer): void => {
      if ('output' in news) this.#jobs.get(news.output)?.sink(body, news.stream);
      else if ('ended' in news) this.#settle(news.ended, news.attempt);
      else if ('took' in news) hasTaken = true;
    };
    const { hasStarted, doubt, wasStopped } = await readWorker(host, id, onNews, this.#signal);
    this.#open = undefined;
    this.failure ??= doubt ?? (wasStopped ? 'it stopped its jobs' : hasStarted ? undefined : refusal);
    for (const [serial, job] of this.#jobs) {
      if (doubt === undefined || !job.isSent) job.isSent = false;
      else {
        const lost = noResult('INCONCLUSIVE', `may have run, and was lost with ${host.address.name}: ${doubt}`);
        this.#settle(serial, { ...lost, termination: { kind: 'unknown' }, isUnknown: true });
      }
    }
    return hasTaken;
  }

  async #attend(): Promise<void> {
    for (let inVain = 0; this.#jobs.size > 0 && this.failure === undefined && !this.#isCancelled; ) {
      inVain = (await this.#runWorker()) ? 0 : inVain + 1;
      if (inVain > 2) this.failure ??= 'its workers take no jobs';
    }
    this.#attending = undefined;
    if (this.failure !== undefined) this.#onFailure();
    for (const serial of this.#jobs.keys()) this.#settle(serial, undefined);
  }

  cancel(): void {
    this.#isCancelled = true;
    if (this.#open) this.host.cancel(this.#open, this.#signal).catch(() => {});
  }

  /** Call it when no job is under way. Resolves when the worker has ended. */
  async close(): Promise<void> {
    if (this.#open) await closeWorker(this.host, this.#open, this.#signal);
    await this.#attending;
  }
}
