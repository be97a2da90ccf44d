// Output that the emulator has not parsed yet. It parses more slowly than a terminal delivers, so it is given output
// only when something depends on the screen, and never the lines that would only scroll by.
// Texts here have one character for each byte.

/** Whatever can reach beyond the present line: any escape sequence but colours and edits within the line. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for them
const LASTING = /[\x07\x0e\x0f\x18\x1a]|\x1b(?!\[[\d;:]*[mKGCD])/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for them
const COLOUR = /\x1b\[[\d;:]*m/g;
const NEW_LINE = '\r\n';

const SHORTEN_BYTES = 32 * 1024;
const RECENT_BYTES = 1024;
/** These two bound the memory, and the time for which one parse holds up the host. */
const MAX_BYTES = 1024 * 1024;
const MAX_LASTING = 1024;

/** The shortest run of these colour sequences that has their effect. Each only sets, so its last use is enough. */
function coloursOf(text: string): string {
  if (!text.includes('\x1b')) return '';
  // Output repeats a few colours, and passing over those in one search is far quicker than listing every use.
  const recent = text.slice(-RECENT_BYTES).match(COLOUR) ?? [];
  const known = [...new Set(recent)].map((colour) => colour.slice(2)).sort();
  const others = known.length === 0 ? COLOUR : new RegExp(`\\x1b\\[(?!${known.join('|')})[\\d;:]*m`, 'g');
  const lastUses = new Set([...(text.match(others) ?? []), ...recent].reverse());
  return [...lastUses].reverse().join('');
}

/** The first `rows` lines take the cursor to the bottom, and the last ones then replace all that the middle drew. */
function withoutMiddle(text: string, rows: number): string {
  let [start, end] = [-1, text.length];
  for (let line = 0; line <= rows; line++) {
    start = text.indexOf(NEW_LINE, start + 1);
    end = text.lastIndexOf(NEW_LINE, end - 1);
    if (start < 0 || end <= start) return text;
  }
  [start, end] = [start + NEW_LINE.length, end + NEW_LINE.length];
  return text.slice(0, start) + coloursOf(text.slice(start, end)) + text.slice(end);
}

export class Backlog {
  /** Up to the last sequence with a lasting effect. */
  #earlier = '';
  #lines = '';
  #lasting = 0;
  /** It doubles while the lines cannot be shortened, so that they are not searched again for every chunk. */
  #shortenAt = SHORTEN_BYTES;

  /** `text` must not end within an escape sequence. Says whether it has a sequence with a lasting effect. */
  add(text: string, rows: number): boolean {
    let end = 0;
    for (LASTING.lastIndex = 0; LASTING.test(text); this.#lasting++) end = LASTING.lastIndex;
    if (end > 0) {
      this.#earlier += withoutMiddle(this.#lines, rows) + text.slice(0, end);
      this.#lines = text.slice(end);
    } else {
      this.#lines += text;
    }
    if (this.#lines.length > this.#shortenAt) {
      this.#lines = withoutMiddle(this.#lines, rows);
      this.#shortenAt = Math.max(SHORTEN_BYTES, 2 * this.#lines.length);
    }
    return end > 0;
  }

  get isFull(): boolean {
    return this.#lasting > MAX_LASTING || this.#earlier.length + this.#lines.length > MAX_BYTES;
  }

  take(rows: number): Buffer {
    const bytes = Buffer.from(this.#earlier + withoutMiddle(this.#lines, rows), 'latin1');
    this.#earlier = this.#lines = '';
    this.#lasting = 0;
    this.#shortenAt = SHORTEN_BYTES;
    return bytes;
  }
}
