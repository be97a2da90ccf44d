import { resolve } from 'node:path';
import { SUITE, type SuiteSettings } from '../options/suite.js';
import { readOptions } from '../options/table.js';
import { variablesOf } from '../run/options/command.js';
import type { SuiteDefinition } from '../stack/file/definition.js';
import { loadSuite, planDefinition } from '../stack/file/load.js';
import { makeRequest, type SuiteRequest } from './request.js';
import { select } from './scenarios/select.js';

/** A file, a directory of `*.runhold.yaml` files, or what such a file would hold. */
export type SuiteSource = string | SuiteDefinition;

/** Reads and checks everything, and starts nothing. */
export async function prepareSuite(
  source: SuiteSource,
  settings: SuiteSettings,
  toRequest = makeRequest,
): Promise<SuiteRequest> {
  const options = readOptions(SUITE, settings);
  const cwd = resolve(options.cwd ?? '.');
  const caller = variablesOf(options);
  const plan =
    typeof source === 'string' ? await loadSuite(source, cwd, caller) : await planDefinition(source, cwd, caller);
  let selection = select(plan, options);
  if (options.shard !== undefined) {
    selection = (await import('./shards/deal.js')).takeShard(plan, selection, options.shard, new Map());
  }
  return toRequest(plan, selection, settings);
}

/** The suite as `list` and `status` show it. */
export const shownAs = (source: SuiteSource): string[] => ['suite', ...(typeof source === 'string' ? [source] : [])];
