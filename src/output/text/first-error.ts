// Finds where the trouble starts in a program's output. It is a guess, and only chooses what is shown first.

const ERROR =
  /\b(?:error|fail(?:ed|ure|ures|ing)?|fatal|panic(?:ked)?|traceback|assert(?:ion)?|expected|segmentation fault)\b|(?:error|exception)\b|^\s*(?:not ok\b|[✖✗✘✕×●]|E {3})/i;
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

export function splitAtFirstError(text: string): AtFirstError | undefined {
  const lines = text.trimEnd().split('\n');
  const index = lines
    .map((line) => line.slice(0, LOOKED_AT))
    .findIndex((line) => ERROR.test(line) && !HARMLESS.test(line));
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
