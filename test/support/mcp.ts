// The built server as a subprocess, behind each of the official clients.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { CLI } from './paths.js';
import { isAlive, pidsMentioning, uniqueSeconds } from './processes.js';
import { scratchRoot } from './recorded.js';
import { until } from './until.js';

export const MODERN = 'the 2.x client on 2026-07-28';
export const LEGACY = 'the 2.x client on 2025-11-25';
export const OLD_SDK = 'the 1.x client';
export const CLIENTS = [MODERN, LEGACY, OLD_SDK];

export const textOf = (result) => result.content.map(({ text }) => text).join('\n');
export const idsOf = (notifications: string[]) => notifications.map((each) => /<notification-id>(.*)</.exec(each)?.[1]);

function clientOf(kind: string, parameters, extensions, name = 'test'): [any, any] {
  const identity = { name, version: '1.0.0' };
  if (kind === OLD_SDK) return [new OldClient(identity), new OldTransport(parameters)];
  const versionNegotiation: any = { mode: kind === MODERN ? 'auto' : 'legacy' };
  return [new Client(identity, { versionNegotiation, extensions }), new StdioClientTransport(parameters)];
}

/** A scratch workspace with its root. Whatever the test leaves going is closed and cancelled after it. */
export function scratchWorkspace(t) {
  const place = scratchRoot();
  const clients: any[] = [];
  t.after(async () => {
    await Promise.all(clients.map((client) => client.close()));
    if (!existsSync(place.root)) return;
    const runs = await place.open();
    const live = (await runs.list({ state: ['running', 'kept'] })).runs;
    await Promise.all(live.map(({ runId }) => runs.cancel(runId, { force: true })));
  });

  async function serve({
    kind = LEGACY,
    flags = [],
    env = {},
    cwd = place.folder,
    extensions,
    name,
    program = [process.execPath, CLI],
  }: any = {}) {
    const parameters = {
      command: program[0],
      args: [...program.slice(1), 'mcp', ...flags],
      ...place.withRoot({ cwd, env }),
    };
    const [client, transport] = clientOf(kind, { ...parameters, stderr: 'pipe' }, extensions, name);
    const seen = { stderr: '', faults: [] as unknown[], notifications: [] as string[] };
    transport.stderr.on('data', (text) => {
      seen.stderr += text;
    });
    client.onerror = (error) => seen.faults.push(error);
    clients.push(client);
    await client.connect(transport);
    const { pid } = transport;
    // With this, the clients check each result against its tool's output schema.
    const { tools } = await client.listTools();

    async function raw(name: string, args = {}, options?) {
      const request = { name, arguments: args };
      const result = await (kind === OLD_SDK
        ? client.callTool(request, undefined, options)
        : client.callTool(request, options));
      const carried = textOf({ content: result.content.slice(1) }).match(
        /<task-notification>.*?<\/task-notification>/gs,
      );
      if (result.structuredContent && result.content.length > 0)
        assert.deepEqual(result.structuredContent.notifications, carried ?? undefined);
      seen.notifications.push(...(carried ?? []));
      return result;
    }

    /** The structured content, and `text`. */
    async function call(name: string, args: any = {}, options?) {
      const result = await raw(name, args, options);
      assert.ok(!result.isError, textOf(result));
      for (const copy of [textOf(result), JSON.stringify(result.structuredContent ?? {})]) {
        const size = Buffer.byteLength(copy);
        assert.ok(size <= (args.maxBytes ?? 16_000) + 1, `a result of ${size} bytes`);
      }
      return { ...result.structuredContent, text: textOf(result) };
    }

    return {
      ...{ client, tools, seen, pid, raw, call },
      async refusal(name: string, args = {}) {
        const result = await raw(name, args);
        assert.equal(result.isError, true, textOf(result));
        return textOf(result);
      },
      async end(signal: string) {
        process.kill(pid, signal);
        await until('the end of the server', () => !isAlive(pid));
      },
      /** A run whose tree has a sleeper that left its session. */
      async sleeper(args = {}, prelude = '') {
        const S = uniqueSeconds();
        const command = `${prelude}\n(setsid sleep $S &); : > ./$S; exec sleep $S`;
        const { runId } = await call('run', { command, env: { S }, waitSeconds: 0, ...args });
        const tree = () => pidsMentioning(`sleep\0${S}`);
        await until('the tree', () => existsSync(join(cwd, S)) && tree().length >= 2);
        return { runId, tree };
      },
    };
  }

  const ended = (id: string) =>
    until(`the end of ${id}`, () => place.manifest(id).finishedAt && place.manifest(id)) as Promise<any>;
  return { ...place, serve, ended };
}
