import type { Command } from 'commander';
import { hasEnded, idOf } from '../../../api/internal/status.js';
import { describeRun, liveLines, treeLines } from '../../../api/internal/wording.js';
import type { RunStatus, Runs } from '../../../api/recorded.js';
import { Refusal } from '../../../base/errors.js';
import { say } from '../../../base/say.js';
import { WAIT } from '../../../options/queries.js';
import { CONDITIONS, READY } from '../../../options/readiness.js';
import { RUN_SET } from '../../../options/run-sets.js';
import { type Given, pickOptions, type Table } from '../../../options/table.js';
import { addFlags, addGroup, ROOT_FLAGS, type RootFlags } from '../../flags.js';
import { plain, print, printJson } from '../../print.js';
import { runOf, runsOf } from '../../root.js';
import { hasCondition } from '../../run-flags.js';
import { withExamples } from '../../verb.js';

const READY_FLAGS = {
  ...CONDITIONS,
  cursor: { ...READY.cursor, help: 'with --output: only what follows this log cursor' },
} satisfies Table;
type Flags = RootFlags & Given<typeof RUN_SET & typeof WAIT & typeof READY_FLAGS>;

async function waitUntilReady([id, another]: readonly string[], flags: Flags): Promise<void> {
  if (id === undefined || another !== undefined || flags.any || flags.labels)
    throw new Refusal('--port, --url, --output and --command take one run');
  const { awaitRunReady } = await import('../../../api/internal/readiness.js');
  const result = await awaitRunReady(runOf(id, flags), pickOptions(READY, flags));
  const found = result.line ?? result.port;
  if (flags.json) printJson(result);
  else if (result.state === 'ready' && found !== undefined) print(`${found}\n`);
  (await import('../../readiness.js')).reportReadiness(result);
}

/** A `pg_ctl start` passes, and its caller must hear that the server was then stopped. */
async function tell(run: RunStatus, runs: Runs): Promise<string> {
  const tree = run.report?.tree ?? run.tree;
  const aftermath = tree ? treeLines(tree, run.stopReason === 'finished' && run.outcome !== 'execution_failed') : [];
  if (!hasEnded(run)) {
    const { processes } = await runs.status(idOf({ id: run.runId, service: run.service?.name }));
    aftermath.push(...liveLines(processes));
  }
  return [`${run.service ? `service ${run.name}` : `run ${run.runId}`} ${describeRun(run)}`, ...aftermath].join('; ');
}

async function wait(ids: readonly string[], flags: Flags): Promise<void> {
  if (flags.cursor !== undefined && flags.output === undefined) throw new Refusal('--cursor needs --output');
  if (hasCondition(flags)) return waitUntilReady(ids, flags);
  const { labels } = flags;
  const result = await runsOf(flags).wait({ ids, labels }, pickOptions(WAIT, flags));
  const { runs, timedOut, exitCode } = result;
  if (flags.json) printJson(ids.length === 1 && !labels ? { ...runs[0], timedOut } : result);
  const told = await Promise.all(
    runs.filter((run) => hasEnded(run) !== timedOut).map((run) => tell(run, runsOf(flags))),
  );
  say(plain(`${timedOut ? 'the wait timed out: ' : ''}${told.join('; ')}`));
  process.exitCode = exitCode;
}

export function define(command: Command): void {
  addFlags(command, { ...RUN_SET, ...WAIT, ...ROOT_FLAGS })
    .argument('[id...]', 'run ids, their starts or ends, or names')
    .addHelpText(
      'after',
      '\nExits with the recorded code (of several, the first that is not 0), 4 when the supervisor\ndied without a verdict, and 6 when the timeout ran out. A wait for readiness exits 0 and\nprints the matching line or the port, or exits 3 when the run ends first.',
    );
  addGroup(command, 'Readiness (waits until all of these hold, in place of the end):', READY_FLAGS).action(wait);
  withExamples(
    command,
    'runhold wait "$id"',
    'runhold wait "$build" "$tests" --any --timeout 10m',
    "runhold wait web --output 'compiled|error'",
  );
}
