import type { Command } from 'commander';
import { briefDuration, commandLine, elapsed, isLost } from '../../../api/internal/wording.js';
import type { RunSummary } from '../../../api/recorded.js';
import { say } from '../../../base/say.js';
import { LIST } from '../../../options/queries.js';
import { type Given, pickOptions, type Table } from '../../../options/table.js';
import { addFlags, ROOT_FLAGS } from '../../flags.js';
import { plain, printJson, printTable } from '../../print.js';
import { runsOf } from '../../root.js';
import { withExamples } from '../../verb.js';

const FLAGS = { ...LIST, ...ROOT_FLAGS } satisfies Table;
type Flags = Given<typeof FLAGS>;

const COMMAND_WIDTH = 60;
const HEADINGS = ['ID', 'NAME', 'STATE', 'VERDICT', 'EXIT', 'STARTED', 'TIME', 'COMMAND', 'DIRECTORY'];

function row(run: RunSummary): unknown[] {
  const characters = [...commandLine(run).slice(0, 2 * COMMAND_WIDTH + 1)];
  const command = characters.length > COMMAND_WIDTH ? [...characters.slice(0, COMMAND_WIDTH - 1), '…'] : characters;
  const started = `${briefDuration(Date.now() - Date.parse(run.createdAt))} ago`;
  const { runId, state, verdict, exitCode, cwd } = run;
  const lost = run.services?.filter(isLost).length ?? 0;
  return [
    runId,
    run.name ?? '-',
    lost > 0 && (state === 'kept' || state === 'running') ? `${state} (${lost} lost)` : state,
    verdict ?? '-',
    exitCode ?? '-',
    started,
    elapsed(run),
    command.join('') || '-',
    cwd ?? '-',
  ];
}

async function list(flags: Flags): Promise<void> {
  const listing = await runsOf(flags).list(pickOptions(LIST, flags));
  if (flags.json) return void printJson(listing);
  if (listing.runs.length > 0) printTable([HEADINGS, ...listing.runs.map(row)]);
  else say('no runs');
  for (const { problem } of listing.damaged) say(plain(problem));
}

export function define(command: Command): void {
  addFlags(command, FLAGS).action(list);
  withExamples(command, 'runhold list --state running', 'runhold list --label branch=main --since 2h --json');
}
