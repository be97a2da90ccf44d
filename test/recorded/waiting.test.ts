import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { isAlive } from '../support/processes.js';
import { scratchRoot } from '../support/recorded.js';
import { LINUX_ONLY } from '../support/system.js';
import { until } from '../support/until.js';

const place = scratchRoot();
const node = (script: string) => `exec "${process.execPath}" -e "${script}"`;
const QUESTION = "readline.createInterface(process.stdin, process.stdout).question('Name? ', () => {})";
const KEYS = "process.stdin.setRawMode?.(true); process.stdin.on('data', () => {})";

async function start(t, text: string, options) {
  const runs = await place.open();
  const job = await runs.start(text, { shell: 'bash', timeout: '50s', cwd: place.folder, ...options });
  const supervisor = place.manifest(job.id).supervisor.pid;
  t.after(async () => {
    await runs.cancel(job.id);
    await until('the end of its supervisor', () => !isAlive(supervisor));
  });
  return { job, status: () => runs.status(job.id) };
}

const PROMPTS: [string, string, object, string][] = [
  ['a read from a pipe, with no prompt', 'echo hello; read x', { stdin: 'open' }, ''],
  ['a read at a terminal', 'read -p "Go on [y/N]" x', { pty: true }, 'Go on [y/N]'],
  ['a password prompt on /dev/tty', 'exec </dev/null; read -sp Password: x </dev/tty; :', { pty: true }, 'Password:'],
  ["readline's select", 'read -ep "(db) " x', { pty: true }, '(db) '],
  ['a question in an event loop', node(QUESTION), { stdin: 'open' }, 'Name? '],
  [
    'a menu that takes keys',
    node(`${KEYS}; setTimeout(() => {}, 4e4); console.log('\\x1b[?25l> one')`),
    { pty: true },
    '',
  ],
];
for (const [what, text, options, prompt] of PROMPTS) {
  test(`status sees ${what}`, LINUX_ONLY, async (t) => {
    const { status } = await start(t, text, options);
    const { waitingFor, waiting, processes } = await until('the prompt', async () => {
      const now = await status();
      return now.waiting?.prompt === prompt && now;
    });
    assert.equal(waitingFor, 'input');
    assert.equal(processes.find(({ pid }) => pid === waiting.pid).doing, 'reading input');
  });
}

const SERVE = "net.createServer().listen(0, '127.0.0.1', () => process.stdout.write('up> '))";
const NOT_PROMPTS: [string, string, object][] = [
  ['stdin that is merely open', 'printf "up: "; sleep 40', { pty: true }],
  ['a pipe between two members', 'printf "up: "; sleep 40 | cat', { stdin: 'open' }],
  ['a server that listens for keys', node(`${KEYS}; ${SERVE}`), { pty: true }],
  ['a watcher that listens for keys', node(`${KEYS}; fs.watch('.'); console.log('up')`), { pty: true }],
  ['a timer beside a listener for keys', node(`${KEYS}; setTimeout(() => {}, 4e4); console.log('up')`), { pty: true }],
];
for (const [what, text, options] of NOT_PROMPTS) {
  test(`status takes no prompt from ${what}`, LINUX_ONLY, async (t) => {
    const { job, status } = await start(t, text, options);
    await job.ready({ output: 'up' });
    await until('its sleep', async () => {
      const { waitingFor, processes } = await status();
      assert.equal(waitingFor, undefined);
      return processes.every(({ doing }) => doing === 'sleeping');
    });
  });
}

test('the prompt is scrubbed, and an answer ends the waiting', LINUX_ONLY, async (t) => {
  const env = { MY_TOKEN: 'x9f3-k2m8-q7w1-z5' };
  const { job, status } = await start(t, 'read -p "Use $MY_TOKEN? " x; echo up; sleep 40', { pty: true, env });
  await until('the prompt', async () => (await status()).waiting?.prompt.endsWith('? '));
  const { stdout } = await place.runhold(['status', job.id]);
  assert.match(stdout, /^waiting for +input: bash \(pid \d+\) at "Use \S+\? "$/m);
  assert.ok(!stdout.includes(env.MY_TOKEN));
  await job.send({ text: 'y', enter: true });
  await job.ready({ output: 'up' });
  assert.equal((await status()).waitingFor, undefined);
});

test('a wait that times out says what each process is doing', LINUX_ONLY, async (t) => {
  writeFileSync(join(place.folder, 'spin'), 'while [ $SECONDS -lt 40 ]; do :; done');
  const text = "nice bash spin & sleep 40 & sh -c 'kill -STOP $$' & read x";
  const { job, status } = await start(t, text, { stdin: 'open' });
  const kinds = async () => new Set((await status()).processes.map(({ doing }) => doing));
  await until('all four', async () => (await kinds()).size === 4);
  const { stderr } = await place.runhold(['wait', job.id, '--timeout', '10ms']);
  const doings =
    /it has 4 live processes: bash \(pid \d+, reading input\), sh \(pid \d+, stopped\), bash \(pid \d+, running\), sleep \(pid \d+, sleeping\)/;
  assert.match(stderr, doings);
});
