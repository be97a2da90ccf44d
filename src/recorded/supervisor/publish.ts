import { messageOf } from '../../base/errors.js';
import type { StopReason } from '../../lifecycle/stop-reason.js';
import { writeDurably } from '../../os/files/private.js';
import type { NamedProcess } from '../../run/report.js';
import { RUN_FILES, runFile } from '../../store/root/layout.js';
import { flushListed, patiently } from '../../store/run/flush.js';
import { type CommonFields, MAX_LISTED_PROCESSES } from '../../store/run/manifest.js';
import type { ManifestFields } from '../../store/run/manifest-writer.js';
import type { Ending, FileTally } from './ending.js';
import type { Recording } from './recording.js';

type Result = Omit<Ending, 'stopReason'> & { readonly stopReason: StopReason | null };

const LAUNCH_MESSAGES = {
  directory: 'the directory could not be entered',
  program: 'the program could not be executed',
  setup: 'the launch could not be prepared',
};

/** A launch failure's own message names paths, and a process may have put anything in its name. */
function publishedFields(recording: Recording, result: Result): ManifestFields {
  const { report: _, event: __, manifest, termination, tree, limits, ...plain } = result;
  const listed = (processes: readonly NamedProcess[]): NamedProcess[] =>
    processes.slice(0, MAX_LISTED_PROCESSES).map((one) => ({ ...one, name: recording.secrets.scrub(one.name) }));
  return {
    ...manifest,
    ...plain,
    termination:
      termination?.kind === 'launch_failed'
        ? { ...termination, message: LAUNCH_MESSAGES[termination.step] }
        : (termination ?? null),
    tree: tree
      ? { ...tree, stopped: listed(tree.stopped), spared: listed(tree.spared), survivors: listed(tree.survivors) }
      : null,
    ...(limits && { limits: JSON.parse(recording.secrets.stringify(limits)) }),
    ...(result.cause && { stopRequested: true }),
  };
}

/** A write that fails costs only its own files. One that is slow is waited for. */
function tally(recording: Recording, names: string[], write: () => Promise<FileTally>): Promise<FileTally> {
  return write().catch((error: unknown): FileTally => {
    recording.console.say(`${names[0] ?? 'a file'} could not be written: ${messageOf(error)}`);
    return { unwritten: names };
  });
}

function tallyOne(recording: Recording, name: string, write: () => Promise<boolean>): Promise<FileTally> {
  return tally(recording, [name], async () => ((await write()) ? { files: [name] } : { unwritten: [name] }));
}

async function writeReport({ run, secrets }: Recording, report: object): Promise<boolean> {
  await patiently(() => writeDurably(runFile(run, 'report'), `${secrets.stringify(report)}\n`, 'ahead'));
  return true;
}

async function flushLog({ run, log }: Recording): Promise<boolean> {
  await patiently(() => flushListed(run, RUN_FILES.logs));
  return log.failure === undefined;
}

async function flushConsole({ run, console }: Recording): Promise<boolean> {
  await console.file.drained();
  await patiently(() => flushListed(run, RUN_FILES.console));
  return !console.file.failed;
}

/** Starts writing, in parallel, the files that must be on disk before the manifest has a verdict. */
function writeVerdict(recording: Recording, result: Result): (FileTally | Promise<FileTally>)[] {
  const { report } = result;
  const completion = recording.events.complete(result, result.event);
  const finishers = completion ? recording.finishers.map((finish) => async () => finish(completion)) : [];
  return [
    { files: [RUN_FILES.events] },
    tallyOne(recording, RUN_FILES.command, () => recording.commandFlushed),
    report ? tallyOne(recording, RUN_FILES.report, () => writeReport(recording, report)) : {},
    ...finishers.map((finish) => tally(recording, [], finish)),
  ];
}

function finishedFields({ log }: Recording): Partial<CommonFields> {
  const { stdout, stderr } = log.totals();
  const logBytes = { stdout: stdout.bytes, stderr: stderr.bytes };
  return { phase: 'finished', finishedAt: new Date().toISOString(), logBytes };
}

/** Writes and flushes every file of the result, and then the manifest that lists them. */
export async function publish(recording: Recording, result: Result, state: 'kept' | 'completed'): Promise<void> {
  const { manifest, events } = recording;
  const { stopReason, teardown } = result;
  const wasKept = manifest.current.state === 'kept';
  const isLast = state === 'completed';
  manifest.checkDirectory();
  // First, since closing the log hands its listeners the last bytes, and they may have events to add.
  if (isLast) await recording.log.close();
  const tallies: FileTally[] = await Promise.all([
    ...(wasKept ? [] : writeVerdict(recording, result)),
    isLast ? tallyOne(recording, RUN_FILES.logs, () => flushLog(recording)) : {},
  ]);
  // Last, since a failure of any other write is told there.
  if (isLast) tallies.push(await tallyOne(recording, RUN_FILES.console, () => flushConsole(recording)));
  const all = (key: keyof FileTally): string[] =>
    [manifest.current, ...tallies].flatMap((one) => one[key] ?? []).sort();
  await manifest.conclude(
    {
      ...(wasKept
        ? { stopReason, teardown, tree: publishedFields(recording, result).tree }
        : publishedFields(recording, result)),
      ...(isLast && finishedFields(recording)),
      state: result.verdict === null ? 'abandoned' : state,
      files: all('files'),
      unwritten: all('unwritten'),
    },
    events,
  );
  if (state === 'kept') manifest.reserveSpace();
}

/** Publishes the result while the work goes on. Of its later ending, only `stopReason` and `teardown` count. */
export function publishKept(recording: Recording, ending: Omit<Ending, 'stopReason' | 'teardown'>): Promise<void> {
  const published = publish(recording, { ...ending, stopReason: null, teardown: 'pending' }, 'kept');
  recording.keeping = published.catch(() => {});
  return published;
}
