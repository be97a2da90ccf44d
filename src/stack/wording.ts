import { splitAtFirstError } from '../output/text/first-error.js';
import type { ServiceReport } from '../store/run/services.js';

const HEAD_LINES = 20;
const ERROR_LINES = 10;
const TAIL_LINES = 40;
const SHOWN_COLUMNS = 1000;
const MARKER_ROOM = 64;

export const describePorts = (ports: Readonly<Record<string, number>>): string =>
  Object.entries(ports)
    .map(([name, port]) => `${name} 127.0.0.1:${port}`)
    .join(', ');

/** The head, the first error and the tail, with `…` for what lies between them. */
function excerptLines(text: string): string[] {
  const lines = text.trimEnd().split('\n');
  const split = splitAtFirstError(text);
  const error = split ? split.earlier.length + split.context.length : Number.NaN;
  const isShown = (index: number): boolean =>
    index < HEAD_LINES || index >= lines.length - TAIL_LINES || (index >= error && index < error + ERROR_LINES);
  return lines.flatMap((line, index) => (isShown(index) ? line : isShown(index - 1) ? '…' : []));
}

/** An excerpt of a text, set off beneath the line that it explains. */
export function indented(text: string, margin = ''): string {
  if (text.trim() === '') return '';
  const lines = excerptLines(text);
  const shown = lines.map((line) => (line.length > SHOWN_COLUMNS ? `${line.slice(0, SHOWN_COLUMNS)}…` : line));
  return shown.map((line) => `\n    ${margin}${line}`).join('');
}

/** Of a service that is dead, looping or exited. */
export const describeLoss = ({ name, message, detail = '', lastOutput = '' }: ServiceReport): string =>
  `service ${name} ${message}${indented(detail)}${indented(lastOutput, `${name} | `)}`;

/** The text, without its middle if it has more than `most` characters. */
export function headAndTail(text: string, most: number): string {
  // A text that a capture has cut to that size is longer by its marker, and must not lose that to a second cut.
  if (text.length <= most + (most > 0 ? MARKER_ROOM : 0)) return text;
  const half = Math.floor(most / 2);
  const gap = text.includes(' bytes left out]\n') ? 'more' : `${text.length - 2 * half} characters`;
  return `${text.slice(0, half)}\n[${gap} left out]\n${text.slice(text.length - half)}`;
}
