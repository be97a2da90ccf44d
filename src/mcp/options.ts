// Makes the fields of MCP's tools from the tables in options/, and turns a call's arguments back into options.

import * as z from 'zod/v4';
import type { Spelling } from '../base/errors.js';
import type { Given, Option, Table, ToolName } from '../options/table.js';
import type { Kind } from '../options/values.js';

type Range = readonly [least: number, most: number];

const YEAR_SECONDS = 365 * 24 * 60 * 60;
const MAX_PORT = 65_535;

const between = (least: number, most: number): z.ZodNumber =>
  z
    .number({ error: `give a number from ${least} to ${most}` })
    .min(least)
    .max(most);

export const count = (least: number, most: number): z.ZodNumber =>
  z
    .number({ error: `give a whole number from ${least} to ${most}` })
    .int()
    .min(least)
    .max(most);

const text = ({ type: { format } }: Option): z.ZodType =>
  format ? z.string().regex(format.regex, format.remedy) : z.string();

const PORT_REMEDY = `give a port from 1 to ${MAX_PORT}, a list of them, a port's name or "any"`;
const port = count(1, MAX_PORT);
const portFromText = (given: unknown): unknown =>
  typeof given === 'string' && /^\d+$/.test(given) ? Number(given) : given;
const portText = z
  .string()
  .transform(portFromText)
  .pipe(z.union([port, z.string()], { error: PORT_REMEDY }));

function rangeOf({ field, type }: Option): Range {
  const [least, most] = field?.range ?? type.range ?? [0.001, YEAR_SECONDS];
  return [least, Math.min(most, Number.MAX_SAFE_INTEGER)];
}

/** The simplest form of each kind of value, since a model pays for every word of a schema. */
const SCHEMAS: Record<Exclude<Kind, 'object'>, (option: Option) => z.ZodType> = {
  boolean: () => z.boolean(),
  text,
  pattern: text,
  command: text,
  size: text,
  durationOrDate: text,
  choice: ({ type }) => z.enum(type.choices ?? []),
  count: (option) => count(...rangeOf(option)),
  number: (option) => between(...rangeOf(option)),
  duration: (option) => between(...rangeOf(option)),
  durationOrBoolean: () =>
    z.union([z.boolean(), z.string().regex(/[a-z]/i, 'give true, or a duration with its unit, such as 45m')]),
  list: () => z.array(z.string()),
  oneOrList: ({ type }) =>
    type.choices
      ? z.enum(type.choices)
      : z.union([z.string(), z.array(z.string()).min(1)], { error: 'give text, or a list of texts' }),
  ports: () => z.union([port, portText, z.array(z.preprocess(portFromText, port)).min(1)], { error: PORT_REMEDY }),
  env: () => z.record(z.string(), z.string().nullable()),
  labels: () => z.record(z.string(), z.string()),
};

const fieldName = (name: string, { field, type }: Option): string =>
  field?.name ?? (type.kind === 'duration' ? `${name}Seconds` : name);

type FieldName<Name, Entry extends Option> = Entry extends { field: { name: infer Renamed extends string } }
  ? Renamed
  : Entry['type']['kind'] extends 'duration'
    ? `${Name & string}Seconds`
    : Name;

type JsonValue<Entry extends Option> = Entry['type']['kind'] extends 'duration'
  ? number
  : Exclude<Entry['type']['given'], undefined | RegExp | Uint8Array>;

type Fields<T extends Table, Tool extends ToolName> = {
  [Name in keyof T as T[Name] extends { tools: Record<Tool, string> }
    ? FieldName<Name, T[Name]>
    : never]: T[Name] extends { field: { default: number } }
    ? z.ZodDefault<z.ZodNumber>
    : z.ZodOptional<z.ZodType<JsonValue<T[Name]>>>;
};

/** Filled in as the tools are defined. The root is no field of any tool: it is a flag of the server. */
const fieldNames = new Map([['root', '--artifacts-dir']]);

export const SPELLING: Spelling = { own: fieldNames, other: (option) => option };

/** A field for each option of the table that says it is for this tool. */
export function fieldsOf<T extends Table, Tool extends ToolName>(table: T, tool: Tool): Fields<T, Tool> {
  const fields: Record<string, z.ZodType> = {};
  for (const [name, option] of Object.entries(table)) {
    const description = option.tools?.[tool];
    if (description === undefined) continue;
    const schema = SCHEMAS[option.type.kind as keyof typeof SCHEMAS](option);
    const field = option.field?.default === undefined ? schema.optional() : schema.default(option.field.default);
    fieldNames.set(name, fieldName(name, option));
    fields[fieldName(name, option)] = description ? field.describe(description) : field;
  }
  return fields as Fields<T, Tool>;
}

/** The options of the table that these arguments give, as the library takes them. */
export function optionsOf<T extends Table>(
  table: T,
  tool: ToolName,
  args: Readonly<Record<string, unknown>>,
): Given<T> {
  const options: Record<string, unknown> = {};
  for (const [name, option] of Object.entries(table)) {
    const value = args[fieldName(name, option)];
    if (value === undefined || option.tools?.[tool] === undefined) continue;
    options[name] = option.type.kind === 'duration' ? (value as number) * 1000 : value;
  }
  return options as Given<T>;
}
