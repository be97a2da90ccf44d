// One server from its start to its exit.

import { McpServer, ResourceNotFoundError } from '@modelcontextprotocol/server';
import { TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { Inbox } from '../api/internal/serving/news.js';
import { Sessions } from '../api/internal/serving/sessions.js';
import { findShell } from '../api/internal/serving/shell.js';
import { ShownOutput } from '../api/internal/serving/shown.js';
import { type HostSettings, Starter } from '../api/internal/serving/starter.js';
import { messageOf, Refusal, setSpelling } from '../base/errors.js';
import { VERSION } from '../base/version.js';
import { EXIT } from '../lifecycle/exit-code.js';
import { clientNameIn, formFor, type ResultForm } from './answers/clients.js';
import { envelopesFor } from './answers/news.js';
import { SPELLING } from './options.js';
import { registerResources } from './resources.js';
import { type Connection, registerTool } from './serve-tool.js';
import { Subscriptions } from './subscriptions.js';
import { RunTasks, refusalOfListen } from './tasks.js';
import { HOST_WORDING } from './tools/starting.js';
import { TOOL_SETS, type ToolSet } from './tools.js';
import { Transport } from './transport.js';
import { Workspace } from './workspace.js';

/** The flags of `runhold mcp`, parsed. */
export interface ServerSettings extends HostSettings {
  readonly workspace: string;
  readonly artifactsDir: string | undefined;
  readonly tools: keyof typeof TOOL_SETS;
  readonly results: ResultForm | 'auto';
  readonly maxWaitMs: number;
  readonly shell?: string;
}

function buildServer(
  connection: Omit<Connection, 'tasks'>,
  { tools, instructions }: ToolSet,
  subscriptions: Subscriptions,
  modern: boolean,
): McpServer {
  const { parts, form } = connection;
  const tasks = new TasksExtension(new RunTasks(parts, form));
  const capabilities = { tools: { listChanged: false }, resources: { subscribe: true, listChanged: true } };
  const server = new McpServer(
    { name: 'runhold', version: VERSION },
    { instructions, capabilities, extensions: modern ? [tasks] : [] },
  );
  for (const tool of tools) registerTool(server, tool, { ...connection, tasks });
  registerResources(server, parts.workspace);
  server.server.setRequestHandler('resources/subscribe', ({ params: { uri } }) => {
    try {
      subscriptions.add(uri);
    } catch (error) {
      throw error instanceof Refusal ? new ResourceNotFoundError(uri, error.message) : error;
    }
    return {};
  });
  server.server.setRequestHandler('resources/unsubscribe', ({ params: { uri } }) => {
    subscriptions.remove(uri);
    return {};
  });
  subscriptions.server = server.server;
  return server;
}

/** Resolves with the exit code, once the server has closed and its runs are drained. */
export async function serveMcp(settings: ServerSettings, say: (message: string) => void): Promise<number> {
  setSpelling(SPELLING);
  const shell = findShell(settings.shell);
  const toolSet = TOOL_SETS[settings.tools];
  const workspace = new Workspace(settings.workspace, settings.artifactsDir, toolSet.unknownRunHint);
  const starter = new Starter(workspace, settings, HOST_WORDING);
  const { hosted } = starter;
  const [sessions, shown] = [new Sessions(starter), new ShownOutput()];
  const inbox = new Inbox(hosted, envelopesFor(workspace, shown), say);
  const parts = { workspace, starter, sessions, shell, inbox, shown, maxWaitSeconds: settings.maxWaitMs / 1000 };
  const subscriptions = new Subscriptions(workspace);
  function takeOver(): void {
    try {
      hosted.takeOver();
    } catch (error) {
      say(`the runs of earlier servers could not be taken over: ${messageOf(error)}`);
    }
  }
  takeOver();

  // To learn the protocol, a client may start a server, ask it `server/discover` and close it. That one must not stop
  // the runs that it took over, and the next must look again, in case the first was still there when it started.
  let hasClient = false;
  let clientName: string | undefined;
  const form = (): ResultForm => (settings.results === 'auto' ? formFor(clientName) : settings.results);
  await new Promise<void>((resolve) => {
    const onClosing = (): void => {
      starter.close();
      resolve();
    };
    const transport = new Transport({
      onClosing,
      refusalOf: refusalOfListen,
      onMessage(message) {
        clientName ??= clientNameIn(message);
        subscriptions.overhear(message);
        if (hasClient || ('method' in message && message.method === 'server/discover')) return;
        hasClient = true;
        takeOver();
      },
    });
    const build = (modern: boolean): McpServer =>
      buildServer({ parts, transport, form: form() }, toolSet, subscriptions, modern);
    const connection = serveStdio(({ era }) => build(era === 'modern'), {
      transport,
      onerror: (error) => say(messageOf(error).replace(/\s+/g, ' ').slice(0, 300)),
    });
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
      process.on(signal, () => {
        onClosing();
        void connection.close();
      });
    }
    // Left alone, this signal would open Node's debugger on a port.
    process.on('SIGUSR1', () => {});
  });

  const failures = hasClient ? await starter.drain() : [];
  hosted.leave();
  await sessions.close();
  for (const failure of failures) say(failure);
  return failures.length > 0 ? EXIT.executionFailed : EXIT.success;
}
