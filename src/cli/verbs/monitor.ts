import type { Command } from 'commander';
import type { Work } from '../../api/internal/launch.js';
import { monitorInForeground } from '../../api/wrapped.js';
import { Refusal, spell } from '../../base/errors.js';
import { MONITOR, WATCH } from '../../options/recording.js';
import { REMOTE, type RemoteOptions } from '../../options/remote.js';
import { type Given, omitOptions, only, pickOptions, type Table } from '../../options/table.js';
import * as is from '../../options/values.js';
import { detach } from '../detach.js';
import { addFlags, addGroup } from '../flags.js';
import { runOf } from '../root.js';
import { addRecordingFlags, COMMAND_FLAGS, commandOptionsOf, type RecordingFlags, recordInOf } from '../run-flags.js';
import { withExamples } from '../verb.js';

const FLAGS = {
  run: { type: is.text, flag: '<id>', help: "watch this run's output instead; it is never stopped" },
  ...only(WATCH, 'cursor'),
  ...MONITOR,
  ...COMMAND_FLAGS,
} satisfies Table;
type Flags = Given<typeof FLAGS> & RecordingFlags & RemoteOptions;

function sourceOf([file, ...args]: readonly string[], flags: Flags): Extract<Work, { kind: 'monitor' }>['source'] {
  const { run, cursor, freePort } = flags;
  if ((file === undefined) === (run === undefined)) throw new Refusal('give either a command after --, or --run ID');
  if (file !== undefined) {
    if (cursor !== undefined) throw new Refusal('--cursor needs --run');
    return { file, args, options: { ...commandOptionsOf(flags), ...pickOptions(REMOTE, flags), freePort } };
  }
  const [idle] = Object.keys(omitOptions(WATCH, pickOptions({ ...COMMAND_FLAGS, ...REMOTE }, flags)));
  if (idle) throw new Refusal(`${spell(idle)} cannot go with --run, which starts no command`);
  return { ...pickOptions(WATCH, flags), run: runOf(run as string, flags) };
}

async function monitor(words: readonly string[], flags: Flags): Promise<void> {
  const source = sourceOf(words, flags);
  if (!flags.detach) return monitorInForeground(source, flags, recordInOf(flags));
  return detach({ kind: 'monitor', source, options: flags }, flags);
}

export function define(command: Command): void {
  addFlags(command, FLAGS)
    .usage('[options] (-- <command...> | --run <id>)')
    .argument('[command...]', 'the program and its arguments, taken literally')
    .passThroughOptions();
  addGroup(addRecordingFlags(command), 'On another machine:', REMOTE).action(monitor);
  withExamples(
    command,
    "runhold monitor --run web --match 'error|failed'",
    'runhold monitor --detach --rebuildable --match ERROR -- tail -F app.log',
  );
}
