// The one description of a suite file. schema/suite.schema.json is generated from it.
// Of zod/mini only what is used is bundled. All of zod would take longer to load than the rest of a small suite.

import * as z from 'zod/mini';
import { quote } from '../../base/errors.js';
import { COMMAND } from '../../options/command.js';
import { READY } from '../../options/readiness.js';
import { SECRETS } from '../../options/recording.js';
import { SERVICE_LIFE } from '../../options/stack.js';
import type { FilePlace, Table } from '../../options/table.js';
import { type Kind, type ValueType, variableNames } from '../../options/values.js';
import type { InFile, SuiteDefinition } from './definition.js';
import { describePath, type Finding, MAX_FINDINGS, type Path } from './findings.js';
import { foreignRemedy } from './foreign-keys.js';
import { SERVICE_NAME } from './plan.js';
import { suggest } from './suggest.js';

const MAX_RETRIES = 100;

/** An error's text is the remedy alone: `findingsOf` adds the place and the value. */
function fields<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  const keys = Object.keys(shape).join(', ');
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? keys : `give a mapping with keys from ${keys}`),
  });
}

/** A key that may be left out. */
function optional<Type extends z.ZodMiniType>(type: Type, description?: string): z.ZodMiniOptional<Type> {
  return description === undefined ? z.optional(type) : z.optional(type).check(z.describe(description));
}

const wholeNumber = (min: number, max: number, remedy: string): z.ZodMiniNumberFormat =>
  z.int(remedy).check(z.gte(min, remedy), z.lte(max, remedy));

const text = z.string('give text').check(z.minLength(1, 'give text'));
const SCALAR_REMEDY = 'give text, in quotes if it looks like a list or mapping';
const scalar = z.union([z.string(), z.number(), z.boolean()], SCALAR_REMEDY);
const name = z
  .string('give a name')
  .check(z.regex(SERVICE_NAME, 'use up to 63 letters, digits, - and _, starting with a letter'));
const PORT_REMEDY = 'give a number from 1 to 65535 without quotes';
const portNumber = wholeNumber(1, 65535, PORT_REMEDY);

const duration = z
  .union([z.string(), z.number()], 'give a duration like 500ms, 30s or 5m')
  .check(z.meta({ id: 'duration', description: 'A duration with its unit, such as 500ms, 30s or 5m.' }));
const command = z
  .union(
    [scalar, z.array(scalar).check(z.minLength(1, 'name the program'))],
    'give text for a shell or a list of words; text that contains ": " needs quotes',
  )
  .check(
    z.meta({ id: 'command', description: 'Text runs in a shell. A list is a program and its literal arguments.' }),
  );
const variable = z.string("give a variable's name").check(z.regex(/^[^=]+$/, 'a variable needs a name without "="'));
const env = z
  .record(variable, z.union([scalar, z.null()], SCALAR_REMEDY), 'give a mapping such as { NAME: value }')
  .check(
    z.meta({ id: 'env', description: 'Variables to set; null removes one. Only here may secrets be referred to.' }),
  );
const oneOrList = (one: z.ZodMiniType, remedy: string): z.ZodMiniType =>
  z.union([one, z.array(one).check(z.minLength(1, remedy))], remedy);
const READY_PORT_REMEDY = `${PORT_REMEDY}, a port's name or any`;

/** How a file writes each kind of value. The option's own parser looks closer, in planner.ts. */
const SCHEMAS: Record<Exclude<Kind, 'object'>, (type: ValueType) => z.ZodMiniType> = {
  boolean: () => z.boolean('give true or false'),
  text: () => text,
  pattern: () => scalar,
  choice: ({ choices = [] }) => z.enum(choices, `give one of ${choices.join(', ')}`),
  count: () => z.int('give a whole number, without quotes'),
  number: () => z.number('give a number, without quotes'),
  duration: () => duration,
  durationOrBoolean: () => z.union([z.boolean(), duration], 'give true, false or a duration'),
  durationOrDate: () => text,
  size: () => z.union([z.string(), z.number()], 'give a size like 64KiB or 16MiB'),
  list: (type) =>
    type === variableNames ? z.array(variable, 'give a list such as [CACHE_KEY]') : z.array(text, 'give a list'),
  oneOrList: ({ placeholder }) => oneOrList(text, `give a ${placeholder === 'url' ? 'URL' : placeholder}`),
  ports: () => oneOrList(z.union([portNumber, text], READY_PORT_REMEDY), READY_PORT_REMEDY),
  command: () => command,
  env: () => env,
  labels: () => z.record(z.string(), z.string(), 'give a mapping such as { name: value }'),
};

type Keys<Definition> = { [Name in keyof Definition]-?: z.ZodMiniOptional<z.ZodMiniType<Definition[Name]>> };

/** A key for each option of the table that says it is for this place. */
function keysOf<T extends Table, Place extends FilePlace>(table: T, place: Place): Keys<InFile<T, Place>> {
  const keys = Object.entries(table).flatMap(([key, { type, file }]) => {
    const description = file?.[place];
    if (description === undefined) return [];
    return [[key, optional(SCHEMAS[type.kind as keyof typeof SCHEMAS](type), description || undefined)]];
  });
  return Object.fromEntries(keys);
}

const task = { run: command, ...keysOf(COMMAND, 'task') };

const step = fields({
  name: optional(scalar),
  ...task,
  retries: optional(
    wholeNumber(0, MAX_RETRIES, `give a whole number from 0 to ${MAX_RETRIES}, without quotes`),
    'How many more times to try after a failure or a timeout.',
  ),
});

const scenario = fields({
  name: scalar.check(z.describe('Unique in this file. --scenario selects by it.')),
  tags: optional(z.array(scalar, 'give a list such as [smoke]'), '--tag selects by these.'),
  needs: optional(
    z.array(name, 'give a list such as [api]'),
    'The services to start for it, with those that they depend on. Default: all.',
  ),
  env: optional(env),
  steps: z.array(step, 'give a list such as [{ run: npm test }]').check(z.minLength(1, 'give at least one step')),
});

const ready = fields(keysOf(READY, 'ready'));

const filePath = z.string('give a path').check(z.minLength(1, 'give a path'));
const envFile = optional(
  z.union([filePath, z.array(filePath)], 'give a path such as .env, or a list of paths'),
  'Files of NAME=value lines, relative to this file. env overrides them.',
);

const portVariable = z.string().check(z.regex(/^\$\{env:.*\}$/, `${PORT_REMEDY}, or auto`));
const hostPort = z.union([z.literal('auto'), portNumber, portVariable], `${PORT_REMEDY}, or auto`);
const port = z.union(
  [z.literal('auto'), portNumber, portVariable, fields({ container: portNumber, host: optional(hostPort) })],
  'give auto, a number without quotes, or { container: 5432 }',
);

const service = fields({
  command: optional(command),
  image: optional(text, 'Runs the service as a container, on docker or podman.'),
  ...keysOf(COMMAND, 'service'),
  envFile,
  ports: optional(
    z.record(name, port, 'give a mapping such as { http: auto }'),
    'Named ports on 127.0.0.1, for references.',
  ),
  volumes: optional(
    z.array(text, 'give a list such as [./seed:/seed:ro]'),
    'For an image: SOURCE:/TARGET[:OPTIONS] with a path relative to this file or the name of a volume, or /TARGET alone.',
  ),
  dependsOn: optional(
    z.array(name, 'give a list such as [db]'),
    'Services that are ready before this one starts, and stop after it.',
  ),
  ready: optional(ready, 'It is ready when all of these hold. Default timeout: 60s.'),
  stop: optional(command),
  ...keysOf(SERVICE_LIFE, 'service'),
});

const suite = fields({
  $schema: optional(text),
  ...keysOf(SECRETS, 'suite'),
  env: optional(env, 'For every service and step.'),
  envFile,
  timeout: optional(duration, 'For each step that has none of its own.'),
  services: z.nullish(z.record(name, service, 'give a mapping of names to services')),
  reset: optional(
    z.union([command, fields(task)], 'give a command, or a mapping with run'),
    'Runs after each scenario.',
  ),
  scenarios: z.nullish(z.array(scenario, 'give a list, with "- " before each scenario')),
}).check(z.meta({ title: 'runhold suite', patternProperties: { '^x-': {} } })) satisfies z.ZodMiniType<SuiteDefinition>;

export const jsonSchema = (): object => z.toJSONSchema(suite, { target: 'draft-7' });

type Issue = z.core.$ZodIssue;

/** In a union, the branch of the right type is the one that the user meant. */
const isOfRightType = (issues: readonly Issue[]): boolean =>
  !issues.some(
    (issue) =>
      issue.path.length === 0 &&
      (issue.code === 'invalid_union'
        ? !issue.errors.some(isOfRightType)
        : issue.code === 'invalid_type' || issue.code === 'invalid_value'),
  );

function* findingsOf(issues: readonly Issue[], parent: Path): Generator<Finding> {
  // A misspelt key comes before the missing one that it explains.
  const rank = ({ code }: Issue): number => (code === 'unrecognized_keys' ? 0 : 1);
  for (const issue of issues.toSorted((a, b) => rank(a) - rank(b))) {
    const path = [...parent, ...(issue.path as Path)];
    const meant = issue.code === 'invalid_union' ? issue.errors.find(isOfRightType) : undefined;
    if (meant) yield* findingsOf(meant, path);
    else if (issue.code === 'unrecognized_keys') {
      for (const key of issue.keys) {
        const remedy = foreignRemedy(path, key) ?? suggest(key, issue.message.split(', '));
        const message = `unknown key ${quote(key)} in ${describePath(path)}: ${remedy}`;
        yield { path: [...path, key], atKey: true, message };
      }
    } else if (issue.code === 'invalid_key') {
      yield { path, atKey: true, message: `${quote(path.at(-1))} cannot be a name: ${issue.issues[0]?.message}` };
    } else {
      const absence = issue.input === undefined ? 'is missing' : issue.input === null && 'is empty';
      // A list of variables, as compose has them, may hold a secret.
      const fault = absence || (path.at(-1) === 'env' ? 'is not a mapping' : `cannot be ${quote(issue.input)}`);
      yield { path, message: `${describePath(path)} ${fault}: ${issue.message}` };
    }
  }
}

/** Top-level keys that start with `x-` are places for YAML anchors. */
function withoutExtensions(data: unknown): unknown {
  if (typeof data !== 'object' || data === null || Array.isArray(data)) return data;
  return Object.fromEntries(Object.entries(data).filter(([key]) => !key.startsWith('x-')));
}

export function checkShape(data: unknown): { definition: SuiteDefinition } | { findings: Finding[] } {
  const result = suite.safeParse(withoutExtensions(data), { reportInput: true });
  if (result.success) return { definition: result.data };
  const findings: Finding[] = [];
  for (const finding of findingsOf(result.error.issues, [])) if (findings.push(finding) === MAX_FINDINGS) break;
  return { findings };
}
