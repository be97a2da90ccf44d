// One client's session, inside the lab's namespaces. It takes a `Session` on stdin, and prints a `Sighting`.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { until } from '../../test/support/until.js';
import { CLIENTS, type Client } from './clients.js';
import { type Step, serveModel } from './model.js';

export interface Session {
  readonly client: string;
  /** Where the clients are installed. */
  readonly modules: string;
  /** From the docs. The path is in the project, unless it starts with `~/`. */
  readonly setUp: { readonly path: string; readonly text: string };
  readonly steps: readonly Step[];
}

export interface Sighting {
  readonly exitCode: number | null;
  readonly printed: string;
  readonly shown: readonly string[];
  /** As the CLI lists them after the client has gone. */
  readonly runs: readonly { name?: string; state: string; stopReason?: string }[];
  /** The command lines of all that is alive then. */
  readonly alive: readonly string[];
}

const CLIENT_MS = 200_000;

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { flag: 'wx' });
}

function commandLines(): string[] {
  return readdirSync('/proc').flatMap((entry) => {
    try {
      return Number(entry) > 1 ? readFileSync(`/proc/${entry}/cmdline`, 'utf8').replaceAll('\0', ' ').trim() : [];
    } catch {
      return [];
    }
  });
}

async function hold({ client, modules, setUp, steps }: Session): Promise<Sighting> {
  if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('A client may run only with no network.');
  const home = mkdtempSync('/var/tmp/home-');
  const cwd = join(home, 'project');
  mkdirSync(cwd);
  const { url, shown } = await serveModel(steps);
  const { program, launch } = CLIENTS[client] as Client;
  const { args, env: own, files = {} } = launch(url);
  for (const [path, settings] of Object.entries(files)) write(join(home, path), JSON.stringify(settings));
  write(setUp.path.startsWith('~/') ? join(home, setUp.path.slice(2)) : join(cwd, setUp.path), setUp.text);

  const env = { ...process.env, ...own, HOME: home, TMPDIR: '/var/tmp', PWD: cwd, DATABASE_URL: 'from-the-user' };
  const log = join(home, 'printed');
  const output = openSync(log, 'a');
  const child = spawn(join(modules, program), args, {
    cwd,
    env,
    stdio: ['ignore', output, output],
    timeout: CLIENT_MS,
  });
  const [exitCode] = await once(child, 'exit');
  const list = (): Sighting['runs'] =>
    JSON.parse(execFileSync('runhold', ['list', '--json'], { cwd, env, encoding: 'utf8' })).runs;
  // Well within the lease, so that a server which was killed does not pass for one that stopped its runs.
  const isAtRest = (): boolean =>
    !commandLines().some((line) => / mcp$/.test(line)) && list().filter(({ state }) => state === 'running').length <= 1;
  await until('the end of the server', isAtRest, 20_000).catch(() => {});
  return { exitCode, printed: readFileSync(log, 'utf8'), shown, runs: list(), alive: commandLines() };
}

// The namespaces end with this process, and with them whatever still runs.
void hold(JSON.parse(readFileSync(0, 'utf8'))).then((sighting) =>
  process.stdout.write(JSON.stringify(sighting), () => process.exit()),
);
