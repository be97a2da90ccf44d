import type { CallToolResult } from '@modelcontextprotocol/server';
import type { ErrorCode } from '../../base/errors.js';
import type { Answer } from '../tool.js';
import type { Workspace } from '../workspace.js';
import { cut } from './budget.js';
import type { ResultForm } from './clients.js';
import { shortId } from './describe.js';

const ERROR_CHARACTERS = 3000;

/** The `<` of a notification's tag. It is matched in JSON text, where a line feed is `\n`. */
const NOTIFICATION_TAG = /<(?=(?:[\s/]|\\[nt]){0,64}task-notification)/gi;

/** Only runhold's own notifications may look like one, in whichever part of a result a client shows its model. */
export const disarm = <Value>(value: Value): Value =>
  JSON.parse(JSON.stringify(value).replace(NOTIFICATION_TAG, '&lt;'));

export function toResult(answer: Answer, workspace: Workspace, form: ResultForm): CallToolResult {
  const { isVerbatim, body, data, terse } = answer;
  const summary = isVerbatim ? answer.summary : workspace.shorten(answer.summary);
  const content = [{ type: 'text' as const, text: body ? `${summary}\n\n${body}` : summary }];
  if (form === 'text') return disarm({ content });
  if (form === 'both') return disarm({ content, structuredContent: { summary, ...data } });
  const fields: { runId?: string } = { ...data, ...terse };
  const runId = fields.runId && shortId(fields.runId);
  const brief = terse ? summary.replace(`Run ${runId} `, 'It ') : summary;
  return disarm({ content: [], structuredContent: { summary: brief, ...fields, runId } });
}

/** The code is not structured content, which a client would check against the tool's output schema. */
export function toErrorResult(message: string, code: ErrorCode, workspace: Workspace): CallToolResult {
  const text = cut(workspace.shorten(message), ERROR_CHARACTERS);
  return disarm({ content: [{ type: 'text', text }], isError: true, _meta: { 'runhold/code': code } });
}

export function withNotifications(result: CallToolResult, notifications: readonly string[]): CallToolResult {
  if (notifications.length === 0) return result;
  const { content, structuredContent } = result;
  return {
    ...result,
    content: content.length > 0 ? [...content, { type: 'text', text: notifications.join('\n') }] : [],
    ...(structuredContent !== undefined && { structuredContent: { ...(structuredContent as object), notifications } }),
  };
}
