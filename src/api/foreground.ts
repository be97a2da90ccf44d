import type { PipelineOptions, PipelineReport, Stage } from '../run/pipeline/pipeline.js';
import type { Diagnosis } from './doctor.js';

export { type ErrorCode, Refusal, RunholdError } from '../base/errors.js';
export type { Duration, Size } from '../base/quantities.js';
export type { Outcome, Termination, Verdict } from '../lifecycle/outcome.js';
export type { CancelAnswer, Phase } from '../lifecycle/phases.js';
export type { Cause } from '../lifecycle/stop-reason.js';
export type {
  Argument,
  Input,
  LinesOptions,
  LookupOptions,
  RunOptions,
  RunOptions as StartOptions,
} from '../options/command.js';
export type { Keystrokes } from '../options/queries.js';
export type { ReadyOptions } from '../options/readiness.js';
export type { Destination, InputFile, OutputFile, Source } from '../options/wiring.js';
export type { BoundaryKind, StreamName } from '../os/types.js';
export { NotReady, type ReadyResult } from '../ready/not-ready.js';
export type { StageReport } from '../run/pipeline/stage.js';
export type {
  LimitsReport,
  NamedProcess,
  PassedLimit,
  RunFault,
  RunReport,
  StreamReport,
  TreeReport,
  Usage,
  WitnessSighting,
} from '../run/report.js';
export { RunError, run } from '../run/run.js';
export { type Validation, validateExecutable } from '../run/validate.js';
export { DEFAULT_SPARE } from '../tree/sparing/list.js';
export type { BoundaryFinding, Diagnosis } from './doctor.js';
export { type RunHandle, start } from './start.js';
export { $, type Template, type TemplateOptions, type TemplateRun, type TemplateValue } from './template.js';
export type { PipelineOptions, PipelineReport, Stage };

/**
 * Joins commands by kernel pipes, with no shell, as one tree with one deadline. It rejects only with `check: true`.
 * @example
 * const { stdout, stages } = await pipeline([['git', 'log', '--oneline'], ['head', '-n', 3]]);
 */
export function pipeline(commands: readonly Stage[], options: PipelineOptions = {}): Promise<PipelineReport> {
  // Not `await import`: as with `run`, the commands take the directory and variables of the moment of the call.
  const { runPipeline } = require('../run/pipeline/pipeline.js') as typeof import('../run/pipeline/pipeline.js');
  return runPipeline(commands, options);
}

/**
 * Tries a real command in each kind of boundary, as `runhold doctor` does.
 * @example
 * const { auto } = await doctor();
 * if (auto.library === null) console.error('no boundary works on this machine');
 */
export async function doctor(): Promise<Diagnosis> {
  return (await import('./doctor.js')).diagnose();
}

/**
 * A TCP port that nothing uses now.
 * @example
 * const server = start('node', ['server.js'], { env: { PORT: String(await freePort()) } });
 */
export async function freePort(): Promise<number> {
  const [port] = await (await import('../ready/ports.js')).freePorts(1);
  return port as number;
}
