import { Budget, settlesWithin } from '../base/budget.js';
import { at, now } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { EXIT } from '../lifecycle/exit-code.js';
import type { Cause, Stop, StopReason } from '../lifecycle/stop-reason.js';
import { decideSuite, type SuiteDecision } from '../lifecycle/suite-verdict.js';
import { hostSignals } from '../os/host/signals.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { describeProcesses, liveLines } from '../run/describe.js';
import type { Lend } from '../run/owner.js';
import type { NamedProcess } from '../run/report.js';
import type { Printer, StackHost } from '../stack/context.js';
import type { Environment } from '../stack/environment.js';
import { describeProblem, type UnparsedFile } from '../stack/file/plan.js';
import type { ServiceGroup } from '../stack/service/group.js';
import { Stack } from '../stack/stack.js';
import type { RunEvent } from '../store/streams/events.js';
import { stateOfTree } from '../tree/doing.js';
import type { Activity } from './activity.js';
import { SuiteContext } from './context.js';
import type { Display } from './reports/display.js';
import type { SuiteRequest } from './request.js';
import type { SuiteSummary } from './result.js';
import { Schedule } from './scenarios/schedule.js';
import { WithCommand } from './with.js';

export interface Conclusion {
  readonly summary: SuiteSummary;
  readonly stopReason: StopReason;
  readonly teardown: 'confirmed' | 'released' | 'pending';
  /** Spared processes that were still running after teardown. */
  readonly spared?: readonly NamedProcess[];
}

export interface Milestones {
  decided?(summary: SuiteSummary, willKeep: boolean): void;
  /** Publishes the result. The environment stays until `keptUntil`. */
  kept?(summary: SuiteSummary, keptUntil: string, services: ServiceGroup): Promise<void>;
  tearingDown?(): void;
}

/** What a caller in the run's own process gives beside the request. A detached run has no such caller. */
export interface Caller {
  readonly printer?: Printer;
  readonly display?: Display;
  /** The process exists for this one run. */
  readonly isDedicated?: boolean;
  readonly onEvent?: (event: RunEvent) => void;
  /** Called before anything is started, with the way to stop the run. */
  readonly onStart?: (stop: (cause: Cause) => void, run: SuiteRun) => void;
  /** Called in its place for a suite on other machines. */
  readonly onSpread?: (recording: Recording, warn: (message: string) => void) => void;
  readonly foreground?: Lend;
  /** Replaces the activity that the request asks for. */
  readonly activity?: (context: SuiteContext, stack: Stack) => Activity;
}

function activityOf(context: SuiteContext, stack: Stack, { activity, foreground }: Caller): Activity {
  if (activity) return activity(context, stack);
  const plan = context.request.with;
  return plan ? new WithCommand(context, stack, plan, foreground) : new Schedule(context, stack);
}

/** The time for the last kill. It is within the margin that the supervisor's own backstop leaves. */
const LAST_KILL_MS = 500;

/** Orders one suite run: scenarios, one verdict, perhaps a kept environment, and one teardown with one deadline. */
export class SuiteRun {
  readonly context: SuiteContext;
  readonly activity: Activity;
  readonly #stack: Stack;
  readonly #halt = new AbortController();
  readonly #timers: (() => void)[] = [];
  readonly #overrun: Promise<'overrun'>;
  readonly #released: Promise<StopReason>;
  /** Ends an environment that is kept, or held by `up()`. Called earlier, it prevents the keeping. */
  release!: (reason: StopReason) => void;
  #ringOverrun!: () => void;
  #stop: Stop | undefined;
  #deadline = Number.POSITIVE_INFINITY;
  #isReleased = false;
  #summary: SuiteSummary | undefined;
  #unparsed: readonly UnparsedFile[] = [];
  readonly #milestones: Milestones;

  constructor(request: SuiteRequest, host: StackHost, caller: Caller, milestones: Milestones = {}) {
    this.#milestones = milestones;
    this.context = new SuiteContext(request, host, this.#halt.signal, this.#checkDeadline);
    this.context.display = caller.display;
    this.#stack = new Stack(this.context);
    this.activity = activityOf(this.context, this.#stack, caller);
    this.#released = new Promise((resolve) => {
      this.release = (reason) => {
        this.#isReleased = true;
        resolve(reason);
      };
    });
    this.#overrun = new Promise((resolve) => {
      this.#ringOverrun = () => resolve('overrun');
    });
  }

  /** Before the verdict this cancels. After it, it only ends a kept environment. */
  stop(cause: Cause, reason: StopReason): void {
    this.release(reason);
    if (this.#summary !== undefined) return;
    if (cause === 'deadline_exceeded' && !this.#halt.signal.aborted) this.#tellWhatIsLive();
    this.#stop ??= { cause, reason };
    this.context.hasTimedOut = this.#stop.cause === 'deadline_exceeded';
    this.#beginTeardown();
  }

  #tellWhatIsLive(): void {
    const members = [...this.#stack.environments].flatMap(({ wiring }) => wiring.runner.members());
    const [line] = liveLines(stateOfTree(members, process.pid).processes, 'had');
    if (line) this.context.warn(`when the run's time was up, ${line}`);
  }

  readonly #checkDeadline = (): void => {
    if (this.#summary === undefined && now() >= this.#deadline) this.stop('deadline_exceeded', 'timeout');
  };

  #beginTeardown(): void {
    if (this.#halt.signal.aborted) return;
    const budget = new Budget(this.context.request.teardownTimeoutMs);
    void budget.spent.then(this.#ringOverrun);
    this.#timers.push(() => budget.close());
    this.#milestones.tearingDown?.();
    this.#halt.abort();
  }

  #announceFaults(): void {
    const { context } = this;
    for (const warning of context.request.warnings) context.warn(warning);
    this.#unparsed = context.request.unparsed.map(({ name, path, problems }) => ({
      name: context.safe(name),
      path: context.safe(path),
      problems: problems.map((problem) => ({ ...problem, message: context.safe(problem.message) })),
    }));
    for (const { name, path, problems } of this.#unparsed) {
      context.host.emit('file-error', { file: name, problems });
      for (const problem of problems) context.host.printer.print(describeProblem(path, problem));
    }
  }

  #decision(crashed: boolean): SuiteDecision {
    const { request, environmentErrors } = this.context;
    const evidence = {
      scenarios: this.activity.scenarios.map(({ result }) => result.verdict),
      environmentFailed: environmentErrors.length > 0,
      unparsedFile: request.unparsed.length > 0,
      cause: this.#stop?.cause ?? null,
      crashed,
    };
    const decision = decideSuite(evidence, request.gates);
    const commandsOwn = decision.exitCode === EXIT.scenarioFailed ? this.activity.commandReport?.exitCode : undefined;
    return { ...decision, exitCode: commandsOwn ?? decision.exitCode };
  }

  #summarize(crashed: boolean): SuiteSummary {
    const { context } = this;
    const { request, host, startedAt, resources, environmentErrors, warnings } = context;
    const scenarios = this.activity.scenarios.map((scenario) => scenario.snapshot());
    return {
      ...{ id: host.id, name: context.safe(request.name), ...this.#decision(crashed), cause: this.#stop?.cause },
      ...{ gates: request.gates, startedAt, durationMs: context.elapsedMs(), scenarioCount: scenarios.length },
      // Copies: what happens to a kept environment is no part of the result.
      ...{ scenarios, resources: structuredClone(resources), environmentErrors: [...environmentErrors] },
      ...{ unparsed: this.#unparsed, warnings },
    };
  }

  /** What the reports should say if the run is killed now. Before its verdict, that is as after any crash. */
  readonly snapshot = (): SuiteSummary => ({ ...(this.#summary ?? this.#summarize(true)), unfinished: true });

  /** Reaches the verdict. Later calls return the same one, whatever `crashed` says. */
  decide(crashed: boolean, willKeep = false): SuiteSummary {
    if (this.#summary !== undefined) return this.#summary;
    const { context } = this;
    const { host } = context;
    const unfinished = crashed ? 'the run broke off' : 'the run was cancelled';
    for (const scenario of this.activity.scenarios) scenario.end('INCONCLUSIVE', unfinished);
    this.#summary = this.#summarize(crashed);
    context.display?.decided(this.#summary, (message) => context.warn(message));
    this.#milestones.decided?.(this.#summary, willKeep);
    if (this.activity.announce) this.activity.announce(this.#summary);
    else if (this.#stop?.cause === 'deadline_exceeded') host.printer.print('the run timed out', 'INCONCLUSIVE');
    return this.#summary;
  }

  /** A run keeps its one environment, unless that never came up or has lost a service. */
  #canKeep(): boolean {
    const [environment] = this.#stack.environments;
    return (
      environment?.topology !== undefined && environment.fault?.resource === undefined && !this.#halt.signal.aborted
    );
  }

  async #reachVerdict(): Promise<StopReason> {
    const { keepMs, files } = this.context.request;
    // First, because even a scenario's name is scrubbed.
    await this.#stack.resolveSecrets(files);
    this.#announceFaults();
    await this.activity.run(this.#released);
    const canKeep = this.#canKeep();
    // As for a command, work that had ended by itself keeps its result, unless a signal may be what ended it.
    if (this.activity.isComplete && !hostSignals.stopped) this.#stop = undefined;
    const summary = this.decide(false, canKeep && keepMs !== undefined && !this.#isReleased);
    if (!canKeep || keepMs === undefined) return this.#stop?.reason ?? 'finished';
    if (this.#isReleased) return this.#released;
    this.#timers.push(at(now() + keepMs, () => this.release('kept-expired')));
    const [{ group }] = [...this.#stack.environments] as [Environment];
    const keptUntil = new Date(Date.now() + keepMs).toISOString();
    // A disk that hangs must not hold the environment beyond its time.
    await Promise.race([this.#milestones.kept?.(summary, keptUntil, group), this.#released]);
    return this.#released;
  }

  async #work(): Promise<StopReason> {
    const { context } = this;
    const stopReason = await this.#reachVerdict().catch((error: unknown): StopReason => {
      context.warn(`internal error: ${messageOf(error)}`);
      this.decide(true);
      return 'internal-error';
    });
    this.#beginTeardown();
    await this.#stack.tearDown();
    return stopReason;
  }

  /** For a teardown that may have left something behind. The verdict stands, and no gate waives the exit code. */
  #unproven(stopReason: StopReason): Conclusion {
    return { summary: { ...this.decide(true), exitCode: EXIT.inconclusive }, stopReason, teardown: 'pending' };
  }

  /** The result of a run that the backstop has cut short. */
  backstop(): Conclusion {
    return this.#unproven('backstop');
  }

  async run(): Promise<Conclusion> {
    const { context } = this;
    const { timeoutMs } = context.request;
    if (timeoutMs !== undefined) {
      this.#deadline = now() + timeoutMs;
      this.#timers.push(at(this.#deadline, this.#checkDeadline));
    }
    try {
      const stopReason = await Promise.race([this.#work(), this.#overrun]);
      if (stopReason !== 'overrun') {
        const spared = await context.spared.remaining();
        if (spared.length > 0) context.warn(`teardown: left ${describeProcesses(spared, 'spared')}`);
        if (context.teardownFailed) return { ...this.#unproven(stopReason), spared };
        return {
          summary: this.decide(false),
          stopReason,
          teardown: spared.length > 0 ? 'released' : 'confirmed',
          spared,
        };
      }
      const conclusion = this.backstop();
      context.failTeardown('it ran out of time, and what was left is being killed');
      await settlesWithin(LAST_KILL_MS, this.#stack.kill());
      return conclusion;
    } finally {
      context.hasConcluded = true;
      for (const disarm of this.#timers) disarm();
    }
  }
}
