import { onAbort } from '../base/abort.js';
import { now, settlesBy } from '../base/clock.js';
import { durationInWords } from '../base/wording.js';
import type { LookupOptions } from '../options/command.js';
import { DEFAULT_GRACE_MS } from '../options/command.js';
import type { Conditions } from '../options/readiness.js';
import { platform } from '../os/platform.js';
import type { LogWriter } from '../output/log/writer.js';
import type { LabelledSource } from '../output/text/labelled.js';
import type { LineScanner } from '../output/text/lines.js';
import { bufferingHint, describeTreeState } from '../ready/not-ready.js';
import type { Probe } from '../ready/readiness.js';
import { awaitReady, type RunView } from '../ready/readiness.js';
import type { Hosting } from '../run/hosting.js';
import type { Usage } from '../run/report.js';
import type { RunChild } from '../run/terminal/terminal.js';
import { stateOfTree } from '../tree/doing.js';
import type { StackContext } from './context.js';
import type { CommandPlan, ServicePlan } from './file/plan.js';
import { hasConditions } from './file/plan.js';
import { CommandOutput, logAndShow, type OutputTarget } from './output.js';
import type { EnvironmentFault } from './result.js';
import { runTask } from './task.js';
import type { Wiring } from './wiring.js';

const LAST_LINES = 20;
/** A stack shows only the last lines, and output that is kept in so little is not searched for errors. */
const STACK_OUTPUT_BYTES = 48 * 1024;

/** How an attempt ended. Its message continues "service NAME ...". */
export interface End extends EnvironmentFault {
  readonly exitCode?: number;
  readonly usage?: Usage;
}

/** A service as a process or as a container. */
export interface Instance {
  /** Makes what must exist before `commandFor` and `start`. */
  create?(): Promise<void>;
  /** Resolves once it is running, with no output passed on yet. */
  start(output: Pick<Hosting, 'sink' | 'beforeLastRead'>): void | Promise<void>;
  /** Resolves after its last output. Call it after `start`. */
  ending(): Promise<End>;
  /** The leader of a process's tree, until that tree is gone. */
  pid?(): number | undefined;
  /** The process that takes its input, until its tree is gone. */
  child?(): RunChild | undefined;
  /** False as soon as it is known to be ending. With `ask`, it may ask the container engine. */
  isAlive(ask: boolean): boolean | Promise<boolean>;
  members(): readonly number[];
  /** So far. */
  peakMemoryBytes?(): number | null;
  /** How the host runs one of the service's own commands: `ready.command` or `stop`. */
  commandFor(command: CommandPlan): { readonly command: CommandPlan; readonly options: LookupOptions };
  probes(ready: Conditions): Promise<Probe[]>;
  /** Undoes `create` and `start`, however far they got, and says whether all of it is proven gone. */
  stop(): Promise<boolean>;
}

/** One life of a service, the same for a process and a container. */
export class Attempt {
  readonly #log: LogWriter | undefined;
  readonly #shown: LabelledSource | undefined;
  readonly #output: CommandOutput;
  /** Resolves with how the service ended. It is set once the service has started. */
  ending: Promise<End> | undefined;
  #scanner: LineScanner | undefined;
  readonly #context: StackContext;
  readonly #wiring: Wiring;
  readonly #plan: ServicePlan;
  readonly instance: Instance;

  constructor(
    context: StackContext,
    wiring: Wiring,
    plan: ServicePlan,
    instance: Instance,
    log: LogWriter | undefined,
  ) {
    this.#context = context;
    this.#wiring = wiring;
    this.#plan = plan;
    this.instance = instance;
    this.#log = log;
    const shown = context.host.show?.(plan.name);
    this.#shown = shown;
    const both = logAndShow(log, shown);
    const target: OutputTarget = {
      write(bytes, stream) {
        wiring.transcripts.add(plan.name, bytes);
        return both.write(bytes, stream);
      },
    };
    this.#output = new CommandOutput(context.host.secrets, target, context.isLasting ? STACK_OUTPUT_BYTES : undefined);
  }

  pid(): number | undefined {
    return this.instance.pid?.();
  }

  /** Its head and tail, scrubbed and safe for a terminal. They are in memory, so a run that keeps no log has them too. */
  output(): string {
    return this.#output.text();
  }

  lastLines(): string {
    return this.output()
      .split(/(?<=\n)/)
      .slice(-LAST_LINES)
      .join('');
  }

  #endOutput(): void {
    this.#output.end();
    this.#shown?.end();
    // The next attempt starts a line of its own.
    if (this.#output.isMidLine && this.#context.isLasting) void this.#log?.write(Buffer.from('\n'), 'stdout');
  }

  /** Resolves with how it ended, unless the signal aborts first. Call it once it has started. */
  ended(signal: AbortSignal): Promise<End | undefined> {
    return new Promise((resolve, reject) => {
      if (signal.aborted) return resolve(undefined);
      const unlisten = onAbort(signal, () => resolve(undefined));
      this.ending?.then(resolve, reject).finally(unlisten);
    });
  }

  /** Resolves when it is ready or the signal aborts, or else with why it never will be. */
  async bringUp(signal: AbortSignal, onStart: () => void): Promise<End | undefined> {
    const wiring = this.#wiring;
    const plan = this.#plan;
    const { instance } = this;
    const { port: ports, url: urls, command, timeout: timeoutMs } = plan.ready;
    await instance.create?.();
    const check = command === undefined ? undefined : instance.commandFor(wiring.command(command));
    const probes = await instance.probes({
      ...plan.ready,
      port: ports.map((port) => (typeof port === 'number' || port === 'any' ? port : wiring.port(plan.name, port))),
      url: urls.map((url) => wiring.text(url)),
      command: check?.command,
    });
    if (signal.aborted) return undefined;
    await instance.start(this.#output.hosting({ sink: (chunk, stream) => void this.#scanner?.push(chunk, stream) }));
    this.ending = instance.ending().finally(() => this.#endOutput());
    onStart();
    if (plan.life?.oneShot) return this.ended(signal).then((end) => (end?.exitCode === 0 ? undefined : end));
    // In a stack, a command that is over at once has still run. Only one that could not be launched has no pid.
    if (this.#context.isLasting && !hasConditions(plan) && (plan.image ?? this.pid()) !== undefined) return undefined;
    const terminal = instance.child?.()?.terminal;
    const view: RunView = {
      fullScreen: terminal && (async () => terminal.display.readIfFull(this.#context.host.secrets)),
      members: instance.members,
      ended: this.ending,
      secrets: this.#context.host.secrets,
      commandOptions: check?.options,
      launch: wiring.runner.launch,
      output: (scanner) => {
        this.#scanner = scanner;
      },
    };
    const readiness = await awaitReady(probes, view, { timeoutMs, signal });
    this.#scanner = undefined;
    if (signal.aborted) return undefined;
    if (readiness.state === 'ended' || !instance.isAlive(false)) {
      const end = await this.ending;
      return end.detail === undefined ? { ...end, message: `${end.message} before it was ready` } : end;
    }
    if (readiness.state === 'ready') return undefined;
    const waiting = readiness.probes.filter(({ ready }) => !ready).map(({ probe, saw }) => `${probe}: ${saw}`);
    const members = instance.members().flatMap((pid) => platform.inspect(pid) ?? []);
    const tree = stateOfTree(members, process.pid, this.#output.text());
    const hint = !tree.waiting?.prompt && bufferingHint(readiness, false);
    const detail = [...waiting, ...(hint ? [hint] : []), ...describeTreeState(tree)].join('\n');
    return { message: `was not ready within ${durationInWords(timeoutMs)}`, detail };
  }

  /** Runs its `stop` command, gives that the grace period to take effect, and then sends the stop signal. */
  async stop(): Promise<boolean> {
    const wiring = this.#wiring;
    const plan = this.#plan;
    const context = this.#context;
    const { instance, ending } = this;
    if (plan.stop !== undefined && ending !== undefined && instance.isAlive(false)) {
      const { command, options } = instance.commandFor(wiring.command(plan.stop));
      const { verdict, message, output } = await runTask(context, wiring.runner, command, options);
      // A command inside a container dies with the container that it has stopped.
      if (verdict === 'PASS' || (plan.image !== undefined && !(await instance.isAlive(true)))) {
        await settlesBy(now() + (plan.options.grace ?? DEFAULT_GRACE_MS), ending);
      } else
        context.failTeardown(`the stop command of ${plan.name} ${message}${output ? `\n${output.trimEnd()}` : ''}`);
    }
    const isGone = await instance.stop();
    // The last bytes reach the log only with the ending.
    await ending;
    return isGone;
  }
}
