import { messageOf, quote } from '../base/errors.js';
import type { LaunchStep } from '../lifecycle/outcome.js';
import { platform } from '../os/platform.js';
import { BoundaryError, errorCode, isShortage, LaunchError } from '../os/system-error.js';
import type {
  Boundary,
  Child,
  ChildListener,
  CommandRequest,
  Executable,
  LaunchProblem,
  LaunchSpec,
} from '../os/types.js';

export type Stdio = Pick<LaunchSpec, 'stdin' | 'stdout' | 'stderr' | 'terminal' | 'passedDescriptors' | 'user'>;

/** Finds the program and starts it inside the boundary. When this throws, nothing has run. */
export function launchCommand(
  boundary: Boundary,
  command: CommandRequest,
  stdio: Stdio,
  listener: ChildListener,
): Child {
  const launch = (program: Executable): Child =>
    boundary.launch({ ...program, env: command.env, cwd: command.cwd, ...stdio }, listener);
  const executable = platform.commands.locate(command);
  try {
    return launch(executable);
  } catch (error) {
    if (stdio.user && error instanceof LaunchError && error.step === 'setup' && error.code === 'EPERM') {
      throw new LaunchError('setup', 'EPERM', 'only root may give it another uid or gid');
    }
    const failedToExecute = error instanceof LaunchError && error.step === 'program';
    const fallback = failedToExecute ? platform.commands.fallback(command, executable, error.code) : null;
    if (fallback === null) throw error;
    return launch(fallback);
  }
}

/** Whether another boundary may do better. A shortage would pass, and is no reason to settle for a weaker one. */
export const isBoundaryAtFault = (error: unknown): boolean => error instanceof BoundaryError && !isShortage(error.code);

const SHORTAGES: Record<string, string> = {
  EMFILE: 'this process has run out of file descriptors: close some, or raise the limit (ulimit -n)',
  ENFILE: 'the system has run out of file descriptors: close some, or raise fs.file-max',
  EAGAIN: 'no more processes may be started: end some, or raise the limit (ulimit -u)',
  ENOMEM: 'there is not enough memory to start it',
  E2BIG: 'its arguments and environment are too long: pass large values in a file or on stdin',
};

const PROGRAM_FAULTS: Record<string, string> = {
  ENOENT: 'the interpreter or dynamic loader that it needs does not exist',
  ENOEXEC: 'it is not a program for this machine',
  ETXTBSY: 'it is still open for writing: close it first',
  EACCES: 'it is not executable here: check for a noexec mount',
};

/** A failed launch of one among several commands, explained by whoever knew which. */
export class ExplainedLaunchError extends Error {
  readonly problem: LaunchProblem;

  constructor(problem: LaunchProblem) {
    super(problem.message);
    this.problem = problem;
  }
}

/** ENOENT alone may mean the directory, the program or its interpreter. This says which. */
export function explainLaunchFailure(
  error: unknown,
  command: CommandRequest,
  step: LaunchStep = error instanceof LaunchError ? error.step : 'setup',
): LaunchProblem {
  if (error instanceof ExplainedLaunchError) return error.problem;
  const errno = errorCode(error) ?? 'UNKNOWN';
  const shortage = SHORTAGES[errno];
  const diagnosis = step === 'setup' || shortage !== undefined ? null : platform.commands.diagnose(command);
  const reason = shortage ?? (step === 'program' ? PROGRAM_FAULTS[errno] : undefined) ?? messageOf(error);
  return diagnosis ?? { errno, step, message: `${quote(command.file)} could not be started: ${reason}` };
}
