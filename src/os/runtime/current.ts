// Which JavaScript runtime this process is, and whether runhold can work in it.
import { Refusal } from '../../base/errors.js';

export type RuntimeName = 'node' | 'bun' | 'deno';
export type Versions = Readonly<Record<string, string | undefined>>;

/** Bun and Deno also give a version of Node, so they are looked for first. */
export const runtimeOf = (versions: Versions): RuntimeName => (versions.bun ? 'bun' : versions.deno ? 'deno' : 'node');

export const RUNTIME: RuntimeName = runtimeOf(process.versions);

/** The oldest that were tried and work. Bun 1.4 cuts a long write to a pipe short, and leaks descriptors to children. */
const OLDEST: Record<RuntimeName, string> = { node: '20.0', bun: '1.5', deno: '2.9' };
const TITLES: Record<RuntimeName, string> = { node: 'Node', bun: 'Bun', deno: 'Deno' };

function rank(version: string): number {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  return major * 1000 + minor;
}

/** Why runhold's code cannot run in the runtime that has these versions, or null. */
export function runtimeObstacle(versions: Versions): string | null {
  const name = runtimeOf(versions);
  const version = versions[name] ?? '0';
  if (rank(version) < rank(OLDEST[name])) {
    return `runhold needs ${TITLES[name]} ${OLDEST[name]} or later, not ${version}`;
  }
  const worksHere = name === 'node' || process.platform === 'linux' || process.platform === 'darwin';
  return worksHere ? null : `runhold works under ${TITLES[name]} only on Linux and macOS: use Node here`;
}

interface DenoPermissions {
  querySync(descriptor: { name: string }): { state: string; partial?: boolean };
}

/** Deno opens /proc and /dev only with all of these. Native calls escape its sandbox in any case. */
const DENO_PERMISSIONS = ['read', 'write', 'env', 'sys', 'run', 'ffi', 'net', 'import'];

function permissionObstacle(): string | null {
  const permissions: DenoPermissions = Reflect.get(globalThis, 'Deno').permissions;
  const missing = DENO_PERMISSIONS.filter((name) => {
    const { state, partial } = permissions.querySync({ name });
    return state !== 'granted' || partial;
  });
  if (missing.length === 0) return null;
  return `runhold needs every permission of Deno, and lacks ${missing.join(', ')}: start Deno with --allow-all`;
}

/** Throws unless runhold can work in this process. It must come before anything that reads a file or a variable. */
export function checkRuntime(): void {
  if (RUNTIME === 'node') return;
  const obstacle = runtimeObstacle(process.versions) ?? (RUNTIME === 'deno' ? permissionObstacle() : null);
  if (obstacle !== null) throw new Refusal(obstacle, 'unavailable');
}
