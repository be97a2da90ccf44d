// The arguments and replies that the starting tools have in common.

import { unlessInputIsNeeded } from '../../api/internal/quiet.js';
import { toldBy } from '../../api/internal/serving/news.js';
import type { SessionStart as Started } from '../../api/internal/serving/sessions.js';
import type { HostWording } from '../../api/internal/serving/starter.js';
import { hasEnded } from '../../api/internal/status.js';
import type { RunStatus } from '../../api/recorded.js';
import { Refusal } from '../../base/errors.js';
import { fitting } from '../answers/budget.js';
import { oneLine, rowOf } from '../answers/describe.js';
import { runAnswer, sentences, withLive } from '../answers/run-answer.js';
import { drawingSince } from '../answers/screen.js';
import type { Answer, Call, Reply } from '../tool.js';

const LISTING_BYTES = 2500;

export const HOST_WORDING: HostWording = {
  cancel: 'cancel_run',
  listing: (live, startingIds) =>
    fitting([...live.map(rowOf), ...startingIds.map((id) => `${id} starting`)], LISTING_BYTES).join('\n'),
};

export function commandOf(
  { command, argv, on, session }: { command?: string; argv?: string[]; on?: string; session?: string },
  { shell }: Pick<Call, 'shell'>,
): {
  file: string;
  words: string[];
  shell: boolean | string;
} {
  if ((command === undefined) === (argv === undefined)) throw new Refusal('give exactly one of command and argv');
  if (on && session) throw new Refusal('a session is on this machine: leave out session or on');
  const [file = '', ...words] = argv ?? [command as string];
  return { file, words, shell: argv === undefined && shell };
}

/** One pipe keeps the order of the two streams. A terminal is one already. */
export const streamsOf = ({
  separateStreams,
  pty,
}: {
  separateStreams?: boolean;
  pty?: unknown;
}): { stderr?: 'stdout' } => (separateStreams || pty ? {} : { stderr: 'stdout' });

export function withStart(answer: Answer, started: Started, status: RunStatus): Answer {
  const { summary, data } = answer;
  const { existing, reason, warning, sessionNote } = started;
  // A launch that failed in its supervisor is in the status already.
  const unrecorded = reason !== undefined && status.report === null && `The launch failed: ${oneLine(reason)}.`;
  const caveat = warning && `It has started, but ${warning}.`;
  return {
    ...answer,
    summary: sentences(
      existing && 'It exists already, so nothing was started.',
      sessionNote && oneLine(sessionNote),
      unrecorded,
      caveat,
      summary,
    ),
    data: { ...data, existing: existing || undefined, warning },
    // These say nothing of a command that has simply exited.
    terse:
      status.kind === 'command' && status.stopReason === 'finished'
        ? { kind: undefined, stopReason: undefined, nextCursor: undefined }
        : undefined,
  };
}

export function startedReply(started: Started, status: RunStatus, { shown }: Call): Reply {
  const { run, isReused, replaced } = started;
  // A repeated request gets all the output again, since its first result may have been lost.
  const cursor = isReused ? shown.cursorOf(run) : undefined;
  return {
    told: [...toldBy(status), ...(replaced ? [{ runId: replaced, ended: true }] : [])],
    async render(room) {
      const drawing = await drawingSince(run, status, cursor);
      return withStart(runAnswer(run, status, room, cursor, drawing), started, status);
    },
  };
}

export async function untilEnded(started: Started, call: Call, seconds: number, mayBeTask: boolean): Promise<Reply> {
  const { run } = started;
  call.waitsFor(run, 'end');
  const limits = { timeout: call.msLeftOf(seconds), signal: call.signal };
  const { result: status } = await unlessInputIsNeeded([run], limits, (own) => call.workspace.runs.wait(run.id, own));
  // A task's result comes from the run's record, which has no warning, and too late to act on one.
  const isTask = mayBeTask && !hasEnded(status) && (started.warning ?? started.sessionNote) === undefined;
  const reply = startedReply(started, status, call);
  const isLate = seconds > 0 && !hasEnded(status);
  return {
    ...reply,
    ...(isLate && { render: async (room) => withLive(await reply.render(room), run) }),
    task: isTask ? run : undefined,
  };
}
