// A batch as a suite's reports see it: each item is a scenario of one step.

import type { Verdict } from '../lifecycle/outcome.js';
import type { StackContext } from '../stack/context.js';
import { CommandOutput } from '../stack/output.js';
import { ReportFiles } from '../suite/reports/files.js';
import type { AttemptResult, ScenarioResult } from '../suite/result.js';
import type { Item } from './record/job-file.js';
import type { BatchResult } from './result.js';
import type { JobAttempt } from './runner.js';

/** How much output a failed attempt keeps: `attempt` bytes, or `beyond` once the batch has kept `batch` bytes in all. */
const OUTPUT_BUDGET = { batch: 16 * 1024 * 1024, attempt: 64 * 1024, beyond: 256 };
const GATES = { failOnEnvError: true, failOnInconclusive: true, passWithNoScenarios: true };
const NAME = 'each';

export class BatchJunit {
  readonly #scenarios = new Map<number, ScenarioResult>();
  readonly #startedAt = new Date().toISOString();
  readonly #context: StackContext;
  readonly #command: string;
  readonly #files: ReportFiles;
  #outputKept = 0;

  constructor(context: StackContext, path: string, command: readonly string[], warn: (message: string) => void) {
    this.#context = context;
    this.#command = context.safe(command.join(' '));
    this.#files = new ReportFiles({ junit: path }, undefined, warn);
  }

  /** It has this verdict, for this reason, until an attempt is noted. */
  add({ number, item }: Item, message: string | undefined, verdict: Verdict = 'INCONCLUSIVE'): void {
    const steps = [{ name: `item ${number}`, command: this.#command, attempts: [] }];
    const names = { id: String(number), name: this.#context.safe(item), file: NAME, tags: [] };
    this.#scenarios.set(number, { ...names, steps, verdict, message, durationMs: 0 });
  }

  newOutput(): CommandOutput {
    const limit = this.#outputKept < OUTPUT_BUDGET.batch ? OUTPUT_BUDGET.attempt : OUTPUT_BUDGET.beyond;
    return new CommandOutput(this.#context.host.secrets, undefined, limit);
  }

  noteAttempt({ number }: Item, attempt: JobAttempt, startMs: number, printed: CommandOutput): void {
    const context = this.#context;
    const scenario = this.#scenarios.get(number) as ScenarioResult;
    const { verdict, termination, peakMemoryBytes } = attempt;
    const durationMs = context.elapsedMs() - startMs;
    const message = attempt.message && context.safe(attempt.detail ?? attempt.message);
    printed.end();
    const output = verdict === 'PASS' ? undefined : printed.text();
    this.#outputKept += output?.length ?? 0;
    const result: AttemptResult = { verdict, startMs, durationMs, termination, peakMemoryBytes, message, output };
    scenario.steps[0]?.attempts.push(result);
    scenario.startMs ??= startMs;
    Object.assign(scenario, { verdict, message, durationMs: scenario.durationMs + durationMs });
  }

  async write({ id, verdict, exitCode, cause, errors }: BatchResult): Promise<void> {
    const scenarios = [...this.#scenarios.values()];
    await this.#files.finish({
      ...{ id, name: NAME, verdict, exitCode, cause, gates: GATES, startedAt: this.#startedAt },
      ...{ durationMs: this.#context.elapsedMs(), scenarioCount: scenarios.length, scenarios },
      ...{ resources: [], environmentErrors: [], unparsed: [], warnings: errors },
    });
  }
}
