// How amounts are put into words, and how much room text takes in a terminal.
import { eastAsianWidth } from 'get-east-asian-width';
import prettyBytes from 'pretty-bytes';
import prettyMilliseconds from 'pretty-ms';

const MINUTE_MS = 60_000;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;

/** In its two largest units, as one word for a table: `300ms`, `1.5s`, `3m12s`. */
export function briefDuration(ms: number): string {
  const style = { unitCount: 2, hideYear: true, secondsDecimalDigits: ms < MINUTE_MS ? 1 : 0 };
  return prettyMilliseconds(Math.max(0, Math.round(ms)), style).replace(' ', '');
}

/** The same for a sentence: `300 ms`, `1.5 s`, `3 min 12 s`. */
export const durationInWords = (ms: number): string =>
  briefDuration(ms)
    .replace(/[a-z]+/g, (unit) => ` ${unit === 'm' ? 'min' : unit} `)
    .trimEnd();

const quoteWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** A command as it would be typed at a shell. */
export const shellLine = (words: readonly string[]): string => words.map(quoteWord).join(' ');

/** `512 MiB`, `1.25 GiB`. */
export const bytesInWords = (bytes: number): string => prettyBytes(bytes, { binary: true });

/** The columns that a terminal gives one code point. */
export const characterWidth = (character: string): number =>
  ZERO_WIDTH.test(character) ? 0 : eastAsianWidth(character.codePointAt(0) ?? 0);

export const displayWidth = (text: string): number =>
  /^[ -~]*$/.test(text) ? text.length : [...text].reduce((sum, character) => sum + characterWidth(character), 0);
