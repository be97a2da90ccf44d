import { harmless, jsonLine } from '../base/say.js';
import { displayWidth } from '../base/wording.js';
import { watchStdoutReader } from '../os/platform.js';
import { painter } from './colour.js';
import { print } from './stdout.js';

export { print };

export const printJson = (value: unknown): boolean => print(jsonLine(value));

/** Text of anyone's making, as one line that is harmless to a terminal. */
export const plain = (text: unknown): string => harmless(String(text)).replace(/[\n\t]/g, ' ');

/** Columns two spaces apart. */
export function printTable(rows: readonly (readonly unknown[])[]): void {
  const cells = rows.map((row) => row.map(plain));
  const widths = cells[0]?.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, displayWidth(row[column] ?? '')), 0),
  );
  const paint = painter(1);
  const padded = (cell: string, column: number, row: string[]): string =>
    paint.verdict(cell) + (column === row.length - 1 ? '' : ' '.repeat((widths?.[column] ?? 0) - displayWidth(cell)));
  print(cells.map((row) => `${row.map(padded).join('  ')}\n`).join(''));
}

/** Shows each page until there are no more or stdout's reader has closed. */
export async function whileRead<Page>(
  follow: (signal: AbortSignal) => AsyncIterable<Page>,
  show: (page: Page) => boolean,
): Promise<void> {
  const closed = new AbortController();
  const timer = watchStdoutReader(() => closed.abort());
  try {
    for await (const page of follow(closed.signal)) if (!show(page)) break;
  } catch (error) {
    if (!closed.signal.aborted) throw error;
  } finally {
    clearInterval(timer);
  }
}
