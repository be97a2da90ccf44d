// Tells when a run, or the list of a workspace's runs, has changed.

import { statSync } from 'node:fs';
import { clearTimeout, setTimeout } from '../../../base/clock.js';
import { watchDirectories } from '../../../os/files/changes.js';
import { ensureDirectory } from '../../../os/files/private.js';
import { markedLive } from '../../../store/index/live.js';
import { type RunRef, rootFile, runFile } from '../../../store/root/layout.js';
import { isLive, mustObserve } from '../../../store/run/status.js';
import { logReaderOf } from '../../../store/streams/logs.js';
import type { WorkspaceRuns } from './workspace.js';

/** However fast a run prints, a subject is looked at, and announced, at most this often. */
const QUIET_MS = 250;

export interface Subject {
  readonly directories: readonly string[];
  /** Differs whenever the subject does. */
  stamp(): string;
}

/** Calls `announce` after each change, until the function that it returns is called. */
export function watch({ directories, stamp }: Subject, announce: () => void): () => void {
  function stampOrNone(): string | undefined {
    try {
      return stamp();
    } catch {
      // It has gone, which is a change too.
      return undefined;
    }
  }
  let [quiet, missed]: [NodeJS.Timeout | undefined, boolean] = [undefined, false];
  function look(): void {
    missed = quiet !== undefined;
    if (missed) return;
    const [before, after] = [last, stampOrNone()];
    last = after;
    if (before !== after) announce();
    quiet = setTimeout(() => {
      quiet = undefined;
      if (missed) look();
    }, QUIET_MS);
  }
  const stopWatching = watchDirectories(directories, look);
  let last = stampOrNone();
  return () => {
    clearTimeout(quiet);
    stopWatching();
  };
}

/** Calls `act` once the workspace has this run, unless the function that it returns was called first. */
export function whenFound(workspace: WorkspaceRuns, id: string, act: () => void): () => void {
  const { root } = workspace;
  const directories = [root.path, rootFile(root, 'live')];
  for (const directory of directories) ensureDirectory(directory);
  const stop = watchDirectories(directories, () => {
    try {
      mustObserve(workspace.find(id));
      act();
      stop();
    } catch {
      // It is not there yet.
    }
  });
  return stop;
}

/** The live runs alone would miss a run that came and went between two looks, and one that was pruned. */
export function listSubject(workspace: WorkspaceRuns, listing: () => string): Subject {
  const { root } = workspace;
  const directories = [root.path, rootFile(root, 'live')];
  for (const directory of directories) ensureDirectory(directory);
  let last = { signs: '', listing: '' };
  function stamp(): string {
    const times = directories.map((directory) => statSync(directory).mtimeMs);
    const signs = [...times, ...markedLive(root).flatMap((run) => (workspace.sees(run) ? run.id : []))].join();
    // In a large root a listing is too much for every look.
    if (signs !== last.signs)
      last = {
        signs,
        listing: listing(),
      };
    return last.listing;
  }
  return { directories, stamp };
}

export function runSubject(run: RunRef, part: 'status' | 'log' | 'events' | 'verdict'): Subject {
  function stamp(): string {
    const observed = mustObserve(run);
    if (part === 'log') return logReaderOf(run, observed).endCursor(!isLive(observed));
    if (part === 'events') return String(statSync(runFile(run, 'events'), { throwIfNoEntry: false })?.size ?? 0);
    return part === 'status' ? `${observed.seq} ${observed.state}` : String(observed.verdict);
  }
  return { directories: part === 'log' ? [run.path, runFile(run, 'logs')] : [run.path], stamp };
}
