import { resolve } from 'node:path';
import { Refusal, spell } from '../base/errors.js';
import type { ROOT } from '../options/recording.js';
import { SUITE, type SuiteSettings } from '../options/suite.js';
import { type Checked, type Given, readOptions } from '../options/table.js';
import { variablesOf } from '../run/options/command.js';
import type { SuiteDefinition } from '../stack/file/definition.js';
import { loadSuite, planDefinition } from '../stack/file/load.js';
import type { SuitePlan } from '../stack/file/plan.js';
import { makeRequest, type SuiteRequest } from './request.js';
import { type Selection, select } from './scenarios/select.js';

/** A file, a directory of `*.runhold.yaml` files, or what such a file would hold. */
export type SuiteSource = string | SuiteDefinition;

async function selectionOf(
  plan: SuitePlan,
  options: Checked<typeof SUITE>,
  cwd: string,
  root: string | undefined,
): Promise<Selection> {
  const { onlyFailed, shard, timings } = options;
  if (timings !== undefined && shard === undefined) throw new Refusal(`${spell('timings')} needs ${spell('shard')}`);
  let selection = select(plan, options);
  if (onlyFailed !== undefined)
    selection = (await import('./shards/earlier.js')).takeFailed(selection, onlyFailed, cwd, root);
  if (shard === undefined) return selection;
  const known =
    timings === undefined ? new Map() : await (await import('./shards/earlier.js')).readTimings(timings, cwd);
  return (await import('./shards/deal.js')).takeShard(plan, selection, shard, known);
}

/** Reads and checks everything, and starts nothing. */
export async function prepareSuite(
  source: SuiteSource,
  settings: SuiteSettings & Given<typeof ROOT>,
  toRequest = makeRequest,
): Promise<SuiteRequest> {
  const options = readOptions(SUITE, settings);
  const cwd = resolve(options.cwd ?? '.');
  const caller = variablesOf(options);
  const plan =
    typeof source === 'string' ? await loadSuite(source, cwd, caller) : await planDefinition(source, cwd, caller);
  return toRequest(plan, await selectionOf(plan, options, cwd, settings.root), settings);
}

/** The suite as `list` and `status` show it. */
export const shownAs = (source: SuiteSource): string[] => ['suite', ...(typeof source === 'string' ? [source] : [])];
