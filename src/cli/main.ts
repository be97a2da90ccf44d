import { Command, CommanderError } from 'commander';
import { codeOf, messageOf, Refusal, setSpelling } from '../base/errors.js';
import { say } from '../base/say.js';
import { VERSION } from '../base/version.js';
import { EXIT } from '../lifecycle/exit-code.js';
import { exactArguments } from '../os/host/own-start.js';
import { spellingOf } from './flags.js';
import { print } from './stdout.js';
import { withExamples } from './verb.js';
import { VERB_GROUPS, VERBS } from './verbs.js';

/** Commander's complaints repeat what was typed, at any length. The remedy is at their end. */
function usageLine(complaint: string): string {
  const line = complaint
    .replace(/^error: /, '')
    .trim()
    .replaceAll('\n', ' ');
  return line.replace(/^(.{150}).{2,}(.{150})$/su, '$1…$2');
}

async function buildProgram(words: readonly string[]): Promise<Command> {
  const program = new Command('runhold')
    .description('Run a command, bound its output, and prove that nothing is left.')
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      writeOut: print,
      outputError: (text) => say(usageLine(text)),
    });
  withExamples(program, 'runhold run --timeout 5m -- npm test', 'runhold help run');
  const asked = words[0] === 'help' ? words[1] : words[0];
  // Only help, completion and a mistyped verb need the other verbs.
  const isAlone = asked !== 'completion' && Object.hasOwn(VERBS, words[0] ?? '');
  for (const [heading, verbs] of Object.entries(VERB_GROUPS)) {
    for (const [name, { summary, load }] of Object.entries(verbs)) {
      if (isAlone && name !== asked) continue;
      const command = program.command(name).description(summary).helpGroup(heading);
      if (name !== asked) continue;
      (await load()).define(command, VERBS);
      setSpelling(spellingOf(command));
    }
  }
  return program;
}

/** What follows `--` is another program's. */
const ownWords = (words: readonly string[]): readonly string[] =>
  words.slice(0, words.includes('--') ? words.indexOf('--') : undefined);

/** A verb that has parsed its words knows better than the words do. */
function wantsJson(words: readonly string[], parsed: Command | undefined): boolean {
  if (parsed) return parsed.opts().json === true;
  return ownWords(words).includes('--json');
}

function printFailure(code: string, message: string): void {
  try {
    print(`${JSON.stringify({ error: { code, message } })}\n`);
  } catch {
    // The failure may be that of stdout itself, and stderr has it already.
  }
}

/** Whether a supervisor is all but sure to be needed. With an id or `--reuse`, the run may be there already. */
function willDetach(words: readonly string[]): boolean {
  const own = ownWords(words);
  // A word that can be no flag's value is the program, and a --detach after it is that program's.
  const program = own.findIndex((word, at) => at > 0 && !word.startsWith('-') && !/^-[^=]*$/.test(own[at - 1] ?? ''));
  const flags = program < 0 ? own : own.slice(0, program);
  return flags.includes('--detach') && !flags.some((word) => /^--(?:run-id|reuse|help)/.test(word));
}

/** A verb sets `process.exitCode`, or throws: a `Refusal` is exit 2. */
export async function main(words: readonly string[]): Promise<void> {
  let parsed: Command | undefined;
  try {
    // Its runtime starts while the words are parsed and the run is admitted.
    const ahead = words[0] === 'run' && willDetach(words) ? await import('../api/internal/ahead.js') : undefined;
    await ahead?.startSupervisorAhead();
    const program = await buildProgram(words);
    program.hook('preAction', (_, verb) => {
      parsed = verb;
      if (!verb.opts().detach) ahead?.dismissWaitingSupervisor();
    });
    await program.parseAsync(exactArguments(words), { from: 'user' });
  } catch (thrown) {
    const isUsage = thrown instanceof CommanderError;
    if (isUsage && thrown.exitCode === 0) return;
    const error = isUsage ? new Refusal(usageLine(thrown.message)) : thrown;
    const [code, message] = [codeOf(error), messageOf(error)];
    // Commander has said its own complaint.
    if (!isUsage) say(message);
    if (wantsJson(words, parsed)) printFailure(code, message);
    if (code === 'timed_out') process.exitCode = EXIT.waitTimedOut;
    else process.exitCode = error instanceof Refusal ? EXIT.refused : EXIT.executionFailed;
  }
}
