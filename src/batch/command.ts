// Puts an item into a batch's command. No shell ever reads an item as code: it gets the item from a variable.
import { basename } from 'node:path';
import { quote, Refusal } from '../base/errors.js';
import { referenceIn, type Syntax, syntaxOf } from '../os/shell-syntax.js';

const PLACEHOLDER = '{}';
const VARIABLE = 'RUNHOLD_ITEM';
/** Behind another program, a script takes the item as an argument: `sudo`, `env -i` or a container drops variables. */
const TAKE_ITEM = `${VARIABLE}=$1; shift; `;
const SHELLS = /^(?:a|ba|da|k|mk|rba|ya|z)?sh$/;
/** Stands in for a character that is no part of the shell's grammar. */
const INERT = '_';

export interface JobCommand {
  readonly file: string;
  readonly args: readonly string[];
  /** To be set beside the batch's own overrides. */
  readonly env?: Readonly<Record<string, string>>;
}

/** The text as the shell divides it: quoted characters are inert, and comments are blank. */
function skeletonOf(script: string, { places, end }: Syntax): string {
  const shown = places.map((place, at) => (place === 'bare' ? script[at] : place === 'comment' ? ' ' : INERT));
  return shown.slice(0, end).join('');
}

/** Its words, with their quotes, and its operators. */
const wordsOf = (script: string, syntax: Syntax): string[] =>
  [...skeletonOf(script, syntax).matchAll(/[^\s;&|()`]+|[;&|()`\n]/g)].map(({ 0: word, index }) =>
    script.slice(index, index + word.length),
  );

/** Where the script is, if the word at `program` is a shell that is given `-c` among its own options. */
function scriptAfter(words: readonly string[], program: number): number | undefined {
  const shell = basename(words[program] ?? '', '.exe');
  if (!SHELLS.test(shell)) return undefined;
  let hasScript = false;
  let at = program + 1;
  while (/^[-+]/.test(words[at] ?? '')) {
    const option = words[at++] as string;
    if (option === '-' || option === '--') break;
    if (option.startsWith('--')) {
      if (['--rcfile', '--init-file', '--emulate'].includes(option)) at++;
      continue;
    }
    // In these shells the rest of the word is the value of `o`. In the others each `o` or `O` takes a word.
    const [letters, takesWord] = /[kz]sh$/.test(shell) ? [option.replace(/o.+/, ''), /o/g] : [option, /o/gi];
    hasScript ||= letters.includes('c');
    at += letters.match(takesWord)?.length ?? 0;
  }
  return hasScript && at < words.length ? at : undefined;
}

/** The place of each script among the words, with that of its shell. */
function scriptsIn(words: readonly string[]): Map<number, number> {
  const scripts = new Map<number, number>();
  for (let program = 0; program < words.length; program++) {
    const script = scriptAfter(words, program);
    if (script === undefined) continue;
    scripts.set(script, program);
    // The word after it is only its `$0`.
    program = script + 1;
  }
  return scripts;
}

function withReferences(script: string): string {
  const syntax = syntaxOf(script);
  const words = wordsOf(script, syntax);
  if ([...scriptsIn(words).keys()].some((at) => /(?<!\\)\{\}/.test(words[at] as string))) {
    throw new Refusal(`a shell within shell text would run {} as code: give it as in sh -c 'echo "$1"' sh {}`);
  }
  return script.replace(/(\$?)\{\}/g, (whole, dollar: string, index: number) => {
    const place = syntax.places[index + dollar.length];
    if (place === 'escaped' || place === 'comment') return whole;
    const reference = referenceIn(place, VARIABLE);
    if (reference === undefined) {
      throw new Refusal('{} cannot stand in a here-document whose delimiter is quoted: take the quotes away');
    }
    // Two dollars would be the shell's pid.
    const isActive = dollar !== '' && ['bare', 'double', 'document'].includes(syntax.places[index] as string);
    return `${isActive ? '\\' : ''}${dollar}${reference}`;
  });
}

/** Each word of the command, as the pieces between which the item goes. */
function partsOf(words: readonly string[], shell: boolean): { parts: string[][]; usesVariable: boolean } {
  const [file = '', ...args] = words;
  const text = shell ? withReferences(file) : file;
  // The arguments go on where the text ends, so `sh` there and `-c` among them are one command.
  const head = shell ? wordsOf(file, syntaxOf(file)) : [file];
  const line = [...head, ...args];
  const scripts = scriptsIn(line);
  const parts = [shell ? [text] : file.split(PLACEHOLDER)];
  let usesVariable = text !== file;
  for (let at = head.length; at < line.length; at++) {
    const [word, program] = [line[at] as string, scripts.get(at)];
    const script = program === undefined ? word : withReferences(word);
    if (program === undefined || script === word) {
      parts.push(program === undefined ? word.split(PLACEHOLDER) : [word]);
      continue;
    }
    usesVariable = true;
    if (program === 0) {
      parts.push([script]);
      continue;
    }
    if (!/[\s;&|<>]/.test(word)) {
      const shown = quote(line.slice(program, at + 1).join(' '));
      throw new Refusal(
        `${shown} may be a shell with a script, or mere arguments: reorder them, or leave the shell out`,
      );
    }
    parts.push([TAKE_ITEM + script], (line[++at] ?? (line[program] as string)).split(PLACEHOLDER), ['', '']);
  }
  return { parts, usesVariable };
}

/** Whether a word that is added to the text would be the name of a program. */
const awaitsCommand = (text: string): boolean =>
  skeletonOf(text, syntaxOf(text))
    .split(/[;|(\n]|(?<![<>])&/)
    .at(-1)
    ?.split(/\s+/)
    .every((word) => /^(?:\w+=.*|!|)$/.test(word)) === true;

/** Returns the way to make each item's command. */
export function commandTemplate(file: string, args: readonly string[], shell: boolean): (item: string) => JobCommand {
  let { parts, usesVariable } = partsOf([file, ...args], shell);
  if (shell && process.platform === 'win32' && parts[0]?.[0] !== file) {
    throw new Refusal('cmd.exe cannot take {} in its text safely: give {} as an argument of its own, or leave it out');
  }
  if (!usesVariable && parts.every(({ length }) => length === 1)) {
    if (shell && args.length === 0 && awaitsCommand(file)) {
      throw new Refusal(`after ${quote(file)} each item would be run as a program: put {} where the item belongs`);
    }
    ({ parts, usesVariable } = partsOf([file, ...args, PLACEHOLDER], shell));
  }
  return (item) => {
    const [program = '', ...rest] = parts.map((around) => around.join(item));
    return { file: program, args: rest, env: usesVariable ? { [VARIABLE]: item } : undefined };
  };
}
