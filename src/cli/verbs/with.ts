import type { Command } from 'commander';
import { SERVICE, SERVICE_READY, type WithOptions, withWork } from '../../api/internal/with.js';
import { quote, Refusal } from '../../base/errors.js';
import { addGroup } from '../flags.js';
import { addSuiteFlags, type SuiteFlags } from '../run-flags.js';
import { launch } from '../run-suite.js';
import { withExamples } from '../verb.js';

/** The parser drops the `--`, so the words of an unquoted service would begin the command. */
function refuseStrayWords(text: string, words: readonly string[]): void {
  const end = process.argv.indexOf('--');
  if (end < 0 || /\s/.test(text)) return;
  const stray = words.slice(0, Math.max(0, words.length - (process.argv.length - end - 1)));
  if (stray.length > 0)
    throw new Refusal(`the service must be one word before --: quote it, as in ${quote([text, ...stray].join(' '))}`);
}

async function runWith(text: string, words: readonly string[], flags: SuiteFlags & WithOptions): Promise<void> {
  refuseStrayWords(text, words);
  if (flags.json && !flags.detach) throw new Refusal("--json needs --detach: stdout is the command's own");
  await launch(await withWork(text, words, flags), flags, words);
}

export function define(command: Command): void {
  command
    .usage('[options] <service> -- <command...>')
    .argument('<service>', 'shell text that starts the service')
    .argument('<command...>', 'the program and its arguments, taken literally');
  addGroup(command, 'The service is ready when all of these hold:', SERVICE_READY, 'ready');
  addSuiteFlags(addGroup(command, 'The service:', SERVICE)).action(runWith);
  withExamples(
    command,
    "runhold with 'npm start' --ready-port 3000 -- npm test",
    "runhold with 'node server.js' --free-port PORT --ready-url 'http://127.0.0.1:$PORT/health' -- npm test",
  );
}
