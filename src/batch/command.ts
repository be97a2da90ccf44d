// Puts an item into a batch's command. No shell ever reads an item as code: it gets the item from a variable.
import { basename } from 'node:path';
import { Refusal } from '../base/errors.js';

const PLACEHOLDER = '{}';
const VARIABLE = 'RUNHOLD_ITEM';
/** This form is one word, with no pattern expanded, whether it stands bare, in double quotes or in a here-document. */
const REFERENCE = `\${${VARIABLE}+"$${VARIABLE}"}`;
const SHELLS = /^(?:a|ba|da|k|z)?sh$/;

export interface JobCommand {
  readonly file: string;
  readonly args: readonly string[];
  /** To be set beside the batch's own overrides. */
  readonly env?: Readonly<Record<string, string>>;
}

/** Only single quotes have to be told apart. A wrong guess about them can misplace a quote, and never runs the item. */
function withReferences(script: string): string {
  const open: string[] = [];
  let text = '';
  for (let at = 0; at < script.length; ) {
    const within = open.at(-1);
    const pair = script.slice(at, at + 2);
    const character = script.charAt(at);
    let length = 1;
    if (pair === PLACEHOLDER) {
      text += within === "'" ? `'${REFERENCE}'` : REFERENCE;
      at += 2;
      continue;
    }
    if (character === within) open.pop();
    else if (within !== "'") {
      if (character === '\\') length = 2;
      else if (pair === '$(') {
        open.push(')');
        length = 2;
      } else if (character === '`') open.push('`');
      else if (within !== '"') {
        if (character === '(') open.push(')');
        else if (character === "'" || character === '"') open.push(character);
        else if (character === '#' && /^\s?$/.test(script.charAt(at - 1)))
          length = `${script}\n`.indexOf('\n', at) - at;
      }
    }
    text += script.slice(at, at + length);
    at += length;
  }
  return text;
}

/** Which of the words is shell text: the first with `shell`, and the script of a command such as `bash -ec SCRIPT`. */
function scriptIndex(words: readonly string[], shell: boolean): number {
  if (shell) return 0;
  const program = words.findIndex((word) => SHELLS.test(basename(word, '.exe')));
  const flag = words.findIndex((word, index) => program >= 0 && index > program && /^-[a-z]*c[a-z]*$/.test(word));
  return flag < 0 ? -1 : words.findIndex((word, index) => index > flag && !word.startsWith('-'));
}

/** Returns the way to make each item's command. */
export function commandTemplate(file: string, args: readonly string[], shell: boolean): (item: string) => JobCommand {
  const words = [file, ...args];
  const index = scriptIndex(words, shell);
  const given = words[index];
  const script = given && withReferences(given);
  const usesVariable = script !== given;
  if (usesVariable && shell && process.platform === 'win32') {
    throw new Refusal('cmd.exe cannot take {} in its text safely: give {} as an argument of its own, or leave it out');
  }
  const parts = words.map((word, at) => (at === index ? [script ?? ''] : word.split(PLACEHOLDER)));
  if (!usesVariable && parts.every(({ length }) => length === 1)) parts.push(['', '']);
  return (item) => {
    const [program = '', ...rest] = parts.map((around) => around.join(item));
    return { file: program, args: rest, env: usesVariable ? { [VARIABLE]: item } : undefined };
  };
}
