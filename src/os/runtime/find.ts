// Finds a plain runtime outside this process, and tries it before a guardian depends on it.
import { realpathSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { quote, Refusal } from '../../base/errors.js';
import { type RuntimeName, runtimeObstacle, runtimeOf, type Versions } from './current.js';
import { forOwnProgram } from './variables.js';

export interface Runtime {
  readonly name: RuntimeName;
  readonly path: string;
}

const NAMES: readonly RuntimeName[] = ['node', 'bun', 'deno'];
const QUESTION = 'JSON.stringify([process.execPath, process.versions])';
const ANSWER_MS = 20_000;

function realPath(path: string): string | null {
  try {
    return realpathSync(path);
  } catch {
    return null;
  }
}

/** A relative folder of PATH is passed over, since it would let the working directory choose the program. */
function filesNamed(name: string): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const file = process.platform === 'win32' && !name.endsWith('.exe') ? `${name}.exe` : name;
  const paths = isAbsolute(name) ? [name] : folders.map((folder) => join(folder, file));
  return paths.filter((path) => realPath(path) !== null);
}

/** Returns the runtime, or what is wrong. Its own answer names the executable behind a version manager's script. */
function examine(path: string, host: string | null): Runtime | string {
  if (host !== null && realPath(path) === realPath(process.execPath)) return 'is this application itself';
  const { spawnSync }: typeof import('node:child_process') = require('node:child_process');
  const args = basename(path).startsWith('deno') ? ['eval', '--no-config', '-p', QUESTION] : ['-p', QUESTION];
  const env = forOwnProgram(Object.entries(process.env));
  try {
    const { stdout } = spawnSync(path, args, { env, timeout: ANSWER_MS, killSignal: 'SIGKILL', windowsHide: true });
    const [executable, versions]: [string, Versions] = JSON.parse(String(stdout));
    const obstacle = runtimeObstacle(versions);
    return obstacle === null ? { name: runtimeOf(versions), path: executable } : `will not do (${obstacle})`;
  } catch {
    return 'does not answer as Node, Bun or Deno';
  }
}

/** `chosen` is the value of the `variable`, if it is set. `host` says what this process is, if not a plain runtime. */
export function findRuntime(variable: string, chosen: string | undefined, host: string | null): Runtime {
  const faults: string[] = [];
  for (const path of (chosen === undefined ? NAMES : [chosen]).flatMap(filesNamed)) {
    const found = examine(path, host);
    if (typeof found !== 'string') return found;
    faults.push(`${quote(path)} ${found}`);
  }
  const reason =
    chosen === undefined
      ? `this program is ${host}, and runhold needs a plain runtime for its guardian, but PATH has none`
      : `${variable} is ${quote(chosen)}, which names no usable runtime`;
  const remedy = `set ${variable} to the absolute path of node, bun or deno`;
  throw new Refusal(`${[reason, ...faults].join('; ')}: ${remedy}`, 'unavailable');
}
