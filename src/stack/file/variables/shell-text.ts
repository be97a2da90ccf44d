// How shell text refers to a variable so that its value is one piece of text, whatever quotes are open there.
import { referenceIn, syntaxOf } from '../../../os/shell-syntax.js';

/** What to write after `before`. Undefined where nothing is expanded. Of the two letters, an escape can take only one. */
export const referInSh = (before: string, variable: string): string | undefined =>
  referenceIn(syntaxOf(`${before}xx`).places.at(-1), variable);

/** cmd.exe does parse the value, which is safe between quotes unless it has a quote or a line end itself. */
export function referInCmd(before: string, variable: string, value: string): string | undefined {
  if (/["\r\n]/.test(value)) return undefined;
  return before.split('"').length % 2 === 0 ? `%${variable}%` : `"%${variable}%"`;
}
