import type { Command } from 'commander';
import type { PruneOptions } from '../../../api/recorded.js';
import { PRUNE } from '../../../options/queries.js';
import { RUN_SET } from '../../../options/run-sets.js';
import { pickOptions } from '../../../options/table.js';
import { addFlags, ROOT_FLAGS, type RootFlags } from '../../flags.js';
import { print, printJson } from '../../print.js';
import { runsOf } from '../../root.js';
import { withExamples } from '../../verb.js';

async function pruneRoot(ids: readonly string[], flags: RootFlags & PruneOptions): Promise<void> {
  const set = { ids: ids.length > 0 ? ids : undefined, labels: flags.labels };
  const result = await runsOf(flags).prune({ ...pickOptions(PRUNE, flags), ...set });
  const { pruned, logsDropped = [] } = result;
  const lines = [...pruned.map((id) => `pruned ${id}\n`), ...logsDropped.map((id) => `dropped the logs of ${id}\n`)];
  if (flags.json) printJson(result);
  else print(lines.join('') || 'nothing to prune\n');
}

export function define(command: Command): void {
  addFlags(command, { ...RUN_SET, ...PRUNE, ...ROOT_FLAGS })
    .argument('[id...]', 'only these runs, whatever their age')
    .addHelpText(
      'after',
      '\nWith no id or option: runs that finished over 14 days ago and, beyond the newest 50 of their project,\nover a day ago. In the default root, also the oldest logs beyond 5 GiB.',
    )
    .action(pruneRoot);
  withExamples(command, 'runhold prune --older-than 7d', 'runhold prune --keep 20', 'runhold prune --label branch=old');
}
