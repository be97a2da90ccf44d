// Finds words of which every match of a valid RE2 pattern must contain one. In doubt it finds fewer, or none.

const ESCAPE = /\\(?:[pPx]\{[^}]*\}|[pP].|x..|\d+|.)/;
const CLASS = /\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]/;
const FLAGS = /\(\?[a-zA-Z-]*\)/;
const GROUP = /\((?:\?(?:P?<\w+>|[a-zA-Z-]*:))?/;
const REPEAT = /(?:[*+?]|\{\d+(?:,\d*)?\})\??/;
const TOKEN = new RegExp(`${[ESCAPE, CLASS, FLAGS, GROUP, REPEAT].map(({ source }) => source).join('|')}|.`, 'gsu');
const IS_FLAGS = new RegExp(`^${FLAGS.source}$`);
const IS_REPEAT = new RegExp(`^${REPEAT.source}$`);
/** Quoting, and a range that ends at what looks like a named class, change how the rest is read. */
const TOO_SUBTLE = /\\Q|-\[:/;

type Words = readonly string[];

const shortest = (words: Words): number => Math.min(...words.map(({ length }) => length));

function literalOf(token: string, ignoresCase: boolean): string | undefined {
  if (/^\\[!-/:-@[-`{-~]$/.test(token)) return token.slice(1);
  // U+FFFD also stands for bytes that are not UTF-8.
  if (!/^[^\\.^$\ufffd\p{Cs}]$/u.test(token)) return undefined;
  return ignoresCase && token > '~' ? undefined : token;
}

/** Reads one branch off the end of `tokens`, which is reversed. */
function branch(tokens: string[], ignoresCase: boolean): Words {
  let best: Words = [''];
  let word = '';
  const offer = (words: Words): void => {
    if (shortest(words) > shortest(best)) best = words;
  };
  while (!['|', ')', undefined].includes(tokens.at(-1))) {
    const token = tokens.pop() as string;
    const group = token.startsWith('(') ? alternatives(tokens, ignoresCase) : undefined;
    const repeats: string[] = [];
    while (IS_REPEAT.test(tokens.at(-1) ?? '')) repeats.push(tokens.pop() as string);
    const required = repeats.every((repeat) => repeat.startsWith('+'));
    const literal = group === undefined && required ? literalOf(token, ignoresCase) : undefined;
    if (group !== undefined && required) offer(group);
    word += literal ?? '';
    offer([word]);
    // The last copy of a repeated character adjoins what follows it.
    if (literal === undefined || repeats.length > 0) word = literal ?? '';
  }
  return best;
}

function alternatives(tokens: string[], ignoresCase: boolean): Words {
  const words: string[] = [];
  do words.push(...branch(tokens, ignoresCase));
  while (tokens.pop() === '|');
  return words;
}

/** Unicode folds the Kelvin sign to k and the long s to s. */
const FOLDS: Readonly<Record<string, string>> = { k: '(?:k|\\xe2\\x84\\xaa)', s: '(?:s|\\xc5\\xbf)' };

/**
 * A native expression that finds, in UTF-8 read as Latin-1, a place in every line that can match.
 * It has only literal alternatives, so it cannot backtrack far.
 */
export function prefilterFor(source: string): RegExp | undefined {
  if (TOO_SUBTLE.test(source)) return undefined;
  const ignoresCase = /\(\?[a-zA-Z]*i/.test(source);
  const tokens = (source.match(TOKEN) ?? []).filter((token) => !IS_FLAGS.test(token));
  const words = alternatives(tokens.reverse(), ignoresCase);
  if (shortest(words) === 0) return undefined;
  const spell = (byte: number): string =>
    (ignoresCase && FOLDS[String.fromCharCode(byte).toLowerCase()]) || `\\x${byte.toString(16).padStart(2, '0')}`;
  return new RegExp(
    words.map((word) => Array.from(Buffer.from(word), spell).join('')).join('|'),
    ignoresCase ? 'gi' : 'g',
  );
}
