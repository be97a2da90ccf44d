// The wait for what a program prints in answer to its input.
import { nextTurn, now } from '../../../base/clock.js';
import { compilePattern } from '../../../output/text/pattern.js';
import { awaitRunReady, type RunReadiness } from '../../../recorded/client/ready.js';
import { hasEnded } from '../../../recorded/client/wait.js';
import { whenChanged } from '../../../store/root/changes.js';
import type { RunRef } from '../../../store/root/layout.js';
import { mustObserve } from '../../../store/run/status.js';
import { logReaderOf, openLog } from '../../../store/streams/logs.js';

export interface SentInput {
  /** The end of the log before the input. */
  readonly cursor: string;
  /** The whole lines in it that a terminal may echo. */
  readonly echoed: readonly string[];
}

/** A program's answer is taken to be whole after this long a pause. */
const QUIET_MS = 400;

/** The cursor after as much of the echo as the log has by now. */
function afterEcho(run: RunRef, { cursor, echoed }: SentInput): string {
  const reader = logReaderOf(run);
  let after = cursor;
  for (const typed of echoed) {
    const { text, nextCursor } = reader.read({ cursor: after, head: 1, ended: false });
    const line = text.trim();
    // A line editor may draw its prompt again before the text.
    if (!text.endsWith('\n') || (line !== typed.trim() && !line.endsWith(` ${typed.trim()}`))) break;
    after = nextCursor;
  }
  return after;
}

function bytesBefore(run: RunRef, cursor: string): number {
  const { stdout, stderr } = logReaderOf(run).begin({ cursor, ended: false }).position;
  return stdout + stderr;
}

/** Until output other than the echo has come and then paused, the run has ended, or the time has run out. */
export async function awaitResponse(
  run: RunRef,
  sent: SentInput,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<void> {
  const deadline = now() + timeoutMs;
  const reader = logReaderOf(run);
  const directories = [run.path, openLog(run, undefined).path];
  let [seen, hasAnswered]: [string | null | undefined, boolean] = [sent.cursor, false];
  while (seen && now() < deadline) {
    const before: string = seen;
    const next = (): string | null | undefined => {
      const end = reader.endCursor(false);
      return hasEnded(mustObserve(run)) ? null : end === before ? undefined : end;
    };
    hasAnswered ||= bytesBefore(run, before) > bytesBefore(run, afterEcho(run, sent));
    const patienceMs = Math.max(0, Math.min(hasAnswered ? QUIET_MS : timeoutMs, deadline - now()));
    seen = await whenChanged(directories, next, { timeoutMs: patienceMs, signal });
    // Under a flood there is always something new at once, and other calls must get their turn.
    await nextTurn();
  }
}

/** Refuses a pattern that `awaitMatch` would, so that nothing need be sent first. */
export const checkPattern = async (option: string, pattern: string): Promise<void> =>
  void (await compilePattern(option, pattern));

/** Until a line that follows the input, and is not its echo, matches. */
export async function awaitMatch(
  run: RunRef,
  sent: SentInput,
  output: string,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<RunReadiness> {
  const deadline = now() + timeoutMs;
  for (let { cursor } = sent; ; ) {
    const found = await awaitRunReady(run, { output, cursor, timeout: Math.max(0, deadline - now()), signal });
    const echoEnd = afterEcho(run, sent);
    const end = bytesBefore(run, echoEnd);
    const isEcho = found.nextCursor && end > bytesBefore(run, cursor) && bytesBefore(run, found.nextCursor) <= end;
    if (!isEcho) return found;
    cursor = echoEnd;
  }
}
