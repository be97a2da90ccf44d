import type { Command } from 'commander';
import { describeRun, sparedClause } from '../../../api/internal/wording.js';
import type { CancelResult } from '../../../api/recorded.js';
import { say } from '../../../base/say.js';
import { EXIT } from '../../../lifecycle/exit-code.js';
import { CANCEL } from '../../../options/queries.js';
import { RUN_SET } from '../../../options/run-sets.js';
import { type Given, pickOptions, type Table } from '../../../options/table.js';
import { addFlags, ROOT_FLAGS } from '../../flags.js';
import { plain, print, printJson } from '../../print.js';
import { runsOf } from '../../root.js';
import { withExamples } from '../../verb.js';

const FLAGS = { ...RUN_SET, ...CANCEL, ...ROOT_FLAGS } satisfies Table;
type Flags = Given<typeof FLAGS>;

function describe(result: CancelResult, waited: boolean): string {
  const { answer, forced, treeGone } = result;
  const spared = sparedClause(result);
  if (answer === 'already-finished' && treeGone) return `had already finished: it ${describeRun(result)}${spared}`;
  if (result.state === 'unreachable') return describeRun(result);
  if (waited) {
    const how = forced ? 'was forced: its supervisor was killed' : describeRun(result);
    if (spared) return `${how}${spared}; the rest of its tree ${treeGone ? 'is gone' : 'is not proven gone'}`;
    return `${how}, and its tree ${treeGone ? 'is gone' : 'is not proven gone'}`;
  }
  if (answer === 'requested') return 'was asked to stop';
  if (answer === 'already-requested') return 'had already been asked to stop';
  return `${answer === 'crashed' ? 'has crashed' : 'had already finished'}: "runhold reap" stops what is left of it`;
}

async function cancelRuns(ids: readonly string[], flags: Flags): Promise<void> {
  const { labels } = flags;
  const results = await runsOf(flags).cancel({ ids, labels }, pickOptions(CANCEL, flags));
  if (flags.json) printJson(ids.length === 1 && !labels ? results[0] : { runs: results });
  else if (results.length === 0) say('no live run has those labels');
  for (const result of results) {
    const { service, runId } = result;
    const waited = Boolean(flags.wait || flags.force || service);
    if (!flags.json)
      print(`${service ? `service ${service.name}` : `run ${runId}`} ${plain(describe(result, waited))}\n`);
    if (waited && !result.treeGone) process.exitCode = EXIT.environment;
  }
}

export function define(command: Command): void {
  addFlags(command.argument('[id...]', 'run ids, their starts or ends, or names'), FLAGS).action(cancelRuns);
  withExamples(
    command,
    'runhold cancel "$id"',
    'runhold cancel web worker --wait',
    'runhold cancel --label job=nightly',
  );
}
