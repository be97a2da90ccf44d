// A screen is drawn from the bytes as they came, since a marker of another length would shift what follows it. So its
// secrets are found when it is read. By then one may be wrapped, cut at an edge, half drawn or partly scrolled off.
import { REDACTED, type Secrets } from '../scrub/scrub.js';
import { type Range, SecretFinder } from '../scrub/secret-finder.js';
import type { SecretSearch } from '../scrub/secret-search.js';

/** One character of a screen. The second half of a wide one has no cell. */
export interface Cell {
  text: string;
  readonly column: number;
  readonly width: number;
}

export interface Row {
  readonly cells: readonly Cell[];
  /** It goes on from the row above. */
  readonly isWrapped: boolean;
}

/** A shorter piece of a secret is on many screens by chance. */
const PIECE_BYTES = 8;
/** So is one word of a secret such as `development-key`. */
const WORD = /^[\W_]*[A-Za-z][a-z]{0,13}[\W_]*$/;

const LINE_FEED: Cell = { text: '\n', column: 0, width: 0 };
const isBlank = ({ text }: Cell): boolean => text === ' ';

function trimmed(cells: readonly Cell[], start = 0): readonly Cell[] {
  let end = cells.length;
  while (end > start && isBlank(cells[end - 1] as Cell)) end--;
  return cells.slice(start, end);
}

/** The two ways to read rows as one text: as the terminal wrapped them, and as if the program had broken every line. */
function readings(rows: readonly Row[]): Cell[][] {
  const indent = (cells: readonly Cell[]): number => cells.findIndex((cell) => !isBlank(cell));
  return [
    rows.flatMap(({ cells }, index) => (rows[index + 1]?.isWrapped ? cells : [...trimmed(cells), LINE_FEED])),
    rows.flatMap(({ cells }) => trimmed(cells, Math.max(0, indent(cells)))),
  ];
}

function wholeSecrets(bytes: Buffer, search: SecretSearch): Range[] {
  const finder = new SecretFinder(search);
  finder.scan(bytes, 0, true);
  return finder.found;
}

function piecesOfSecrets(bytes: Buffer, values: readonly Buffer[]): Range[] {
  const text = bytes.toString('latin1');
  const pieces = new Set<string>();
  for (const value of values) {
    for (let at = 0; at + PIECE_BYTES <= value.length; at++) pieces.add(value.toString('latin1', at, at + PIECE_BYTES));
  }
  const found: Range[] = [];
  for (let at = 0; at + PIECE_BYTES <= text.length; at++) {
    if (!pieces.has(text.slice(at, at + PIECE_BYTES))) continue;
    const last = found.at(-1);
    if (last !== undefined && last[1] > at) last[1] = at + PIECE_BYTES;
    else found.push([at, at + PIECE_BYTES]);
  }
  return found.filter(([start, end]) => !WORD.test(text.slice(start, end)));
}

function secretCells(rows: readonly Row[], secrets: Secrets, search: SecretSearch): Set<Cell> {
  const secret = new Set<Cell>();
  for (const [index, cells] of readings(rows).entries()) {
    const bytes = Buffer.from(cells.map(({ text }) => text).join(''));
    const cellAt = cells.flatMap((cell) => Array<Cell>(Buffer.byteLength(cell.text)).fill(cell));
    const pieces = index === 0 ? piecesOfSecrets(bytes, secrets.values) : [];
    for (const [start, end] of [...wholeSecrets(bytes, search), ...pieces]) {
      for (const cell of cellAt.slice(start, end)) secret.add(cell);
    }
  }
  return secret;
}

/** Writes the marker over each secret, in the same columns. Stars stand in where it does not fit. */
export function maskSecrets(rows: readonly Row[], secrets: Secrets): void {
  const { search } = secrets;
  if (search === undefined) return;
  const secret = secretCells(rows, secrets, search);
  for (const { cells } of rows) {
    for (let start = 0; start < cells.length; start++) {
      let end = start;
      while (secret.has(cells[end] as Cell)) end++;
      const run = cells.slice(start, end);
      const width = run.reduce((sum, cell) => sum + cell.width, 0);
      let marker = width < REDACTED.length ? '*'.repeat(width) : REDACTED.padEnd(width);
      for (const cell of run) [cell.text, marker] = [marker.slice(0, cell.width), marker.slice(cell.width)];
      start = end;
    }
  }
}
