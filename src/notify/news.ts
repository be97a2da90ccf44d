import { onAbort } from '../base/abort.js';
import { refuse } from '../base/errors.js';
import { type Duration, parseDuration } from '../base/quantities.js';
import type { ReadyOptions } from '../options/readiness.js';
import { decodeCursor } from '../output/log/cursor.js';
import type { RunReadiness } from '../recorded/client/ready.js';
import { hasEnded } from '../recorded/client/wait.js';
import { whenChanged } from '../store/root/changes.js';
import { hashOf } from '../store/root/ids.js';
import type { RunRef } from '../store/root/layout.js';
import { observeAttended } from '../store/run/attended.js';
import { mustObserve } from '../store/run/status.js';
import { logReaderOf } from '../store/streams/logs.js';
import { lastObservation } from '../store/streams/observations.js';

export interface NewsTarget {
  readonly run: RunRef;
  /** How many of its observations are known already. Default: none. */
  readonly observed?: number;
  /** Where `ready.output` starts to look in its log. */
  readonly cursor?: string;
}

export interface NewsOptions {
  readonly ready?: Omit<ReadyOptions, 'cursor' | 'timeout' | 'signal'>;
  /** Default: none. */
  readonly timeout?: Duration;
  readonly signal?: AbortSignal;
}

export interface News {
  readonly reason: 'ended' | 'ready' | 'observed' | 'timeout';
  readonly runId?: string;
  /** With `ready`, unless an observation came first. */
  readonly readiness?: RunReadiness;
}

const monitorPrefix = (run: RunRef): string => `o${hashOf(run.id).toString(36)}.`;

/** The cursor that stands after this many of a monitor's observations. */
export const observationCursor = (run: RunRef, observed: number): string => `${monitorPrefix(run)}${observed}`;

function fitsLog(run: RunRef, cursor: string): boolean {
  try {
    return Boolean(decodeCursor(logReaderOf(run).id, cursor));
  } catch {
    return false;
  }
}

/** A cursor of several runs is theirs joined by commas. Each says whose it is, so runs may be dropped or reordered. */
export function targetsOf(
  runs: readonly RunRef[],
  cursor: string | undefined,
  observedOf: (run: RunRef) => number,
): NewsTarget[] {
  const parts = cursor?.split(',', 100) ?? [];
  let anyFits = false;
  const targets = runs.map((run): NewsTarget => {
    const isMonitor = mustObserve(run).kind === 'monitor';
    const isOwn = (part: string): boolean => part.startsWith(monitorPrefix(run)) && /^\w+\.\d{1,9}$/.test(part);
    const own = parts.find(isMonitor ? isOwn : (part) => fitsLog(run, part));
    anyFits ||= own !== undefined;
    if (!isMonitor) return { run, cursor: own };
    return { run, observed: own === undefined ? observedOf(run) : Number(own.split('.')[1]) };
  });
  if (cursor !== undefined && !anyFits) refuse('cursor', cursor, 'give a nextCursor that came with one of these runs');
  return targets;
}

/** Until one of the runs ends, is ready, or observes something new. */
export async function awaitNews(
  targets: readonly NewsTarget[],
  { ready, timeout, signal }: NewsOptions = {},
): Promise<News> {
  const timeoutMs = timeout === undefined ? Number.POSITIVE_INFINITY : parseDuration('timeout', timeout);
  signal?.throwIfAborted();
  const over = new AbortController();
  const stopListening = onAbort(signal, () => over.abort(signal?.reason));

  function look(): News | undefined {
    for (const { run, observed = 0 } of targets) {
      // With `ready`, its wait tells of the end, once it has read the last of the output.
      if (ready === undefined && hasEnded(observeAttended(run))) return { reason: 'ended', runId: run.id };
      if ((lastObservation(run)?.ordinal ?? 0) > observed) return { reason: 'observed', runId: run.id };
    }
    return undefined;
  }
  async function readiness({ run, cursor }: NewsTarget): Promise<News> {
    const { awaitRunReady } = await import('../recorded/client/ready.js');
    const result = await awaitRunReady(run, { ...ready, cursor, timeout: timeoutMs, signal: over.signal });
    return { reason: result.state, runId: run.id, readiness: result };
  }
  const directories = targets.map(({ run }) => run.path);
  const waits = [
    whenChanged(directories, look, { timeoutMs: ready ? undefined : timeoutMs, signal: over.signal }),
    ...(ready ? targets.map(readiness) : []),
  ];
  try {
    return (await Promise.race(waits)) ?? { reason: 'timeout' };
  } finally {
    stopListening();
    over.abort();
    await Promise.allSettled(waits);
  }
}
