import type { Command } from 'commander';
import { runInForeground, runRemotely } from '../../api/wrapped.js';
import { Refusal } from '../../base/errors.js';
import { READY, type ReadyOptions } from '../../options/readiness.js';
import { isRemote, REMOTE, type RemoteOptions } from '../../options/remote.js';
import type { Given, Table } from '../../options/table.js';
import { only, pickOptions, readOptions } from '../../options/table.js';
import * as is from '../../options/values.js';
import { isTerminal } from '../../os/host/is-terminal.js';
import { addFlags, addGroup } from '../flags.js';
import {
  addRecordingFlags,
  asksForRecording,
  COMMAND_FLAGS,
  commandOptionsOf,
  hasCondition,
  type RecordingFlags,
  recordInOf,
  STDIN_EOF_FLAG,
} from '../run-flags.js';
import { withExamples } from '../verb.js';

const FLAGS = {
  ...COMMAND_FLAGS,
  // Node reads a file named by --env-file even after the script's name. It never sees one named by the short form.
  envFile: {
    type: is.oneOrList(is.path('file')),
    flag: '-E, --env-file <file>',
    help: 'set the variables of this .env file; --env overrides them',
  },
  report: { type: is.path('file'), help: 'write the report there as JSON' },
  ...STDIN_EOF_FLAG,
} satisfies Table;
const READY_FLAGS = { ...READY, timeout: { ...READY.timeout, help: 'then exit 6, with the run still going' } };
type RunFlags = Given<typeof FLAGS> & RecordingFlags & RemoteOptions & { readonly ready?: ReadyOptions };

async function optionsOf(flags: RunFlags): Promise<ReturnType<typeof commandOptionsOf>> {
  const options = commandOptionsOf(flags);
  if (flags.envFile === undefined) return options;
  const { readEnvFiles } = await import('../../api/internal/env-files.js');
  return { ...options, env: { ...(await readEnvFiles([flags.envFile].flat(), '.', process.env)), ...options.env } };
}

async function runDetached([file, ...args]: [string, ...string[]], flags: RunFlags): Promise<void> {
  const { ready, freePort } = flags;
  if (flags.shutdownOnStdinEof) {
    throw new Refusal('--detach cannot go with --shutdown-on-stdin-eof, as it keeps no stdin: use --owner-pid');
  }
  if (flags.report !== undefined) {
    throw new Refusal('--detach cannot go with --report: "runhold wait ID --json" prints the report');
  }
  const options = { ...(await optionsOf(flags)), ...pickOptions(REMOTE, flags), freePort, ready };
  return (await import('../detach.js')).detach({ kind: 'command', file, args, options }, flags);
}

async function run(words: [string, ...string[]], flags: RunFlags): Promise<void> {
  if (flags.ready && !hasCondition(flags.ready)) {
    throw new Refusal('--ready-timeout needs --ready-port, --ready-url, --ready-output or --ready-command');
  }
  if (flags.detach) return runDetached(words, flags);
  if (flags.json) throw new Refusal("--json needs --detach, since stdout is the command's: use --report FILE");
  if (flags.ready) throw new Refusal('a readiness flag needs --detach, since a foreground run returns only at its end');
  if (flags.stdin) throw new Refusal("--stdin needs --detach: a foreground command reads runhold's own stdin");
  const options = await optionsOf(flags);
  if (flags.pty && isTerminal(1)) {
    options.pty = {
      cols: flags.cols ?? (process.stdout.columns || undefined),
      rows: flags.rows ?? (process.stdout.rows || undefined),
    };
  }
  if (isRemote(flags)) {
    const remote = { ...options, ...pickOptions(REMOTE, flags), freePort: flags.freePort };
    return runRemotely(words, remote, { ...flags, record: recordInOf(flags) });
  }
  const record = asksForRecording(flags) ? recordInOf(flags) : undefined;
  return runInForeground(words, options, {
    ...flags,
    freePort: readOptions(only(COMMAND_FLAGS, 'freePort'), flags).freePort,
    record,
  });
}

export function define(command: Command): void {
  addFlags(command, FLAGS)
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the program and its arguments, taken literally')
    .passThroughOptions();
  addRecordingFlags(command);
  addGroup(command, 'On another machine (always recorded):', REMOTE);
  addGroup(command, 'Readiness (with --detach, which returns when all of these hold):', READY_FLAGS, 'ready').action(
    run,
  );
  withExamples(
    command,
    'runhold run --timeout 5m -- npm test',
    "runhold run --shell --report report.json -- 'make && make check'",
    'runhold run --stop-signal INT --grace 10s -- postgres -D data',
    'id=$(runhold run --detach -- make -j8); runhold wait "$id"',
    'runhold run --detach --name web --ready-port 5173 -- npm run dev',
  );
}
