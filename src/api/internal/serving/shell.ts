import { resolve } from 'node:path';
import { quote, Refusal } from '../../../base/errors.js';
import { platform } from '../../../os/platform.js';
import { describeCommand } from '../../../run/options/command.js';

/**
 * The shell for an agent's text: the chosen one, else bash, which is what models write for, else the system's. It is
 * looked for once, so that a command's own `PATH` or directory cannot change it.
 */
export function findShell(chosen: string | undefined): string | true {
  // On Windows, a `bash` on PATH is usually the way into WSL, which is another machine.
  if (chosen === undefined && process.platform === 'win32') return true;
  const command = describeCommand(':', [], { shell: chosen ?? 'bash' });
  const problem = platform.commands.diagnose(command);
  if (problem === null) return resolve(platform.commands.locate(command).path);
  if (chosen === undefined) return true;
  throw new Refusal(`--shell ${quote(chosen)} cannot be used: ${problem.message}`);
}
