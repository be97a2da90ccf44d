// Runs a batch's jobs on other machines. Each job goes to whichever host has room first.
import { messageOf } from '../../base/errors.js';
import type { RemoteSpec } from '../../recorded/launcher/remote-spec.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { Fleet } from '../../remote/fleet.js';
import { startOf, travellingEnv } from '../../remote/prepare.js';
import { fetchOf } from '../../remote/workspace/fetch.js';
import type { StackContext } from '../../stack/context.js';
import type { JobCommand } from '../command.js';
import type { BatchSpec } from '../plan.js';
import type { JobAttempt, JobRunner, OutputSink } from '../runner.js';
import { HostJobs, noResult } from './host-jobs.js';
import { releaseHosts, storeProgress } from './progress.js';

export class HostPool implements JobRunner {
  readonly slots: number;
  readonly #recording: Recording;
  readonly #context: StackContext;
  readonly #spec: BatchSpec;
  readonly #onError: (message: string) => void;
  readonly #fleet: Fleet;
  readonly #hosts: HostJobs[] = [];
  readonly #usable = new Set<HostJobs>();
  /** Those that wait for room, each to be given a host or else nothing. */
  readonly #waiting: ((host: HostJobs | undefined) => void)[] = [];
  #preparing: number;

  constructor(recording: Recording, context: StackContext, spec: BatchSpec, onError: (message: string) => void) {
    this.#recording = recording;
    this.#context = context;
    this.#spec = spec;
    this.#onError = onError;
    this.#fleet = new Fleet(recording, (message) => context.warn(message));
    this.#preparing = spec.hosts?.length ?? 0;
    this.slots = spec.jobs * this.#preparing;
  }

  get isGone(): boolean {
    return this.#preparing + this.#usable.size === 0;
  }

  async #add(spec: RemoteSpec): Promise<void> {
    const recording = this.#recording;
    const { file, args, options } = this.#spec.command;
    const env = travellingEnv(recording, spec, options.env);
    try {
      const host = await this.#fleet.borrow(spec, env);
      const start = startOf(recording, spec, '', { kind: 'jobs', file, args, options: { ...options, env } });
      // A cap would cut the frames of the worker's log.
      const record = { ...start.record, maxLog: 'unlimited' };
      const jobs: HostJobs = new HostJobs(host, { ...start, record }, this.#fleet.orphaned, () => this.#drop(jobs));
      this.#hosts.push(jobs);
      this.#usable.add(jobs);
    } finally {
      this.#preparing--;
      this.#offer();
    }
  }

  #drop(jobs: HostJobs): void {
    this.#usable.delete(jobs);
    this.#complain(`${jobs.host.address.name} takes no more jobs: ${jobs.failure}`);
    this.#offer();
  }

  #complain(message: string): void {
    if (this.#fleet.unwanted.aborted) return;
    if (this.isGone) this.#onError(`no host is left: ${message}`);
    else this.#context.warn(message);
  }

  /** Resolves when one host is ready, or none will be. The others join as they get ready. */
  async open(): Promise<void> {
    const { hosts = [], junit: path, command } = this.#spec;
    const junit =
      path === undefined ? undefined : { path, command: this.#context.safe([command.file, ...command.args].join(' ')) };
    await storeProgress(this.#recording, { fetch: fetchOf(hosts[0] as RemoteSpec), junit });
    this.#fleet.onRegained = () => this.#offer();
    this.#recording.onStop(() => {
      for (const host of this.#hosts) host.cancel();
      this.#offer();
    });
    const adding = hosts.map((spec) => this.#add(spec));
    const told = adding.map((added) => added.catch((error: unknown) => this.#complain(messageOf(error))));
    await Promise.any(adding).catch(() => Promise.all(told));
  }

  #offer(): void {
    while (this.#waiting.length > 0) {
      let best: HostJobs | undefined;
      for (const one of this.#usable) {
        const canTake = one.failure === undefined && one.host.contact.trouble === undefined;
        if (canTake && one.running < (best?.running ?? this.#spec.jobs)) best = one;
      }
      const isOver = this.isGone || this.#recording.stop !== undefined;
      if (best === undefined && !isOver) return;
      this.#waiting.shift()?.(isOver ? undefined : best);
    }
  }

  run(command: JobCommand, sink: OutputSink, _signal: AbortSignal, number: number): Promise<JobAttempt> {
    return new Promise((resolve) => {
      const take = async (jobs: HostJobs | undefined): Promise<void> => {
        if (jobs === undefined) return resolve({ ...noResult('INCONCLUSIVE', 'was not started'), isUnstarted: true });
        const attempt = await jobs.run(command, number, sink);
        if (attempt) resolve(attempt);
        else this.#waiting.unshift(take);
        this.#offer();
      };
      this.#waiting.push(take);
      this.#offer();
    });
  }

  async close(): Promise<void> {
    // A host may be out of contact for any time, and files may be large.
    this.#recording.backstop.disarm();
    const hosts = this.#hosts.filter(({ hasWorked }) => hasWorked);
    await Promise.all(hosts.map((host) => host.close()));
    const used = hosts.map(({ host }) => host);
    await releaseHosts(this.#recording, this.#context, this.#fleet, used, this.#onError);
  }
}
