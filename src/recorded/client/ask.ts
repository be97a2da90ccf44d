import { now, settlesBy } from '../../base/clock.js';
import { createDirectory } from '../../os/files/private.js';
import { platform } from '../../os/platform.js';
import { type RunRef, runFile } from '../../store/root/layout.js';
import { whenOver } from '../../store/run/status.js';
import { linesFrom } from '../supervisor/input.js';

/** An answer may still be in the channel when its supervisor ends. */
const LAST_ANSWER_MS = 200;

/** One line to a run's supervisor, and one back. Undefined if the run ended without taking the request. */
export async function askSupervisor<Answer>(
  run: RunRef,
  request: object,
  limit?: AbortSignal,
  line: 'control' | 'input' = 'control',
): Promise<Answer | undefined> {
  const folder = runFile(run, line);
  createDirectory(folder);
  const channel = await platform.channels.call(folder);
  const answered = new AbortController();
  const signal = limit ? AbortSignal.any([answered.signal, limit]) : answered.signal;
  try {
    channel.outgoing.write(`${JSON.stringify(request)}\n`);
    const reading = linesFrom(channel).next();
    // A supervisor that ends without having taken the call never hangs up.
    const over = whenOver(run, { signal }).then(() => settlesBy(now() + LAST_ANSWER_MS, reading));
    const answer = (await Promise.race([reading, over.then((isRead) => (isRead ? reading : undefined))]))?.value;
    return answer === undefined ? undefined : (JSON.parse(answer) as Answer);
  } finally {
    answered.abort();
    channel.close();
  }
}
