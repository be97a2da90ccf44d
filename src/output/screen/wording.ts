import { cutText } from '../text/lines.js';
import type { Screen } from './types.js';

const MOST_HIGHLIGHTS = 6;
const HIGHLIGHT_CHARACTERS = 30;

/** What a screen's text cannot show, as one line: its size, the cursor and what is highlighted. */
export function describeScreen({ cols, rows, cursor, highlighted }: Screen): string {
  const marks = highlighted
    .slice(0, MOST_HIGHLIGHTS)
    .map(({ row, text }) => `${JSON.stringify(cutText(text.trim(), HIGHLIGHT_CHARACTERS))} in row ${row}`);
  if (highlighted.length > marks.length) marks.push(`${highlighted.length - marks.length} more`);
  const place = `${cursor.visible ? '' : 'hidden '}cursor at row ${cursor.row}, column ${cursor.column}`;
  return `${cols}x${rows}, ${place}${marks.length > 0 ? `; highlighted: ${marks.join(', ')}` : ''}`;
}
