import { at, now, settlesBy } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { EXIT } from '../lifecycle/exit-code.js';
import { verdictOf } from '../lifecycle/outcome.js';
import type { StopReason } from '../lifecycle/stop-reason.js';
import { followLines } from '../output/log/lines.js';
import { PacedScanner } from '../output/text/paced-scanner.js';
import { compilePattern, matchOf } from '../output/text/pattern.js';
import type { CommandSpec } from '../recorded/launcher/command-plan.js';
import { RecordedCommand } from '../recorded/supervisor/command.js';
import { type Ending, endingByCause } from '../recorded/supervisor/ending.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import type { Hosting } from '../run/hosting.js';
import { IdleTimer } from '../run/idle-timer.js';
import type { Owner } from '../run/owner.js';
import { Holdback } from '../run/streams/holdback.js';
import { idOf, type RunRef, runRef, wholeOf } from '../store/root/layout.js';
import { isLive, mustObserve } from '../store/run/status.js';
import { logReaderOf, logSourceOf } from '../store/streams/logs.js';
import type { StoredObservation } from '../store/streams/observations.js';
import { Observer } from './observer.js';
import type { MonitorSpec, WatchSpec } from './plan.js';
import { saveRecipe } from './recipe.js';

const LAST_LINES_MS = 1000;

/** What a monitor in the foreground shares with its caller: the observations, and the command's input. */
export interface Audience extends Pick<Hosting, 'stdin' | 'passedDescriptors'> {
  readonly show?: (observation: StoredObservation) => void;
  readonly onLaunch?: (command: Owner) => void;
}

/** A costly pattern may have left lines unread. That is work and not teardown, so only a stop puts a limit on it. */
async function readBacklog(
  recording: Recording,
  paced: PacedScanner,
  observer: Observer,
  cutShort: boolean,
): Promise<void> {
  if (paced.draining === undefined) return;
  recording.backstop.disarm();
  if (!cutShort) await Promise.race([paced.draining, new Promise((resolve) => recording.onStop(resolve))]);
  if (paced.draining) await settlesBy(now() + LAST_LINES_MS, paced.draining);
  observer.lose(paced.drop(), 'the monitor was stopped before it had matched all of the output');
}

function observeHere(
  recording: Recording,
  spec: CommandSpec,
  observer: Observer,
  paced: PacedScanner,
  { stdin, passedDescriptors, onLaunch }: Audience,
): Promise<Ending<'command'>> {
  const holdback = new Holdback();
  const hosting: Hosting = {
    stdin,
    passedDescriptors,
    onLaunch: () => onLaunch?.(owner),
    sink: () => holdback.until(paced.draining),
    beforeLastRead: holdback.end,
  };
  const { owner, ending } = new RecordedCommand(recording, spec, hosting);
  observer.onHalt = (): void => {
    if (observer.halted === 'watch-failed') owner.fail('output', 'an observation could not be recorded');
    // A command that has ended by itself keeps its own outcome.
    else if (owner.phase !== 'finalizing' && owner.phase !== 'finished')
      recording.requestStop('user_request', 'max-events');
  };
  return ending;
}

async function observeRemotely(
  recording: Recording,
  spec: CommandSpec,
  observer: Observer,
  paced: PacedScanner,
): Promise<Ending<'command'>> {
  const { RemoteCommand } = await import('../remote/command.js');
  observer.onHalt = () => recording.requestStop('user_request', observer.halted);
  return new RemoteCommand(recording, { holdBack: () => paced.draining }).run(spec);
}

async function observeCommand(
  recording: Recording,
  spec: CommandSpec,
  observer: Observer,
  audience: Audience,
): Promise<Ending<'monitor'>> {
  const paced = new PacedScanner(observer.scanner);
  recording.outputListeners.push((bytes, stream) => observer.halted || paced.push(bytes, stream));
  const observe = spec.remote ? observeRemotely : observeHere;
  const { manifest: _, event: __, ...result } = await observe(recording, spec, observer, paced, audience);
  // This hands over what the scrubber still holds, at once.
  void recording.log.close();
  await readBacklog(recording, paced, observer, Boolean(result.cause));
  observer.endLines();
  const failedByObserver = result.stopReason === 'internal-error' && observer.halted === 'watch-failed';
  if (result.stopReason !== 'finished' && !failedByObserver) return result;
  const stopReason = observer.halted ?? 'exited';
  return { ...result, stopReason, report: result.report && { ...result.report, stopReason } };
}

const watchedBy = ({ run }: Recording, { runId, service }: WatchSpec): RunRef => ({
  ...runRef(run.root, runId),
  service,
});

/** A watched run that has ended is read to its end, however late the monitor gets to it. */
function timeOut(recording: Recording, watched: RunRef, reason: 'timeout' | 'idle-timeout'): void {
  try {
    if (!isLive(mustObserve(wholeOf(watched)))) return;
  } catch {
    // A run that cannot be read is not known to have ended.
  }
  recording.requestStop('deadline_exceeded', reason);
}

/** Throws unless the run ended in a way that its supervisor recorded. */
async function followToEnd(
  run: RunRef,
  spec: WatchSpec,
  observer: Observer,
  recording: Recording,
  signal: AbortSignal,
): Promise<void> {
  const idle = spec.idleTimeout && new IdleTimer(spec.idleTimeout, () => timeOut(recording, run, 'idle-timeout'));
  const onLoss = (stream: string, bytes: number): void =>
    observer.lose(bytes, `some ${stream} of run ${run.id} was dropped from its log before it could be read`);
  if (idle) observer.scanner.onPush = () => idle.sawOutput();
  const source = logSourceOf(run, signal);
  try {
    await followLines(logReaderOf(run), observer.scanner, { cursor: spec.cursor, onLoss }, source);
  } finally {
    source.close();
    if (idle) idle.stop();
  }
  if (!signal.aborted && mustObserve(wholeOf(run)).verdict === null) throw new Error('its supervisor died');
}

async function observeRun(recording: Recording, spec: WatchSpec, observer: Observer): Promise<Ending<'monitor'>> {
  const began = now();
  const over = new AbortController();
  const watched = watchedBy(recording, spec);
  const disarm = spec.timeout ? at(began + spec.timeout, () => timeOut(recording, watched, 'timeout')) : undefined;
  observer.onHalt = () =>
    observer.halted === 'max-events' ? recording.requestStop('user_request', 'max-events') : over.abort();
  recording.onStop(() => over.abort());
  void recording.launched();
  const errors: { stage: 'output'; message: string }[] = [];
  await followToEnd(watched, spec, observer, recording, over.signal).catch((error) => {
    const message = `run ${spec.runId} could not be watched: ${messageOf(error)}`;
    errors.push({ stage: 'output', message });
    observer.fail(message);
  });
  disarm?.();
  recording.enter('finalizing');
  const { stop } = recording;
  const stopReason: StopReason = stop?.reason ?? observer.halted ?? 'exited';
  const succeeded = { outcome: 'succeeded', verdict: verdictOf('succeeded'), exitCode: EXIT.success } as const;
  return {
    ...(stopReason === 'exited' ? succeeded : endingByCause(stop?.cause ?? null)),
    stopReason,
    teardown: 'confirmed',
    usage: { wallMs: now() - began, cpuMs: null, peakMemoryBytes: null },
    report: { errors },
  };
}

export async function monitorWork(
  recording: Recording,
  spec: MonitorSpec,
  audience: Audience = {},
): Promise<Ending<'monitor'>> {
  const { source, match, recipe } = spec;
  const pattern = match === undefined ? undefined : await compilePattern('match', matchOf(match));
  if (recipe) await saveRecipe(recording, recipe);
  const log = 'runId' in source ? watchedBy(recording, source) : recording.run;
  const observer = new Observer(
    recording,
    spec,
    pattern,
    { runId: idOf(log), reader: logReaderOf(log) },
    audience.show,
  );
  const ending = await ('runId' in source
    ? observeRun(recording, source, observer)
    : observeCommand(recording, source, observer, audience));
  return { ...ending, ...observer.end() };
}
