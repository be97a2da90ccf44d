// Reads suites' run directories wherever they are, as CI hands them back: renamed, nested and without `local/`.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { VERDICTS } from '../../lifecycle/outcome.js';
import { errorCode } from '../../os/system-error.js';
import { RUN_FILES } from '../../store/root/layout.js';
import { isObject, readJson } from '../../store/root/read-file.js';
import { type Manifest, readManifest } from '../../store/run/manifest.js';
import { SUMMARY_FILE } from '../reports/stored.js';
import type { SuiteSummary } from '../result.js';

export interface ShardRun {
  /** Where it came from, for messages. */
  readonly source: string;
  readonly manifest: Manifest<'suite'>;
  /** Absent when it has none that can be read. */
  readonly summary: SuiteSummary | undefined;
}

export interface UnreadableRun {
  readonly source: string;
  /** Continues a sentence that starts with `source`. */
  readonly fault: string;
}

/** Enough for a folder of artifacts that each hold a root. */
const MAX_DEPTH = 4;

const isScenario = (value: unknown): boolean =>
  isObject(value) &&
  [value.id, value.name, value.file].every((text) => typeof text === 'string') &&
  VERDICTS.some((verdict) => verdict === value.verdict) &&
  Number.isFinite(value.durationMs) &&
  Array.isArray(value.steps) &&
  Array.isArray(value.tags);

/** Checks what a merge acts on. */
export function isSummary(value: unknown): value is SuiteSummary {
  if (!isObject(value) || !isObject(value.gates) || typeof value.startedAt !== 'string') return false;
  const { scenarios, resources, environmentErrors, unparsed, warnings } = value;
  const hasLists = [resources, environmentErrors, unparsed, warnings].every(Array.isArray);
  return hasLists && Array.isArray(scenarios) && scenarios.every(isScenario);
}

/** Undefined for a run of another kind. */
export function readShardRun(path: string, source: string): ShardRun | UnreadableRun | undefined {
  try {
    const manifest = readManifest({ root: { path: dirname(path), isDefault: false }, id: basename(path), path });
    if (manifest === undefined) return { source, fault: `has no ${RUN_FILES.manifest}` };
    if (manifest.kind !== 'suite') return undefined;
    const summary = readJson(join(path, SUMMARY_FILE));
    return { source, manifest, summary: isSummary(summary) ? summary : undefined };
  } catch (error) {
    return { source, fault: `cannot be read: ${messageOf(error)}` };
  }
}

function runFoldersIn(path: string, depth: number): string[] {
  if (existsSync(join(path, RUN_FILES.manifest))) return [path];
  if (depth === MAX_DEPTH) return [];
  return readdirSync(path)
    .filter((name) => name !== 'node_modules' && name !== '.trash')
    .sort()
    .map((name) => join(path, name))
    .filter((inner) => statSync(inner, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((inner) => runFoldersIn(inner, depth + 1));
}

/** The suite runs at or below these directories. One that is reached twice counts once. */
export function findShardRuns(directories: readonly string[], cwd: string): (ShardRun | UnreadableRun)[] {
  const seen = new Set<string>();
  const isNew = (path: string): boolean => seen.size < seen.add(realpathSync(path)).size;
  return directories.flatMap((source): (ShardRun | UnreadableRun)[] => {
    const top = resolve(cwd, source);
    try {
      const runs = runFoldersIn(top, 0).flatMap((path) => {
        const run = readShardRun(path, join(source, path.slice(top.length)));
        return run ? [{ path, run }] : [];
      });
      if (runs.length === 0) return [{ source, fault: "holds no suite's run directory" }];
      return runs.filter(({ path }) => isNew(path)).map(({ run }) => run);
    } catch (error) {
      const faults: Record<string, string> = { ENOENT: 'does not exist', ENOTDIR: 'is not a directory' };
      return [{ source, fault: faults[errorCode(error) ?? ''] ?? `cannot be read: ${messageOf(error)}` }];
    }
  });
}
