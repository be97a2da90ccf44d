// The flags of the verbs that start a run: the library's options, and the few that only a command line needs.
import type { Command } from 'commander';
import { quote, Refusal, spell } from '../base/errors.js';
import { COMMAND, LOOKUP, TERMINAL } from '../options/command.js';
import { CONDITIONS, type ReadyOptions } from '../options/readiness.js';
import { BACKGROUND, IMPLIES_RECORDING, RECORD, type RecordOptions, ROOT, SECRETS } from '../options/recording.js';
import { type CONSOLE, STEPS } from '../options/steps.js';
import { LIFETIME, REPORTS, type SuiteSettings } from '../options/suite.js';
import { type Given, only, pickOptions, type Table } from '../options/table.js';
import { boolean, variableNames } from '../options/values.js';
import { DEFAULT_SPARE } from '../tree/sparing/list.js';
import { addGroup } from './flags.js';

export const COMMAND_FLAGS = {
  ...LOOKUP,
  unset: { type: variableNames, help: 'remove a variable' },
  ...COMMAND,
  ...TERMINAL,
  mergeStderr: { type: boolean, help: 'send stderr where stdout goes, in the order written' },
  noSpare: { type: boolean, help: 'empty the default list of daemons to release' },
  ...only(BACKGROUND, 'freePort'),
} satisfies Table;

export type CommandFlags = Given<typeof COMMAND_FLAGS>;

/** Folds the flags that only a command line has, such as `--unset` and `--cols`, into the library's options. */
export function commandOptionsOf(flags: CommandFlags): Given<typeof COMMAND> {
  const { env = {}, unset = [], spare, noSpare, pty, cols, rows } = flags;
  const both = unset.find((name) => Object.hasOwn(env, name));
  if (both !== undefined) throw new Refusal(`${quote(both)} is given to both --env and --unset: choose one`);
  if (!pty && (cols ?? rows) !== undefined) throw new Refusal('--cols and --rows need --pty');
  return {
    ...pickOptions(COMMAND, flags),
    env: { ...env, ...Object.fromEntries(unset.map((name) => [name, null])) },
    spare: noSpare ? (spare ?? []) : spare && [...DEFAULT_SPARE, ...spare],
    pty: pty && { cols, rows },
    ...(flags.mergeStderr && { stderr: 'stdout' }),
  };
}

export const STDIN_EOF_FLAG = { shutdownOnStdinEof: { type: boolean, help: 'stop when stdin ends' } } satisfies Table;

const RECORDING_FLAGS = {
  record: { type: boolean, help: 'keep the result and the output, for status, wait and logs' },
  detach: { type: boolean, help: "print the run's id once it is launched, and leave it going" },
  ...IMPLIES_RECORDING,
  json: { type: boolean, help: 'with --detach: print the launch as JSON' },
} satisfies Table;

export type RecordingFlags = Given<typeof RECORDING_FLAGS> & RecordOptions;

export function addRecordingFlags(command: Command, jsonHelp: string = RECORDING_FLAGS.json.help): Command {
  const { json, ...implying } = RECORDING_FLAGS;
  addGroup(command, 'Recording (each of these implies --record):', implying);
  addGroup(command, 'Output:', { json: { ...json, help: jsonHelp } });
  return addGroup(command, 'The scrub of logs and reports:', only(SECRETS, 'notSecret'));
}

export const asksForRecording = (flags: RecordingFlags): boolean =>
  Object.keys(pickOptions(RECORDING_FLAGS, flags)).length > 0;

export function recordOptionsOf(flags: RecordingFlags): RecordOptions {
  if (flags.reuse && !(flags.detach && flags.name !== undefined))
    throw new Refusal('--reuse needs --name and --detach');
  return pickOptions(RECORD, flags);
}

export const recordInOf = (flags: RecordingFlags): RecordOptions & Given<typeof ROOT> => ({
  ...recordOptionsOf(flags),
  ...pickOptions(ROOT, flags),
});

/** Whether these flags give anything to wait for. Refuses `--any-listener` by itself. */
export function hasCondition(ready: ReadyOptions = {}): boolean {
  const { anyListener, ...conditions } = pickOptions(CONDITIONS, ready);
  if (anyListener && (ready.port ?? ready.url) === undefined) {
    throw new Refusal(`${spell('anyListener')} needs a port or a URL to wait for`);
  }
  return Object.keys(conditions).length > 0;
}

/** What `suite` and `with` both take. */
export type SuiteFlags = RecordingFlags & SuiteSettings & Given<typeof STDIN_EOF_FLAG & typeof CONSOLE>;

export function addSuiteFlags(command: Command, jsonHelp?: string): Command {
  addGroup(command, 'The run:', { ...LIFETIME, ...STEPS, ...STDIN_EOF_FLAG });
  return addRecordingFlags(addGroup(command, 'Reports:', REPORTS), jsonHelp);
}
