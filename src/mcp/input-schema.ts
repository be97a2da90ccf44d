// A tool's arguments, as they are published and as they are read.
import * as z from 'zod/v4';
import { quote, Refusal } from '../base/errors.js';
import { MAX_WAIT } from './fields.js';

type Node = z.core.JSONSchema.JSONSchema;

const SHOWN_PROBLEMS = 10;
/** A range that goes beyond this is no limit that a caller would meet. */
const WIDEST_STATED = 5000;
/** Some clients strip the other keywords, and the rest make a model pay for them. The server checks them all the same. */
const KEYWORDS = ['type', 'enum', 'items', 'anyOf', 'properties', 'required', 'additionalProperties'] as const;

function wordsOf({ description, minimum, maximum, default: byDefault }: Node): string {
  const hasRange = minimum !== undefined && maximum !== undefined && maximum <= WIDEST_STATED;
  return [description, hasRange && `${minimum}-${maximum}`, byDefault !== undefined && `Default ${byDefault}`]
    .filter(Boolean)
    .join('. ');
}

function compact(node: Node, maxWaitSeconds: number): Node {
  const inner = (child: unknown): Node => compact(child as Node, maxWaitSeconds);
  const { items, anyOf, properties, additionalProperties } = node;
  const whole: Node = {
    ...node,
    items: items && inner(items),
    anyOf: anyOf?.map(inner),
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([name, child]) => [name, inner(child)])),
    additionalProperties: additionalProperties ? inner(additionalProperties) : undefined,
  };
  const kept = KEYWORDS.filter((keyword) => whole[keyword] !== undefined).map((keyword) => [keyword, whole[keyword]]);
  const description = wordsOf(node).replace(MAX_WAIT, String(maxWaitSeconds));
  return { ...Object.fromEntries(kept), ...(description && { description }) };
}

/** The JSON Schema of these fields, with their defaults and ranges in words. */
export const publishedInput = (fields: z.ZodRawShape, maxWaitSeconds: number): Node =>
  compact(z.toJSONSchema(z.object(fields), { io: 'input' }), maxWaitSeconds);

/** Some models fill in every field, with null for those that they do not mean. */
export function withoutNulls(given: unknown): unknown {
  if (typeof given !== 'object' || given === null || Array.isArray(given)) return given;
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
}

/** Makes the function that checks a call's arguments. It throws a `Refusal` for bad ones. */
export function argumentReader(fields: z.ZodRawShape): (given: unknown) => Record<string, unknown> {
  const schema = z.strictObject(fields, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `${quote(issue.keys[0])} is not an argument: use ${Object.keys(fields).join(', ')}`
        : undefined,
  });
  return (given) => {
    const args = Object(withoutNulls(given));
    // In `env` a null has a meaning.
    if (args.ready) args.ready = withoutNulls(args.ready);
    const { data, error } = schema.safeParse(args);
    if (error === undefined) return data;
    const problems = error.issues
      .slice(0, SHOWN_PROBLEMS)
      .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
    throw new Refusal(problems.join('\n'));
  };
}
