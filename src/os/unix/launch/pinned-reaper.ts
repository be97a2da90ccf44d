// A guardian may need its reaper days after it started, when the package has been upgraded or removed, perhaps by the
// very `npm ci` that it guards. So it holds the reaper's code open, and runs that instead of whatever has the name.

import { existsSync, openSync, statSync } from 'node:fs';
import { koffi } from '../../libc.js';
import { sourceArgv } from '../../runtime/own-programs.js';

export interface PinnedReaper {
  readonly argv: readonly string[];
  /** The guardian's descriptors 5 and 6, if any. */
  readonly descriptors: readonly number[];
}

// Does what entry/start/starter.ts does, from descriptors.
const STARTER = `const file = process.argv.at(-1), native = { exports: {} };
const [fs, path, vm] = ['node:fs', 'node:path', 'node:vm'].map((name) => require(name));
process.dlopen(native, '/proc/self/fd/6');
const load = (name) => name.startsWith('@koromix/') ? native.exports : require(name);
vm.runInThisContext(fs.readFileSync('/proc/self/fd/5', 'utf8'), file)(load, path.dirname(file), file)`;

/** Never closed, since a later guardian may start when the package has already been removed. */
let pinned: PinnedReaper | undefined;

/** A test runner loads many copies of this module but one of koffi, so that is where the numbers are kept. */
function openShared(path: string): number {
  const { dev, ino } = statSync(path, { bigint: true });
  const key = Symbol.for(`runhold.open:${dev}:${ino}`);
  const shared = koffi() as unknown as Record<symbol, number | undefined>;
  shared[key] ??= openSync(path, 'r');
  return shared[key];
}

/** `reaper` is the command line that runs the reaper's script. Where its files cannot be held, it is run by name after all. */
export function pinReaper(reaper: readonly string[]): PinnedReaper {
  if (pinned !== undefined) return pinned;
  const script = reaper.at(-1) ?? '';
  // The host may have loaded another koffi too. Some module systems keep no such record.
  const native = Object.values(require.cache ?? {}).find(
    (loaded) => loaded?.filename?.endsWith('/koffi.node') && loaded.exports === koffi(),
  )?.filename;
  if (native === undefined || !existsSync('/proc/self/fd')) return { argv: reaper, descriptors: [] };
  try {
    const descriptors = [script.replace(/js$/, 'bundle.js'), native].map(openShared);
    pinned = { argv: sourceArgv(STARTER, script), descriptors };
    return pinned;
  } catch {
    return { argv: reaper, descriptors: [] };
  }
}
