import { isTerminal } from '../os/host/is-terminal.js';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 } as const;
export type Style = keyof typeof CODES;

const STYLE_OF_WORD = new Map<string, Style>([
  ['PASS', 'green'],
  ['FAIL', 'red'],
  ['ENV_ERROR', 'yellow'],
  ['INCONCLUSIVE', 'magenta'],
  ['running', 'cyan'],
  ['kept', 'cyan'],
  ['draining', 'yellow'],
  ['unreachable', 'yellow'],
  ['crashed', 'red'],
  ['abandoned', 'red'],
]);

export interface Paint {
  (style: Style, text: string): string;
  /** A verdict or a state in its own colour. Any other word stays as it is. */
  verdict(word: string): string;
}

/** An empty variable counts as unset, as no-color.org and force-color.org say. */
function wantsColour(fd: number): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== '0' && FORCE_COLOR !== 'false';
  return TERM !== 'dumb' && isTerminal(fd);
}

/** The only source of colour in runhold's own output. Paint text after it was made plain, and after it was measured. */
export function painter(fd: 1 | 2): Paint {
  const isColoured = wantsColour(fd);
  const paint = (style: Style, text: string): string => (isColoured ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text);
  return Object.assign(paint, {
    verdict(word: string): string {
      const style = STYLE_OF_WORD.get(word);
      return style ? paint(style, word) : word;
    },
  });
}
