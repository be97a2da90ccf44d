// One verdict over a suite's shards. PASS needs each of them exactly once, finished, and from the same source.

import { quote } from '../../base/errors.js';
import type { Verdict } from '../../lifecycle/outcome.js';
import { decideSuite, type Gates } from '../../lifecycle/suite-verdict.js';
import type { ShardRecord } from '../../store/run/suite-fields.js';
import { groupBy } from '../reports/wording.js';
import type { ScenarioResult, SuiteSummary } from '../result.js';
import type { ShardRun, UnreadableRun } from './shard-runs.js';

/** Why the shards at hand are not one whole. */
export interface ShardFault {
  /** Such as `shard 2/4`, or a directory. */
  readonly name: string;
  /** Continues a sentence that starts with `name`. */
  readonly message: string;
  /** Default: `INCONCLUSIVE`. It is `ENV_ERROR` for a shard that no host would start. */
  readonly verdict?: Verdict;
}

/** What a caller that started the shards knows, beside their directories. */
interface Known {
  /** By index, why a shard has no directory. */
  readonly absences?: ReadonlyMap<number, Omit<ShardFault, 'name'>>;
  readonly faults?: readonly ShardFault[];
}

export interface MergedSummary extends SuiteSummary {
  /** Each is also an entry of `scenarios`, so that no report can look like a pass. */
  readonly shardFaults: readonly ShardFault[];
}

const WHOLE: ShardRecord = { index: 1, count: 1, sourceHash: '', selectionHash: '' };
/** Missing shards beyond these share one fault. */
const MAX_MISSING = 1000;

const shardOf = ({ manifest }: ShardRun): ShardRecord => manifest.request.shard ?? WHOLE;
const nameOf = ({ index, count }: ShardRecord): string => (count === 1 ? 'the run' : `shard ${index}/${count}`);
const described = ({ source, manifest }: ShardRun): string => `${quote(source)} (${manifest.verdict ?? 'no verdict'})`;

function mismatchOf(shard: ShardRecord, whole: ShardRecord): string | undefined {
  if (shard.count !== whole.count) return `the others are shards of ${whole.count}`;
  if (shard.sourceHash !== whole.sourceHash) return 'it ran other suite files than the rest';
  if (shard.selectionHash !== whole.selectionHash) return 'it had other tags, names or timings than the rest';
  return undefined;
}

/** The shard that most others agree with. */
function commonShard(runs: readonly ShardRun[]): ShardRecord | undefined {
  const alike = groupBy(runs.map(shardOf), ({ count, sourceHash, selectionHash }) =>
    [count, sourceHash, selectionHash].join(),
  );
  return [...alike.values()].sort((a, b) => b.length - a.length)[0]?.[0];
}

/** What keeps a run's scenarios from being its whole result. */
function flawOf({ manifest, summary }: ShardRun): string | undefined {
  const { state, cause, stopReason, teardown, verdict, scenarioCount } = manifest;
  if (state !== 'completed' && state !== 'kept') return 'did not finish';
  if (cause !== null) return cause === 'deadline_exceeded' ? 'timed out' : 'was cancelled';
  if (stopReason === 'backstop' || stopReason === 'internal-error') return 'broke off';
  if (summary === undefined) return 'has no summary.json that can be read';
  if (summary.verdict !== verdict || summary.scenarios.length !== scenarioCount)
    return 'has a summary.json that disagrees with its run.json';
  return state === 'completed' && teardown === 'pending' ? 'may have left something running' : undefined;
}

function sortOut(
  runs: readonly ShardRun[],
  whole: ShardRecord,
  { absences }: Known,
): { summaries: SuiteSummary[]; faults: ShardFault[] } {
  const [summaries, faults]: [SuiteSummary[], ShardFault[]] = [[], []];
  const fitting = runs.filter((run) => {
    const mismatch = mismatchOf(shardOf(run), whole);
    if (mismatch)
      faults.push({ name: nameOf(shardOf(run)), message: `in ${described(run)} does not fit: ${mismatch}` });
    return mismatch === undefined;
  });
  const byIndex = groupBy(fitting, (run) => shardOf(run).index);
  let missing = 0;
  for (let index = 1; index <= whole.count; index++) {
    const name = nameOf({ ...whole, index });
    const copies = byIndex.get(index)?.sort((a, b) => b.manifest.createdAt.localeCompare(a.manifest.createdAt)) ?? [];
    const [latest] = copies;
    if (latest === undefined) {
      if (++missing <= MAX_MISSING) faults.push({ name, message: 'is missing', ...absences?.get(index) });
      continue;
    }
    if (copies.length > 1) faults.push({ name, message: `is repeated, in ${copies.map(described).join(' and ')}` });
    const flaw = flawOf(latest);
    if (flaw) faults.push({ name, message: `in ${quote(latest.source)} ${flaw}` });
    if (latest.summary) summaries.push(latest.summary);
  }
  if (missing > MAX_MISSING) faults.push({ name: `${missing - MAX_MISSING} more shards`, message: 'are missing' });
  return { summaries, faults };
}

/** Each shard numbers its environments from 1. */
function renumbered(summaries: readonly SuiteSummary[]): SuiteSummary[] {
  let last = 0;
  return summaries.map((summary) => {
    const offset = last;
    const shifted = <Item extends { readonly environment?: number }>(item: Item): Item => {
      if (item.environment === undefined) return item;
      last = Math.max(last, item.environment + offset);
      return { ...item, environment: item.environment + offset };
    };
    return {
      ...summary,
      scenarios: summary.scenarios.map(shifted),
      resources: summary.resources.map(shifted),
      environmentErrors: summary.environmentErrors.map(shifted),
    };
  });
}

/** A verdict is waived only if every shard waived it. */
const strictest = (all: readonly Gates[]): Gates => ({
  failOnEnvError: all.some(({ failOnEnvError }) => failOnEnvError),
  failOnInconclusive: all.some(({ failOnInconclusive }) => failOnInconclusive),
  // A shard is given that gate since its own share may be empty. It does not excuse an empty whole.
  passWithNoScenarios: false,
});

const placeOf = ({ id }: ScenarioResult): number => Number(id.slice(1));

function faultAsScenario({ name, message, verdict = 'INCONCLUSIVE' }: ShardFault, place: number): ScenarioResult {
  const id = `fault${place + 1}`;
  return { id, name, file: 'shards', tags: [], steps: [], verdict, message, durationMs: 0 };
}

/** `expected` is for a caller that started the shards, and so knows what they must be. */
export function mergeShards(
  found: readonly (ShardRun | UnreadableRun)[],
  expected?: ShardRecord,
  known: Known = {},
): MergedSummary {
  const runs = found.filter((run) => 'manifest' in run);
  const whole = expected ?? commonShard(runs);
  const { summaries, faults } = whole ? sortOut(runs, whole, known) : { summaries: [], faults: [] };
  for (const run of found) if ('fault' in run) faults.push({ name: run.source, message: run.fault });
  faults.push(...(known.faults ?? []));

  const shards = renumbered(summaries);
  const [first] = shards;
  const ran = shards.flatMap((shard) => shard.scenarios).sort((a, b) => placeOf(a) - placeOf(b));
  const scenarios = [...faults.map(faultAsScenario), ...ran];
  const environmentErrors = shards.flatMap((shard) => shard.environmentErrors);
  // Every shard reads every file, though one host may lack a variable that another has.
  const unparsed = [...new Map(shards.flatMap((shard) => shard.unparsed).map((file) => [file.name, file])).values()];
  const gates = strictest(shards.map((shard) => shard.gates));
  const evidence = {
    scenarios: scenarios.map(({ verdict }) => verdict),
    environmentFailed: environmentErrors.length > 0,
    // No gate waives scenarios that nobody can account for, whether their file or their shard is at fault.
    unparsedFile: unparsed.length + faults.length > 0 || first === undefined,
    cause: null,
    crashed: false,
  };
  return {
    id: first?.id ?? '',
    name: first?.name ?? 'suite',
    ...decideSuite(evidence, gates),
    gates,
    startedAt: shards.map(({ startedAt }) => startedAt).sort()[0] ?? new Date().toISOString(),
    // The shards' clocks need not agree, so each is timed from its own start.
    durationMs: shards.reduce((longest, { durationMs }) => Math.max(longest, durationMs), 0),
    scenarioCount: scenarios.length,
    scenarios,
    resources: shards.flatMap((shard) => shard.resources),
    environmentErrors,
    unparsed,
    warnings: [...new Set(shards.flatMap((shard) => shard.warnings))],
    shardFaults: faults,
  };
}
