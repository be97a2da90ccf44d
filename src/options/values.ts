// The types of value that options take. Each parser returns the value to work with, or throws a `Refusal`.
import { constants } from 'node:os';
import { refuse } from '../base/errors.js';
import { type Duration, parseDuration, parseSize, type Size } from '../base/quantities.js';
import { signalName, signalNumber } from '../os/signals.js';

/** How a value is written. Each front end has one translation for each kind, and knows nothing else of a type. */
export type Kind =
  | 'boolean'
  | 'text'
  | 'pattern'
  | 'choice'
  | 'count'
  | 'number'
  | 'duration'
  | 'durationOrBoolean'
  | 'durationOrDate'
  | 'size'
  | 'list'
  | 'oneOrList'
  | 'ports'
  | 'command'
  | 'env'
  | 'labels'
  | 'object';

export interface ValueType<Given = unknown, Parsed = unknown, K extends Kind = Kind> {
  readonly kind: K;
  /** `name` is for the message. `bareUnit` is what a duration with no unit means: seconds on a command line. */
  parse(name: string, value: unknown, bareUnit?: 'ms' | 's'): Parsed;
  /** Never set. It carries the type that callers write. */
  readonly given?: Given;
  /** What stands for the value in `--help`. */
  readonly placeholder?: string;
  /** The only values that it takes. */
  readonly choices?: readonly string[];
  /** What completion offers, where other values will do too. */
  readonly suggest?: () => readonly string[];
  readonly range?: readonly [least: number, most: number];
  /** Text must match it. */
  readonly format?: { readonly regex: RegExp; readonly remedy: string };
  /** On a command line, one flag may hold several items, with commas between them. */
  readonly commas?: true;
  /** On a command line, a second value is refused, where it would otherwise replace the first. */
  readonly once?: true;
}

/** For a value that is checked where it is used, since that takes a run, or code that is loaded late. */
export const checkedLater = <Value, K extends Kind>(kind: K, placeholder?: string): ValueType<Value, Value, K> => ({
  kind,
  placeholder,
  parse: (_, value) => value as Value,
});

export const boolean: ValueType<boolean, boolean, 'boolean'> = {
  kind: 'boolean',
  parse: (name, value) => (typeof value === 'boolean' ? value : refuse(name, value, 'give true or false')),
};

/** Text that can be handed to the kernel. */
export const text: ValueType<string, string, 'text'> = {
  kind: 'text',
  placeholder: 'text',
  parse(name, value) {
    if (typeof value !== 'string') refuse(name, value, 'give a string');
    if (!value.includes('\0')) return value;
    return refuse(name, value, 'it holds a NUL byte, which no program can receive; send such data on stdin');
  },
};

export const path = (placeholder: 'file' | 'directory'): typeof text => ({
  kind: 'text',
  placeholder,
  parse: (name, value) => text.parse(name, value) || refuse(name, value, 'it is empty'),
});

/** A path, which a program may also give as a `file:` URL. */
export const location = (placeholder: 'file' | 'directory'): ValueType<string | URL, string, 'text'> => {
  const asText = path(placeholder);
  return {
    ...asText,
    parse(name, value) {
      if (!(value instanceof URL)) return asText.parse(name, value);
      if (value.protocol !== 'file:') refuse(name, value.protocol, 'give a path or a file: URL');
      return asText.parse(name, (require('node:url') as typeof import('node:url')).fileURLToPath(value));
    },
  };
};

export const matching = (placeholder: string, regex: RegExp, remedy: string): typeof text => ({
  kind: 'text',
  placeholder,
  format: { regex, remedy },
  parse: (name, value) => (typeof value === 'string' && regex.test(value) ? value : refuse(name, value, remedy)),
});

export const choice = <const Word extends string>(choices: readonly Word[]): ValueType<Word, Word, 'choice'> => ({
  kind: 'choice',
  choices,
  placeholder: choices.join('|'),
  parse: (name, value) =>
    choices.find((each) => each === value) ?? refuse(name, value, `give one of ${choices.join(', ')}`),
});

export function count(least = 0, most = Number.POSITIVE_INFINITY): ValueType<number, number, 'count'> {
  const bounds = Number.isFinite(most) ? ` from ${least} to ${most}` : least > 0 ? `, ${least} or more` : '';
  const fits = (value: number): boolean => Math.floor(value) === value && value >= least && value <= most;
  return {
    kind: 'count',
    placeholder: 'n',
    range: [least, most],
    parse: (name, value) =>
      typeof value === 'number' && fits(value) ? value : refuse(name, value, `give a whole number${bounds}`),
  };
}

export const number = (least: number, most: number): ValueType<number, number, 'number'> => ({
  kind: 'number',
  placeholder: 'n',
  range: [least, most],
  parse: (name, value) =>
    typeof value === 'number' && value >= least && value <= most
      ? value
      : refuse(name, value, `give a number from ${least} to ${most}`),
});

export const duration: ValueType<Duration, number, 'duration'> = {
  kind: 'duration',
  placeholder: 'duration',
  parse: parseDuration,
};

/** For a wait that has a default, so that leaving it out cannot mean no limit. */
export const durationOrInfinity: typeof duration = {
  ...duration,
  parse: (name, value, bareUnit) => (value === Number.POSITIVE_INFINITY ? value : parseDuration(name, value, bareUnit)),
};

/** Other tools take 0 for "no limit" or for "at once", so neither is guessed. */
export const timeLimit: typeof duration = {
  ...duration,
  parse: (name, value, bareUnit) =>
    parseDuration(name, value, bareUnit) || refuse(name, value, 'give more than zero, or leave it out for no limit'),
};

/** `Infinity` is the same as leaving the limit out. */
export const orNoLimit = <Given, Parsed, K extends Kind>(
  type: ValueType<Given, Parsed, K>,
): ValueType<Given, Parsed | undefined, K> => ({
  ...type,
  parse: (name, value, bareUnit) =>
    value === Number.POSITIVE_INFINITY ? undefined : type.parse(name, value, bareUnit),
});

export const size: ValueType<Size, number, 'size'> = { kind: 'size', placeholder: 'size', parse: parseSize };

/** A duration or a size with an upper bound. */
export const atMost = <Type extends ValueType<unknown, number>>(type: Type, most: number, remedy: string): Type => ({
  ...type,
  parse(name, value, bareUnit) {
    const amount = type.parse(name, value, bareUnit);
    return amount <= most ? amount : refuse(name, value, remedy);
  },
});

export const texts: ValueType<readonly string[], readonly string[], 'list'> = {
  kind: 'list',
  placeholder: 'text',
  parse(name, value) {
    if (!Array.isArray(value)) refuse(name, value, 'give a list of strings');
    for (const item of value) if (typeof item !== 'string') refuse(`an item of ${name}`, item, 'give a string');
    return [...value];
  },
};

export const oneOrList = <Item>(
  item: ValueType<Item, Item>,
): ValueType<Item | readonly Item[], readonly Item[], 'oneOrList'> => ({
  kind: 'oneOrList',
  placeholder: item.placeholder,
  choices: item.choices,
  parse: (name, value) => [value].flat().map((each) => item.parse(name, each)),
});

export const variableNames: typeof texts = {
  kind: 'list',
  placeholder: 'name',
  suggest: () => Object.keys(process.env),
  parse(name, value) {
    if (!Array.isArray(value)) refuse(name, value, 'give a list of variable names');
    for (const item of value) {
      if (typeof item !== 'string' || item === '') refuse(name, item, "give a variable's name");
      // Only the name is shown: the value may be a secret.
      if (item.includes('=')) refuse(name, `${item.split('=')[0]}=...`, 'give a name, without a value');
    }
    return value;
  },
};

/** Takes `SIGINT`, `int` and 2 alike. */
export const signalToSend: ValueType<string | number, string, 'text'> = {
  kind: 'text',
  placeholder: 'signal',
  suggest: () => Object.keys(constants.signals),
  parse(name, value) {
    const word = typeof value === 'string' || typeof value === 'number' ? String(value).toUpperCase() : '';
    const number = signalNumber(word.startsWith('SIG') ? word : `SIG${word}`);
    return Number.isNaN(number) ? refuse(name, value, 'give a signal such as SIGTERM or SIGINT') : signalName(number);
  },
};

/** A value that only a program can give. */
export const object = <Value>(
  accepts: (value: unknown) => boolean,
  remedy: string,
): ValueType<Value, Value, 'object'> => ({
  kind: 'object',
  parse: (name, value) => (accepts(value) ? (value as Value) : refuse(name, value, remedy)),
});

export const abortSignal = object<AbortSignal>(
  (value) => typeof (value as AbortSignal | null)?.addEventListener === 'function',
  'give an AbortSignal',
);

export const callback = <Callback>(): ValueType<Callback, Callback, 'object'> =>
  object((value) => typeof value === 'function', 'give a function');

export const pattern = checkedLater<string | RegExp, 'pattern'>('pattern', 'regex');
export const cursor = checkedLater<string, 'text'>('text', 'cursor');
