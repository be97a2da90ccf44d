import type { Command } from 'commander';
import { addFlags, ROOT_FLAGS, type RootFlags } from '../../flags.js';
import { printJson } from '../../print.js';
import { runsOf } from '../../root.js';
import { withExamples } from '../../verb.js';

async function signalRun(id: string, name: string, flags: RootFlags): Promise<void> {
  const result = await runsOf(flags).signal(id, name);
  if (flags.json) printJson(result);
}

export function define(command: Command): void {
  command.argument('<id>', 'a run id, its start or end, or a name').argument('<signal>', 'such as HUP, SIGUSR1 or 10');
  addFlags(command, ROOT_FLAGS).action(signalRun);
  withExamples(command, 'runhold signal web HUP', 'runhold signal "$id" STOP');
}
