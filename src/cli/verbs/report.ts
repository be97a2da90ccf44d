import type { Command } from 'commander';
import { narrateMerge } from '../../api/internal/suite.js';
import { mergeReports } from '../../api/suites.js';
import { EXIT } from '../../lifecycle/exit-code.js';
import { MERGE, type MergeOptions } from '../../options/suite.js';
import { type Given, only, pickOptions } from '../../options/table.js';
import { addFlags, JSON_FLAG } from '../flags.js';
import { print, printJson } from '../print.js';
import { suitePrinter } from '../progress.js';
import { withExamples } from '../verb.js';

async function report(directories: string[], flags: MergeOptions & Given<typeof JSON_FLAG>): Promise<void> {
  const merged = await mergeReports(directories, pickOptions(MERGE, flags));
  if (flags.json) printJson(merged);
  else await narrateMerge(merged, suitePrinter('stdout', print));
  // Writing the reports is all that this verb does beside giving the verdict.
  process.exitCode =
    merged.exitCode === EXIT.success && merged.unwritten.length > 0 ? EXIT.executionFailed : merged.exitCode;
}

export function define(command: Command): void {
  command.argument('<directory...>', "each shard's run directory, or a folder that holds them");
  addFlags(command, { ...only(MERGE, 'junit', 'html'), ...JSON_FLAG }).action(report);
  withExamples(command, 'runhold report shards/ --junit results.xml --html report.html');
}
