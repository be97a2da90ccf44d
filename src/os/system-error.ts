import { RunholdError } from '../base/errors.js';
import type { LaunchStep } from '../lifecycle/outcome.js';

/** A failed system call. `code` is a name such as `ENOENT`. */
export class SystemError extends Error {
  override readonly name = 'SystemError';
  readonly syscall: string;
  readonly code: string;

  constructor(syscall: string, code: string) {
    super(`${syscall} failed with ${code}`);
    this.syscall = syscall;
    this.code = code;
  }
}

/** A launch failed, and nothing was executed. */
export class LaunchError extends SystemError {
  readonly step: LaunchStep;

  constructor(step: LaunchStep, code: string, message?: string) {
    super(`the launch (${step})`, code);
    this.step = step;
    if (message !== undefined) this.message = message;
  }
}

/** Nothing was executed, because the child could not be put inside its boundary. Another boundary may work. */
export class BoundaryError extends LaunchError {
  constructor(code: string) {
    super('setup', code, `it could not be put inside its boundary (${code}). See "runhold doctor"`);
  }
}

/** The `ENOENT`-style name on one of our errors or one of Node's. */
export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' && !(error instanceof RunholdError) ? code : undefined;
}

/** Whether the code says only that descriptors, processes or memory have run out, which may pass. */
export const isShortage = (code: string | undefined): boolean =>
  ['EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM'].includes(code ?? '');

/** Runs `attempt`, and returns undefined if it throws an error with one of these codes. */
export function unless<Result>(codes: readonly string[], attempt: () => Result): Result | undefined {
  try {
    return attempt();
  } catch (error) {
    if (codes.includes(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

export const ifPresent = <Result>(attempt: () => Result): Result | undefined => unless(['ENOENT', 'ENOTDIR'], attempt);

/** Reads a setting of the system that a run can do without. Undefined where a sandbox hides or denies it. */
export const unlessHidden = <T>(read: () => T): T | undefined => unless(['ENOENT', 'EACCES', 'EPERM'], read);
