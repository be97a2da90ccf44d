// Turns a `$` template into a program and its arguments. No shell reads it, so what only a shell understands is refused.
import { isUtf8 } from 'node:buffer';
import { fileURLToPath } from 'node:url';
import { quote, Refusal, refuse } from '../../base/errors.js';
import type { RunReport, StreamReport } from '../report.js';

/** A report stands for its stdout, and that or one of its streams for the text without its last newline. */
export type TemplateWord = string | number | bigint | URL | RunReport | StreamReport;
export type TemplateValue = TemplateWord | readonly TemplateWord[];

const AS_VALUE = `give the text as a value, as in \${'two words'}`;
const IN_SHELL = 'or use run(text, { shell: true })';

/** Each is tried on a word of the template's own text, in which a value is one NUL. */
const SHELL_SYNTAX: readonly (readonly [syntax: RegExp, remedy: string])[] = [
  [/&&|\|\||;/, `await each command by itself, ${IN_SHELL}`],
  [/\|/, `use pipeline, ${IN_SHELL}`],
  [/[<>]/, `use the options stdin, stdout and stderr, as in $({ stdout: { file } }), ${IN_SHELL}`],
  [/&/, `leave the command unawaited, or ${AS_VALUE}`],
  [/[$`]/, `give a value, such as \${process.env.HOME}, ${IN_SHELL}`],
  [/["'()]/, AS_VALUE],
  [
    /\*|(?<!:\/\/.*)[?[]|(?<!\{)\{[^{}]*(?:,|\.\.)[^{}]*\}/,
    `give the list of names as a value, or for the program's own pattern ${AS_VALUE}`,
  ],
  [/^~/, `give \${os.homedir()}`],
  [/^#/, `leave the comment out, or ${AS_VALUE}`],
];

const AS_PROGRAM: typeof SHELL_SYNTAX = [
  [/^(?:[A-Za-z_]\w*=|(?:export|unset)$)/, 'set variables with $({ env })'],
  [/^cd$/, 'use $({ cwd })'],
  [/^(?:!|\.|source|if|for|while|exit|set|exec)$/, 'use run(text, { shell: true })'],
];

const shellSyntax = (syntax: string, remedy: string): Refusal =>
  new Refusal(`$ runs no shell, so it cannot take ${syntax}: ${remedy}`);

export const withoutLastNewline = (text: string): string =>
  text.endsWith('\n') ? text.slice(0, text.endsWith('\r\n') ? -2 : -1) : text;

function textOf(value: unknown, position: number): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'bigint' || Number.isFinite(value)) return String(value);
  if (value instanceof URL) return value.protocol === 'file:' ? fileURLToPath(value) : value.href;
  const what = `value ${position}`;
  if (typeof Object(value).then === 'function') refuse(what, value, 'it is a promise: await it first');
  const { outcome, termination, stdout }: Partial<RunReport> = Object(value);
  // Its stdout is empty or cut short, which would turn `${report}/build` into another path.
  if (outcome && outcome !== 'succeeded' && (outcome !== 'command_failed' || termination?.kind !== 'exited'))
    refuse(what, value, 'that command did not run to its end: give its stdout if a part will do');
  const stream: Partial<StreamReport> = Object(outcome ? stdout : value);
  if (stream.truncated) refuse(what, value, 'some of that output was left out: raise maxOutput');
  if (stream.bytes instanceof Uint8Array && !isUtf8(stream.bytes))
    refuse(what, value, 'that output is not UTF-8, so its text is not what was printed: pass its bytes as input');
  if (stream.truncated === false && typeof stream.text === 'string') return withoutLastNewline(stream.text);
  return refuse(what, value, 'give a string, a number, a URL, a report, or a list of those; [] is no argument');
}

/** The template's own words, with a NUL for each value. */
function wordsOf(strings: TemplateStringsArray): string[] {
  // Bun writes what is not ASCII as \u in the raw text.
  if (
    strings.raw.some((raw, index) => strings[index] === undefined || /\\(?![\nu])/.test(raw)) ||
    strings.join('').includes('\0')
  ) {
    throw shellSyntax('a backslash', AS_VALUE);
  }
  const text = strings.join('\0');
  // A shell would begin another command there. Only a line that starts with an option cannot be one.
  if (/\n[ \t]*[^-\s]/.test(text.trim())) {
    throw shellSyntax('a second line', 'await each command by itself, or end the line before with a backslash');
  }
  const words = text.split(/[ \t\n]+/).filter((word) => word !== '');
  for (const [index, word] of words.entries()) {
    for (const [syntax, remedy] of index === 0 ? [...AS_PROGRAM, ...SHELL_SYNTAX] : SHELL_SYNTAX) {
      const found = syntax.exec(word)?.[0];
      if (found !== undefined) throw shellSyntax(quote(found.replaceAll('\0', '…')), remedy);
    }
  }
  return words;
}

const checkedWords = new WeakMap<TemplateStringsArray, readonly string[]>();

/** The program, then its arguments. Throws a `Refusal`. */
export function expandTemplate(strings: TemplateStringsArray, values: readonly unknown[]): string[] {
  const words = checkedWords.get(strings) ?? wordsOf(strings);
  checkedWords.set(strings, words);
  let used = 0;
  const expanded = words.flatMap((word) => {
    const whole = word === '\0' ? values[used] : undefined;
    if (Array.isArray(whole)) {
      const position = ++used;
      return Array.from(whole, (item) => textOf(item, position));
    }
    return word.replace(/\0/g, () => {
      const value = values[used++];
      if (Array.isArray(value)) refuse(`value ${used}`, value, 'a list is several arguments, so put spaces around it');
      return textOf(value, used);
    });
  });
  if (expanded.length === 0) throw new Refusal('the template is empty: name a program');
  return expanded;
}
