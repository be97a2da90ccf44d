// The runs that were started in or below one directory, which are all that an MCP server sees.
// This is scoping, not a sandbox.

import { statSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import { codeOf, quote, Refusal, refuse } from '../../../base/errors.js';
import type { ListOptions } from '../../../options/queries.js';
import { resolveDirectory } from '../../../run/options/command.js';
import { type ListScope, listRuns } from '../../../store/index/list.js';
import { findTarget, mustBeRun } from '../../../store/index/target.js';
import { isRunId, mintedSecond, secondOf } from '../../../store/root/ids.js';
import { type Root, type RunRef, runRef } from '../../../store/root/layout.js';
import { findRoot } from '../../../store/root/root.js';
import { readOrigin } from '../../../store/run/local.js';
import { isLive, observe, type RunSummary } from '../../../store/run/status.js';
import { Runs } from '../../runs.js';

const MOST_REMEMBERED = 100_000;

function directoryOf(option: string, given: string, path: string): string {
  return statSync(path).isDirectory() ? path : refuse(option, given, 'it is not a directory');
}

/** Where a listing goes on after this run. */
export const listCursorOf = ({ createdAt, runId }: RunSummary): string => `r${Date.parse(createdAt)}.${runId}`;

/** The runs that a listing has after the cursor's. The time keeps the place when that run has been pruned. */
function after(cursor: string | undefined, state: ListOptions['state']): ListScope {
  if (cursor === undefined) return {};
  const [, time, id = ''] =
    /^r(\d{1,14})\.([\w-]+)$/.exec(cursor) ?? refuse('cursor', cursor, 'give a nextCursor of list_runs');
  // A listing goes by the second in the id, which is minted a moment before its run is created. One of live runs does not.
  const isByTime = typeof state === 'string' && isLive({ state });
  const placeOf = (runId: string, createdAt: string): string =>
    `${(!isByTime && mintedSecond(runId)) || secondOf(createdAt)} ${createdAt}`;
  const place = placeOf(id, new Date(Number(time)).toISOString());
  let passed = false;
  return {
    among: (run) => (mintedSecond(run.id) ?? '') < place,
    visible(run) {
      const isAfter = passed || placeOf(run.runId, run.createdAt) < place;
      passed ||= listCursorOf(run) === cursor;
      return isAfter;
    },
  };
}

export class WorkspaceRuns {
  /** A real path. */
  readonly path: string;
  /** Other workspaces' runs, which every listing has to pass. Only minted ids, since a chosen one may be used again. */
  readonly #foreign = new Set<string>();

  readonly root: Root;
  /** The library, with ids looked up by `find`. */
  readonly runs: Runs;

  readonly #unknownRunHint: string;

  /** `unknownRunHint` ends the refusal of a run that is not found. */
  constructor(directory: string, root: string | undefined, unknownRunHint: string) {
    this.#unknownRunHint = unknownRunHint;
    this.root = findRoot(root);
    this.runs = new Runs(this.root, (id) => this.findTarget(id));
    this.path = directoryOf('workspace', directory, resolveDirectory({ workspace: directory }) as string);
  }

  contains(path: string): boolean {
    const route = relative(this.path, path);
    return route.split(sep)[0] !== '..' && !isAbsolute(route);
  }

  readonly sees = (run: RunRef): boolean => {
    const startedIn = this.#foreign.has(run.id) ? undefined : readOrigin(run)?.startedIn;
    if (typeof startedIn !== 'string') return false;
    if (this.contains(startedIn)) return true;
    if (this.#foreign.size >= MOST_REMEMBERED) this.#foreign.clear();
    if (mintedSecond(run.id)) this.#foreign.add(run.id);
    return false;
  };

  find(text: string): RunRef {
    return mustBeRun(this.findTarget(text));
  }

  /** A run or a service. Another workspace's run gets the very answer that a run that never was does. */
  findTarget(text: string): RunRef {
    try {
      return findTarget(this.root, text, this.sees, this.path);
    } catch (error) {
      if (codeOf(error) !== 'no_such_run') throw error;
      throw new Refusal(`run ${quote(text)} was not found in this workspace: ${this.#unknownRunHint}`, 'no_such_run');
    }
  }

  /** By its whole id alone. */
  exactly(id: unknown): RunRef | undefined {
    const run = isRunId(id) ? runRef(this.root, id) : undefined;
    return run && this.sees(run) && observe(run) ? run : undefined;
  }

  list(options: ListOptions, cursor?: string): RunSummary[] {
    const { among = () => true, visible } = after(cursor, options.state);
    return listRuns(this.root, options, { among: (run) => among(run) && this.sees(run), visible }).runs;
  }

  /** A tool's `cwd` as a real path. */
  directory(cwd = '.'): string {
    return directoryOf('cwd', cwd, resolveDirectory({ cwd, workspace: this.path }) as string);
  }
}
