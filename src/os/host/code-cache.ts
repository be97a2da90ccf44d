// Parsing a bundle takes longer than most verbs do, so its bytecode is kept beside it, as Python keeps its own.
// Whoever could forge that file could change the bundle itself.

import {
  closeSync,
  existsSync,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { RUNTIME } from '../runtime/current.js';

/** V8 checks its own version and flags, but of the source only the length. */
const stampOf = ({ ino, size, ctimeMs }: Stats): Buffer => Buffer.from(Float64Array.of(ino, size, ctimeMs).buffer);

function readCache(path: string, stamp: Buffer): Buffer | undefined {
  try {
    const bytes = readFileSync(path);
    return stamp.equals(bytes.subarray(0, stamp.length)) ? bytes.subarray(stamp.length) : undefined;
  } catch {
    return undefined;
  }
}

/** Bytecode of another Node, or from before the package was last installed, would never be read or replaced. */
function removeStale(folder: string, installedMs: number): void {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    if (!name.includes(process.version) || statSync(path).mtimeMs < installedMs) rmSync(path);
  }
}

function writeCache(path: string, bundle: Stats, script: Script): void {
  const draft = `${path}.${process.pid}`;
  try {
    if (!existsSync(dirname(path))) mkdirSync(dirname(path), 0o755);
    const fd = openSync(draft, 'wx', 0o644);
    try {
      writeFileSync(fd, Buffer.concat([stampOf(bundle), script.createCachedData()]));
      fsyncSync(fd);
      renameSync(draft, path);
    } finally {
      closeSync(fd);
      rmSync(draft, { force: true });
    }
    removeStale(dirname(path), bundle.ctimeMs);
  } catch {
    // A read-only or full disk costs only time.
  }
}

/** Evaluates an ASCII script. Bytecode covers only the functions that ran, so each `use` of the script has its own. */
export function evaluateCached(file: string, use: string): unknown {
  const fd = openSync(file, 'r');
  const stats = fstatSync(fd);
  const source = readFileSync(fd).toString('latin1');
  closeSync(fd);
  // Bun and Deno give some Node's version as their own, which says nothing about their bytecode.
  if (RUNTIME !== 'node') return new Script(source, { filename: file }).runInThisContext();
  const path = join(dirname(file), 'cache', `${use}-${process.version}`);
  const cachedData = readCache(path, stampOf(stats));
  const script = new Script(source, { filename: file, cachedData });
  // Under sudo it would leave files that the package's owner cannot delete.
  const isOwner = stats.uid === (process.geteuid?.() ?? stats.uid);
  if (isOwner && (cachedData === undefined || script.cachedDataRejected)) {
    process.on('exit', (code) => code === 0 && writeCache(path, stats, script));
  }
  return script.runInThisContext();
}
