// Real MCP clients, set up as docs/mcp.md says, against a scripted model.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launch } from '../test/support/cli.js';
import { REPO } from '../test/support/paths.js';
import { AS_NOBODY } from '../test/support/users.js';
import { CLIENTS } from './agents/clients.js';
import type { Session, Sighting } from './agents/session.js';
import { cached, must, needPackages } from './support/fetch.js';
import { BWRAP, OWN_PROC } from './support/local.js';
import { stage } from './support/stage.js';

needPackages('bubblewrap');

// Qwen Code needs Node 22 or later.
const node = join(
  cached('node24', (folder) => must('micromamba', ['create', '-qy', '-p', folder, '-c', 'conda-forge', 'nodejs=24'])),
  'bin',
);
const installed = cached('agents', (folder) => {
  const packages = Object.values(CLIENTS).map((client) => client.package);
  must('npm', ['install', '--ignore-scripts', '--prefix', folder, ...packages]);
});
const { product, bin } = stage();
cpSync(join(REPO, 'build/labs/agents'), join(product, 'build/labs/agents'), { recursive: true });

/** The first file that the client's section names, and the first block in it. */
function setUpOf(client: string): Session['setUp'] {
  const [, section = ''] = readFileSync(join(REPO, 'docs/mcp.md'), 'utf8').split(`\n### ${client}\n`);
  const [, path, text] = /`([^`]+)`.*?```\w+\n(.*?)```/s.exec(section) ?? [];
  assert.ok(path && text, `docs/mcp.md has no set-up for ${client}`);
  return { path, text };
}

const SERVER = `node -e "http.createServer().listen(8123, '127.0.0.1'); setTimeout(process.exit, 3e5)"`;
const run = (args: object, ...shows: RegExp[]) => ({ tool: 'run', args, shows });
const STEPS = [
  run(
    { command: 'echo {one,two}; echo three >&2; echo "$DATABASE_URL"; exit 3' },
    /one two\nthree\nfrom-the-user/,
    /exited with code 3/,
  ),
  run({ command: 'mkdir sub; cd sub; export COLOUR=teal', session: 'main' }, /Session main began anew/),
  run({ command: 'echo "$COLOUR in $PWD"', session: 'main' }, /teal in \S+\/project\/sub/),
  run(
    { command: 'read -p "Name: " x; echo "Hello, $x"', name: 'ask', pty: true, waitSeconds: 50 },
    /waiting for input: bash/,
  ),
  { tool: 'send_input', args: { runId: 'ask', text: 'Ann', enter: true, until: 'Hello' }, shows: [/Hello, Ann/] },
  run({ command: 'seq 2500' }, new RegExp(Array.from({ length: 2500 }, (_, index) => index + 1).join('\n'))),
  run({ command: 'sleep 2; echo $((6 * 7))', name: 'slow', waitSeconds: 0 }, /slow/),
  run({ command: 'sleep 300', name: 'kept', lifetime: 'detached', waitSeconds: 0 }, /still running/),
  run({ command: SERVER, name: 'web', ready: { port: 8123 }, waitSeconds: 50 }, /Ready \(port 8123/),
  { tool: 'wait', args: { runIds: ['slow'] }, shows: [/\b42\n/] },
];

async function hold(client: string): Promise<Sighting> {
  const session: Session = { client, modules: join(installed, 'node_modules'), setUp: setUpOf(client), steps: STEPS };
  // As nobody, with loopback as the only network, and none of this machine's sockets in /run.
  const [file = '', ...args] = [
    ...AS_NOBODY,
    ...BWRAP,
    ...OWN_PROC,
    '--tmpfs',
    '/run',
    'node',
    join(product, 'build/labs/agents/session.js'),
  ];
  const env = { PATH: `${node}:${bin}:/usr/bin:/bin`, LANG: 'C.UTF-8' };
  const { code, stdout, stderr } = await launch(file, args, {
    cwd: '/',
    env,
    input: JSON.stringify(session),
    timeout: 300_000,
  }).done;
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

for (const [client, { reads }] of Object.entries(CLIENTS)) {
  test(client, async (t) => {
    const { exitCode, printed, shown, runs, alive } = await hold(client);
    assert.deepEqual([exitCode, shown.length], [0, STEPS.length], printed);

    await t.test('its model is shown each result', () => {
      for (const [index, { shows }] of STEPS.entries()) {
        // Structured content reaches a model as JSON.
        const text = shown[index]?.replaceAll('\\n', '\n') ?? '';
        for (const pattern of shows) assert.ok(pattern.test(text), `step ${index + 1} was shown as: ${text}`);
      }
    });
    await t.test(`it is shown one copy, the ${reads} one`, () => {
      const [first = ''] = shown;
      assert.deepEqual(
        [first.match(/from-the-user/g)?.length, first.includes('"exitCode"')],
        [1, reads === 'structured'],
        first,
      );
    });
    await t.test('after its exit the server is stopped, and only the detached run lives', () => {
      const live = runs.filter(({ state }) => state === 'running').map(({ name }) => name);
      assert.deepEqual([live, runs.find(({ name }) => name === 'web')?.stopReason], [['kept'], 'owner-shutdown']);
      assert.deepEqual(
        alive.filter((line) => /^sleep|createServer| mcp$/.test(line)),
        ['sleep 300'],
      );
    });
  });
}
