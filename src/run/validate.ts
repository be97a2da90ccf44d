import { resolve } from 'node:path';
import { Refusal } from '../base/errors.js';
import type { FromProgram, LookupOptions } from '../options/command.js';
import { platform } from '../os/platform.js';
import { describeCommand, plainOptions } from './options/command.js';

export type Validation =
  | { readonly ok: true; readonly path: string }
  | { readonly ok: false; readonly errno: string; readonly message: string };

/**
 * Says which file would be executed, or why a launch would fail. Things can still change before the launch.
 *
 * @example
 * const found = validateExecutable('ffmpeg');
 * console.log(found.ok ? found.path : found.message);
 */
export function validateExecutable(file: string, options: FromProgram<LookupOptions> = {}): Validation {
  try {
    const command = describeCommand(file, [], plainOptions(options));
    const problem = platform.commands.diagnose(command);
    if (problem !== null) return { ok: false, errno: problem.errno, message: problem.message };
    const { path, found = path } = platform.commands.locate(command);
    return { ok: true, path: resolve(command.cwd ?? '', found) };
  } catch (error) {
    if (error instanceof Refusal) return { ok: false, errno: 'EINVAL', message: error.message };
    throw error;
  }
}
