import { nextTurn } from '../base/clock.js';
import { RunholdError } from '../base/errors.js';
import type { CancelAnswer, Phase } from '../lifecycle/phases.js';
import type { Argument, FromProgram, RunOptions, StartOptions } from '../options/command.js';
import { isWritable } from '../options/wiring.js';
import type { StreamName } from '../os/types.js';
import { describeEnding } from './describe.js';
import type { Hosting } from './hosting.js';
import { plainOptions, wordOf } from './options/command.js';
import { Owner } from './owner.js';
import type { RunReport } from './report.js';

export interface BareHandle extends AsyncDisposable {
  readonly id: string;
  readonly phase: Phase;
  /** The command's, once it has been launched. */
  readonly pid: number | undefined;
  /** The report, for every outcome. */
  readonly done: Promise<RunReport>;
  /** Cancels as `user_request`. Only the report proves that anything has ended. */
  cancel(): CancelAnswer;
}

/** What `check: true` throws. */
export class RunError extends RunholdError {
  override readonly name = 'RunError';
  declare readonly report: RunReport;

  constructor(message: string, report: RunReport, options?: ErrorOptions) {
    super(message, 'run_failed', options);
    // Not enumerable, since whatever prints an error would print the output too, which is not scrubbed.
    Object.defineProperty(this, 'report', { value: report, writable: true, configurable: true });
  }
}

/** Node before 20.4 lacks `Symbol.asyncDispose`, and later versions define it as this fallback. */
const ASYNC_DISPOSE: typeof Symbol.asyncDispose = Symbol.asyncDispose ?? (Symbol.for('nodejs.asyncDispose') as never);

/** `run(file, options)` is `run(file, [], options)`. */
export function argsAndOptions<Options extends object>(
  args: unknown,
  options: Options | undefined,
): [string[], Options] {
  const argsAreOptions = typeof args === 'object' && args !== null && !Array.isArray(args) && options === undefined;
  return argsAreOptions ? [[], args as Options] : [(args ?? []) as string[], options ?? ({} as Options)];
}

/** The same for a recorded run, whose arguments and options must be plain data. */
export function plainCall<Options extends object>(second: unknown, third: object | undefined): [string[], Options] {
  const [args, options] = argsAndOptions(second, third);
  return [Array.isArray(args) ? Array.from(args, wordOf) : args, plainOptions(options as FromProgram<Options>)];
}

/** What a caller asked for, as far as a check and its message need that. */
export interface Call {
  /** The program and its arguments. A pipeline has several. */
  readonly commands: readonly (readonly unknown[])[];
  /** The place of the one whose ending failed a pipeline. */
  readonly culprit?: number;
  readonly options: RunOptions;
  /** The streams that the caller has read as they came, and so loses nothing of to `maxOutput`. */
  readonly streamed?: ReadonlySet<StreamName>;
}

const callOf = (file: string, args: readonly string[], options: RunOptions): Call => ({
  commands: [[file].concat(args)],
  options,
});

/** `problem` is the rest of a sentence about the command. */
export async function runError(call: Call, report: RunReport, problem: string): Promise<RunError> {
  const { commands, culprit, options } = call;
  const { describeFailure } = await import('./failure.js');
  const { env, cwd, stderr, pty, signal } = options;
  const complaints = stderr === 'stdout' || pty ? report.stdout : report.stderr;
  const message = describeFailure({
    commands,
    culprit,
    env,
    cwd: typeof cwd === 'string' ? cwd : undefined,
    problem,
    complaints,
  });
  return new RunError(
    message,
    report,
    report.cause === 'user_request' && signal?.aborted ? { cause: signal.reason } : {},
  );
}

/** With `check`, throws unless the run succeeded, and was cut only where the caller has asked for that. */
export async function checked(call: Call, report: RunReport): Promise<RunReport> {
  const { options, streamed } = call;
  if (options.check !== true) return report;
  if (report.outcome !== 'succeeded') throw await runError(call, report, describeEnding(report));
  const isCut = (stream: StreamName): boolean =>
    report[stream].truncated && !streamed?.has(stream) && !isWritable(options[stream]);
  if (!isCut('stdout') && !isCut('stderr')) return report;
  if (options.maxOutput === undefined) {
    throw await runError(call, report, 'printed more than the default 16 MiB, and some was left out: set maxOutput');
  }
  if (options.maxOutput !== Number.POSITIVE_INFINITY) return report;
  throw await runError(
    call,
    report,
    'printed more than a report can hold, and some was left out: use a file or a stream',
  );
}

/**
 * Runs a command, and resolves with its report once its whole tree is gone. It rejects only with `check: true`.
 *
 * @example
 * const { outcome, stdout } = await run('npm', ['test'], { timeout: '5m' });
 */
export function run(file: string, options?: RunOptions): Promise<RunReport>;
export function run(file: string, args?: readonly Argument[], options?: RunOptions): Promise<RunReport>;
export async function run(file: string, args?: unknown, options?: RunOptions): Promise<RunReport> {
  const [words, settings] = argsAndOptions<RunOptions>(args, options);
  // `run` returns no handle, so nobody could ever type at this terminal.
  const unattended = settings.pty ? { ...settings, stdin: settings.stdin ?? 'closed' } : settings;
  const report = await new Owner(file, words, unattended).done;
  return settings.check === true ? await checked(callOf(file, words, settings), report) : report;
}

/** Starts a command, and gives its owner too, on which `start` builds readiness and input. */
export function startHosted(
  file: string,
  args: unknown,
  options: RunOptions | undefined,
  hosting?: Hosting,
  streamed?: Call['streamed'],
): { readonly handle: BareHandle; readonly owner: Owner; readonly call: Call } {
  const [words, settings] = argsAndOptions<RunOptions>(args, options);
  const owner = new Owner(file, words, settings, hosting);
  const call = { ...callOf(file, words, settings), streamed };
  const refusal = hosting?.refusal;
  async function judge(report: RunReport): Promise<RunReport> {
    if (refusal) throw refusal;
    // A stream hands over its last chunks in ticks of its own, and a listener must have them before the report.
    if (streamed?.size) await nextTurn();
    return await checked(call, report);
  }
  const handle: BareHandle = {
    id: owner.id,
    done: owner.done.then(judge),
    get phase() {
      return owner.phase;
    },
    get pid() {
      return owner.child?.pid;
    },
    cancel: () => owner.cancel('user_request'),
    async [ASYNC_DISPOSE]() {
      owner.cancel('owner_shutdown');
      await owner.done;
    },
  };
  return { handle, owner, call };
}

/** The public `start` without readiness and input. */
export const startBare = (file: string, args: readonly string[], options?: StartOptions): BareHandle =>
  startHosted(file, args, options).handle;
