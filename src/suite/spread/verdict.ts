// From what became of each shard to the one summary of the run.
import type { Stop } from '../../lifecycle/stop-reason.js';
import { decideSuite } from '../../lifecycle/suite-verdict.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { type MergedSummary, mergeShards, type ShardFault } from '../shards/merge.js';
import { readShardRun, type ShardRun, type UnreadableRun } from '../shards/shard-runs.js';
import type { Dispatch } from './dispatch.js';
import { type Absence, folderOf, idOf, type Outline } from './journal.js';
import type { ShardView } from './view.js';

/** A host that could not read a file, as for want of a variable, leaves its scenarios out. */
function ranItsShare({ summary }: ShardRun, share: readonly string[]): boolean {
  const ran = new Set(summary?.scenarios.map(({ id }) => id));
  return summary === undefined || (ran.size === share.length && share.every((id) => ran.has(id)));
}

export function summarize(recording: Recording, outline: Outline, dispatch: Dispatch, view: ShardView): MergedSummary {
  const { run, stop, manifest } = recording;
  const { expected, shares, gates, name } = outline;
  const runs: (ShardRun | UnreadableRun)[] = [];
  const absences = new Map<number, Absence>();
  const faults: ShardFault[] = dispatch.unfetched.map((message) => ({ name: 'fetch:', message, verdict: 'ENV_ERROR' }));
  const unstarted: Absence = stop
    ? { verdict: 'INCONCLUSIVE', message: 'was not started: the run was stopped' }
    : { verdict: 'ENV_ERROR', message: view.safe(`was not started: ${dispatch.whyUnstarted}`) };
  for (const [place, { last }] of dispatch.shards.entries()) {
    if (last === undefined || last.absence || last.again === 'unstarted') {
      absences.set(place + 1, last?.absence ?? unstarted);
      continue;
    }
    const found = readShardRun(folderOf(run, last.end), idOf(last.end));
    if (found) runs.push(found);
    if (found && 'manifest' in found && !ranItsShare(found, shares[place] ?? []))
      faults.push({ name: found.source, message: 'did not run the scenarios that it was dealt' });
  }
  const merged = mergeShards(runs, expected, { absences, faults });
  // As for a command, work that had ended by itself keeps its result.
  const cause: Stop['cause'] | undefined = merged.shardFaults.length > 0 ? stop?.cause : undefined;
  const evidence = {
    scenarios: merged.scenarios.map(({ verdict }) => verdict),
    environmentFailed: merged.environmentErrors.length > 0,
    unparsedFile: merged.unparsed.length + merged.shardFaults.length > 0,
    cause: cause ?? null,
    crashed: false,
  };
  const startedAt = manifest.current.createdAt;
  return {
    ...{ ...merged, ...decideSuite(evidence, gates), id: run.id, name, cause, gates },
    ...{ startedAt, durationMs: Math.max(0, Date.now() - Date.parse(startedAt)) },
  };
}
