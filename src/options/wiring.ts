// The values that say where a command's standard streams come from and go.
import type { Writable } from 'node:stream';
import { refuse } from '../base/errors.js';
import { type Checked, checkOptions, type Table } from './table.js';
import * as is from './values.js';

/** A relative path is from the host's directory, and not from the command's. */
export interface InputFile {
  readonly file: string | URL;
}

export interface OutputFile extends InputFile {
  /** Adds to the file. Default: replaces what it holds. */
  readonly append?: boolean;
}

export type Source = 'open' | 'closed' | 'inherit' | InputFile;
export type Destination = 'pipe' | 'inherit' | 'ignore' | OutputFile | NodeJS.WritableStream;

const INPUT_FILE = { file: { type: is.location('file'), required: true } } satisfies Table;
const OUTPUT_FILE = { ...INPUT_FILE, append: { type: is.boolean, default: false } } satisfies Table;

export type CheckedFile = Checked<typeof INPUT_FILE> & { readonly append?: boolean };

export const isFile = (value: unknown): value is CheckedFile => typeof value === 'object' && !isWritable(value);

export const isWritable = (value: unknown): value is Writable =>
  typeof (value as Writable | null)?.write === 'function' && typeof (value as Writable).on === 'function';

function wordOrFile<Word>(name: string, value: unknown, words: readonly Word[], table: Table): Word | CheckedFile {
  if (words.includes(value as Word)) return value as Word;
  if (typeof value === 'object' && value !== null && 'file' in value) return checkOptions(table, value) as CheckedFile;
  const others = table === INPUT_FILE ? '{ file }; a stream goes in input' : '{ file, append } or a writable stream';
  return refuse(name, value, `give ${words.join(', ')}, ${others}`);
}

export const source: is.ValueType<Source, Extract<Source, string> | CheckedFile, 'object'> = {
  kind: 'object',
  parse: (name, value) => wordOrFile(name, value, ['open', 'closed', 'inherit'] as const, INPUT_FILE),
};

export const destination = <const Word extends string = never>(
  ...others: Word[]
): is.ValueType<
  Destination | Word,
  Extract<Destination, string> | Word | CheckedFile | NodeJS.WritableStream,
  'object'
> => ({
  kind: 'object',
  parse(name, value) {
    if (!isWritable(value))
      return wordOrFile(name, value, ['pipe', 'inherit', 'ignore', ...others] as const, OUTPUT_FILE);
    return value.writable === false ? refuse(name, value, 'that stream has been ended or destroyed') : value;
  },
});
