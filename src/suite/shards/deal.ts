// Shares a selection out among shards. Each shard does this alone, so the result depends on nothing but its input.
import { createHash } from 'node:crypto';
import type { Shard } from '../../options/suite.js';
import type { SuitePlan } from '../../stack/file/plan.js';
import type { ShardRecord } from '../../store/run/suite-fields.js';
import { narrow, type Selection, scenarioKey } from '../scenarios/select.js';

/** Milliseconds, by `scenarioKey`. */
export type Timings = ReadonlyMap<string, number>;

const HASH_LENGTH = 16;

const hashOf = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, HASH_LENGTH);

/**
 * The shard of each scenario, from 0: the longest goes first, each to the shard with the least so far. A scenario with
 * no duration is taken for an average one. With none at all, that deals them in turn.
 */
export function deal(durations: readonly (number | undefined)[], count: number): number[] {
  const known = durations.filter((ms) => ms !== undefined);
  const average = known.reduce((sum, ms) => sum + ms, 0) / (known.length || 1);
  // Nothing costs zero, or one shard could get all that do while another got none.
  const costs = durations.map((ms, place) => ({ place, ms: Math.max(1, Math.round(ms ?? average)) }));
  const loads = Array.from({ length: Math.min(count, costs.length) }, (_, shard) => ({ shard, ms: 0 }));
  const shards: number[] = new Array(costs.length);
  for (const { place, ms } of costs.sort((a, b) => b.ms - a.ms)) {
    const lightest = loads.reduce((best, load) => (load.ms < best.ms ? load : best));
    lightest.ms += ms;
    shards[place] = lightest.shard;
  }
  return shards;
}

export const sourceHashOf = (plan: SuitePlan): string => hashOf(plan.sources);

/** The ids of each shard's scenarios, with the hashes by which the shards can later be known to belong together. */
export function dealShares(
  plan: SuitePlan,
  selection: Selection,
  count: number,
  timings: Timings,
): { shares: string[][]; hashes: Pick<ShardRecord, 'sourceHash' | 'selectionHash'> } {
  const all = selection.files.flatMap((file) =>
    file.scenarios.map(({ id, name }) => ({ id, ms: timings.get(scenarioKey(file.name, name)) })),
  );
  const shards = deal(
    all.map(({ ms }) => ms),
    count,
  );
  const shares = Array.from({ length: count }, (): string[] => []);
  for (const [place, { id }] of all.entries()) shares[shards[place] as number]?.push(id);
  return {
    shares,
    hashes: { sourceHash: sourceHashOf(plan), selectionHash: hashOf([all.map(({ id }) => id), shards]) },
  };
}

/** Narrows a selection to one shard. */
export function takeShard(plan: SuitePlan, selection: Selection, shard: Shard, timings: Timings): Selection {
  const { shares, hashes } = dealShares(plan, selection, shard.count, timings);
  const own = new Set(shares[shard.index - 1]);
  return { ...selection, files: narrow(selection.files, ({ id }) => own.has(id)), shard: { ...shard, ...hashes } };
}
