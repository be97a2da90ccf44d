import { StackContext, type StackHost } from '../stack/context.js';
import { headAndTail } from '../stack/wording.js';
import type { Display } from './reports/display.js';
import type { SuiteRequest } from './request.js';

/** How much output a failed attempt keeps: `attempt` bytes, or `beyond` once the run has kept `run` bytes in all. */
const OUTPUT_BUDGET = { run: 32 * 1024 * 1024, attempt: 64 * 1024, beyond: 1024 };
/** The same for an attempt that passed. It is apart, so that passes cannot use up the room for failures. */
const PASSED_BUDGET = { run: 8 * 1024 * 1024, attempt: 16 * 1024, beyond: 256 };

/** What the parts of one suite run share. */
export class SuiteContext extends StackContext {
  readonly startedAt = new Date().toISOString();
  readonly request: SuiteRequest;
  /** Only a suite in the CLI's foreground has one. */
  display: Display | undefined;
  hasTimedOut = false;
  #outputKept = 0;
  #passedKept = 0;

  constructor(request: SuiteRequest, host: StackHost, halt: AbortSignal, checkDeadline: () => void) {
    super({ ...request, keepsLogs: request.captureLogs !== 'off' }, host, halt, checkDeadline);
    this.request = request;
  }

  get outputLimit(): number {
    return this.#outputKept < OUTPUT_BUDGET.run ? OUTPUT_BUDGET.attempt : OUTPUT_BUDGET.beyond;
  }

  keepOutput(text: string): string {
    const kept = headAndTail(text, this.outputLimit);
    this.#outputKept += kept.length;
    return kept;
  }

  keepPassedOutput(text: string): string {
    const kept = headAndTail(text, this.#passedKept < PASSED_BUDGET.run ? PASSED_BUDGET.attempt : PASSED_BUDGET.beyond);
    this.#passedKept += kept.length;
    return kept;
  }
}
