import { onAbort } from '../base/abort.js';
import { Budget } from '../base/budget.js';
import { at, now } from '../base/clock.js';
import { messageOf, Refusal } from '../base/errors.js';
import { decideExitCode } from '../lifecycle/exit-code.js';
import { decideOutcome, decideStopReason, type Evidence } from '../lifecycle/outcome.js';
import {
  advance,
  answerToCancel,
  type CancelAnswer,
  type Cancellation,
  INITIAL_LIFECYCLE,
  type Lifecycle,
  type LifecycleEvent,
  type Phase,
} from '../lifecycle/phases.js';
import { type Cause, LIMIT_REASONS, STOP_REASON_OF, type Stop, type StopReason } from '../lifecycle/stop-reason.js';
import type { Input, RunOptions } from '../options/command.js';
import { hostSignals } from '../os/host/signals.js';
import { platform } from '../os/platform.js';
import { signalNumber } from '../os/signals.js';
import type { ExitStatus, ProcessRecord } from '../os/types.js';
import { Capture } from '../output/capture.js';
import { explainLaunchFailure } from '../tree/launch.js';
import { KILL_MARGIN_MS, type TreeReport } from '../tree/tree.js';
import { Execution, NOT_STARTED } from './execution.js';
import type { Hosting } from './hosting.js';
import { mintRunId } from './id.js';
import { claimInput } from './input/input.js';
import { makePlan, type RunPlan } from './options/plan.js';
import type { RunFault, RunReport } from './report.js';
import type { RunChild } from './terminal/terminal.js';

/** Starts a command with the CLI's own streams, terminal and descriptors, and resolves when it has given them back. */
export type Lend = (start: (lent: Hosting, input?: Input) => Owner) => Promise<RunReport>;

const TIMEOUT: Stop = { cause: 'deadline_exceeded', reason: 'timeout' };

/** Orders one run's phases, accepts its cancellation and commits its outcome, whoever hosts it. */
export class Owner {
  readonly id: string;
  /** Never rejects. */
  readonly done: Promise<RunReport>;
  readonly #began = now();
  readonly #errors: RunFault[] = [];
  /** Each removes a timer or a listener, once the outcome is committed. */
  readonly #undo: (() => void)[] = [];
  #state: Lifecycle = INITIAL_LIFECYCLE;
  #plan: RunPlan | undefined;
  #execution: Execution | undefined;
  #statusWithoutExecution: ExitStatus = NOT_STARTED;
  #deadline = Number.POSITIVE_INFINITY;
  #preparing: Promise<void> | undefined;
  #liveAtTimeout: RunReport['liveAtTimeout'];
  #refused = false;
  #faulted = false;
  #stoppedByFault = false;
  #publish!: (report: RunReport) => void;
  readonly #hosting: Hosting;

  constructor(file: string, args: readonly string[], options: RunOptions, hosting: Hosting = {}) {
    this.#hosting = hosting;
    this.id = hosting.id ?? mintRunId();
    this.done = new Promise((resolve) => {
      this.#publish = resolve;
    });
    try {
      this.#undo.push(claimInput(options?.input));
      if (hosting.refusal) throw hosting.refusal;
      this.#plan = makePlan(file, args, options);
      this.#prepare(this.#plan);
    } catch (error) {
      this.#failToPrepare(error);
    }
  }

  get phase(): Phase {
    return this.#state.phase;
  }

  /** The launched command, for a host that writes to it, resizes its terminal or closes a pipe. */
  get child(): RunChild | undefined {
    return this.#execution?.child;
  }

  get takesInput(): boolean {
    return this.#plan?.stdinOpen ?? false;
  }

  /** Undefined when the options were refused. */
  get plan(): RunPlan | undefined {
    return this.#plan;
  }

  /** Sends a signal to the command alone, and says whether it was there to get it. */
  signal(name: string): boolean {
    if (platform.lacksSignals) throw new Refusal('Windows has no signals: use cancel, or send', 'unavailable');
    const command = this.phase === 'finished' ? null : this.child?.identity();
    return Boolean(command && platform.killProcess(command, name));
  }

  /** The most that the tree is known to have had so far. */
  get peakMemoryBytes(): number | null {
    return this.#execution?.accounting.used.peakMemoryBytes ?? null;
  }

  /** What has been captured so far. */
  printed(): Pick<RunReport, 'stdout' | 'stderr'> | undefined {
    return this.#execution?.output.report();
  }

  members(since?: number): readonly ProcessRecord[] {
    return this.phase === 'finished' ? [] : (this.#execution?.guarded.members(since) ?? []);
  }

  /** False once the run has ended, even if the host has been too busy to hear of that. */
  isRunning(): boolean {
    if (this.phase === 'running') this.#callHost(() => this.#execution?.lookForEnd());
    return this.phase === 'running';
  }

  /** A request that is too late for the outcome still ends the wait for leftovers. */
  cancel(cause: Cause, reason: StopReason = STOP_REASON_OF[cause]): CancelAnswer {
    const hasEnded = !this.isRunning() && this.phase === 'finalizing';
    // If the deadline has passed and its timer has not yet fired, the timeout is the cause and this request is not.
    const stop = !hasEnded && now() >= this.#deadline ? TIMEOUT : { cause, reason };
    const bySignal = hostSignals.stopped && cause !== 'deadline_exceeded';
    const cancellation: Cancellation = { type: 'cancel', stop, bySignal };
    const answer = answerToCancel(this.#state, cancellation);
    // An idle timeout that comes after the command's end must not shorten the time that its leftovers get.
    if (answer === 'accepted' || reason !== 'idle-timeout') this.#execution?.stopWaiting();
    this.#apply(cancellation);
    return answer;
  }

  /** Records a failure of supervision, and stops the tree. */
  fail(stage: RunFault['stage'], message: string): void {
    if (this.phase === 'finished') return;
    this.#faulted = true;
    this.#stoppedByFault ||= this.phase !== 'finalizing';
    this.#errors.push({ stage, message });
    this.#apply({ type: 'ended' });
    this.#execution?.stopWaiting();
  }

  #apply(event: LifecycleEvent): void {
    const before = this.phase;
    this.#state = advance(this.#state, event);
    if (this.phase === before) return;
    if (this.phase === 'finalizing')
      void this.#finalize(new Budget((this.#plan?.policy.graceMs ?? 0) + KILL_MARGIN_MS));
    this.#callHost(() => this.#hosting.onPhase?.(this.phase));
  }

  #callHost(call: () => void): void {
    try {
      call();
    } catch (error) {
      this.fail('supervision', messageOf(error));
    }
  }

  #checkDeadline(): void {
    if (now() >= this.#deadline) this.cancel('deadline_exceeded');
  }

  #watchForCancellation({ timeout: timeoutMs, signal }: RunPlan): void {
    if (timeoutMs !== undefined) {
      this.#deadline = this.#began + timeoutMs;
      this.#undo.push(at(this.#deadline, () => this.#checkDeadline()));
    }
    if (signal === undefined) return;
    if (signal.aborted) this.cancel('user_request');
    else this.#undo.push(onAbort(signal, () => this.cancel('user_request')));
  }

  #prepare(plan: RunPlan): void {
    this.#watchForCancellation(plan);
    if (this.phase !== 'preparing') return;
    const execution = new Execution(this.#hosting.boundaryName ?? this.id, plan, this.#hosting, {
      ended: () => this.#apply({ type: 'ended' }),
      idle: () => this.cancel('deadline_exceeded', 'idle-timeout'),
      fault: (stage, message) => this.fail(stage, message),
    });
    this.#execution = execution;
    execution.checkLimits();
    const failHook = (error: unknown): void => this.fail('launch', messageOf(error));
    try {
      const preparing = this.#hosting.beforeLaunch?.(execution.guarded.cleanup);
      if (preparing === undefined) this.#launch(execution);
      else this.#preparing = preparing.then(() => this.#launch(execution), failHook);
    } catch (error) {
      failHook(error);
    }
  }

  #failToPrepare(error: unknown): void {
    if (error instanceof Refusal || this.#plan === undefined) {
      this.#refused = true;
      this.#errors.push({
        stage: 'options',
        code: error instanceof Refusal ? error.code : 'bad_option',
        message: messageOf(error),
      });
    } else {
      const problem = explainLaunchFailure(error, this.#plan.command, 'setup');
      this.#statusWithoutExecution = { ...NOT_STARTED, termination: { kind: 'launch_failed', ...problem } };
    }
    this.#apply({ type: 'ended' });
  }

  #launch(execution: Execution): void {
    this.#apply({ type: 'prepared' });
    // The deadline's timer may be late, and a launch cannot be undone.
    this.#checkDeadline();
    if (this.phase !== 'starting') return;
    if (!execution.launch()) {
      this.#apply({ type: 'ended' });
      return;
    }
    this.#callHost(() => execution.guarded.announceLeader());
    // Whatever has failed since, the host must hear that the command ran.
    this.#callHost(() => this.#hosting.onLaunch?.(execution.guarded.cleanup));
    this.#apply({ type: 'launched' });
  }

  async #finalize(budget: Budget): Promise<void> {
    // Lets the caller that ended the run return first: it may be an observer in the middle of a read.
    await undefined;
    if (this.#preparing !== undefined) await budget.covers(this.#preparing);
    if (this.#state.stop?.cause === 'deadline_exceeded') await this.#noteWhatIsLive();
    const tree = await this.#execution?.finalize(budget, () => this.#state.stop !== null || this.#faulted);
    await hostSignals.catchUp();
    const status = this.#execution?.status ?? this.#statusWithoutExecution;
    try {
      const hook = this.#hosting.beforeCommit?.(status.termination);
      if (hook !== undefined && !(await budget.covers(hook))) this.fail('cleanup', 'finalization ran out of time');
    } catch (error) {
      this.fail('cleanup', messageOf(error));
    }
    budget.close();
    this.#commit(status, tree ?? { boundary: null, empty: true, stopped: [], spared: [], survivors: [] });
  }

  async #noteWhatIsLive(): Promise<void> {
    try {
      const { stateOfOwner } = await import('./doing.js');
      const look = (since?: number): RunReport['liveAtTimeout'] =>
        stateOfOwner({ members: () => this.members(since), printed: () => this.printed() }).processes;
      this.#liveAtTimeout = await (this.#execution?.guarded.tree.paced(look) ?? look());
    } catch {
      // This only explains, and must not keep the tree from being stopped.
    }
  }

  #commit({ termination }: ExitStatus, tree: TreeReport): void {
    for (const undo of this.#undo) this.#callHost(undo);
    this.#apply({ type: 'committed' });
    const outOfMemory = this.#execution?.oom.endedCommand ? 'out-of-memory' : undefined;
    // systemd answers an OOM kill by stopping the whole unit. That shutdown is the effect, and not the cause.
    const stop = outOfMemory && this.#state.stop?.cause === 'owner_shutdown' ? null : this.#state.stop;
    const cause = stop?.cause ?? null;
    const { limits, used = { cpuMs: null, peakMemoryBytes: null } } = this.#execution?.accounting ?? {};
    const evidence: Evidence = {
      cause,
      termination,
      refused: this.#refused,
      faulted: this.#faulted,
      treeEmpty: tree.empty,
      limit: limits?.passed ? LIMIT_REASONS[limits.passed.limit] : undefined,
      leaked: this.#execution?.hasLeaked(tree),
    };
    const reason = evidence.limit ?? outOfMemory ?? (evidence.leaked && !this.#faulted ? 'leftovers' : undefined);
    const outcome = decideOutcome(evidence);
    const output = this.#execution?.output.report() ?? {
      stdout: new Capture(0).report(),
      stderr: new Capture(0).report(),
      witnesses: [],
    };
    this.#publish(
      Object.freeze({
        id: this.id,
        outcome,
        ...(cause !== null && { cause }),
        stopReason: decideStopReason(stop, termination, this.#stoppedByFault, reason),
        exitCode: decideExitCode(outcome, evidence, signalNumber),
        termination,
        ...output,
        tree,
        ...(this.#liveAtTimeout && { liveAtTimeout: this.#liveAtTimeout }),
        usage: { wallMs: now() - this.#began, ...used },
        ...(limits && { limits }),
        errors: this.#errors,
      }),
    );
  }
}
