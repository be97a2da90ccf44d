// The parts of the schemas that several tools share. Every word of a description is paid for in each conversation.

import * as z from 'zod/v4';
import { RUN_STATES } from '../api/internal/status.js';
import { OUTCOMES, VERDICTS } from '../lifecycle/outcome.js';
import { CONDITIONS } from '../options/readiness.js';
import { RESULT_BYTES } from './answers/budget.js';
import { count, fieldsOf } from './options.js';

/** In a description, it stands for the server's `--max-wait` in seconds. */
export const MAX_WAIT = '{max-wait}';

/** A wait that is too long is cut to `--max-wait`, and not refused. */
export const waitSeconds = (description: string): z.ZodOptional<z.ZodNumber> =>
  z.number({ error: 'give a number of seconds, 0 or more' }).min(0).optional().describe(description);

export const runId = z.string();
export const cursor = z.string().optional();
export const lifetime = z.enum(['host', 'detached']).optional();
export const maxBytes = count(1000, 1_000_000).optional().describe(`Of the result. Default ${RESULT_BYTES}`);
export const separateStreams = z.boolean().optional();

export const readyInput = (tool: 'run' | 'wait') =>
  z
    .strictObject(fieldsOf(CONDITIONS, tool))
    .refine((given) => Object.keys(given).length > 0, 'give port, url or output')
    .optional();

export const commandInput = {
  command: z.string().min(1).optional(),
  argv: z.array(z.string()).min(1).optional(),
};

export const runOutput = {
  runId: z.string(),
  kind: z.string().optional(),
  name: z.string().optional(),
  state: z.enum(RUN_STATES),
  outcome: z.enum(OUTCOMES).nullish(),
  verdict: z.enum(VERDICTS).nullish(),
  exitCode: z.number().nullish(),
  cause: z.string().nullish(),
  stopReason: z.string().nullish(),
};

export const waitingOutput = {
  waitingFor: z.literal('input').optional(),
  waiting: z.object({ pid: z.number(), name: z.string(), prompt: z.string() }).optional(),
};

export const textOutput = {
  ...waitingOutput,
  output: z.string(),
  screen: z
    .object({
      cols: z.number(),
      rows: z.number(),
      cursor: z.object({ row: z.number(), column: z.number(), visible: z.boolean() }),
    })
    .optional()
    .describe('Present when output ends with the screen'),
  nextCursor: z.string().optional(),
  leftOut: z.object({ bytes: z.number(), cursor: z.string() }).optional().describe('read_output reads it from cursor'),
  lostBytes: z.number().optional().describe("Dropped under the log's cap"),
};

export const readyOutput = z
  .object({
    state: z.enum(['ready', 'ended', 'timeout', 'aborted']),
    probes: z.array(z.object({ probe: z.string(), ready: z.boolean(), saw: z.string() })),
    port: z.number().optional(),
    line: z.string().optional(),
    hint: z.string().optional(),
  })
  .optional();

export const startOutput = {
  ...runOutput,
  ...textOutput,
  existing: z.boolean().optional().describe('An earlier run: nothing was started'),
  warning: z.string().optional(),
};
