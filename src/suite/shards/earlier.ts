// What an earlier run or report says about each scenario, for `timings` and `onlyFailed`.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, quote, refuse } from '../../base/errors.js';
import { readTextFile } from '../../stack/file/text-file.js';
import { findRun } from '../../store/index/find.js';
import { parseObject } from '../../store/root/read-file.js';
import { findRoot } from '../../store/root/root.js';
import type { SuiteSummary } from '../result.js';
import { narrow, type Selection, scenarioKey } from '../scenarios/select.js';
import type { Timings } from './deal.js';
import { type MergedSummary, mergeShards } from './merge.js';
import { findShardRuns, isSummary, type ShardRun, type UnreadableRun } from './shard-runs.js';

const MAX_REPORT_BYTES = 64 * 1024 * 1024;

const isDirectory = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

function summariesOf(runs: readonly (ShardRun | UnreadableRun)[], option: string, given: string): SuiteSummary[] {
  return runs.map((run) => {
    if ('fault' in run) return refuse(option, given, `it ${run.fault}`);
    return run.summary ?? refuse(option, given, `${quote(run.source)} has no summary.json that can be read`);
  });
}

const timingsOf = (summaries: readonly SuiteSummary[]): Timings =>
  new Map(
    summaries
      .flatMap(({ scenarios }) => scenarios)
      .filter(({ startMs }) => startMs !== undefined)
      .map(({ file, name, durationMs }) => [scenarioKey(file, name), durationMs]),
  );

async function timingsInJunit(text: string): Promise<Timings> {
  const { parseXml, XmlElement } = await import('@rgrove/parse-xml');
  type Element = InstanceType<typeof XmlElement>;
  const inside = (parent: Element, name: string): Element[] =>
    parent.children.filter((child): child is Element => child instanceof XmlElement && child.name === name);
  const { root } = parseXml(text);
  if (root?.name !== 'testsuites') throw new Error('it has no <testsuites>');
  const entries = inside(root, 'testsuite').flatMap((suite) =>
    inside(suite, 'testcase').map(({ attributes: { name = '', time } }): [string, number] => [
      scenarioKey(suite.attributes.name ?? '', name),
      Number(time) * 1000,
    ]),
  );
  // A scenario that never began has the time 0.
  return new Map(entries.filter(([, ms]) => Number.isFinite(ms) && ms > 0));
}

/** From a JUnit file, what `--json` printed, a summary.json, or run directories. */
export async function readTimings(given: string, cwd: string): Promise<Timings> {
  const path = resolve(cwd, given);
  if (isDirectory(path)) return timingsOf(summariesOf(findShardRuns([path], cwd), 'timings', given));
  const text = await readTextFile(path, MAX_REPORT_BYTES).catch((error: unknown) =>
    refuse('timings', given, `the file ${messageOf(error)}`),
  );
  const summary = parseObject(text);
  if (isSummary(summary)) return timingsOf([summary]);
  return timingsInJunit(text.trimStart()).catch((error: unknown) => {
    const cause = /^\s*</.test(text) ? ` (${messageOf(error).split('\n')[0]})` : '';
    return refuse('timings', given, `give runhold's JUnit or JSON report, or a run's directory${cause}`);
  });
}

/** Narrows a selection to what did not pass in a run, given by its id, name or directory, or in a folder of shards. */
export function takeFailed(selection: Selection, given: string, cwd: string, root: string | undefined): Selection {
  const asPath = resolve(cwd, given);
  const path = isDirectory(asPath) ? asPath : findRun(findRoot(root), given, undefined, cwd).path;
  const runs = findShardRuns([path], cwd);
  const summaries = summariesOf(runs, 'onlyFailed', given);
  // Nothing says which scenarios a missing shard had, so there every one that is not known to have passed is run.
  const merged: Partial<MergedSummary> | undefined = runs.length > 1 ? mergeShards(runs) : summaries[0];
  const isPartial = (merged?.shardFaults?.length ?? 0) > 0;
  const unparsed = new Set(summaries.flatMap((summary) => summary.unparsed.map(({ name }) => name)));
  const earlier = summaries.flatMap(
    ({ scenarios, shardFaults }: Partial<MergedSummary>) => scenarios?.slice(shardFaults?.length) ?? [],
  );
  const keysOf = (hasPassed: boolean): Set<string> =>
    new Set(
      earlier
        .filter(({ verdict }) => (verdict === 'PASS') === hasPassed)
        .map(({ file, name }) => scenarioKey(file, name)),
    );
  const [passed, failed] = [keysOf(true), keysOf(false)];

  const files = narrow(selection.files, ({ name }, file) => {
    const key = scenarioKey(file.name, name);
    return failed.delete(key) || unparsed.has(file.name) || (isPartial && !passed.has(key));
  });
  const hadPassed = !isPartial && summaries.every(({ verdict }) => verdict === 'PASS');
  const warnings = [...selection.warnings];
  if (hadPassed) warnings.push(`every scenario passed in ${quote(given)}, so none is run again`);
  for (const { file, name } of earlier.filter((one) => failed.has(scenarioKey(one.file, one.name)))) {
    warnings.push(`${quote(name)} of ${file} did not pass in ${quote(given)}, and is not among those selected now`);
  }
  return { files, warnings, hadPassed };
}
