// What a suite reports. Every text in it is scrubbed, and every time is in milliseconds from the run's start.
import { RunholdError } from '../base/errors.js';
import type { Termination, Verdict } from '../lifecycle/outcome.js';
import type { Cause, StopReason } from '../lifecycle/stop-reason.js';
import type { Gates } from '../lifecycle/suite-verdict.js';
import type { UnparsedFile } from '../stack/file/plan.js';
import type { EnvironmentErrorResult, Resource, ResourceResult } from '../stack/result.js';
import type { Teardown } from '../store/run/manifest.js';

export type { Resource, ResourceResult };

export interface AttemptResult {
  readonly verdict: Verdict;
  readonly startMs: number;
  readonly durationMs: number;
  readonly termination: Termination;
  /** Of its whole tree. Null when it ended too soon to be measured. */
  readonly peakMemoryBytes: number | null;
  /** Why it did not pass. */
  readonly message?: string;
  /** The head and tail of both streams. */
  readonly output?: string;
}

export interface StepResult {
  readonly name: string;
  /** As the file gives it, with its references. */
  readonly command: string;
  /** Where its file declares it. */
  readonly line?: number;
  /** Empty when the step never ran. */
  readonly attempts: AttemptResult[];
}

export interface ServiceOutput {
  readonly service: string;
  /** Its head and tail. */
  readonly output: string;
}

export interface ScenarioResult {
  readonly id: string;
  readonly name: string;
  readonly file: string;
  /** Where the file declares it. */
  readonly line?: number;
  readonly tags: readonly string[];
  readonly steps: readonly StepResult[];
  verdict: Verdict;
  message?: string;
  /** The number of the environment that it ran in. */
  environment?: number;
  /** Absent when it never began. */
  startMs?: number;
  durationMs: number;
  /** Unless it passed: what the services printed while it ran. One that printed nothing is left out. */
  serviceOutput?: readonly ServiceOutput[];
}

/** What is known at the verdict. The reports are made from this alone. */
export interface SuiteSummary {
  readonly id: string;
  readonly name: string;
  readonly verdict: Verdict;
  readonly exitCode: number;
  /** Present when the run was cancelled. */
  readonly cause?: Cause;
  readonly gates: Gates;
  readonly startedAt: string;
  readonly durationMs: number;
  readonly scenarioCount: number;
  readonly scenarios: readonly ScenarioResult[];
  readonly resources: readonly ResourceResult[];
  readonly environmentErrors: readonly EnvironmentErrorResult[];
  readonly unparsed: readonly UnparsedFile[];
  readonly warnings: readonly string[];
  /** It was taken while the run was under way. On disk after the run, it means that the run was killed. */
  readonly unfinished?: true;
}

export interface SuiteResult extends SuiteSummary {
  readonly stopReason: StopReason;
  /** `pending` when something may have been left behind, and `released` when something was spared: `warnings` says what. */
  readonly teardown: Teardown;
  /** Where a recorded run is. */
  readonly directory?: string;
  /** The reports that were written, and those that could not be. A relative name is within `directory`. */
  readonly files: readonly string[];
  readonly unwritten: readonly string[];
  /** The last output of the first service that failed. */
  readonly lastLines?: string;
}

/** What `up` throws when the environment does not come up. Everything that had started has been stopped. */
export class SuiteError extends RunholdError {
  override readonly name = 'SuiteError';
  readonly result: SuiteResult;

  constructor(message: string, result: SuiteResult) {
    super(message, 'suite_failed');
    this.result = result;
  }
}
