// Finds where the trouble starts in a program's output. It is a guess, and only chooses what is shown first.
import { stripVTControlCharacters } from 'node:util';

const ERROR =
  /\b(?:error|fail(?:ed|ure|ures|ing)?|fatal|panic(?:ked)?|traceback|assert(?:ion)?|expected|segmentation fault)\b|(?:error|exception)\b|^[ \t]*(?:not ok\b|[✖✗✘✕×●]|E {3})/i;
/** Where to look in a text of many lines, which may still have its colours. */
const CANDIDATE = new RegExp(ERROR.source.replaceAll('\\b', ''), 'gim');
/** A test that passed may have any name, and a tally may count no failure. */
const HARMLESS =
  /^\s*(?:[✓✔√]|ok\b|pass\b|--- pass|=== run|# subtest)|\bPASSED\b.*%\]|\b0 (?:errors?|fail\w*)|\b(?:errors?|fail\w*):? 0\b/i;
const LOOKED_AT = 1000;
/** Shown before the error, since they often say what was being done. */
const CONTEXT_LINES = 2;

export interface AtFirstError {
  readonly earlier: readonly string[];
  readonly context: readonly string[];
  readonly error: string;
  readonly later: readonly string[];
}

const isError = (line: string): boolean => ERROR.test(line) && !HARMLESS.test(line);

/** The first line that looks like an error, among those of raw output that begin at `from` or later. */
export function findError(text: string, from: number): { start: number; line: string } | undefined {
  CANDIDATE.lastIndex = from;
  for (let found = CANDIDATE.exec(text); found; found = CANDIDATE.exec(text)) {
    const start = text.lastIndexOf('\n', found.index) + 1;
    const end = text.indexOf('\n', found.index) + 1 || text.length;
    const line = text.slice(start, Math.min(end, start + LOOKED_AT));
    if (start >= from && isError(stripVTControlCharacters(line))) return { start, line };
    CANDIDATE.lastIndex = end;
  }
  return undefined;
}

export function splitAtFirstError(text: string): AtFirstError | undefined {
  const lines = text.trimEnd().split('\n');
  const index = lines.findIndex((line) => isError(line.slice(0, LOOKED_AT)));
  if (index < 0) return undefined;
  const from = Math.max(0, index - CONTEXT_LINES);
  return {
    earlier: lines.slice(0, from),
    context: lines.slice(from, index),
    error: lines[index] as string,
    later: lines.slice(index + 1),
  };
}

/** Up to `count` lines: from the first error, or else the last ones. */
export function errorExcerpt(text: string, count: number): string {
  const split = splitAtFirstError(text);
  const lines = split ? [split.error, ...split.later].slice(0, count) : text.trimEnd().split('\n').slice(-count);
  return lines.map((line) => line.slice(0, LOOKED_AT)).join('\n');
}
