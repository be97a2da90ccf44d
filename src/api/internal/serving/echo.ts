// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it looks for them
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
const [MAY_WRAP, PIECE] = [32, 16];
/** A later line's echo is not looked for behind more lines of other output than this. */
const MOST_LINES = 300;
/** Most editors have bracketed paste on for just as long as they read a line. */
const [BEGINS_LINE, ENDS_LINE] = ['\x1b[?2004h', '\x1b[?2004l'];
/** What an editor may put between two typed characters: escape sequences, blanks, and the mark of a wrapped row. */
const BETWEEN = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07|[ -/]*[0-~])|[\s\\\p{Cc}]/gu;

interface Line {
  /** As it reads. */
  readonly text: string;
  /** Without `BETWEEN`, and empty unless the line may wrap or an editor may have drawn it. */
  readonly letters: string;
}

const tidy = (text: string): string => text.replace(/\s+/g, ' ').trim();

function typedLine(text: string): Line {
  const letters = text.replace(BETWEEN, '');
  return { text: tidy(text), letters: letters.length < MAY_WRAP ? '' : letters };
}

function printedLine(text: string, raw: string): Line {
  const [drawn = ''] = (raw.split(BEGINS_LINE).at(-1) as string).split(ENDS_LINE, 1);
  const isPlain = !/[\x1b\r]/.test(raw.trimEnd());
  return { text, letters: isPlain ? '' : drawn.replace(BETWEEN, '') };
}

const isAllOf = (typed: Line, text: string): boolean => text === typed.text || text.endsWith(` ${typed.text}`);

const begins = (typed: Line, line: Line): boolean =>
  isAllOf(typed, line.text) || (typed.letters !== '' && line.letters.includes(typed.letters.slice(0, PIECE)));

const isPartOf = (typed: Line, { letters }: Line): boolean => letters !== '' && typed.letters.includes(letters);

const ends = (typed: Line, line: Line): boolean =>
  isAllOf(typed, line.text) ||
  line.letters.includes(typed.letters.slice(-PIECE)) ||
  (isPartOf(typed, line) && typed.letters.endsWith(line.letters));

function hasPieceOf(typed: Line, { letters }: Line): boolean {
  for (let at = 0; at + PIECE <= typed.letters.length; at += PIECE / 2)
    if (letters.includes(typed.letters.slice(at, at + PIECE))) return true;
  return false;
}

export class Echo {
  readonly #reader: LogReader;
  readonly #typed: readonly Line[];
  /** The typed lines whose first echo has not begun. */
  #due: Line[];
  /** After the last whole line that was read. */
  #cursor: string;
  #linesLeft: number;
  /** The typed line to which the last line that is not blank belonged. */
  #last: Line | undefined;
  /** An editor has begun a line since the input was sent. */
  #isEditing = false;
  #hasReachedEnd = true;
  #hasAnswer = false;
  /** Each line of the echo: its offsets, and the cursor after it. */
  readonly #rows: { readonly start: number; readonly end: number; readonly after: string }[] = [];

  constructor(reader: LogReader, { cursor, echoed }: SentInput) {
    this.#reader = reader;
    this.#cursor = cursor;
    this.#typed = echoed.map(typedLine).filter(({ text }) => text !== '');
    this.#due = [...this.#typed];
    this.#linesLeft = echoed.length === 0 ? 0 : MOST_LINES + echoed.length - this.#typed.length;
  }

  #offsetOf(cursor: string): number {
    const { stdout, stderr } = this.#reader.begin({ cursor, ended: false }).position;
    return stdout + stderr;
  }

  /** The typed line of which this is a row. */
  #sourceOf(line: Line, raw: string): Line | undefined {
    const last = this.#last;
    if (last !== undefined && !this.#hasReachedEnd && (hasPieceOf(last, line) || isPartOf(last, line))) return last;
    const [due] = this.#due;
    if (due !== undefined && begins(due, line)) return this.#due.shift();
    // An editor has come to a line that the kernel echoed while the program was busy.
    const isInEditor = raw.includes(BEGINS_LINE) || (this.#isEditing && !raw.includes(ENDS_LINE));
    const again = isInEditor ? this.#typed.find((typed) => begins(typed, line)) : undefined;
    // It has gone back to draw some of the line once more.
    const isRedrawn = last !== undefined && MOVES_UP.test(raw) && (isAllOf(last, line.text) || hasPieceOf(last, line));
    return again ?? (isRedrawn ? last : undefined);
  }

  #judge(line: string, raw: string, after: string): void {
    if (line !== '') {
      const printed = printedLine(line, raw);
      this.#last = this.#sourceOf(printed, raw);
      this.#hasReachedEnd = this.#last === undefined || ends(this.#last, printed) || raw.includes(ENDS_LINE);
      if (this.#last === undefined) this.#hasAnswer = true;
      else this.#rows.push({ start: this.#offsetOf(this.#cursor), end: this.#offsetOf(after), after });
      // An echo comes before any answer, so this terminal has none.
      if (this.#rows.length === 0) this.#due = [];
    }
    if (line === '' || this.#last === undefined) this.#linesLeft--;
    const [begun, ended] = [raw.lastIndexOf(BEGINS_LINE), raw.lastIndexOf(ENDS_LINE)];
    if (begun !== ended) this.#isEditing = begun > ended;
  }

  /** Reads whole lines up to the cursor, or until `isDone`. Returns the text of an unfinished line at which it stops. */
  #readTo(cursor: string, isDone = (): boolean => false): string | undefined {
    const end = this.#offsetOf(cursor);
    while (this.#linesLeft > 0 && this.#offsetOf(this.#cursor) < end && !isDone()) {
      const query = { cursor: this.#cursor, head: 1, ended: false };
      const { text, nextCursor } = this.#reader.read(query);
      if (!text.endsWith('\n')) return tidy(text);
      this.#judge(tidy(text), this.#reader.read({ ...query, raw: true }).bytes.toString(), nextCursor);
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
    const isDue = this.#due.length > 0 || !this.#hasReachedEnd;
    return isDue || (unfinished !== '' && this.#typed.some((typed) => isAllOf(typed, unfinished)));
  }
}
