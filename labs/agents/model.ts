// A model that calls a fixed list of tools, on loopback. It speaks OpenAI's two APIs and Gemini's.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface Step {
  readonly tool: string;
  readonly args: object;
}

interface ToolName {
  readonly name: string;
  readonly namespace?: string;
}

/** Undefined ends the conversation. */
type Turn = (ToolName & { readonly id: string; readonly args: object }) | undefined;

/** The requests are other programs' JSON, of which little is read. */
type Json = any;

interface Api {
  tools(request: Json): ToolName[];
  /** What the client has put before the model for each call so far. */
  results(request: Json): unknown[];
  /** The events of a streamed answer. */
  answer(turn: Turn): Json[];
}

const responses: Api = {
  tools: ({ tools = [] }) =>
    tools.flatMap((tool: Json) => tool.tools?.map(({ name }: Json) => ({ name, namespace: tool.name })) ?? tool),
  results: ({ input }) => input.flatMap((item: Json) => (item.type === 'function_call_output' ? [item.output] : [])),
  answer(turn) {
    const item = turn
      ? {
          type: 'function_call',
          call_id: turn.id,
          name: turn.name,
          namespace: turn.namespace,
          arguments: JSON.stringify(turn.args),
        }
      : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] };
    return [
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: turn?.id ?? 'last' } },
    ];
  },
};

const chat: Api = {
  tools: ({ tools = [] }) => tools.map((tool: Json) => tool.function),
  results: ({ messages }) => messages.flatMap(({ role, content }: Json) => (role === 'tool' ? [content] : [])),
  answer(turn) {
    const call = turn && {
      index: 0,
      id: turn.id,
      type: 'function',
      function: { name: turn.name, arguments: JSON.stringify(turn.args) },
    };
    const delta = { role: 'assistant', ...(call ? { tool_calls: [call] } : { content: 'Done.' }) };
    return [{ id: turn?.id ?? 'last', choices: [{ index: 0, delta, finish_reason: turn ? 'tool_calls' : 'stop' }] }];
  },
};

const gemini: Api = {
  tools: ({ tools = [] }) => tools.flatMap((tool: Json) => tool.functionDeclarations ?? []),
  results: ({ contents }) =>
    contents.flatMap(({ parts }: Json) => parts.flatMap((part: Json) => part.functionResponse?.response ?? [])),
  answer(turn) {
    const part = turn ? { functionCall: { name: turn.name, args: turn.args } } : { text: 'Done.' };
    return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
  },
};

function turnFor({ tool, args }: Step, offered: readonly ToolName[], id: string): Turn {
  const own = offered.find(({ name, namespace = '' }) => new RegExp(`runhold_*${tool}$`).test(namespace + name));
  if (own) return { name: own.name, namespace: own.namespace, id, args };
  // Qwen Code offers one tool that calls any MCP tool.
  const hasBridge = offered.some(({ name }) => name === 'tool_call');
  return hasBridge ? { name: 'tool_call', id, args: { name: `mcp__runhold__${tool}`, arguments: args } } : undefined;
}

/** Every text in a result, in whatever wrapping the client has put it. */
const textsIn = (value: unknown): string[] =>
  typeof value === 'object' ? Object.values(value ?? {}).flatMap(textsIn) : [String(value)];

/** `shown` has the result of each step that has been taken, as the model would read it. */
export async function serveModel(steps: readonly Step[]): Promise<{ url: string; shown: string[] }> {
  const shown: string[] = [];
  const server = createServer(async (request, response) => {
    const path = request.url ?? '';
    const api = path.endsWith('/responses') ? responses : path.endsWith('/completions') ? chat : gemini;
    const body = await json(request).catch(() => undefined);
    if (body === undefined || (api === gemini && !path.includes(':stream'))) return void response.writeHead(404).end();
    const offered = api.tools(body);
    // A request with no tools is for something on the side, such as the conversation's title.
    const results = offered.length > 0 ? api.results(body) : undefined;
    // A client may shorten old results, so each is taken when it is new.
    shown.push(...(results ?? []).slice(shown.length).map((result) => textsIn(result).join('\n')));
    const step = results && steps[results.length];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api.answer(step && turnFor(step, offered, `call_${shown.length}`))) {
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end(api === chat ? 'data: [DONE]\n\n' : '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, shown };
}
