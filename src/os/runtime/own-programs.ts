// What runs runhold's own programs: the reaper, supervisors and helpers. Usually that is the host's own executable. But
// where the host is an application with a runtime built in, starting that would start the application again.
import './checked.js';
import { once } from '../../base/once.js';
import { RUNTIME, type RuntimeName } from './current.js';
import { findRuntime, type Runtime } from './find.js';

/** Names the runtime: an absolute path, or a name to look for in PATH. */
const RUNTIME_VARIABLE = 'RUNHOLD_RUNTIME';

/** A project's configuration could preload its code into our programs, and its `.env` would reach every command. */
const FLAGS: Record<RuntimeName, readonly string[]> = {
  node: [],
  bun: ['--no-env-file', '--no-install', '--config=/dev/null'],
  deno: ['--ext=cjs', '--no-config', '--no-lock', '--quiet'],
};

/** Read at once: a supervisor goes on to take its caller's variables. Electron can be built to ignore this one. */
const isElectronAsNode = process.env.ELECTRON_RUN_AS_NODE !== undefined && !('type' in process);

function isSingleExecutable(): boolean {
  try {
    return require('node:sea').isSea();
  } catch {
    // Node has this module from 20.12 on.
    return false;
  }
}

/** What this process is, if its executable would not run a script of ours. A compiled Bun does, given BUN_BE_BUN. */
function application(): string | null {
  if (RUNTIME === 'bun') return null;
  if (RUNTIME === 'deno') return Reflect.get(globalThis, 'Deno').build.standalone ? 'a compiled Deno program' : null;
  if (process.versions.electron) return isElectronAsNode ? null : 'an Electron application';
  return 'pkg' in process || isSingleExecutable() ? 'a single-executable application' : null;
}

export const ownRuntime: () => Runtime = once(() => {
  const [host, chosen] = [application(), process.env[RUNTIME_VARIABLE] || undefined];
  // Only an Electron application's author knows that it heeds ELECTRON_RUN_AS_NODE, and says so by choosing it.
  const isItself = chosen === process.execPath ? host === null || process.versions.electron : !chosen && host === null;
  return isItself ? { name: RUNTIME, path: process.execPath } : findRuntime(RUNTIME_VARIABLE, chosen, host);
});

/** The command line that runs CommonJS source, beginning with the runtime's path. `args` end its `process.argv`. */
export function sourceArgv(source: string, ...args: string[]): [string, ...string[]] {
  const { name, path } = ownRuntime();
  return [path, ...(name === 'deno' ? ['eval', ...FLAGS.deno] : [...FLAGS[name], '-e']), source, ...args];
}

/** With no configuration, `deno run` reads no package.json either, and so would take a script for an ES module. */
const DENO_STARTER = 'process.argv.splice(1, 1); require(process.argv[1])';

/** The command line that runs one of runhold's scripts. It ends with the script and its arguments. */
export function scriptArgv(script: string, ...args: string[]): [string, ...string[]] {
  const { name, path } = ownRuntime();
  return name === 'deno' ? sourceArgv(DENO_STARTER, script, ...args) : [path, ...FLAGS[name], script, ...args];
}

/** The script in a command line that a user gave to any runtime. */
export const scriptIn = (commandLine: readonly string[]): string =>
  commandLine.slice(1).find((word) => word !== 'run' && !word.startsWith('-')) ?? '';
