import type { Command } from 'commander';
import type { ServerSettings } from '../../mcp/server.js';
import { ROOT } from '../../options/recording.js';
import { type Given, readOptions, type Table } from '../../options/table.js';
import * as is from '../../options/values.js';
import { entryScript } from '../../os/host/installation.js';
import { readableStdin } from '../../os/host/stdin.js';
import { addFlags } from '../flags.js';
import { withExamples } from '../verb.js';

const FLAGS = {
  workspace: {
    type: is.path('directory'),
    help: 'where runs may start, and whose runs it sees (default: this directory)',
  },
  ...ROOT,
  lease: { type: is.duration, default: '60s', help: "how long a killed server's runs wait for the next one" },
  maxCommands: { type: is.count(), default: 8, help: 'the most live commands, suites and stacks' },
  maxMonitors: { type: is.count(), default: 4, help: 'the most live monitors' },
  tools: { type: is.choice(['all', 'core']), default: 'all', help: 'core offers only the five tools of a shell' },
  maxWait: {
    type: is.timeLimit,
    default: '55s',
    help: "the longest that a call waits; keep it under the client's limit",
  },
  results: {
    type: is.choice(['auto', 'text', 'structured', 'both']),
    default: 'auto',
    help: 'which copy of each result to send; auto goes by the client',
  },
  shell: { type: is.path('file'), help: 'the shell for commands (default: bash if it is on PATH, else sh)' },
  inheritEnv: { type: { ...is.variableNames, commas: true }, help: 'hand runs only these variables (default: all)' },
} satisfies Table;
type Flags = Given<typeof FLAGS>;

/** The server is a program of its own, so that no other verb pays for the protocol's SDK. It runs in this process. */
function mcp(flags: Flags): void {
  const {
    workspace = '.',
    root,
    lease: leaseMs,
    maxWait: maxWaitMs,
    inheritEnv = true,
    ...rest
  } = readOptions(FLAGS, flags);
  const settings: ServerSettings = { workspace, artifactsDir: root, leaseMs, maxWaitMs, inheritEnv, ...rest };
  readableStdin();
  const script = entryScript('mcp');
  process.argv = [process.execPath, script, JSON.stringify(settings)];
  require(script);
}

export function define(command: Command): void {
  addFlags(command, FLAGS).action(mcp);
  withExamples(
    command,
    'claude mcp add runhold -- runhold mcp',
    'runhold mcp --workspace ~/app --inherit-env PATH,HOME',
  );
}
