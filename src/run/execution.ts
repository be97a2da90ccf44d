import { type Budget, settlesWithin } from '../base/budget.js';
import { now } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { Child, ChildListener, ExitStatus, OutputMode, StreamName } from '../os/types.js';
import { automaticBoundaries } from '../tree/boundaries.js';
import { type Guarded, GuardedTree, type TreeRequest } from '../tree/guarded-tree.js';
import { explainLaunchFailure, type Stdio } from '../tree/launch.js';
import type { TreeReport } from '../tree/tree.js';
import { Accounting } from './accounting.js';
import { BackgroundServer } from './background-server.js';
import type { Hosting } from './hosting.js';
import { feedInput } from './input/input.js';
import { letLeftoversFinish } from './leftovers.js';
import { OomEvidence } from './oom.js';
import type { RunPlan } from './options/plan.js';
import { isDirect, wantsTerminal } from './options/wiring.js';
import { OutputFlow } from './output.js';
import type { RunFault } from './report.js';
import type { RunChild } from './terminal/terminal.js';

/** The command's exit status comes soon after its death, and is waited for this long even if the budget has run out. */
const STATUS_PATIENCE_MS = 200;

const terminals = (): typeof import('./terminal/terminal.js') => require('./terminal/terminal.js');
const wiring = (): typeof import('./streams/wiring.js') => require('./streams/wiring.js');

export interface ExecutionEvents {
  /** The command has ended, and with `leftovers: "wait"` its tree too. Or the tree has passed a limit. */
  ended(): void;
  idle(): void;
  fault(stage: RunFault['stage'], message: string): void;
}

/** A file, or one of the host's own streams, replaces its entry at the launch. */
function stdioFor(plan: RunPlan, hosting: Hosting, sharesTerminal: boolean): Stdio {
  const outputOf = (stream: StreamName): OutputMode =>
    plan.wiring[stream] === 'ignore' ? 'ignore' : (hosting[stream] ?? 'pipe');
  return {
    stdin: hosting.stdin ?? (plan.input === undefined && !plan.stdinOpen ? 'closed' : 'pipe'),
    stdout: outputOf('stdout'),
    stderr: plan.stderr === 'stdout' ? 'merge' : outputOf('stderr'),
    terminal: plan.pty ?? hosting.terminal ?? (sharesTerminal ? 'host' : 'none'),
    user: plan.user,
    passedDescriptors: hosting.passedDescriptors ?? [],
  };
}

const guardOne = (request: TreeRequest): Guarded => new GuardedTree(request);

export const NOT_STARTED: ExitStatus = { termination: { kind: 'not_started' }, cpuMs: null, peakMemoryBytes: null };

/** The working parts of one run, and the evidence that they gather. The owner decides when each is used. */
export class Execution {
  readonly guarded: Guarded;
  readonly output: OutputFlow;
  readonly accounting: Accounting;
  readonly oom = new OomEvidence();
  child: RunChild | undefined;
  status: ExitStatus = NOT_STARTED;
  #exited: Promise<void> | undefined;
  #isFinalizing = false;
  #hasStoppedWaiting = false;
  #waitingForLeftovers: Promise<void> | undefined;
  #server: BackgroundServer | undefined;
  /** By pid. It is set once leftovers are to be stopped under `leftovers: "fail"`. */
  #leftoverPorts: Map<number, number[]> | undefined;
  /** Ends the wait for a slow observer. */
  #onStopWaiting: (() => void) | undefined;
  readonly #releaseTerminal: (() => Promise<void>) | undefined;
  readonly #plan: RunPlan;
  readonly #hosting: Hosting;
  readonly #events: ExecutionEvents;

  constructor(name: string, plan: RunPlan, hosting: Hosting, events: ExecutionEvents) {
    this.#plan = plan;
    this.#hosting = hosting;
    this.#events = events;
    this.output = new OutputFlow(plan, hosting.sink, {
      idle: events.idle,
      observerFailed: (error) => events.fault('output', `the output observer failed: ${messageOf(error)}`),
    });
    this.accounting = new Accounting(plan.limits, hosting, () => this.status);
    const prefersCgroup = hosting.prefersCgroup === true || plan.limits !== undefined;
    this.#releaseTerminal = wantsTerminal(plan.stdio, plan.wiring) ? wiring().shareTerminal() : undefined;
    try {
      this.guarded = (hosting.guard ?? guardOne)({
        boundaries: plan.boundary === 'auto' ? automaticBoundaries(prefersCgroup) : [plan.boundary],
        name,
        adoptsOrphans: hosting.adoptsOrphans ?? false,
        limits: plan.limits,
        mayMoveHost: hosting.prefersCgroup,
        policy: plan.policy,
        stdio: stdioFor(plan, hosting, this.#releaseTerminal !== undefined),
        onCleanup: hosting.onCleanup,
      });
    } catch (error) {
      this.#releaseTerminal?.().catch(() => {});
      throw error;
    }
  }

  /** Throws a `Refusal` for a limit that nothing can enforce in this boundary. */
  checkLimits(): void {
    const { limits, boundary } = this.#plan;
    if (limits === undefined) return;
    const enforcer = require('../tree/limits/enforcer.js') as typeof import('../tree/limits/enforcer.js');
    enforcer.checkLimits(limits, boundary, this.guarded.boundary);
  }

  #launchWired(listener: ChildListener): Child {
    const plan = this.#plan;
    const launch = (descriptors?: Partial<Stdio>): Child => this.guarded.launch(plan.command, listener, descriptors);
    return Object.values(plan.wiring).some(isDirect) ? wiring().withDescriptors(plan.wiring, launch) : launch();
  }

  /** Says whether the command is running. If not, `status` says why. */
  launch(): boolean {
    let markExited: () => void;
    try {
      this.child = this.#launchWired({
        output: (chunk, stream) => {
          this.child?.terminal?.show(chunk);
          this.output.accept(chunk, stream);
        },
        fault: (error) => this.#events.fault('supervision', messageOf(error)),
        exit: (status) => {
          const termination = this.oom.explain(status.termination, this.guarded.boundary.identity);
          this.status = { ...status, termination };
          this.#exited = undefined;
          markExited();
          this.#afterExit();
        },
      });
    } catch (error) {
      const problem = explainLaunchFailure(error, this.#plan.command);
      this.status = { ...NOT_STARTED, termination: { kind: 'launch_failed', ...problem } };
      return false;
    }
    this.status = { ...NOT_STARTED, termination: { kind: 'unknown' } };
    this.#exited = new Promise((resolve) => {
      markExited = resolve;
    });
    const { pty, answerQueries } = this.#plan;
    if (pty) terminals().Terminal.attach(this.child, pty, answerQueries, () => this.guarded.members());
    this.output.attach(this.child);
    this.accounting.begin(this.guarded.boundary, {
      passed: () => {
        this.guarded.tree.denyGrace();
        this.stopWaiting();
        this.#events.ended();
      },
      fault: (error) => this.#events.fault('supervision', `the tree could not be sampled: ${messageOf(error)}`),
    });
    if (this.#plan.input !== undefined && this.child.stdin !== null) {
      feedInput(this.#plan.input, this.child.stdin, pty !== undefined).then(
        () => this.child?.terminal?.keepClosed(),
        (error) => this.#isFinalizing || this.#events.fault('input', `the input failed: ${messageOf(error)}`),
      );
    }
    return true;
  }

  /** Reports an end that has happened, without waiting for the event loop to bring the news. */
  lookForEnd(): void {
    this.child?.lookForExit();
    if (this.#waitingForLeftovers !== undefined && (this.guarded.tree.look() || this.#hasServerFailed()))
      this.#endWait();
  }

  /** Leftovers get no more time to finish by themselves, and a slow observer only what is left of the budget. */
  stopWaiting(): void {
    this.#hasStoppedWaiting = true;
    this.#onStopWaiting?.();
    this.guarded.tree.wake();
  }

  #afterExit(): void {
    const { termination } = this.status;
    const succeeded = termination.kind === 'exited' && termination.code === 0;
    if (this.#plan.leftovers !== 'wait' || this.#isFinalizing || (this.#hosting.waitsOnlyAfterSuccess && !succeeded)) {
      this.#events.ended();
      return;
    }
    if (succeeded && this.#hosting.isServer) this.#server = new BackgroundServer(this.guarded.tree);
    this.#waitingForLeftovers = this.guarded.tree
      .emptiesBy(Number.POSITIVE_INFINITY, () => this.#isFinalizing || this.#hasServerFailed())
      .then(() => this.#isFinalizing || this.#endWait())
      .catch((error) => this.#events.fault('supervision', messageOf(error)))
      .then(() => this.#server?.close());
  }

  /** A background server's failure ends the wait for leftovers, as the command's own failure would. */
  #hasServerFailed(): boolean {
    return this.#server?.review() === true && this.#hosting.waitsOnlyAfterSuccess === true;
  }

  #endWait(): void {
    const termination = this.#server?.ending();
    if (termination !== undefined) this.status = { ...this.status, termination };
    this.#events.ended();
  }

  #pauseBudgets(budget: Budget): () => void {
    const resumes = [budget.pause(), this.#hosting.pauseBudget?.()];
    return () => {
      for (const resume of resumes) resume?.();
    };
  }

  async #noteLeftovers(): Promise<void> {
    if (this.#plan.leftovers !== 'fail') return;
    const ports = await (await import('./left-behind.js')).portsOf(this.guarded.tree.live);
    this.#leftoverPorts = new Map([...(this.#leftoverPorts ?? []), ...ports]);
  }

  /** Whether its leftovers are all that fails the command. */
  hasLeaked({ stopped }: TreeReport): boolean {
    const { termination } = this.status;
    const succeeded = termination.kind === 'exited' && termination.code === 0;
    return succeeded && this.#leftoverPorts !== undefined && stopped.length > 0;
  }

  #withPorts(tree: TreeReport): TreeReport {
    const ports = this.#leftoverPorts;
    if (ports === undefined) return tree;
    const stopped = tree.stopped.map((one) => (ports.has(one.pid) ? { ...one, ports: ports.get(one.pid) } : one));
    return { ...tree, stopped };
  }

  /** `isCutShort`: the run is cancelled, has failed or has passed a limit, so that nothing is waited for or released. */
  async #settleTree(budget: Budget, isCutShort: () => boolean): Promise<void> {
    const { tree } = this.guarded;
    tree.wake();
    await this.#waitingForLeftovers;
    let checkReaders: (() => void) | undefined;
    if (!isCutShort()) {
      if (this.#plan.leftovers === 'leave') return tree.release();
      const isOver = (): boolean => this.#hasStoppedWaiting || isCutShort();
      const pauseBudgets = (): (() => void) => this.#pauseBudgets(budget);
      const beforeStop = (): Promise<void> => this.#noteLeftovers();
      const stdinPipe = this.child?.stdinPipe;
      await this.#attempt(async () => {
        checkReaders = await letLeftoversFinish({ tree, stdinPipe, isOver, pauseBudgets, beforeStop });
      });
      if (tree.report().empty) return;
      if (!isCutShort()) await tree.spareServers();
      await this.#attempt(beforeStop);
    }
    // If this process was stalled in the middle of the stop, the budget has time left.
    do await tree.stop(budget.endsAt);
    while (!tree.report().empty && now() < budget.endsAt);
    checkReaders?.();
  }

  /** The caller's observers take the last output at their own pace, until there is a request to stop. */
  async #awaitObservers(delivery: Promise<unknown>, budget: Budget): Promise<void> {
    if (this.output.hasOwnObserver && !this.#hasStoppedWaiting) {
      const resume = this.#pauseBudgets(budget);
      await new Promise<unknown>((resolve) => {
        this.#onStopWaiting = () => resolve(undefined);
        void delivery.then(resolve);
      });
      resume();
    }
    if (await budget.covers(delivery)) return;
    this.#events.fault('output', 'the output observer had not taken the last output by the end of finalization');
  }

  /** Reports a step's failure as a fault, so that the remaining steps of finalization still run. */
  async #attempt(step: () => unknown): Promise<void> {
    try {
      await step();
    } catch (error) {
      this.#events.fault('cleanup', messageOf(error));
    }
  }

  /** Empties the tree, then reads the pipes dry, then removes the boundary. */
  async finalize(budget: Budget, isCutShort: () => boolean): Promise<TreeReport> {
    this.#isFinalizing = true;
    this.oom.noteStop(this.#plan.policy);
    this.output.stopIdleTimer();
    this.child?.terminal?.stopTyping();
    const { accounting } = this;
    await this.#attempt(() => this.#settleTree(budget, () => isCutShort() || accounting.hasPassedLimit));
    await this.#attempt(() => accounting.finish(this.guarded.boundary));
    const tree = this.#withPorts(this.guarded.tree.report());
    if (!tree.empty) {
      this.#events.fault('cleanup', 'the tree could not be proven empty');
      // The members may have been beyond listing. The command itself is within reach, and so is its status.
      this.child?.kill?.();
    }
    if (this.#exited !== undefined)
      await settlesWithin(Math.max(budget.endsAt - now(), STATUS_PATIENCE_MS), this.#exited);
    await this.#attempt(async () => {
      this.#hosting.beforeLastRead?.();
      await this.output.finish(tree.spared.length > 0, (delivery) => this.#awaitObservers(delivery, budget));
    });
    if (this.#releaseTerminal) await this.#attempt(this.#releaseTerminal);
    await this.#attempt(() => this.guarded.dispose(tree.empty, budget.endsAt));
    return tree;
  }
}
