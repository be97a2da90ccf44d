// Which copy of a result a client gets: the text, the structured content, or both.
import { CLIENT_INFO_META_KEY, type JSONRPCMessage } from '@modelcontextprotocol/server';

export type ResultForm = 'text' | 'structured' | 'both';

/** By the name that a client gives itself. Qwen Code shows its model both copies, and needs only one. */
const KNOWN_CLIENTS: readonly (readonly [RegExp, ResultForm])[] = [
  [/^codex-mcp-client$/, 'structured'],
  [/^(?:gemini-cli-mcp-client|qwen-cli-mcp-client(?:-.*)?|opencode|claude-code)$/, 'text'],
];

/** The earlier protocols name the client in `initialize`, and the latest in every request. */
export function clientNameIn(message: JSONRPCMessage): string | undefined {
  if (!('method' in message)) return undefined;
  const { method, params } = message;
  const { name } = Object(method === 'initialize' ? params?.clientInfo : params?._meta?.[CLIENT_INFO_META_KEY]);
  return typeof name === 'string' ? name : undefined;
}

/** An unknown client may be a program, or show its model either copy. */
export const formFor = (client = ''): ResultForm => KNOWN_CLIENTS.find(([name]) => name.test(client))?.[1] ?? 'both';
