import type { Input, StartOptions } from '../options/command.js';
import type { Hosting } from '../run/hosting.js';
import type { Lend, Owner } from '../run/owner.js';
import type { RunReport } from '../run/report.js';
import { type CommandPlan, LONE_SERVICE } from '../stack/file/plan.js';
import { CommandOutput } from '../stack/output.js';
import type { Runner } from '../stack/runner.js';
import type { Stack } from '../stack/stack.js';
import { concludeTask, type TaskResult } from '../stack/task.js';
import { indented } from '../stack/wording.js';
import type { Activity } from './activity.js';
import type { SuiteContext } from './context.js';
import type { WithPlan } from './request.js';
import type { ScenarioResult } from './result.js';
import { Scenario, type StepAttempt } from './scenarios/scenario.js';

/** `runhold with`: one service and one command. Events and reports show the command as a scenario of one step. */
export class WithCommand implements Activity {
  readonly scenarios: Scenario[] = [];
  /** The log is the command's own. */
  readonly logsProgress = false;
  commandReport: RunReport | undefined;
  readonly #context: SuiteContext;
  readonly #stack: Stack;
  readonly #plan: WithPlan;
  readonly #foreground: Lend | undefined;

  constructor(context: SuiteContext, stack: Stack, plan: WithPlan, foreground: Lend | undefined) {
    this.#context = context;
    this.#stack = stack;
    this.#plan = plan;
    this.#foreground = foreground;
  }

  get isComplete(): boolean {
    return this.scenarios[0]?.isComplete ?? false;
  }

  /** Unlike a step's, its streams stay apart, as under `run`. */
  async #runCommand(
    runner: Runner,
    command: CommandPlan,
    options: StartOptions,
    attempt: StepAttempt,
  ): Promise<TaskResult> {
    const { secrets, recording } = this.#context.host;
    const output = new CommandOutput(secrets, recording?.log);
    attempt.onOutput(output);
    const start = (lent: Hosting, input?: Input): Owner =>
      runner.command(command, { ...options, input }, output.hosting(lent));
    const report = await (this.#foreground?.(start) ?? start({}).done);
    return concludeTask(this.#context, report, output, options.timeout);
  }

  async run(): Promise<void> {
    const { service, command } = this.#plan;
    const { name, cwd } = this.#context.request;
    const steps = [{ run: command, cwd, env: service.env, options: {}, retries: 0 }];
    const scenario = new Scenario(this.#context, { id: 's1', name: 'command', tags: [], env: {}, steps }, name, 1, {
      runStep: (...args) => this.#runCommand(...args),
      attempted: (report) => {
        this.commandReport = report;
      },
    });
    this.scenarios.push(scenario);
    if (this.#context.halt.aborted) return;
    const environment = await this.#stack.bringUp({ name, directory: cwd, services: [service] });
    if (environment.fault) scenario.end('ENV_ERROR', environment.fault.message);
    else if (!environment.signal.aborted) await scenario.run(environment);
    this.#explain(scenario.result, environment.group.services.get(service.name)?.attempt?.lastLines() ?? '');
  }

  /** A service that failed has had its output shown, and whoever cancels the command needs no reason for its end. */
  #explain({ verdict, startMs }: ScenarioResult, lastLines: string): void {
    const { host, halt } = this.#context;
    const wasCancelled = halt.aborted && !this.#context.hasTimedOut;
    if (verdict === 'PASS' || verdict === 'ENV_ERROR' || startMs === undefined || wasCancelled) return;
    const lines = indented(lastLines, `${LONE_SERVICE} | `);
    if (lines) host.printer.print(`the service's last output was:${lines}`);
  }
}
