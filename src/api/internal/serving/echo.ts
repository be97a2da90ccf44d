// Tells the echo of typed lines from a program's answer. The kernel echoes each line at once and as it is. A line editor
// draws each when it comes to read it, behind a prompt, perhaps over several rows and more than once.
import type { LogReader } from '../../../output/log/reader.js';
import { MOVES_UP } from '../../../recorded/client/screen-news.js';

export interface SentInput {
  /** The end of the log before the input. */
  readonly cursor: string;
  /** The whole lines in it that a terminal may echo. */
  readonly echoed: readonly string[];
}

/** A typed line of this length may be wrapped, and a row of it is then known by a piece of that length. */
const [MAY_WRAP, PIECE] = [40, 16];
/** A later line's echo is not looked for behind more output than this. */
const MOST_LINES = 300;
/** Most editors have bracketed paste on for just as long as they read a line. */
const [BEGINS_LINE, ENDS_LINE] = ['\x1b[?2004h', '\x1b[?2004l'];

const tidy = (text: string): string => text.replace(/\s+/g, ' ').trim();

function isRowOf(typed: string, line: string): boolean {
  if (line === typed || line.endsWith(` ${typed}`)) return true;
  if (typed.length < MAY_WRAP) return false;
  for (let at = 0; at + PIECE <= line.length; at++) if (typed.includes(line.slice(at, at + PIECE))) return true;
  return typed.includes(line);
}

const isLastRowOf = (typed: string, line: string): boolean =>
  typed.endsWith(line) || line.includes(typed.slice(-PIECE));

export class Echo {
  readonly #reader: LogReader;
  readonly #typed: readonly string[];
  /** The typed lines whose first echo has not ended. */
  #due: string[];
  /** After the last whole line that was read. */
  #cursor: string;
  #linesLeft: number;
  /** The typed line to which the last line that is not blank belonged. */
  #last: string | undefined;
  /** An editor has begun a line since the input was sent. */
  #isEditing = false;
  #hasAnswer = false;
  /** Each line of the echo: its offsets, and the cursor after it. */
  readonly #rows: { readonly start: number; readonly end: number; readonly after: string }[] = [];

  constructor(reader: LogReader, { cursor, echoed }: SentInput) {
    this.#reader = reader;
    this.#cursor = cursor;
    this.#typed = echoed.map(tidy).filter((typed) => typed !== '');
    this.#due = [...this.#typed];
    this.#linesLeft = echoed.length === 0 ? 0 : MOST_LINES;
  }

  #offsetOf(cursor: string): number {
    const { stdout, stderr } = this.#reader.begin({ cursor, ended: false }).position;
    return stdout + stderr;
  }

  /** The typed line of which this is a row. */
  #sourceOf(line: string, raw: string): string | undefined {
    const [due] = this.#due;
    if (due !== undefined && isRowOf(due, line)) {
      if (isLastRowOf(due, line)) this.#due.shift();
      return due;
    }
    // The editor has gone back to draw the line once more.
    if (this.#last !== undefined && MOVES_UP.test(raw) && isRowOf(this.#last, line)) return this.#last;
    // It has come to a line that the kernel echoed while the program was busy.
    const isInEditor = raw.includes(BEGINS_LINE) || (this.#isEditing && !raw.includes(ENDS_LINE));
    return isInEditor ? this.#typed.find((typed) => isRowOf(typed, line)) : undefined;
  }

  #judge(line: string, raw: string, after: string): void {
    if (line !== '') {
      this.#last = this.#sourceOf(line, raw);
      if (this.#last === undefined) this.#hasAnswer = true;
      else this.#rows.push({ start: this.#offsetOf(this.#cursor), end: this.#offsetOf(after), after });
      // An echo comes before any answer, so this terminal has none.
      if (this.#rows.length === 0) this.#due = [];
    }
    const [begun, ended] = [raw.lastIndexOf(BEGINS_LINE), raw.lastIndexOf(ENDS_LINE)];
    if (begun !== ended) this.#isEditing = begun > ended;
  }

  /** Reads whole lines up to the cursor, or until `isDone`. Returns the text of an unfinished line at which it stops. */
  #readTo(cursor: string, isDone = (): boolean => false): string | undefined {
    const end = this.#offsetOf(cursor);
    for (; this.#linesLeft > 0 && this.#offsetOf(this.#cursor) < end && !isDone(); this.#linesLeft--) {
      const query = { cursor: this.#cursor, head: 1, ended: false };
      const { text, nextCursor } = this.#reader.read(query);
      if (!text.endsWith('\n')) return tidy(text);
      this.#judge(tidy(text), this.#reader.read({ ...query, raw: true }).bytes.toString('latin1'), nextCursor);
      this.#cursor = nextCursor;
    }
    return undefined;
  }

  /** Whether there is output before the cursor that is no echo. An echo that is still being drawn counts as some. */
  isAnsweredBy(cursor: string): boolean {
    const unfinished = this.#readTo(cursor, () => this.#hasAnswer);
    if (this.#hasAnswer) return true;
    // An editor that has taken a line resets its modes. Elsewhere, a mere move of the cursor is an answer.
    return unfinished === '' && this.#rows.length > 0 ? false : this.#offsetOf(cursor) > this.#offsetOf(this.#cursor);
  }

  /** If the output just before the cursor is in a line of the echo, the cursor after that line. */
  pastRowAt(cursor: string): string | undefined {
    this.#readTo(cursor);
    const offset = this.#offsetOf(cursor);
    return this.#rows.find(({ start, end }) => start < offset && offset <= end)?.after;
  }

  /** Whether the cursor is in an unfinished line, which may yet become the echo of a typed one. */
  mayComeAt(cursor: string): boolean {
    const unfinished = this.#readTo(cursor);
    if (unfinished === undefined) return false;
    return this.#due.length > 0 || (unfinished !== '' && this.#typed.some((typed) => isRowOf(typed, unfinished)));
  }
}
