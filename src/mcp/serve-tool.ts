// What every tool call has in common: its time limit, progress, errors, size and the notifications that ride on it.
import type { CallToolResult, McpServer, ServerContext } from '@modelcontextprotocol/server';
import { declaresTasksExtension, type TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import * as z from 'zod/v4';
import type { Delivery } from '../api/internal/serving/news.js';
import type { Showing } from '../api/internal/serving/shown.js';
import { now, settlesBy } from '../base/clock.js';
import { codeOf, messageOf, RunholdError } from '../base/errors.js';
import { RESULT_BYTES, within } from './answers/budget.js';
import type { ResultForm } from './answers/clients.js';
import { toErrorResult, toResult, withNotifications } from './answers/result.js';
import { argumentReader, publishedInput } from './input-schema.js';
import type { Call, Reply, ServerParts, Tool } from './tool.js';
import type { Transport } from './transport.js';

export interface Connection {
  readonly parts: ServerParts;
  readonly transport: Transport;
  readonly tasks: TasksExtension;
  readonly form: ResultForm;
}

/** A call has this long even under a shorter `--max-wait`, since a start or a stop cannot be hurried. */
const LEAST_LIMIT_SECONDS = 55;
/** The time that a call keeps back from its longest wait, to read the run and answer. */
const ANSWER_MS = 1000;
const PROGRESS_MS = 1000;

const COMMON_OUTPUT = {
  summary: z.string(),
  notifications: z.array(z.string()).optional().describe('What background runs did since the last call'),
};

function reportProgress({ mcpReq }: ServerContext, message: () => string): () => void {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return () => {};
  let progress = 0;
  const timer = setInterval(() => {
    const params = { progressToken, progress: ++progress, message: message() };
    if (!mcpReq.signal.aborted) mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  }, PROGRESS_MS);
  return () => clearInterval(timer);
}

interface Request {
  readonly tool: Tool;
  /** Throws a `Refusal` for bad ones. */
  args(): Record<string, unknown>;
  /** What the call is waiting for, as its progress notifications say it. */
  doing: string;
}

async function replyOf(request: Request, parts: ServerParts, context: ServerContext): Promise<Reply> {
  const began = now();
  const limitSeconds = Math.max(LEAST_LIMIT_SECONDS, parts.maxWaitSeconds);
  const longestMs = Math.min(parts.maxWaitSeconds * 1000, limitSeconds * 1000 - ANSWER_MS);
  const cleanUps: (() => void)[] = [];
  const call: Call = {
    ...parts,
    signal: context.mcpReq.signal,
    msLeftOf: (seconds) => Math.max(0, began + Math.min(seconds * 1000, longestMs) - now()),
    waitsFor(run, action) {
      request.doing = `waiting for run ${run.id} to ${action}`;
      cleanUps.push(parts.inbox.attend(run));
    },
  };
  try {
    const reply = Promise.resolve(request.tool.handle(request.args(), call));
    if (await settlesBy(began + limitSeconds * 1000, reply)) return await reply;
    throw new RunholdError(
      `no answer within ${limitSeconds} s (${request.doing}), and nothing was stopped`,
      'timed_out',
    );
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}

async function serve(
  request: Request,
  { parts, transport, tasks, form }: Connection,
  context: ServerContext,
): Promise<CallToolResult> {
  const { id, signal } = context.mcpReq;
  const stopProgress = reportProgress(context, () => request.doing);
  let delivery: Delivery | undefined;
  let result: CallToolResult;
  let shows: readonly Showing[] = [];
  try {
    const reply = await replyOf(request, parts, context);
    if (reply.task && declaresTasksExtension(context)) {
      return await tasks.create(context, { context: { runId: reply.task.id } });
    }
    delivery = parts.inbox.collect(reply.told);
    const { notifications } = delivery;
    result = await within(reply.maxBytes ?? RESULT_BYTES, async (room) => {
      const answer = await reply.render(room);
      shows = answer.shows ?? [];
      return withNotifications(toResult(answer, parts.workspace, form), notifications);
    });
  } catch (error) {
    delivery?.settle(false);
    shows = [];
    delivery = parts.inbox.collect();
    result = withNotifications(toErrorResult(messageOf(error), codeOf(error), parts.workspace), delivery.notifications);
  } finally {
    stopProgress();
  }
  const { settle: settleDelivery } = delivery;
  function settle(wasSent: boolean): void {
    settleDelivery(wasSent);
    for (const showing of wasSent ? shows : []) {
      try {
        parts.shown.note(showing);
      } catch {
        // The run has been pruned since, and has nothing more to show.
      }
    }
  }
  // The SDK sends no answer to a call that was cancelled.
  if (signal.aborted) settle(false);
  // It also puts an error of its own in the place of a result that fails its schema.
  else transport.afterAnswer(id, (sent) => settle(sent !== undefined && sent.isError === result.isError));
  return result;
}

export function registerTool(server: McpServer, tool: Tool, connection: Connection): void {
  const { name, title, description, annotations } = tool;
  const read = argumentReader(tool.input);
  const listed = Object.fromEntries(Object.entries(tool.input).filter(([field]) => !tool.unlisted?.includes(field)));
  const publish = (): Record<string, unknown> => publishedInput(listed, connection.parts.maxWaitSeconds);
  // The SDK only publishes it. Its own refusal would have no bound on its size, and no notifications.
  const inputSchema = {
    '~standard': {
      ...{ version: 1 as const, vendor: 'runhold', validate: (value: unknown) => ({ value }) },
      jsonSchema: { input: publish, output: publish },
    },
  };
  // A tool with an output schema must answer with structured content.
  const outputSchema = connection.form === 'text' ? undefined : z.looseObject({ ...COMMON_OUTPUT, ...tool.output });
  server.registerTool(name, { title, description, annotations, inputSchema, outputSchema }, (given, context) =>
    serve({ tool, args: () => read(given), doing: `${name} is under way` }, connection, context),
  );
}
