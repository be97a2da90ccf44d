import { SUITE } from '../../options/suite.js';
import { readOptions } from '../../options/table.js';
import type { RecordingPlan } from '../../recorded/launcher/request.js';
import { loadPlan, shownAs } from '../prepare.js';
import { recordingPlan } from '../recorded.js';
import { makeRequest } from '../request.js';
import { narrow, select } from '../scenarios/select.js';
import { sourceHashOf } from '../shards/deal.js';
import type { ShardWork } from './plan.js';

declare module '../../remote/protocol.js' {
  interface HostWorks {
    shard: ShardWork;
  }
}

/** On a host, a shard is an ordinary recorded suite. */
export async function planShard(work: ShardWork, cwd: string): Promise<RecordingPlan<'suite'>> {
  const settings = { ...work.settings, cwd };
  const options = readOptions(SUITE, settings);
  const plan = await loadPlan(work.source, options);
  const own = new Set(work.scenarioIds);
  const files = narrow(select(plan, options).files, ({ id }) => own.has(id));
  const shard = { ...work.shard, sourceHash: sourceHashOf(plan) };
  return recordingPlan(makeRequest(plan, { files, warnings: [], shard }, settings), shownAs(work.source));
}
