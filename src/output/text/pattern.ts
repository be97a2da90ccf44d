import type { RE2JS } from 're2js';
import { messageOf, refuse } from '../../base/errors.js';
import { prefilterFor } from './pattern-literals.js';
import { cleanText } from './text-view.js';

/** A regular expression that takes time linear in the line. */
export interface Pattern {
  readonly source: string;
  test(line: string): boolean;
  /** Where the first match is, in a line that has one. Slower than `test`. */
  locate(line: string): { start: number; end: number };
  /** Finds the lines worth testing, many at a time. */
  readonly prefilter: RegExp | undefined;
}

const MAX_SOURCE = 2000;
/** The worst case costs this much for each character. */
const MAX_INSTRUCTIONS = 2500;

/** Words, or a choice of them, mean the same to JavaScript, which cannot backtrack far in them and is already loaded. */
const PLAIN_WORDS = /^[\w !"#%&',/:;<=>@|~-]+$/;

function wordsPattern(source: string): Pattern {
  const words = new RegExp(source);
  const locate: Pattern['locate'] = (line) => {
    const { index, 0: text } = words.exec(line) as RegExpExecArray;
    return { start: index, end: index + text.length };
  };
  return { source, test: (line) => words.test(line), locate, prefilter: prefilterFor(source) };
}

function remedyFor(error: unknown): string {
  const message = messageOf(error);
  if (/`\\[1-9k]|backreference|`\(\?P=/.test(message))
    return 'backreferences cannot be matched in linear time; spell the text out';
  if (/`\(\?<?[=!]/.test(message))
    return 'lookaround cannot be matched in linear time; match the surrounding text itself';
  const reason = cleanText(message.replace('error parsing regexp: ', '').replace(/: `.*/s, ''));
  return `${reason}; give a regular expression in RE2 syntax, with \\ before literal punctuation`;
}

export async function compilePattern(option: string, given: string | RegExp): Promise<Pattern> {
  const source = given instanceof RegExp ? given.source : given;
  if (typeof source !== 'string') refuse(option, source, 'give a regular expression');
  if (source.length > MAX_SOURCE) refuse(option, source, `give a pattern of at most ${MAX_SOURCE} characters`);
  if (typeof given === 'string' && PLAIN_WORDS.test(given)) return wordsPattern(given);
  const { RE2JS: engine } = await import('re2js');
  let compiled: RE2JS;
  try {
    compiled = engine.compile(given instanceof RegExp ? engine.translateRegExp(given) : source);
  } catch (error) {
    refuse(option, source, remedyFor(error));
  }
  if (compiled.programSize() > MAX_INSTRUCTIONS) refuse(option, source, 'it is too large; use smaller repeat counts');
  const locate: Pattern['locate'] = (line) => {
    const matcher = compiled.matcher(line);
    matcher.find();
    return { start: matcher.start(), end: matcher.end() };
  };
  return { source, test: (line) => compiled.test(line), locate, prefilter: prefilterFor(compiled.pattern()) };
}

/** A `RegExp` as JSON can carry it. */
export type StoredMatch = string | Pick<RegExp, 'source' | 'flags'>;

export const storedMatch = (given: string | RegExp): StoredMatch =>
  given instanceof RegExp ? { source: given.source, flags: given.flags } : given;

export const matchOf = (stored: StoredMatch): string | RegExp =>
  typeof stored === 'string' ? stored : new RegExp(stored.source, stored.flags);
