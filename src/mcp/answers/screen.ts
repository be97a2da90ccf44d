// A run's screen as a part of an answer.
import { cutText } from '../../api/internal/logs.js';
import { describeScreen, type Screen, type ScreenNews, screenSince } from '../../api/internal/screen.js';
import { idOf, type RunRef } from '../../api/internal/status.js';
import type { RunStatus } from '../../api/recorded.js';
import type { Answer } from '../tool.js';
import { shortId } from './describe.js';
import { callOf, type Drawing, sentences } from './run-answer.js';

/** A result does not wait longer for a supervisor that is stopped: it has the output instead. */
const PATIENCE_MS = 3000;

export function screenAnswer(screen: Screen, room: number, before = ''): Answer {
  const { cols, rows, cursor, text } = screen;
  const bytes = Buffer.byteLength(text);
  const isCut = bytes > room;
  const output = `${before}${isCut ? cutText(text, Math.floor((text.length * room) / bytes)) : text}`;
  return {
    summary: sentences(
      `Screen: ${describeScreen(screen)}.`,
      isCut && 'It is cut: read_output with screen and a larger maxBytes shows all.',
    ),
    body: output,
    data: { output, screen: { cols, rows, cursor } },
  };
}

function drawingOf(run: RunRef, news: ScreenNews, room: number, cursor?: string): ReturnType<Drawing> {
  const { screen, nextCursor } = news;
  const printed = news.printed.trim();
  const left = Math.floor(Math.max(0, room - Buffer.byteLength(screen.text)));
  // Its last lines, whole, since they led to the screen.
  const kept = printed.length <= left ? printed : printed.slice(printed.length - left).replace(/^.*\n?/, '');
  const { summary, body, data } = screenAnswer(screen, room, kept && `${kept}\n--- screen ---\n`);
  const reads = callOf('read_output', { runId: shortId(idOf(run)), cursor, headLines: cursor ? undefined : 200 });
  const isWhole = !news.isPartial && kept === printed;
  return {
    summary: sentences(summary, !isWhole && `For earlier output: ${reads}.`),
    body,
    data: { ...data, nextCursor },
    nextCursor,
  };
}

/** Undefined unless the run's screen tells more than its output since the cursor would. */
export async function drawingSince(
  run: RunRef,
  status: RunStatus,
  cursor: string | undefined,
  pressedAt?: string,
): Promise<Drawing | undefined> {
  if (!status.request.pty) return undefined;
  const news = await screenSince(run, { cursor, pressedAt }, AbortSignal.timeout(PATIENCE_MS)).catch(() => undefined);
  return news && ((room) => drawingOf(run, news, room, cursor));
}
