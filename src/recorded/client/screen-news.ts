// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it looks for them
// What a program has drawn is better told by its screen than by its output. What it printed besides must not be lost.
import type { Screen } from '../../output/screen/types.js';
import { cleanText } from '../../output/text/text-view.js';
import type { RunRef } from '../../store/root/layout.js';
import { isLive, mustObserve } from '../../store/run/status.js';
import { logReaderOf } from '../../store/streams/logs.js';
import { askTerminal, cursorOfAnswer } from './screen.js';

export interface ScreenNews {
  readonly screen: Screen;
  /** The cleaned output since the cursor that was no part of the drawing. */
  readonly printed: string;
  /** There was output that is neither in `printed` nor on the screen. */
  readonly isPartial: boolean;
  readonly nextCursor: string;
}

const MOST_BYTES = 1024 * 1024;
const ALTERNATE = /\x1b\[\?(?:47|1047|1049)([hl])/;
/** How a program that paints over the normal screen begins and ends. */
const [TAKES_KEYS, LEAVES_KEYS] = ['\x1b[?1h', '\x1b[?1l'];
export const MOVES_UP = /\x1b(?:M|\[[\d;]*[AFHdf])/;

/** The stored bytes between two offsets, one character for each. */
function between(run: RunRef, start: number, end: number): string {
  if (end <= start) return '';
  const reader = logReaderOf(run);
  const cursor = reader.cursorAt({ stdout: start, stderr: 0 });
  const { bytes } = reader.read({ cursor, raw: true, maxBytes: 2 * MOST_BYTES, ended: false });
  return bytes.toString('latin1', 0, end - start);
}

/** Where the last program that painted over the normal screen began. Earlier ones, and some shells, have ended. */
const paintingIn = (output: string): number => Math.max(0, output.indexOf(TAKES_KEYS, output.lastIndexOf(LEAVES_KEYS)));

/** Of output that ends in a full-screen program: the parts outside any such program, and that last one's own. */
function aroundFullScreen(output: string): { readonly outside: string; readonly drawn: string } {
  // Texts, with the letter of each switch between them.
  const parts = output.split(ALTERNATE);
  const last = parts.pop() as string;
  const began = parts.at(-1) === 'h' ? 0 : paintingIn(last);
  const isOutside = (at: number): boolean => (at === 0 ? parts[1] === 'h' : parts[at - 1] === 'l');
  const earlier = parts.filter((_, at) => at % 2 === 0 && isOutside(at));
  return { outside: earlier.join('') + last.slice(0, began), drawn: last.slice(began) };
}

/**
 * The screen in place of the output since `cursor`, while a full-screen program is up. With `pressedAt`, the log's end
 * when some keys were sent, also if they made the program redraw earlier rows, as a menu does.
 */
export async function screenSince(
  run: RunRef,
  { cursor, pressedAt }: { readonly cursor?: string; readonly pressedAt?: string },
  signal: AbortSignal,
): Promise<ScreenNews | undefined> {
  const observed = mustObserve(run);
  if (!observed.request.pty || !isLive(observed)) return undefined;
  const answer = await askTerminal(run, { wants: pressedAt === undefined ? 'full-screen' : 'screen' }, signal);
  const screen = answer?.screen;
  if (answer === undefined || screen === undefined) return undefined;
  const reader = logReaderOf(run, observed);
  const offsetOf = (at: string | undefined): number => reader.begin({ cursor: at, ended: false }).position.stdout;
  const nextCursor = cursorOfAnswer(run, answer);
  const [from, end] = [offsetOf(cursor), offsetOf(nextCursor)];
  const start = Math.max(from, end - MOST_BYTES);
  const output = between(run, start, end);
  const news = (printed: string, hasScrolled = false): ScreenNews => ({
    screen,
    printed: cleanText(Buffer.from(printed, 'latin1')),
    isPartial: start > from || hasScrolled,
    nextCursor,
  });
  const fits = (text: string): boolean => text.split('\n').length <= screen.rows;
  if (screen.fullScreen) {
    const { outside, drawn } = aroundFullScreen(output);
    // As in a shell that a killed pager has left on the alternate screen.
    return news(outside, !fits(drawn) && !MOVES_UP.test(drawn));
  }
  const pressed = Math.max(0, offsetOf(pressedAt) - start);
  const response = output.slice(pressed);
  // With more lines than the screen has rows, some may have scrolled off.
  const isRedraw = MOVES_UP.test(response) && fits(response);
  return isRedraw ? news(output.slice(0, pressed)) : undefined;
}
