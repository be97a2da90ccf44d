import { refuse } from '../base/errors.js';
import type { NotificationPage } from '../notify/notifications.js';
import type { Argument, FromProgram } from '../options/command.js';
import type {
  CancelOptions,
  EventsOptions,
  ListOptions,
  MergedLogsOptions,
  NotificationQuery,
  ReapOptions,
  SendOptions,
  WaitOptions,
} from '../options/queries.js';
import {
  CANCEL,
  EVENTS,
  FOLLOW,
  GREP,
  LIST,
  LOG_CHOICE,
  LOGS,
  MERGED_LOGS,
  NOTIFICATIONS,
  OBSERVATIONS,
  REAP,
  SEND,
  WAIT,
} from '../options/queries.js';
import type { ReadyOptions } from '../options/readiness.js';
import type { BackgroundOptions, MonitorOptions, RecordOptions, WatchOptions } from '../options/recording.js';
import { BACKGROUND, MONITOR, splitRecordOptions, WATCH } from '../options/recording.js';
import type { RunSet } from '../options/run-sets.js';
import { checkOptions, omitOptions, pickOptions, without } from '../options/table.js';
import type { GrepPage } from '../output/log/grep.js';
import type { LogPage } from '../output/log/reader.js';
import type { Screen } from '../output/screen/types.js';
import type { CancelResult } from '../recorded/client/cancel.js';
import type { Inspection } from '../recorded/client/inspect.js';
import type { ProbePlace, RunReadiness } from '../recorded/client/ready.js';
import type { Sent } from '../recorded/client/send.js';
import type { Signalled } from '../recorded/client/signal.js';
import type { WaitResult } from '../recorded/client/wait.js';
import type { Launch } from '../recorded/launcher/launch.js';
import type { ReapResult } from '../recorded/reaper/reap.js';
import { sizeOf } from '../run/terminal/size.js';
import type { StackResult } from '../stack/up/result.js';
import type { RunList } from '../store/index/list.js';
import type { PruneResult } from '../store/index/prune.js';
import { findTarget, mustBeRun } from '../store/index/target.js';
import { type Root, type RunRef, wholeOf } from '../store/root/layout.js';
import type { RunStatus } from '../store/run/status.js';
import type { EventPage } from '../store/streams/events.js';
import type { GrepOptions } from '../store/streams/grep.js';
import type { RunLogQuery as LogQuery } from '../store/streams/logs.js';
import type { LogEntry } from '../store/streams/merged-logs.js';
import type { FollowedObservations, StoredObservation } from '../store/streams/observations.js';
import { bindRun, type DetachedRun, type Logs, type Waited } from './detached-run.js';
import { cancelOne, cancelSet, type PruneSetOptions, pruneSet, runsToWaitFor } from './run-sets.js';
import { StackMethods, stackOf } from './stack-methods.js';

export interface DetachOptions extends FromProgram<BackgroundOptions>, RecordOptions {}

export interface MonitorCommandOptions extends Omit<DetachOptions, 'ready'>, MonitorOptions {}

export interface Following {
  follow: true;
  /** Stops following. It cancels nothing. */
  signal?: AbortSignal;
}

// Each verb of the CLI makes a `Runs`, so a method loads only its own code. These load at once, since their callers
// return an iterable, or must read the arguments, the directory and the environment as they are at the call.
const launching = (): typeof import('./internal/launch.js') => require('./internal/launch.js');
const running = (): typeof import('../run/run.js') => require('../run/run.js');
const logs = (): typeof import('../store/streams/logs.js') => require('../store/streams/logs.js');
const events = (): typeof import('../store/streams/events.js') => require('../store/streams/events.js');
const observations = (): typeof import('../store/streams/observations.js') =>
  require('../store/streams/observations.js');

const SERVICE_LOG_BYTES = 128 * 1024 * 1024;

const isList = (value: unknown): value is readonly unknown[] => Array.isArray(value);
const isSet = (which: string | RunSet): which is RunSet => typeof which === 'object' && which !== null;

/** The recorded runs of one root. Each `id` may also be a run's or a service's name, or a prefix or suffix that only one run has. */
export class Runs extends StackMethods {
  /** The directory. */
  readonly root: string;
  readonly #root: Root;
  readonly #find: (id: string) => RunRef;

  /** Use `openRuns`. `find` narrows which runs an id can mean. */
  constructor(root: Root, find = (id: string): RunRef => findTarget(root, id)) {
    super(root, find);
    this.#find = find;
    this.root = root.path;
    this.#root = root;
  }

  /**
   * Starts a detached run. Resolves once its command is launched or has failed to, or with `ready` once it is ready.
   * @example
   * const web = await runs.start('npm', ['run', 'dev'], { name: 'web', ready: { port: 5173 } });
   */
  start(file: string, options?: DetachOptions): Promise<DetachedRun>;
  start(file: string, args?: readonly Argument[], options?: DetachOptions): Promise<DetachedRun>;
  async start(file: string, second?: readonly Argument[] | DetachOptions, third?: DetachOptions): Promise<DetachedRun> {
    const { launchWork } = launching();
    const [args, given] = running().plainCall<BackgroundOptions & RecordOptions>(second, third);
    const [recordOptions, options] = splitRecordOptions(BACKGROUND, given);
    const launch = await launchWork(this.#root, { kind: 'command', file, args, options }, recordOptions);
    const handle = this.#handle(launch, { ...given });
    return options.ready ? { ...handle, readiness: await handle.ready(options.ready) } : handle;
  }

  /**
   * Starts a detached monitor of a command, or of another run's output.
   * @example
   * const errors = await runs.monitor({ run: 'web' }, { match: /error/i });
   */
  monitor(watched: { run: string }, options?: WatchOptions & MonitorOptions & RecordOptions): Promise<DetachedRun>;
  monitor(file: string, options?: MonitorCommandOptions): Promise<DetachedRun>;
  monitor(file: string, args?: readonly Argument[], options?: MonitorCommandOptions): Promise<DetachedRun>;
  async monitor(
    first: string | { run: string },
    second?: unknown,
    third?: MonitorCommandOptions,
  ): Promise<DetachedRun> {
    const { launchWork } = launching();
    const [args, given] = running().plainCall<Omit<BackgroundOptions, 'ready'> & RecordOptions & MonitorOptions>(
      second,
      third,
    );
    if (typeof given === 'object' && 'ready' in given)
      refuse('ready', given.ready, "call ready on the monitor's handle");
    const watches = typeof first === 'object' && first !== null;
    const table = { ...MONITOR, ...(watches ? WATCH : without(BACKGROUND, 'ready')) };
    const [recordOptions, rest] = splitRecordOptions(table, given);
    const options = omitOptions(MONITOR, rest);
    if (watches) checkOptions(WATCH, options);
    const source = watches ? { ...options, run: this.#find(first.run) } : { file: first, args, options };
    const work = { kind: 'monitor', source, options: pickOptions(MONITOR, rest) } as const;
    return this.#handle(await launchWork(this.#root, work, recordOptions));
  }

  /** Each observation of a monitor, old ones first, until it has ended. */
  observations(id: string, options: FollowedObservations = {}): AsyncIterable<StoredObservation> {
    checkOptions(OBSERVATIONS, options);
    return observations().followObservations(mustBeRun(this.#find(id)), options);
  }

  /** Starts a crashed `rebuildable` monitor again, as a new run. */
  async rebuild(id: string): Promise<DetachedRun> {
    return this.#handle(await (await import('../monitor/rebuild.js')).rebuild(mustBeRun(this.#find(id))));
  }

  /** The observations and run endings that a consumer has not acknowledged, in order. */
  async notifications(query: NotificationQuery): Promise<NotificationPage> {
    checkOptions(NOTIFICATIONS, query);
    return (await import('../notify/notifications.js')).notifications(this.#root, query);
  }

  /** Marks the notifications that came with `token` as read. The mark is on disk once it resolves. */
  async ack(consumer: string, token: string): Promise<void> {
    return (await import('../notify/consumers.js')).acknowledge(this.#root, consumer, token);
  }

  #handle(launch: Launch, place?: ProbePlace): DetachedRun {
    return bindRun(this, launch, (options) => this.#ready(launch.runId, options, place));
  }

  async #ready(id: string, options: ReadyOptions, place?: ProbePlace): Promise<RunReadiness> {
    const { awaitRunReady, mustBeReady } = await import('./internal/readiness.js');
    return mustBeReady(await awaitRunReady(this.#find(id), options, place));
  }

  /** Resolves when every condition holds. Rejects with `NotReady` if the run ends or the time runs out first. */
  ready(id: string, options: ReadyOptions): Promise<RunReadiness> {
    return this.#ready(id, options);
  }

  /**
   * For a run with `stdin: "open"`, `pty` or `ready`. Resolves once the command's pipe or terminal has it all.
   * @example
   * await runs.send('repl', { text: '6 * 7', enter: true });
   */
  async send(id: string, input: string | Uint8Array | SendOptions): Promise<Sent> {
    const options: SendOptions = (await import('../run/input/keys.js')).keystrokesOf(input);
    checkOptions(SEND, options);
    const { stream, ...rest } = options;
    if (stream && rest.secret) refuse('secret', rest.secret, 'a secret must be known whole, so give it as text');
    const { send } = await import('../recorded/client/send.js');
    return send(this.#find(id), stream ? { ...rest, text: rest.text ?? '' } : rest, stream);
  }

  /**
   * For a run with `pty`: what its terminal shows now, or showed last.
   * @example
   * const { text, cursor } = await runs.screen('editor');
   */
  async screen(id: string): Promise<Screen> {
    return (await import('../recorded/client/screen.js')).readScreen(this.#find(id));
  }

  /** For a live run with `pty`: its command gets SIGWINCH. */
  async resize(id: string, cols: number, rows: number): Promise<void> {
    const size = sizeOf(cols, rows);
    return (await import('../recorded/client/screen.js')).resizeRun(this.#find(id), size);
  }

  /**
   * Sends a signal to the command of a run or a service, and to nothing else of its tree. It cancels nothing.
   * @example
   * await runs.signal('web', 'SIGHUP');
   */
  async signal(id: string, name: string | number): Promise<Signalled> {
    return (await import('../recorded/client/signal.js')).signalCommand(this.#find(id), name);
  }

  /** One bounded page of the kept lines that match. */
  async grep(id: string, pattern: string | RegExp, options: Omit<GrepOptions, 'grep'> = {}): Promise<GrepPage> {
    checkOptions({ ...GREP, ...LOG_CHOICE }, options);
    return (await import('../store/streams/grep.js')).grepLogs(this.#find(id), { ...options, grep: pattern });
  }

  /** The runs of this root, newest first. */
  async list(options: ListOptions = {}): Promise<RunList> {
    checkOptions(LIST, options);
    return (await import('../store/index/list.js')).listRuns(this.#root, options);
  }

  /** A run's state and result, and while it is live its processes and ports. */
  async status(id: string): Promise<Inspection> {
    return (await import('../recorded/client/inspect.js')).inspectRun(this.#find(id));
  }

  /**
   * Waits until there is a result, the supervisor has died, or the time has run out.
   * @example
   * const { verdict, timedOut } = await runs.wait('tests', { timeout: '10m' });
   */
  wait(id: string, options?: WaitOptions): Promise<Waited>;
  wait(set: RunSet, options?: WaitOptions): Promise<WaitResult>;
  async wait(which: string | RunSet, options: WaitOptions = {}): Promise<Waited | WaitResult> {
    checkOptions(WAIT, options);
    const runs = isSet(which) ? await runsToWaitFor(this.#root, this.#find, which) : [this.#find(which)];
    const result = await (await import('../recorded/client/wait.js')).waitFor(runs, options);
    if (!result.timedOut) (await import('../recorded/launcher/waiting.js')).noteResult();
    return isSet(which) ? result : { ...(result.runs[0] as RunStatus), timedOut: result.timedOut };
  }

  /**
   * Asks a run to stop, or each of a set. With `wait`, and always for a service, resolves once its tree is gone.
   * @example
   * await runs.cancel({ labels: { job: 'nightly' } }, { wait: true });
   */
  cancel(id: string, options?: CancelOptions): Promise<CancelResult>;
  cancel(set: RunSet, options?: CancelOptions): Promise<CancelResult[]>;
  async cancel(which: string | RunSet, options: CancelOptions = {}): Promise<CancelResult | CancelResult[]> {
    checkOptions(CANCEL, options);
    return isSet(which) ? cancelSet(this.#root, this.#find, which, options) : cancelOne(this.#find(which), options);
  }

  /**
   * One bounded page, or with `follow` each page until the run ends.
   * @example
   * for await (const page of runs.logs('web', { follow: true })) process.stdout.write(page.text);
   */
  logs(id: string, options: LogQuery & Following): AsyncIterable<LogPage>;
  logs(id: string, options?: LogQuery): Promise<Logs>;
  logs(id: string, options: LogQuery & Partial<Following> = {}): AsyncIterable<LogPage> | Promise<Logs> {
    const find = (): RunRef => {
      checkOptions({ ...LOGS, ...LOG_CHOICE, ...FOLLOW }, options);
      return this.#find(id);
    };
    if (options?.follow) return logs().followLogs(find(), options, options.signal);
    return new Promise((resolve) => resolve(logs().readLogs(find(), options)));
  }

  /**
   * The output of several runs and services with its times, in order, as bounded pages. A stack stands for all its
   * services, and no id at all for the project's stack.
   * @example
   * for await (const page of runs.mergedLogs(['api', 'worker'], { since: '5m' })) for (const { name, text } of page) show(name, text);
   */
  async *mergedLogs(ids: readonly string[] = [], options: MergedLogsOptions = {}): AsyncIterable<LogEntry[]> {
    checkOptions(MERGED_LOGS, options);
    if (!isList(ids)) refuse('the runs to read', ids, 'give a list of ids or names');
    const runs = ids.length > 0 ? ids.map((id) => this.#find(id)) : [await stackOf(this.#root, this.#find, {})];
    yield* (await import('../store/streams/merged-logs.js')).mergedLogs(runs, options);
  }

  /**
   * Starts a service again as `restartService` does, or a named command as a new run on the same ports. Resolves
   * once it is ready, by the conditions that it was first started with.
   */
  async restart(id: string): Promise<DetachedRun | StackResult> {
    const run = this.#find(id);
    if (run.service !== undefined) return this.restartService(run.service, { run: run.id });
    const { launch, ready, place } = await (await import('../recorded/client/restart.js')).restart(run);
    const handle = this.#handle(launch, place);
    return ready ? { ...handle, readiness: await handle.ready(ready) } : handle;
  }

  /** One page of a run's events, or with `follow` each page until the run ends. */
  events(id: string, options: Pick<EventsOptions, 'cursor'> & Following): AsyncIterable<EventPage>;
  events(id: string, options?: EventsOptions): Promise<EventPage>;
  events(id: string, options: EventsOptions & Partial<Following> = {}): AsyncIterable<EventPage> | Promise<EventPage> {
    const find = (): RunRef => {
      checkOptions({ ...EVENTS, ...FOLLOW }, options);
      return wholeOf(this.#find(id));
    };
    if (options?.follow) return events().followEvents(find(), options);
    return new Promise((resolve) => resolve(events().readEvents(find(), options)));
  }

  /** `logs` with `resource`, in a page large enough for all that the default cap keeps. */
  serviceLog(id: string, resource: string, options: LogQuery = {}): Promise<Logs> {
    return this.logs(id, { maxBytes: SERVICE_LOG_BYTES, ...options, resource });
  }

  /** Stops and records what is left of runs whose supervisor died. */
  async reap(options: ReapOptions = {}): Promise<ReapResult> {
    checkOptions(REAP, options);
    return (await import('../recorded/reaper/reap.js')).reap(this.#root, options);
  }

  /** Deletes old finished runs, or those that `ids` and `labels` name. */
  prune(options: PruneSetOptions = {}): Promise<PruneResult> {
    return pruneSet(this.#root, this.#find, options);
  }
}
