import type { Environment } from '../../stack/environment.js';
import type { Stack } from '../../stack/stack.js';
import { runTask } from '../../stack/task.js';
import type { Activity } from '../activity.js';
import type { SuiteContext } from '../context.js';
import { closingSummary, oneLine } from '../reports/narration.js';
import type { SuiteSummary } from '../result.js';
import { scenarioHooks } from './hooks.js';
import { withNeededServices } from './needs.js';
import { Scenario } from './scenario.js';
import { Scheduler } from './scheduler.js';
import type { SelectedFile } from './select.js';

/** One environment and what runs in it. They are numbered in the order of declaration. */
interface Job {
  readonly number: number;
  readonly file: SelectedFile;
  readonly scenarios: readonly Scenario[];
}

/** Works through a suite's environments and scenarios, up to the verdict. */
export class Schedule implements Activity {
  readonly scenarios: Scenario[] = [];
  readonly logsProgress = true;
  readonly #context: SuiteContext;
  readonly #stack: Stack;
  readonly #scheduler: Scheduler;
  #ended = 0;
  #wasResetCancelled = false;

  constructor(context: SuiteContext, stack: Stack) {
    this.#context = context;
    this.#stack = stack;
    this.#scheduler = new Scheduler(context.halt, context.request.bail);
  }

  get isComplete(): boolean {
    const { scenarios } = this;
    return scenarios.length > 0 && scenarios.every(({ isComplete }) => isComplete) && !this.#wasResetCancelled;
  }

  #jobs(): Job[] {
    const context = this.#context;
    const hooks = scenarioHooks(context);
    const jobs: Job[] = [];
    for (const file of context.request.files) {
      const groups = context.request.parallel === undefined ? [file.scenarios] : file.scenarios.map((one) => [one]);
      for (const plans of groups) {
        const number = jobs.length + 1;
        const scenarios = plans.map((plan) => new Scenario(context, plan, file.name, number, hooks));
        for (const scenario of scenarios) this.scenarios.push(scenario);
        jobs.push({ number, file: withNeededServices(file, plans), scenarios });
      }
    }
    return jobs;
  }

  async #reset({ reset, env = {} }: SelectedFile, environment: Environment): Promise<void> {
    const context = this.#context;
    const { wiring, signal } = environment;
    if (reset === undefined || signal.aborted) return;
    const options = { ...wiring.lookup(reset.cwd, env, reset.env), ...reset.options, signal };
    const command = wiring.command(reset.run);
    const { verdict, message, output } = await runTask(context, wiring.runner, command, options, context.outputLimit);
    this.#wasResetCancelled ||= verdict !== 'PASS' && signal.aborted;
    await environment.noticeDeaths(verdict !== 'PASS');
    if (verdict !== 'PASS') environment.fail({ message: `reset ${message}`, detail: output });
  }

  async #runJob({ file, scenarios }: Job, environment: Environment): Promise<void> {
    const { request, host } = this.#context;
    for (const scenario of scenarios) {
      host.printer.count?.(this.#ended, this.scenarios.length);
      if (this.#scheduler.hasBailed && !environment.fault) return;
      if (environment.fault) scenario.end('ENV_ERROR', environment.fault.message);
      else if (!environment.signal.aborted) {
        const done = host.printer.busy?.(oneLine(scenario.result.name));
        await scenario.run(environment);
        this.#scheduler.noteVerdict(scenario.result.verdict);
        const isLast = scenario === scenarios.at(-1) || this.#scheduler.hasBailed;
        if (request.keepMs === undefined || !isLast) await this.#reset(file, environment);
        done?.();
      }
      if (environment.fault) this.#scheduler.noteVerdict('ENV_ERROR');
      this.#ended++;
    }
  }

  async run(): Promise<void> {
    const { request } = this.#context;
    const jobs = this.#jobs();
    let unfinished = jobs.length;
    const scheduler = this.#scheduler;
    await scheduler.run(
      jobs.values(),
      Array.from({ length: request.parallel ?? 1 }, () => ({})),
      async (job) => {
        const environment = await this.#stack.bringUp(job.file, job.number);
        await this.#runJob(job, environment);
        // An environment that ends before the run does has the teardown budget to itself.
        if (--unfinished > 0 && !scheduler.closed.aborted)
          await this.#stack.retire(environment, request.teardownTimeoutMs);
      },
    );
    if (!scheduler.hasBailed) return;
    for (const scenario of this.scenarios) scenario.end('INCONCLUSIVE', 'not run, since another scenario did not pass');
  }

  announce(summary: SuiteSummary): void {
    const { host, request } = this.#context;
    host.printer.print(closingSummary(summary, request.declaredCount), summary.verdict);
  }
}
