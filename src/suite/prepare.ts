import { resolve } from 'node:path';
import { Refusal, spell } from '../base/errors.js';
import type { ROOT } from '../options/recording.js';
import { SPREAD } from '../options/spread.js';
import { SUITE, type SuiteSettings } from '../options/suite.js';
import { type Checked, type Given, pickOptions, readOptions } from '../options/table.js';
import { variablesOf } from '../run/options/command.js';
import type { SuiteDefinition } from '../stack/file/definition.js';
import { loadSuite, planDefinition } from '../stack/file/load.js';
import type { SuitePlan } from '../stack/file/plan.js';
import { makeRequest, type SuiteRequest } from './request.js';
import { select } from './scenarios/select.js';

/** A file, a directory of `*.runhold.yaml` files, or what such a file would hold. */
export type SuiteSource = string | SuiteDefinition;

export function loadPlan(source: SuiteSource, options: Checked<typeof SUITE>): Promise<SuitePlan> {
  const [cwd, caller] = [resolve(options.cwd ?? '.'), variablesOf(options)];
  return typeof source === 'string' ? loadSuite(source, cwd, caller) : planDefinition(source, cwd, caller);
}

/** Reads and checks everything, and starts nothing. */
export async function prepareSuite(
  source: SuiteSource,
  settings: SuiteSettings & Given<typeof ROOT>,
  toRequest = makeRequest,
): Promise<SuiteRequest> {
  const options = readOptions(SUITE, settings);
  const { onlyFailed, shard, timings } = options;
  const cwd = resolve(options.cwd ?? '.');
  const isSpread = Object.keys(pickOptions(SPREAD, settings)).length > 0;
  const plan = await loadPlan(source, options);
  if (timings !== undefined && shard === undefined && !isSpread)
    throw new Refusal(`${spell('timings')} needs ${spell('shard')}`);
  let selection = select(plan, options);
  if (onlyFailed !== undefined)
    selection = (await import('./shards/earlier.js')).takeFailed(selection, onlyFailed, cwd, settings.root);
  const known =
    timings === undefined ? new Map() : await (await import('./shards/earlier.js')).readTimings(timings, cwd);
  if (isSpread) {
    const spread = (await import('./spread/plan.js')).planSpread(source, plan, selection, known, settings);
    return { ...toRequest(plan, selection, settings), spread };
  }
  if (shard) selection = (await import('./shards/deal.js')).takeShard(plan, selection, shard, known);
  return toRequest(plan, selection, settings);
}

/** The suite as `list` and `status` show it. */
export const shownAs = (source: SuiteSource): string[] => ['suite', ...(typeof source === 'string' ? [source] : [])];
