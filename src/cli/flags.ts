// Makes flags from the tables in options/. A verb's action gets each value under its name in the library, in a form
// that the library takes. Defaults are left to the library, so a flag that was not typed is absent.
import { type Command, Option as CommanderOption } from 'commander';
import { quote, Refusal, refuse, type Spelling } from '../base/errors.js';
import type { Variables } from '../options/command.js';
import { type Labels, ROOT } from '../options/recording.js';
import type { Given, Option, Table } from '../options/table.js';
import { boolean, type Kind, type ValueType } from '../options/values.js';

interface Typed {
  readonly flag: string;
  readonly type: ValueType;
  readonly text: string;
}

function items({ text, type }: Typed, earlier: readonly string[] = []): string[] {
  return [...earlier, ...(type.commas ? text.split(',').flatMap((item) => item.trim() || []) : [text])];
}

/** Commander would keep the last value, and drop the first without a word. */
function once({ flag, text }: Typed, earlier?: string): string {
  if (earlier !== undefined) throw new Refusal(`${flag} can be given only once`);
  return text;
}

function assignment({ flag, text }: Typed, earlier: Variables = {}): Variables {
  const equals = text.indexOf('=');
  // Only the name is shown: the value may be a secret.
  if (equals < 1) throw new Refusal(`${flag} ${quote(text.split('=')[0])} needs the form NAME=value`);
  return { ...earlier, [text.slice(0, equals)]: text.slice(equals + 1) };
}

function label({ flag, text }: Typed, earlier: Labels = {}): Labels {
  const equals = text.indexOf('=');
  if (equals < 1) refuse(flag, text, 'give key=value');
  const key = text.slice(0, equals);
  if (Object.hasOwn(earlier, key)) refuse(flag, text, 'give each key once');
  return { ...earlier, [key]: text.slice(equals + 1) };
}

const asIs = ({ text }: Typed): string => text;
const numberOrText = ({ text }: Typed): number | string => (/^\d{1,15}$/.test(text) ? Number(text) : text);
const withUnit = ({ text }: Typed): string => text.replace(/^\d*\.?\d+$/, '$&s');

/** From what was typed, and the value of the same flag earlier on the line, to a value for the library. */
const READERS: Record<Exclude<Kind, 'boolean' | 'object'>, (typed: Typed, earlier?: never) => unknown> = {
  text: (typed, earlier?: string) => (typed.type.once ? once(typed, earlier) : typed.text),
  choice: asIs,
  size: asIs,
  pattern: once,
  command: once,
  count: numberOrText,
  number: ({ text }) => (/^\d*\.?\d+$/.test(text) ? Number(text) : text),
  duration: ({ flag, type, text }) => type.parse(flag, text, 's'),
  durationOrBoolean: withUnit,
  durationOrDate: withUnit,
  list: items,
  oneOrList: items,
  ports: (typed, earlier: readonly unknown[] = []) => [...earlier, numberOrText(typed)],
  env: assignment,
  labels: label,
};

const REPEATABLE: readonly Kind[] = ['list', 'oneOrList', 'ports', 'env', 'labels'];

const kebab = (name: string): string => name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);

function syntaxOf(name: string, { type, flag = '', default: byDefault }: Option, prefix: string): string {
  if (flag.startsWith('-')) return flag;
  if (type.kind === 'boolean') return `--${byDefault === true ? 'no-' : ''}${prefix}${kebab(name)}`;
  const value = type.kind === 'durationOrBoolean' ? `[${type.placeholder}]` : `<${type.placeholder}>`;
  return `--${prefix}${kebab(name)} ${flag || value}`;
}

function helpOf({ help, type, default: byDefault }: Option): string {
  const repeats = REPEATABLE.includes(type.kind) ? `; repeatable${type.commas ? ', or with commas' : ''}` : '';
  const isShown = typeof byDefault === 'string' || typeof byDefault === 'number';
  return `${help}${repeats}${isShown ? ` (default: ${byDefault})` : ''}`;
}

export class Flag extends CommanderOption {
  /** The option's name in the library. */
  readonly option: string;
  readonly type: ValueType;
  readonly #parent: string | undefined;

  constructor(name: string, option: Option, parent?: string) {
    super(syntaxOf(name, option, parent ? `${parent}-` : ''), helpOf(option));
    this.option = name;
    this.type = option.type;
    this.#parent = parent;
    this.mandatory = option.required ?? false;
    // Commander would give a `--no-` flag a default of its own.
    this.negate = false;
    const read = (text: string, earlier: unknown): unknown =>
      option.type.kind === 'boolean' ? option.default !== true : this.#read(text, earlier);
    this.argParser<unknown>((text, earlier) =>
      parent ? { ...(earlier as object), [name]: read(text, Object(earlier)[name]) } : read(text, earlier),
    );
  }

  override attributeName(): string {
    return this.#parent ?? this.option;
  }

  #read(text: string, earlier: unknown): unknown {
    const { type, long: flag = '' } = this;
    const value = READERS[type.kind as keyof typeof READERS]({ flag, type, text }, earlier as never);
    // What follows a flag whose value is optional may be the verb's argument, which only the verb can tell.
    if (!this.optional) type.parse(flag, value);
    return value;
  }
}

/** Adds a flag for each option that has help. With a `parent` such as `ready`, `--ready-port` sets `ready.port`. */
export function addFlags(command: Command, table: Table, parent?: string): Command {
  for (const [name, option] of Object.entries(table)) {
    if (option.help !== undefined) command.addOption(new Flag(name, option, parent));
  }
  return command;
}

/** Adds the flags under a heading of `--help`. */
export const addGroup = (command: Command, heading: string, table: Table, parent?: string): Command =>
  addFlags(command.optionsGroup(heading), table, parent);

/** Messages name the options of this verb by its flags. `timeout` is `--timeout` before it is `--ready-timeout`. */
export function spellingOf({ options }: Command): Spelling {
  const flags = options.filter((flag) => flag instanceof Flag);
  const isNested = (flag: Flag): number => Number(flag.attributeName() !== flag.option);
  flags.sort((a, b) => isNested(b) - isNested(a));
  return {
    own: new Map(flags.map(({ option, long = option }) => [option, long])),
    other: (option) => `--${kebab(option)}`,
  };
}

export const JSON_FLAG = { json: { type: boolean, help: 'print JSON' } } satisfies Table;

/** What every verb that reads recorded runs takes. */
export const ROOT_FLAGS = { ...ROOT, ...JSON_FLAG };
export type RootFlags = Given<typeof ROOT_FLAGS>;
