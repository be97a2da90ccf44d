// Puts an item into a batch's command. No shell ever reads an item as code: it gets the item from a variable.
import { basename } from 'node:path';
import { quote, Refusal } from '../base/errors.js';
import { referenceIn, type Syntax, syntaxOf } from '../os/shell-syntax.js';

const PLACEHOLDER = '{}';
const VARIABLE = 'RUNHOLD_ITEM';
const AS_ARGUMENT = `the item as in sh -c 'echo "$1"' sh {}`;
const SHELLS = /^(?:a|ba|da|k|mk|rba|ya|z)?sh$/;
/** Stands in for a character that is no part of the shell's grammar. */
const INERT = '_';

export interface JobCommand {
  readonly file: string;
  readonly args: readonly string[];
  /** To be set beside the batch's own overrides. */
  readonly env?: Readonly<Record<string, string>>;
}

/** The text as the shell divides it: quoted characters are inert, and comments and continuations are blank. */
function skeletonOf(script: string, { places, end }: Syntax): string {
  const isBlank = (at: number): boolean =>
    places[at] === 'comment' || (places[at] === 'escaped' && (script[at] === '\n' || script.startsWith('\\\n', at)));
  const shown = places.map((place, at) => (place === 'bare' ? script[at] : isBlank(at) ? ' ' : INERT));
  return shown.slice(0, end).join('');
}

/** Its words, without their quotes, and its operators. */
const wordsOf = (script: string, syntax: Syntax): string[] =>
  [...skeletonOf(script, syntax).matchAll(/[^\s;&|()`]+|[;&|()`\n]/g)].map(({ 0: word, index }) =>
    script.slice(index, index + word.length).replace(/['"]/g, ''),
  );

/** It may be an option's value, as in `--entrypoint=sh`. */
const shellIn = (word = ''): string | undefined => SHELLS.exec(basename(word.replace(/^--[\w-]+=/, ''), '.exe'))?.[0];

/** Where the script is, if the word at `program` is a shell that is given `-c` among its own options. */
function scriptAfter(words: readonly string[], program: number): number | undefined {
  const shell = shellIn(words[program]);
  if (shell === undefined) return undefined;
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
    throw new Refusal(`a shell within shell text would run {} as code: give it ${AS_ARGUMENT}`);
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

/** `sudo`, `env -i` and containers drop variables, so a script behind another program sets its own. `find` would fill a `{}`. */
const assignmentOf = (item: string): string => `${VARIABLE}='${item.replace(/'|\{(?=\})/g, `'\\$&'`)}'; `;

/** Whether a word may be the script of a shell that is named further back, as in `--entrypoint sh IMAGE -c SCRIPT`. */
const mayBeScript = (words: readonly string[], at: number): boolean =>
  /^-[eluxE]*c[eluxE]*$/.test(words[at - 1] ?? '') && words.slice(1, at).some((word) => shellIn(word) !== undefined);

/** A word as it is, or the way to make it from an item. */
type Word = string | ((item: string) => string);

function filled(word: string): Word {
  const around = word.split(PLACEHOLDER);
  return around.length === 1 ? word : (item) => around.join(item);
}

function wordsFor(file: string, args: readonly string[], shell: boolean): { words: Word[]; usesVariable: boolean } {
  const text = shell ? withReferences(file) : file;
  // The arguments go on where the text ends, so `sh` there and `-c` among them are one command.
  const head = shell ? wordsOf(file, syntaxOf(file)) : [file];
  const line = [...head, ...args];
  const scripts = scriptsIn(line);
  let usesVariable = text !== file;
  const rest = args.map((word, index): Word => {
    const at = head.length + index;
    const program = scripts.get(at);
    const isUnclear =
      program === undefined
        ? word !== PLACEHOLDER && word.includes(PLACEHOLDER) && mayBeScript(line, at)
        : program > 0 && word === PLACEHOLDER;
    if (isUnclear) {
      const shown = quote(`${line[at - 1]} ${word}`);
      throw new Refusal(
        `${shown} may be a shell's script or a mere argument: reorder the words, or give a script ${AS_ARGUMENT}`,
      );
    }
    if (program === undefined) return filled(word);
    const script = withReferences(word);
    if (script === word) return word;
    usesVariable = true;
    return program === 0 ? script : (item) => assignmentOf(item) + script;
  });
  return { words: [shell ? text : filled(file), ...rest], usesVariable };
}

/** Refuses text after which an item would be no argument. */
function mustTakeArgument(text: string, hasArguments: boolean): void {
  const syntax = syntaxOf(text);
  const refuse = (fate: string): never => {
    throw new Refusal(`after ${quote(text)} each item would be ${fate}: put {} where the item belongs`);
  };
  if (text.slice(syntax.end).trim() !== '') {
    if (!/\$\{?[1-9@*]/.test(text)) refuse('lost in a comment or a here-document');
    return;
  }
  const commands = skeletonOf(text, syntax)
    .replace(/\$\([^()]*\)|`[^`]*`/g, INERT)
    .replace(/(?<!\d)\d*[<>]{1,3}&?[ \t]*[^\s;&|]+/g, '');
  const lastWords = (commands.split(/[;&|(\n]/).at(-1) as string).split(/\s+/);
  if (!hasArguments && lastWords.every((word) => /^(?:\w+=.*|!|)$/.test(word))) refuse('run as a program');
}

/** Returns the way to make each item's command. */
export function commandTemplate(file: string, args: readonly string[], shell: boolean): (item: string) => JobCommand {
  let { words, usesVariable } = wordsFor(file, args, shell);
  if (shell && process.platform === 'win32' && words[0] !== file) {
    throw new Refusal('cmd.exe cannot take {} in its text safely: give {} as an argument of its own, or leave it out');
  }
  if (!usesVariable && words.every((word) => typeof word === 'string')) {
    if (shell) mustTakeArgument(file, args.length > 0);
    ({ words, usesVariable } = wordsFor(file, [...args, PLACEHOLDER], shell));
  }
  return (item) => {
    const [program = '', ...rest] = words.map((word) => (typeof word === 'string' ? word : word(item)));
    return { file: program, args: rest, env: usesVariable ? { [VARIABLE]: item } : undefined };
  };
}
