// The wait for what a program prints in answer to its input.
import { nextTurn, now } from '../../../base/clock.js';
import { compilePattern } from '../../../output/text/pattern.js';
import { awaitRunReady, type RunReadiness } from '../../../recorded/client/ready.js';
import { hasEnded } from '../../../recorded/client/wait.js';
import { whenChanged } from '../../../store/root/changes.js';
import type { RunRef } from '../../../store/root/layout.js';
import { mustObserve } from '../../../store/run/status.js';
import { logReaderOf, openLog } from '../../../store/streams/logs.js';
import { Echo, type SentInput } from './echo.js';

/** A program's answer is taken to be whole after this long a pause. */
const QUIET_MS = 400;

const directoriesOf = (run: RunRef): string[] => [run.path, openLog(run, undefined).path];

/** Until output other than the echo has come and then paused, the run has ended, or the time has run out. */
export async function awaitResponse(
  run: RunRef,
  sent: SentInput,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<void> {
  const deadline = now() + timeoutMs;
  const reader = logReaderOf(run);
  const [directories, echo] = [directoriesOf(run), new Echo(reader, sent)];
  let seen: string | null | undefined = sent.cursor;
  while (seen && now() < deadline) {
    const before: string = seen;
    const next = (): string | null | undefined => {
      const end = reader.endCursor(false);
      return hasEnded(mustObserve(run)) ? null : end === before ? undefined : end;
    };
    const hasAnswered = echo.isAnsweredBy(before);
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
  const echo = new Echo(logReaderOf(run), sent);
  for (let { cursor } = sent; ; ) {
    const found = await awaitRunReady(run, { output, cursor, timeout: Math.max(0, deadline - now()), signal });
    const { nextCursor } = found;
    if (nextCursor === undefined) return found;
    // A prompt is not the last while the program has typed lines left to read. A password, though, is never echoed.
    const timeoutMs = Math.max(0, Math.min(QUIET_MS, deadline - now()));
    if (echo.mayComeAt(nextCursor))
      await whenChanged(directoriesOf(run), () => (echo.mayComeAt(nextCursor) ? undefined : true), {
        timeoutMs,
        signal,
      });
    const after = echo.pastRowAt(nextCursor);
    if (after === undefined || after === cursor) return found;
    cursor = after;
  }
}
