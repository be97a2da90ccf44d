import type { ToolAnnotations } from '@modelcontextprotocol/server';
import type * as z from 'zod/v4';
import type { Inbox, Told } from '../api/internal/serving/news.js';
import type { Sessions } from '../api/internal/serving/sessions.js';
import type { Showing, ShownOutput } from '../api/internal/serving/shown.js';
import type { Starter } from '../api/internal/serving/starter.js';
import type { RunRef } from '../api/internal/status.js';
import type { Workspace } from './workspace.js';

/** What lasts as long as the server does. */
export interface ServerParts {
  readonly workspace: Workspace;
  readonly starter: Starter;
  readonly sessions: Sessions;
  /** For the text of `command`. */
  readonly shell: string | true;
  readonly inbox: Inbox;
  readonly shown: ShownOutput;
  readonly maxWaitSeconds: number;
}

/** One call of a tool. */
export interface Call extends ServerParts {
  /** Aborts when the client cancels the call, and when the server closes. */
  readonly signal: AbortSignal;
  /** What is left of this many seconds, or of `--max-wait`, counted from the call's arrival. */
  msLeftOf(seconds: number): number;
  /** The call waits for the run to do this. Its progress says so, and no other call's result tells of the run. */
  waitsFor(run: RunRef, action: string): void;
}

/** Some clients show a model only the text and others only the structured content, so each is enough to go on with. */
export interface Answer {
  /** A sentence or two: what happened, and the call that comes next. */
  readonly summary: string;
  /** The summary has no path of runhold's. One in it is the caller's own, in a call to copy, and must stay as it is. */
  readonly isVerbatim?: boolean;
  /** What follows the summary in the text. */
  readonly body?: string;
  readonly data: object;
  /** Takes the place of these fields when a result is only structured content, of which a model pays for every field. */
  readonly terse?: object;
  /** The next `wait` or `send_input` goes on from there. */
  readonly shows?: readonly Showing[];
}

export interface Reply {
  /** `room` is about the most bytes that the body may take. It may be called again with less. */
  render(room: number): Answer | Promise<Answer>;
  /** What this reply tells itself, so that no notification repeats it. */
  readonly told?: readonly Told[];
  /** Work that goes on, which a client that has tasks gets as one. */
  readonly task?: RunRef;
  /** Of the whole result, when the caller chose. */
  readonly maxBytes?: number;
}

export interface Tool<Input extends z.ZodRawShape = z.ZodRawShape> {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly input: Input;
  /** Fields of `input` that are left out of its published schema. */
  readonly unlisted?: readonly string[];
  readonly output: z.ZodRawShape;
  readonly annotations: ToolAnnotations;
  handle(args: z.output<z.ZodObject<Input>>, call: Call): Reply | Promise<Reply>;
}

export const defineTool = <Input extends z.ZodRawShape>(tool: Tool<Input>): Tool => tool as unknown as Tool;

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
/** Whatever a command can do. */
export const EXECUTES: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: false,
  openWorldHint: true,
};
