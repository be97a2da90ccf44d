import { writeSync } from 'node:fs';

export const isGitHubActions = (): boolean => process.env.GITHUB_ACTIONS === 'true';

/**
 * GitHub's runner obeys a line that starts with `::` after any blanks, and one that has `##[` anywhere. Under it, this
 * puts a space into each. Its comparison may skip characters that have no width, so those do not hide a match.
 */
export function withoutWorkflowCommands(text: string): string {
  if (!isGitHubActions()) return text;
  return text.replace(/^([\t\v\f\p{Zs}\p{DI}]*:)(?=\p{DI}*:)/gmu, '$1 ').replace(/(?<=#\p{DI}*)#(?=\p{DI}*\[)/gu, '# ');
}

/** A `#` can only be within a string, where an escape keeps the value and hides `##[` from GitHub's runner. */
export function jsonLine(value: unknown): string {
  const line = `${JSON.stringify(value)}\n`;
  return isGitHubActions() ? line.replace(/#(?=\p{DI}*\[)/gu, '\\u0023') : line;
}

/** Without what a terminal or a CI runner would act on, other than line feeds and tabs. */
export const harmless = (text: string): string =>
  withoutWorkflowCommands(
    text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (control) => (/\s/.test(control) ? ' ' : '?')),
  );

/** One line of runhold's own on stderr. */
export function say(message: string): void {
  try {
    // Merely touching `process.stderr` would make a pipe that the command shares non-blocking.
    writeSync(2, `runhold: ${harmless(message)}\n`);
  } catch {
    // With stderr closed or full, the exit code is all that is left to speak.
  }
}
