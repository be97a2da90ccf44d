import { Refusal, refuse, spell } from '../../base/errors.js';
import { RUN, type RunOptions } from '../../options/command.js';
import { type Checked, checkOptions } from '../../options/table.js';
import type { Limits } from '../../os/limits.js';
import { platform } from '../../os/platform.js';
import type { CommandRequest, User } from '../../os/types.js';
import { DEFAULT_SPARE, multiplexerMarks } from '../../tree/sparing/list.js';
import type { StopPolicy } from '../../tree/tree.js';
import { describeCommand, withTerminalType } from './command.js';
import { type Wiring, wiringOf } from './wiring.js';

/** A run's checked options, and what follows from several of them together. */
export interface RunPlan extends Omit<Checked<typeof RUN>, keyof Wiring> {
  readonly wiring: Wiring;
  /** As a manifest has it. */
  readonly stderr: 'stdout' | undefined;
  readonly command: CommandRequest;
  /** The host may write to stdin for as long as the command runs. */
  readonly stdinOpen: boolean;
  readonly policy: StopPolicy;
  /** Undefined when it runs as the host does. */
  readonly user: User | undefined;
  /** Undefined when it has none. */
  readonly limits: Limits | undefined;
}

function userOf({ uid, gid }: User): User | undefined {
  if ((uid ?? gid) === undefined) return undefined;
  if (process.geteuid === undefined) throw new Refusal('Windows has no uid or gid: leave them out', 'unavailable');
  if (gid === undefined && uid !== process.geteuid()) {
    throw new Refusal("uid needs gid beside it, or the command would keep this program's group and its access");
  }
  return { uid, gid };
}

/** Throws a `Refusal` for the first thing that is wrong. */
export function makePlan(file: unknown, args: unknown, given: RunOptions): RunPlan {
  if ((given as { on?: unknown } | null)?.on !== undefined) {
    throw new Refusal('only a recorded run can be on another machine: give "on" to the start() of openRuns()');
  }
  const options = checkOptions(RUN, given);
  const { input, stdin, pty, stopSignal, stopTarget, grace, spare = DEFAULT_SPARE } = options;
  const command = describeCommand(file, args, options);
  const stdinOpen = stdin === undefined ? pty !== undefined && input === undefined : stdin === 'open';
  if (stdinOpen && input !== undefined) {
    refuse('stdin', stdin, `${spell('input')} ends with end of file; use send in its place`);
  }
  platform.checkStop?.(stopSignal, stopTarget);
  const { maxMemory, maxProcesses, maxCpuTime, cpus } = options;
  const hasLimits = (maxMemory ?? maxProcesses ?? maxCpuTime ?? cpus) !== undefined;
  return Object.assign(options, {
    wiring: wiringOf(options),
    stderr: options.stderr === 'stdout' ? options.stderr : undefined,
    command: pty ? withTerminalType(command, options) : command,
    user: userOf(options),
    // A terminal cannot be closed, only given the end-of-file key.
    input: input ?? (pty && !stdinOpen ? '' : undefined),
    stdinOpen,
    limits: hasLimits ? { maxMemory, maxProcesses, maxCpuTime, cpus } : undefined,
    policy: { stopSignal, stopTarget, graceMs: grace, spare, startedIn: multiplexerMarks(command.env) },
  });
}
