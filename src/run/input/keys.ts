// What each key sends, as xterm's "Control Sequences" gives it for a PC keyboard.
import { Refusal, refuse, spell } from '../../base/errors.js';
import { KEYSTROKES, type Keystrokes } from '../../options/queries.js';
import { readOptions } from '../../options/table.js';

const ESC = '\x1b';
const tableOf = <Value>(keys: Record<string, Value>): Map<string, Value> => new Map(Object.entries(keys));

const PIPE_KEYS = tableOf({ enter: '\n', tab: '\t', space: ' ' });
const CHARACTER_KEYS = tableOf({ enter: '\r', tab: '\t', space: ' ', escape: ESC, backspace: '\x7f' });
/** By the letter that ends their sequence. What begins it depends on the terminal's mode. */
const CURSOR_KEYS = tableOf({ up: 'A', down: 'B', right: 'C', left: 'D', home: 'H', end: 'F' });
const FIRST_FUNCTION_KEYS = tableOf({ f1: 'P', f2: 'Q', f3: 'R', f4: 'S' });
const NUMBERED_KEYS = tableOf({
  ...{ insert: 2, delete: 3, 'page-up': 5, 'page-down': 6 },
  ...{ f5: 15, f6: 17, f7: 18, f8: 19, f9: 20, f10: 21, f11: 23, f12: 24 },
});
const MODIFIED = /^((?:(?:ctrl|alt|shift)[-+])*)(.+)$/isu;

/** The keys that `send` knows, in words. */
export const KEYS_IN_WORDS =
  'ctrl-a to ctrl-z, enter, tab, space, escape, backspace, insert, delete, up, down, right, left, home, end, ' +
  'page-up, page-down, f1 to f12 or one character, after any of ctrl-, alt- and shift-';

/** A key that is a character has no room for modifiers, so only some combinations can be sent. */
function characterKey(key: string, ctrl: boolean, shift: boolean): string | undefined {
  const character = CHARACTER_KEYS.get(key.toLowerCase()) ?? ([...key].length === 1 ? key : undefined);
  if (character === undefined || !(ctrl || shift)) return character;
  if (!shift) return /^[ @-_a-z]$/.test(character) ? String.fromCharCode(character.charCodeAt(0) & 0x1f) : undefined;
  if (ctrl) return undefined;
  return character === '\t' ? `${ESC}[Z` : /^[a-z]$/i.test(character) ? character.toUpperCase() : undefined;
}

/** What a key sends at a terminal. A program that sets `applicationKeys` expects other sequences for the cursor keys. */
export function terminalKey(option: string, name: unknown, applicationKeys = false): string {
  const [, modifiers = '', key = ''] = MODIFIED.exec(String(name)) ?? [];
  const has = (modifier: string): boolean => modifiers.toLowerCase().includes(modifier);
  const code = 1 + Number(has('shift')) + 2 * Number(has('alt')) + 4 * Number(has('ctrl'));
  const lower = key.toLowerCase();
  const number = NUMBERED_KEYS.get(lower);
  if (number !== undefined) return `${ESC}[${number}${code > 1 ? `;${code}` : ''}~`;
  const letter = CURSOR_KEYS.get(lower) ?? FIRST_FUNCTION_KEYS.get(lower);
  if (letter !== undefined && code > 1) return `${ESC}[1;${code}${letter}`;
  if (letter !== undefined) return `${ESC}${CURSOR_KEYS.has(lower) && !applicationKeys ? '[' : 'O'}${letter}`;
  const character = characterKey(key, has('ctrl'), has('shift')) ?? refuse(option, name, `give ${KEYS_IN_WORDS}`);
  return has('alt') ? ESC + character : character;
}

function pipeKey(name: string): string {
  terminalKey('key', name);
  const remedy = `only a run started with ${spell('pty')} has that key; use ${spell('eof')} to end its input, or cancel to stop it`;
  return PIPE_KEYS.get(name.toLowerCase()) ?? refuse('key', name, remedy);
}

/** `send(text)` is `send({ text })`. */
export const keystrokesOf = (input: string | Uint8Array | Keystrokes): Keystrokes =>
  typeof input === 'string' || input instanceof Uint8Array ? { text: input } : input;

/** `applicationKeys` gives the terminal's mode, and is called only if a key depends on it. */
export function bytesOf(keystrokes: Keystrokes, atTerminal: boolean, applicationKeys = (): boolean => false): Buffer {
  const { text, key, enter, eof } = readOptions(KEYSTROKES, keystrokes);
  const names = enter ? [...key, 'enter'] : key;
  if (!eof && text === undefined && names.length === 0) {
    throw new Refusal('there is nothing to send: give text, enter, a key or eof');
  }
  const keys = names.map((name) =>
    atTerminal ? terminalKey('key', name, CURSOR_KEYS.has(name.toLowerCase()) && applicationKeys()) : pipeKey(name),
  );
  return Buffer.concat([Buffer.from(text ?? ''), Buffer.from(keys.join(''))]);
}
