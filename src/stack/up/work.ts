// A stack as the work of a recorded run, in a supervisor or in the foreground.
import { settlesWithin } from '../../base/budget.js';
import { messageOf, Refusal } from '../../base/errors.js';
import { VERSION } from '../../base/version.js';
import { EXIT } from '../../lifecycle/exit-code.js';
import { type Outcome, verdictOf } from '../../lifecycle/outcome.js';
import type { Cause, StopReason } from '../../lifecycle/stop-reason.js';
import { replaceVariables, type Variable } from '../../os/host/own-start.js';
import { type Ending, endingByCause } from '../../recorded/supervisor/ending.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { describeProcesses } from '../../run/describe.js';
import { hasFailed, isChanging, isLost, isReady } from '../../store/run/service-status.js';
import { StackContext, type StackHost } from '../context.js';
import type { Environment } from '../environment.js';
import { Board } from '../service/board.js';
import { type Answer, acceptRequests, obey, proven, type ServiceRequest } from '../service/control.js';
import type { Service } from '../service/service.js';
import { Watches } from '../service/watches.js';
import { Stack } from '../stack.js';
import { describeChange } from './narration.js';
import { Reconciler } from './reconcile.js';
import { type StackRequest, teardownBudget } from './request.js';

/** An `up` that finds the stack running. */
export interface LaterUp {
  readonly action: 'up';
  readonly version: string;
  readonly request: StackRequest;
  readonly variables: readonly Variable[];
}

/** For a caller that stays. */
export interface Audience extends Pick<StackHost, 'show'> {
  say(text: string): void;
}

interface Result extends Pick<Ending, 'outcome' | 'exitCode' | 'stopReason'> {
  readonly cause?: Cause | null;
}

/** The time for the last kill. It is within the margin that the supervisor's own backstop leaves. */
const LAST_KILL_MS = 500;
const MAX_ERRORS = 50;

const NOT_UP: Result = { outcome: 'execution_failed', exitCode: EXIT.environment, stopReason: 'start-failed' };

class StackRun {
  readonly #halt = new AbortController();
  readonly #errors: string[] = [];
  /** The services that are dead or looping, in the order in which they became so. */
  readonly #failed = new Set<Service>();
  readonly #recording: Recording;
  readonly #request: StackRequest;
  readonly #isForeground: boolean;
  readonly #context: StackContext;
  readonly #stack: Stack;
  readonly #environment: Environment;
  readonly #board: Board;
  readonly #reconciler: Reconciler;
  readonly #watches: Watches;
  readonly #result: Promise<Result>;
  #decide!: (result: Result) => void;
  #isUp = false;

  constructor(recording: Recording, request: StackRequest, audience: Audience | undefined) {
    this.#recording = recording;
    this.#request = request;
    this.#isForeground = audience !== undefined;
    this.#result = new Promise((resolve) => {
      this.#decide = resolve;
    });
    const print = (text: string): void => {
      recording.console.write(`${text}\n`);
      void recording.log.write(Buffer.from(`${text}\n`), 'stderr');
      audience?.say(text);
    };
    const host: StackHost = {
      ...{ id: recording.run.id, secrets: recording.secrets, isDedicated: true, recording, show: audience?.show },
      printer: { print },
      emit: (type, fields) => void recording.events.emit(type, fields),
    };
    const context = new StackContext({ ...request, keepsLogs: true }, host, this.#halt.signal, () => {});
    context.isLasting = true;
    this.#context = context;
    this.#stack = new Stack(context);
    this.#environment = this.#stack.open(request.file);
    const { group } = this.#environment;
    this.#board = new Board(context, recording, group);
    this.#reconciler = new Reconciler(context, this.#stack, this.#environment);
    this.#watches = new Watches(context, group, recording.run.root.path);
    group.listeners.push((service, before) => {
      if (service.state === before) return;
      const line = describeChange(context, service, before, !audience);
      if (line) print(line);
      this.#noteChange(service);
    });
  }

  get #services(): Service[] {
    return [...this.#environment.group.services.values()];
  }

  /** Only the first call counts. */
  #end(result: Result): void {
    this.#decide(result);
    this.#halt.abort();
  }

  /** With the code of the first service that failed and has not been started since. */
  #endAsServicesDid(stopReason: StopReason): void {
    const [first] = this.#failed;
    const outcome: Outcome = first ? 'command_failed' : 'succeeded';
    this.#end({ outcome, stopReason, exitCode: first ? first.end?.exitCode || EXIT.environment : EXIT.success });
  }

  #noteChange(service: Service): void {
    this.#failed.delete(service);
    if (hasFailed(service)) this.#failed.add(service);
    const hasNotComeUp = hasFailed(service) && !this.#isUp && service.readyAt === undefined;
    if (hasNotComeUp && (this.#isForeground || this.#request.killOthers)) this.#end(NOT_UP);
    else if (isLost(service) && this.#request.killOthers) this.#endAsServicesDid('finished');
    // Deferred, since a one-shot's dependents are yet to start.
    else if (!isChanging(service) && service.state !== 'running') queueMicrotask(() => this.#endIfIdle());
  }

  /** A detached stack outlasts its services unless all have succeeded, so that `ps` shows why and `restart` works. */
  #endIfIdle(): void {
    if (!this.#isUp || this.#reconciler.pending > 0) return;
    const isOver = (service: Service): boolean => {
      if (service.life.watch.length > 0 && (isLost(service) || service.state === 'completed')) return false;
      if (this.#isForeground) return !isChanging(service) && service.state !== 'running';
      return service.state === 'completed' || service.state === 'exited';
    };
    if (this.#services.every(isOver)) this.#endAsServicesDid('finished');
  }

  async #bringUp(): Promise<void> {
    const { group } = this.#environment;
    const { signal } = this.#halt;
    const { fault } = await this.#reconciler.apply(this.#request);
    if (fault !== undefined) {
      this.#errors.push(fault);
      this.#context.host.printer.print(fault);
      return this.#end(NOT_UP);
    }
    const services = this.#services;
    await this.#watches.update();
    await (this.#isForeground ? group.settled(services) : proven(group, services, signal));
    if (signal.aborted) return;
    const isEmpty = !this.#services.some((service) => service.state === 'running' || isChanging(service));
    if (!this.#isForeground && isEmpty && !services.every(isReady)) return this.#end(NOT_UP);
    this.#isUp = true;
    this.#endIfIdle();
    if (signal.aborted) return;
    await this.#recording.note({ services: this.#board.statuses(), broughtUpAt: new Date().toISOString() });
  }

  /** A later `up` may bring more services or longer graces. `down` and the backstop go by the manifest's figure too. */
  #extendBudget({ file }: StackRequest): void {
    const plans = new Map(
      [...this.#services.map(({ plan }) => plan), ...file.services].map((plan) => [plan.name, plan]),
    );
    const budgetMs = teardownBudget([...plans.values()]);
    const { manifest } = this.#recording;
    if (budgetMs <= (manifest.current.request.budgetMs ?? 0)) return;
    manifest.setBudget(budgetMs);
    void this.#recording.note();
  }

  async #upAgain({ version, request, variables }: LaterUp): Promise<Answer> {
    if (version !== VERSION) {
      throw new Refusal(`the stack was started by runhold ${VERSION}: end it with "runhold down" first`, 'wrong_state');
    }
    const { group } = this.#environment;
    const answer = await this.#reconciler.apply(request, () => {
      this.#extendBudget(request);
      replaceVariables(variables);
      this.#context.refresh({ ...request, keepsLogs: true });
    });
    await this.#watches.update();
    const wanted = request.wanted.flatMap((name) => group.services.get(name) ?? []);
    if (answer.fault === undefined) await proven(group, wanted, this.#halt.signal);
    this.#endIfIdle();
    return answer;
  }

  async #tearDown(): Promise<boolean> {
    const context = this.#context;
    const tearingDown = this.#reconciler.idle().then(() => this.#stack.tearDown());
    if (await settlesWithin(this.#recording.manifest.current.request.budgetMs ?? 0, tearingDown)) return true;
    context.failTeardown('it ran out of time, and what was left is being killed');
    await settlesWithin(LAST_KILL_MS, this.#stack.kill());
    return false;
  }

  async #conclude(result: Result): Promise<Ending<'stack'>> {
    const context = this.#context;
    this.#recording.enter('finalizing');
    const isInTime = await this.#tearDown();
    const spared = isInTime ? await context.spared.remaining() : [];
    if (spared.length > 0) context.warn(`teardown: left ${describeProcesses(spared, 'spared')}`);
    context.hasConcluded = true;
    const isProven = !context.teardownFailed;
    // What may have left something behind is no success.
    const doubt = { outcome: 'execution_failed', exitCode: EXIT.inconclusive } as const;
    const { outcome, ...rest } = !isProven && result.outcome === 'succeeded' ? { ...result, ...doubt } : result;
    const messages = [...this.#errors, ...context.warnings].slice(0, MAX_ERRORS);
    return {
      ...{ ...rest, outcome, verdict: outcome && verdictOf(outcome) },
      teardown: isProven ? (spared.length > 0 ? 'released' : 'confirmed') : 'pending',
      tree: spared.length > 0 ? { boundary: null, empty: isProven, stopped: [], spared, survivors: [] } : null,
      usage: { wallMs: context.elapsedMs(), cpuMs: null, peakMemoryBytes: null },
      report: { errors: messages.map((message) => ({ stage: 'stack', message })) },
      manifest: { services: this.#board.statuses(), serviceLogs: context.logs.close() },
    };
  }

  async run(): Promise<Ending<'stack'>> {
    const recording = this.#recording;
    const { signal } = this.#halt;
    recording.finishers.push(() => this.#context.logs.flush());
    recording.onStop(({ cause, reason }) => this.#end({ ...endingByCause(cause), stopReason: reason }));
    recording.requests.on('teardown', () => this.#endAsServicesDid('teardown-requested'));
    // This takes its turn before any caller's request can.
    this.#bringUp().catch((error: unknown) => {
      this.#context.warn(`internal error: ${messageOf(error)}`);
      this.#end({ ...endingByCause(null), stopReason: 'internal-error' });
    });
    const stopAccepting = acceptRequests(recording, this.#board, signal, (request: LaterUp | ServiceRequest) =>
      request.action === 'up' ? this.#upAgain(request) : obey(this.#environment.group, request, signal),
    );
    void recording.launched();
    const result = await this.#result;
    stopAccepting();
    return this.#conclude(result);
  }
}

export const stackWork = (recording: Recording, request: StackRequest, audience?: Audience): Promise<Ending<'stack'>> =>
  new StackRun(recording, request, audience).run();
