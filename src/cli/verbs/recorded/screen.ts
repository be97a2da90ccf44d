import type { Command } from 'commander';
import { describeScreen } from '../../../api/internal/screen.js';
import { harmless, say } from '../../../base/say.js';
import { addFlags, ROOT_FLAGS, type RootFlags } from '../../flags.js';
import { print, printJson } from '../../print.js';
import { runsOf } from '../../root.js';
import { withExamples } from '../../verb.js';

async function showScreen(id: string, flags: RootFlags): Promise<void> {
  const screen = await runsOf(flags).screen(id);
  if (flags.json) return void printJson(screen);
  if (screen.text !== '') print(`${harmless(screen.text)}\n`);
  say(describeScreen(screen));
}

export function define(command: Command): void {
  addFlags(command.argument('<id>', 'a run id or name'), ROOT_FLAGS).action(showScreen);
  withExamples(command, 'runhold run --detach --pty --name top -- top; runhold screen top');
}
