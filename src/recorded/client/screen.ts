import { Refusal, RunholdError, spell } from '../../base/errors.js';
import { TERMINAL } from '../../options/command.js';
import { readOptions } from '../../options/table.js';
import type { TerminalSize } from '../../os/types.js';
import { Display } from '../../output/screen/display.js';
import type { Screen } from '../../output/screen/types.js';
import { Secrets } from '../../output/scrub/scrub.js';
import { secretsOfCommand } from '../../output/scrub/secrets.js';
import { idOf, type RunRef, runFile } from '../../store/root/layout.js';
import { readJson } from '../../store/root/read-file.js';
import { isLive, mustObserve, type Observed } from '../../store/run/status.js';
import { logPages, logReaderOf } from '../../store/streams/logs.js';
import type { InputAnswer, InputMessage } from '../supervisor/input.js';
import { askSupervisor } from './ask.js';

/** A supervisor answers from memory, so one that takes this long is stopped or stuck. */
const ANSWER_MS = 10_000;

function observeTerminal(run: RunRef): Observed {
  const observed = mustObserve(run);
  if (observed.request.pty) return observed;
  throw new Refusal(`run ${idOf(run)} has no terminal: start it with ${spell('pty', true)}`, 'wrong_state');
}

/** Undefined if the run has ended. */
export async function askTerminal(
  run: RunRef,
  message: InputMessage,
  signal?: AbortSignal,
): Promise<InputAnswer | undefined> {
  const late = AbortSignal.timeout(ANSWER_MS);
  try {
    const limit = signal ? AbortSignal.any([late, signal]) : late;
    return await askSupervisor<InputAnswer>(run, { ...message, service: run.service }, limit, 'input');
  } catch (error) {
    if (!late.aborted) throw error;
    throw new RunholdError(`the supervisor of run ${run.id} has not answered in ${ANSWER_MS / 1000} s`, 'timed_out');
  }
}

/** Where the log goes on from the screen in an answer. The supervisor counts only the run's own log, not a service's. */
export function cursorOfAnswer(run: RunRef, { logBytes = 0 }: InputAnswer): string {
  const reader = logReaderOf(run);
  return run.service === undefined ? reader.cursorAt({ stdout: logBytes, stderr: 0 }) : reader.endCursor(false);
}

/** For a run that left no screen, as a service or a crashed run does not: what its log draws at the first size. */
function replayed(run: RunRef, { request }: Observed): Screen {
  const display = new Display(readOptions(TERMINAL, request.pty as TerminalSize));
  for (const { bytes } of logPages(run, { raw: true })) display.write(bytes);
  return display.read(new Secrets(secretsOfCommand()));
}

function lastScreen(run: RunRef): Screen {
  const stored = run.service === undefined ? readJson<Screen>(runFile(run, 'screen')) : undefined;
  const isWhole = typeof stored?.text === 'string' && stored.cursor && Array.isArray(stored.highlighted);
  return isWhole ? stored : replayed(run, mustObserve(run));
}

/** What a run's terminal shows now, or showed last. */
export async function readScreen(run: RunRef, signal?: AbortSignal): Promise<Screen> {
  const answer = isLive(observeTerminal(run)) ? await askTerminal(run, { wants: 'screen' }, signal) : undefined;
  return answer?.screen ?? lastScreen(run);
}

/** The screen, only while a full-screen program is up. Unlike `readScreen`, it makes no other run emulate. */
export async function readFullScreen(run: RunRef, signal?: AbortSignal): Promise<Screen | undefined> {
  const observed = mustObserve(run);
  if (!observed.request.pty || !isLive(observed)) return undefined;
  return (await askTerminal(run, { wants: 'full-screen' }, signal))?.screen;
}

export async function resizeRun(run: RunRef, size: TerminalSize): Promise<void> {
  const answer = isLive(observeTerminal(run)) ? await askTerminal(run, { size }) : undefined;
  const why = answer ? answer.refused : 'it has finished';
  if (why !== undefined) throw new Refusal(`cannot resize run ${idOf(run)}: ${why}`, 'wrong_state');
}
