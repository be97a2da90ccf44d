import { fstatSync } from 'node:fs';
import type { Command } from 'commander';
import * as batches from '../../api/internal/batch.js';
import { messageOf, Refusal } from '../../base/errors.js';
import { say } from '../../base/say.js';
import { EXIT } from '../../lifecycle/exit-code.js';
import { BATCH, type BatchSettings, JOB, RESUME } from '../../options/batch.js';
import { IMPLIES_RECORDING, SECRETS } from '../../options/recording.js';
import { HOSTS } from '../../options/spread.js';
import { type Given, only, pickOptions, type Table, without } from '../../options/table.js';
import * as is from '../../options/values.js';
import { readableStdin } from '../../os/host/stdin.js';
import { addGroup } from '../flags.js';
import { COMMAND_FLAGS, commandOptionsOf, type RecordingFlags, recordInOf, recordOptionsOf } from '../run-flags.js';
import { withExamples } from '../verb.js';

const BATCH_FLAGS = {
  null: { type: is.boolean, flag: '-0, --null', help: 'NUL ends an item, as after find -print0' },
  ...BATCH,
  resume: { type: is.text, flag: '<id>', help: 'run the items of that batch that failed or never started' },
  ...RESUME,
} satisfies Table;

const JOB_FLAGS = {
  ...without(COMMAND_FLAGS, 'stdin', 'witnesses', 'freePort'),
  timeout: { ...JOB.timeout, help: 'fail a job after this long (30s, 5m; a bare number is seconds)' },
  idleTimeout: { ...JOB.idleTimeout, help: 'fail a job after this long with no output' },
  maxMemory: { ...JOB.maxMemory, help: 'fail a job when its memory passes this (512MiB, 2GiB)' },
} satisfies Table;

const RECORDING_FLAGS = {
  detach: { type: is.boolean, help: "print the run's id, hand it the input, and leave it going" },
  json: { type: is.boolean, help: 'with --detach: print the launch as JSON' },
  ...without(IMPLIES_RECORDING, 'reuse'),
  ...only(SECRETS, 'notSecret'),
} satisfies Table;

type Flags = Given<typeof BATCH_FLAGS & typeof JOB_FLAGS & typeof HOSTS> & RecordingFlags;
type Plan = ReturnType<typeof batches.planBatch>;
type Split = typeof batches.lines;

async function planOf(words: readonly string[], flags: Flags): Promise<Plan> {
  const { resume, rerunUnknown } = flags;
  const settings: BatchSettings = {
    ...pickOptions(JOB, commandOptionsOf(flags)),
    ...pickOptions({ ...BATCH, ...HOSTS }, flags),
  };
  if (resume !== undefined) {
    if (flags.null) throw new Refusal('--null cannot go with --resume, which reads no input');
    return batches.planResumed((await import('../root.js')).runOf(resume, flags), words, { ...settings, rerunUnknown });
  }
  const [file, ...args] = words;
  if (rerunUnknown) throw new Refusal('--rerun-unknown needs --resume');
  if (file === undefined) throw new Refusal('each needs a command: give it after --');
  // Node would read it as an empty input, and the batch would pass.
  if (fstatSync(0).isDirectory()) throw new Refusal('stdin is a directory: give a list, as from ls or find');
  return batches.planBatch(file, args, settings);
}

/** The id comes first, and this process then stays for as long as the input does. */
async function detach(plan: Plan, split: Split | undefined, flags: Flags): Promise<void> {
  const [{ reportLaunch }, { rootOf, runOf }] = await Promise.all([import('../detach.js'), import('../root.js')]);
  const stdin = split && readableStdin();
  const launch = await batches.launchBatch(rootOf(flags), plan, recordOptionsOf(flags));
  reportLaunch(launch, flags);
  if (!split || !stdin || launch.launch === 'not-started') return;
  try {
    const tookAll = await batches.sendItems(runOf(launch.runId, flags), split(stdin));
    if (!tookAll) say(`run ${launch.runId} ended before its input did`);
  } catch (error) {
    say(`the input of run ${launch.runId} broke off: ${messageOf(error)}`);
    process.exitCode = EXIT.inconclusive;
  }
  stdin.destroy();
}

async function each(words: readonly string[], flags: Flags): Promise<void> {
  if (flags.json && !flags.detach) throw new Refusal('--json needs --detach: stdout is for the jobs');
  const plan = await planOf(words, flags);
  const split = flags.resume !== undefined ? undefined : flags.null ? batches.nulSeparated : batches.lines;
  return flags.detach ? detach(plan, split, flags) : batches.batchInForeground(plan, split, recordInOf(flags));
}

export function define(command: Command): void {
  command
    .usage('[options] (-- <command...> | --resume <id>)')
    .argument('[command...]', 'the program and its arguments; the item replaces each {}, or else comes last')
    .passThroughOptions();
  addGroup(command, 'The batch (exits 1 if any job failed):', BATCH_FLAGS);
  addGroup(command, 'Each job:', JOB_FLAGS);
  addGroup(command, 'On other machines:', HOSTS);
  addGroup(command, 'The record:', RECORDING_FLAGS).action(each);
  withExamples(
    command,
    'ls *.wav | runhold each -j 4 --timeout 5m --retries 1 -- ffmpeg -i {} {}.mp3',
    "find . -name '*.log' -print0 | runhold each -0 --shell -- 'gzip < {} > {}.gz'",
    'runhold each --resume "$id"',
  );
}
