import type { Verdict } from '../../lifecycle/outcome.js';
import type { StartOptions } from '../../options/command.js';
import type { RunReport } from '../../run/report.js';
import type { Environment } from '../../stack/environment.js';
import type { CommandPlan, StepPlan } from '../../stack/file/plan.js';
import { expand } from '../../stack/file/references.js';
import type { CommandOutput } from '../../stack/output.js';
import type { Runner } from '../../stack/runner.js';
import type { TaskResult } from '../../stack/task.js';
import type { SuiteContext } from '../context.js';
import { oneLine } from '../reports/narration.js';
import type { AttemptResult, ScenarioResult, StepResult } from '../result.js';
import type { SelectedScenario } from './select.js';

const shown = (command: CommandPlan): string =>
  expand(
    typeof command === 'string'
      ? command
      : command.map((word) => (/^\S+$/.test(word) ? word : JSON.stringify(word))).join(' '),
    () => undefined,
  );

/** The attempt that is about to start. */
export interface StepAttempt {
  readonly scenario: ScenarioResult;
  readonly step: StepResult;
  /** Takes what will hold the attempt's output so far, for the reports. */
  onOutput(output: CommandOutput): void;
}

interface RunningAttempt {
  readonly step: StepResult;
  readonly startMs: number;
  output?: CommandOutput;
}

/** How a scenario's commands run, and who hears of them. */
export interface ScenarioHooks {
  began?(result: ScenarioResult): void;
  runStep(runner: Runner, command: CommandPlan, options: StartOptions, attempt: StepAttempt): Promise<TaskResult>;
  /** After each attempt that ended before the verdict. `title` names the scenario and the step. */
  attempted(report: RunReport, title: string): void;
  /** Only for a scenario that began. `lostService` is the one whose loss ended it. */
  ended?(result: ScenarioResult, lostService?: string): void;
}

/** One selected scenario. It has a result from the start, and exactly one `scenario-completed`. */
export class Scenario {
  readonly result: ScenarioResult;
  /** It ran to its end, so stopping the run has not changed its verdict. */
  isComplete = false;
  #wasCutShort = false;
  #ended = false;
  /** While it runs. */
  #environment: Environment | undefined;
  #running: RunningAttempt | undefined;
  readonly #context: SuiteContext;
  readonly #plan: SelectedScenario;
  readonly #hooks: ScenarioHooks;

  constructor(context: SuiteContext, plan: SelectedScenario, file: string, environment: number, hooks: ScenarioHooks) {
    this.#context = context;
    this.#plan = plan;
    this.#hooks = hooks;
    this.result = {
      id: plan.id,
      name: context.safe(plan.name),
      file: context.safe(file),
      line: plan.line,
      tags: plan.tags.map((tag) => context.safe(tag)),
      environment,
      verdict: 'INCONCLUSIVE',
      durationMs: 0,
      steps: plan.steps.map(({ name, run, line }, index) => ({
        name: name === undefined ? `step ${index + 1}` : context.safe(name),
        command: context.safe(shown(run)),
        line,
        attempts: [],
      })),
    };
  }

  #emit(type: string, fields: object): void {
    this.#context.host.emit(type, { scenarioId: this.result.id, environment: this.result.environment, ...fields });
  }

  /** Gives the scenario its verdict. Only the first call counts. */
  end(verdict: Verdict, message?: string, endMs = this.#context.elapsedMs()): void {
    if (this.#ended) return;
    this.#ended = true;
    const { result } = this;
    const { name, file, startMs } = result;
    const durationMs = startMs === undefined ? 0 : endMs - startMs;
    Object.assign(result, { verdict, message, durationMs });
    const environment = this.#environment;
    this.#environment = undefined;
    const printed = verdict === 'PASS' ? [] : (environment?.wiring.transcripts.inWindow() ?? []);
    environment?.wiring.transcripts.closeWindow();
    if (printed.length > 0) {
      result.serviceOutput = printed.map((one) => ({ ...one, output: this.#context.keepOutput(one.output) }));
    }
    this.#emit('scenario-completed', { name, file, verdict, message, durationMs: Math.round(durationMs) });
    if (startMs !== undefined) this.#hooks.ended?.(result, environment?.fault?.resource);
  }

  /** Its result, should the run be killed now. */
  snapshot(): ScenarioResult {
    const { result } = this;
    if (this.#ended) return result;
    if (result.startMs === undefined) return { ...result, message: 'had not started when this report was written' };
    const nowMs = this.#context.elapsedMs();
    const message = 'was still running when this report was written';
    const running = this.#running;
    const steps = result.steps.map((step): StepResult => {
      if (step !== running?.step) return step;
      const attempt: AttemptResult = {
        ...{ verdict: 'INCONCLUSIVE', startMs: running.startMs, durationMs: nowMs - running.startMs, message },
        ...{ termination: { kind: 'unknown' }, peakMemoryBytes: null, output: running.output?.text() },
      };
      return { ...step, attempts: [...step.attempts, attempt] };
    });
    const serviceOutput = this.#environment?.wiring.transcripts.inWindow();
    return { ...result, message, durationMs: nowMs - result.startMs, steps, serviceOutput };
  }

  async #attempt(environment: Environment, plan: StepPlan, step: number): Promise<TaskResult> {
    const context = this.#context;
    const { wiring, signal } = environment;
    const running: RunningAttempt = { step: this.result.steps[step - 1] as StepResult, startMs: context.elapsedMs() };
    const { startMs } = running;
    const { attempts, name } = running.step;
    const options = {
      ...wiring.lookup(plan.cwd, environment.file.env ?? {}, this.#plan.env, plan.env),
      leftovers: context.request.leftovers,
      ...plan.options,
      signal,
    };
    this.#running = running;
    const task = await this.#hooks.runStep(wiring.runner, wiring.command(plan.run), options, {
      scenario: this.result,
      step: running.step,
      onOutput: (output) => {
        running.output = output;
      },
    });
    this.#running = undefined;
    if (this.#ended) return task;
    const { report, verdict, message, output } = task;
    const durationMs = context.elapsedMs() - startMs;
    // A launch failure's own message names a path, which events and reports must not hold.
    const termination =
      report.termination.kind === 'launch_failed'
        ? { ...report.termination, message: message ?? '' }
        : report.termination;
    const { peakMemoryBytes } = report.usage;
    const kept =
      verdict === 'PASS'
        ? context.keepPassedOutput(running.output?.text() ?? '') || undefined
        : output && context.keepOutput(output);
    attempts.push({
      verdict,
      startMs,
      durationMs,
      termination,
      peakMemoryBytes,
      message,
      output: kept,
    });
    this.#emit('step-attempt', {
      step,
      attempt: attempts.length,
      verdict,
      termination,
      message,
      durationMs: Math.round(durationMs),
    });
    this.#hooks.attempted(report, `${oneLine(this.result.name)}, ${name}`);
    return task;
  }

  async #step(environment: Environment, plan: StepPlan, step: number): Promise<TaskResult> {
    const { name, attempts } = this.result.steps[step - 1] as StepResult;
    this.#emit('step-started', { step, name });
    let task: TaskResult;
    let wantsRetry: boolean;
    do {
      task = await this.#attempt(environment, plan, step);
      wantsRetry = task.verdict !== 'PASS' && task.verdict !== 'ENV_ERROR' && attempts.length <= plan.retries;
    } while (wantsRetry && !environment.signal.aborted);
    this.#wasCutShort ||= wantsRetry || task.report.cause === 'user_request';
    this.#emit('step-completed', { step, name, verdict: task.verdict, attempts: attempts.length });
    return task;
  }

  async run(environment: Environment): Promise<void> {
    const context = this.#context;
    const { result } = this;
    result.startMs = context.elapsedMs();
    this.#emit('scenario-started', { name: result.name, file: result.file, tags: result.tags });
    this.#environment = environment;
    environment.wiring.transcripts.openWindow();
    this.#hooks.began?.(result);
    let [verdict, message]: [Verdict, string | undefined] = ['PASS', undefined];
    for (const [index, plan] of this.#plan.steps.entries()) {
      const task = environment.signal.aborted ? undefined : await this.#step(environment, plan, index + 1);
      if (task?.verdict === 'PASS') continue;
      this.#wasCutShort ||= task === undefined;
      const title = plan.name === undefined ? `step ${index + 1}` : `step "${result.steps[index]?.name}"`;
      verdict = task?.verdict ?? 'INCONCLUSIVE';
      message = `${title} ${task?.message ?? 'was cancelled'}`;
      break;
    }
    const endMs = context.elapsedMs();
    await environment.noticeDeaths(verdict !== 'PASS');
    // Once the run is stopped, a service's death is no longer reported as a fault.
    this.isComplete = !context.halt.aborted || (!this.#wasCutShort && (await environment.hasAllServices()));
    if (environment.fault) this.end('ENV_ERROR', environment.fault.message, endMs);
    else this.end(verdict, message, endMs);
  }
}
