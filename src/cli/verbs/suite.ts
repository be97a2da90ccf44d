import type { Command } from 'commander';
import { listingOf, type SuiteWork, suiteWork } from '../../api/internal/suite.js';
import { Refusal } from '../../base/errors.js';
import { say } from '../../base/say.js';
import { EXIT } from '../../lifecycle/exit-code.js';
import { SPREAD } from '../../options/spread.js';
import { CONSOLE } from '../../options/steps.js';
import { CONTAINERS, GATES, SCENARIOS } from '../../options/suite.js';
import type { Given, Table } from '../../options/table.js';
import { boolean } from '../../options/values.js';
import { addGroup } from '../flags.js';
import { printJson, printTable } from '../print.js';
import { addSuiteFlags, type SuiteFlags } from '../run-flags.js';
import { launch } from '../run-suite.js';
import { withExamples } from '../verb.js';

const LIST_FLAG = { list: { type: boolean, help: 'print the selected scenarios, and run nothing' } } satisfies Table;

function list(work: SuiteWork, asJson: boolean | undefined): void {
  const { scenarios, complaints } = listingOf(work);
  for (const complaint of complaints) say(complaint);
  if (asJson) printJson(scenarios);
  else if (scenarios.length > 0) printTable(scenarios.map(({ file, name, tags }) => [file, name, tags.join(',')]));
  if (work.request.unparsed.length > 0) process.exitCode = EXIT.inconclusive;
}

async function runSuite(path: string | undefined, flags: SuiteFlags & Given<typeof LIST_FLAG>): Promise<void> {
  const { keepEnvironment } = flags;
  // In `--keep-environment e2e/`, the path has been taken for the duration.
  if (path === undefined && typeof keepEnvironment === 'string')
    return runSuite(keepEnvironment, { ...flags, keepEnvironment: true });
  if (path === undefined)
    throw new Refusal('suite needs a path: give a suite file, or a directory of *.runhold.yaml files');
  const work = await suiteWork(path, flags);
  if (flags.list) list(work, flags.json);
  else await launch(work, flags);
}

export function define(command: Command): void {
  command.usage('[options] <path>').argument('[path]', 'a YAML or JSON file, or a directory of *.runhold.yaml files');
  addGroup(command, 'Scenarios:', { ...SCENARIOS, ...LIST_FLAG, ...CONTAINERS, ...CONSOLE });
  addGroup(command, 'On other machines (always recorded):', SPREAD);
  addGroup(command, 'Exit code (0 pass, 1 fail, 2 usage, 3 environment error, 4 inconclusive):', GATES);
  addSuiteFlags(command, 'print the result as JSON, or with --detach the launch').action(runSuite);
  withExamples(
    command,
    'runhold suite e2e/ --tag smoke --junit results.xml --html report.html',
    'runhold suite e2e/shop.runhold.yaml --detach --keep-environment=30m --capture-logs on-failure',
    'runhold suite e2e/ --shard 2/4 --parallel 3',
    'runhold suite e2e/ --on ssh://a --on ssh://b --shards 8',
  );
}
