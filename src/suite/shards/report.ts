import { resolve } from 'node:path';
import { refuse } from '../../base/errors.js';
import { MERGE, type MergeOptions } from '../../options/suite.js';
import { checkOptions } from '../../options/table.js';
import { texts } from '../../options/values.js';
import { ReportFiles, type Written } from '../reports/files.js';
import { reportPathsOf } from '../request.js';
import { type MergedSummary, mergeShards } from './merge.js';
import { findShardRuns } from './shard-runs.js';

export interface MergedReport extends MergedSummary, Readonly<Written> {}

export async function mergeDirectories(directories: readonly string[], options: MergeOptions): Promise<MergedReport> {
  const cwd = resolve(checkOptions(MERGE, options).cwd ?? '.');
  if (texts.parse('the directories', directories).length === 0)
    refuse('the directories', directories, "give each shard's run directory, or a folder that holds them");
  const warnings: string[] = [];
  const files = new ReportFiles(reportPathsOf(options, cwd), undefined, (warning) => warnings.push(warning));
  const summary = mergeShards(findShardRuns(directories, cwd));
  const written = await files.finish(summary);
  return { ...summary, ...written, warnings: [...summary.warnings, ...warnings] };
}
