import type { Items } from '../batch/items/items.js';
import type { EachOptions, ResumeOptions } from '../batch/library.js';
import type { BatchResult } from '../batch/result.js';
import type { DetachedEachOptions } from '../options/batch.js';
import type { Launch } from '../recorded/launcher/launch.js';
import { argsAndOptions } from '../run/run.js';

export type { JobResult } from '../batch/result.js';
export type { JobCounts } from '../store/run/batch-fields.js';
export type { BatchResult, DetachedEachOptions, EachOptions, Items, ResumeOptions };

// It loads at once, since a batch takes the arguments, the directory and the list as they are at the call.
const library = (): typeof import('../batch/library.js') => require('../batch/library.js');

/**
 * Runs one command for each item, as one recorded run in this process, and resolves for every verdict. The item takes
 * the place of each `{}`, and with none it is the last argument.
 * @example
 * const { jobs } = await each(['a.wav', 'b.wav'], 'ffmpeg', ['-i', '{}', '{}.mp3'], { jobs: 4, timeout: '5m' });
 */
export function each(items: Items, file: string, options?: EachOptions): Promise<BatchResult>;
export function each(items: Items, file: string, args?: readonly string[], options?: EachOptions): Promise<BatchResult>;
export async function each(items: Items, file: string, second?: unknown, third?: EachOptions): Promise<BatchResult> {
  return library().hostBatch(items, file, ...argsAndOptions(second, third));
}

/**
 * Runs the items of a batch that failed or never started, as a new run. `options` replace those that it had.
 * @example
 * const { verdict } = await resumeEach(first.id, { jobs: 1 });
 */
export async function resumeEach(id: string, options: ResumeOptions = {}): Promise<BatchResult> {
  return library().hostResumed(id, options);
}

/**
 * Starts a batch as a detached run, and resolves once that has all the items. `openRuns` can then wait for it.
 * @example
 * const { runId } = await launchEach(files, 'gzip', ['--'], { name: 'compress' });
 */
export function launchEach(items: Items, file: string, options?: DetachedEachOptions): Promise<Launch>;
export function launchEach(
  items: Items,
  file: string,
  args?: readonly string[],
  options?: DetachedEachOptions,
): Promise<Launch>;
export async function launchEach(
  items: Items,
  file: string,
  second?: unknown,
  third?: DetachedEachOptions,
): Promise<Launch> {
  return library().detachBatch(items, file, ...argsAndOptions(second, third));
}
