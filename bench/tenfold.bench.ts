// Each feature at a usual size and at ten times that. Its time must grow no faster than its input.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { scratch } from '../test/support/paths.js';
import { CLI, LIBRARY, median, milliseconds, record, round, sized } from './support/measure.js';

const { $, each, openRuns, pipeline, run, start } = require(LIBRARY);
const root = join(scratch(), 'runs');
process.env.RUNHOLD_ARTIFACTS_DIR = root;

type Times = Record<string, number>;
const listOf = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, n) => make(n));
const linesOf = (count: number, make: (index: number) => string) => `${listOf(count, make).join('\n')}\n`;

/** The time of one call of the CLI, which must exit with `code`. */
function cli(cwd: string, words: string[], input = '', code = 0) {
  return milliseconds(() => {
    const options = { cwd, input, maxBuffer: 1 << 28, timeout: 120_000 };
    const { status, stderr } = spawnSync(process.execPath, [CLI, ...words], options);
    if (status !== code) throw new Error(`${words.join(' ')} exited with ${status}: ${stderr}`);
  });
}

/** `work` gets a size and a new folder, and returns the time of each thing that it does. */
async function tenfold(usual: number, unit: string, work: (size: number, cwd: string) => Promise<Times>) {
  const sizes = [sized(usual, 2), sized(10 * usual, 3)];
  const samples = [[], []] as Times[][];
  for (let count = 0; count < sized(3, 1); count++) {
    for (const [index, size] of sizes.entries()) samples[index].push(await work(size, scratch()));
  }
  for (const name of Object.keys(samples[0][0])) {
    const [less, more] = samples.map((rounds) => median(rounds.map((times) => times[name])));
    const figures = `${round(less)} ms, then ${round(more)} ms`;
    record({ measure: `${name}, ${sizes.join(' and ')} ${unit}`, figures, value: more / less, unit: 'x', atMost: 11 });
  }
}

async function stacks() {
  const up = ['up', '-d', '--owner-pid', String(process.pid)];
  await tenfold(8, 'services in a chain', async (size, cwd) => {
    const service = (n: number) => ({
      command: 'seq 2000; exec sleep 50',
      ready: { output: '^2000$' },
      dependsOn: n > 0 ? [`s${n - 1}`] : [],
    });
    const services = Object.fromEntries(listOf(size, (n) => [`s${n}`, service(n)]));
    writeFileSync(join(cwd, 'runhold.yaml'), JSON.stringify({ services }));
    const times: Times = {};
    for (const words of [up, ['ps'], ['logs', '--timestamps'], ['logs', '--tail', '5'], ['restart', 's1'], ['down']]) {
      times[`\`${words === up ? 'up -d' : words.join(' ')}\``] = await cli(cwd, words);
    }
    return times;
  });
  await tenfold(2000, 'watched files', async (size, cwd) => {
    for (let n = 0; n < size; n++) {
      mkdirSync(join(cwd, `src/${n >> 4}`), { recursive: true });
      writeFileSync(join(cwd, `src/${n >> 4}/${n}.js`), '');
    }
    const services = { app: { command: 'sleep 50', watch: ['src/**/*.js'] } };
    writeFileSync(join(cwd, 'runhold.yaml'), JSON.stringify({ services }));
    return { '`up -d`': await cli(cwd, up), '`down`': await cli(cwd, ['down']) };
  });
}

async function suitesAndBatches() {
  await tenfold(20, 'failing scenarios', async (size, cwd) => {
    const scenarios = listOf(size, (n) => ({ name: `n${n}`, steps: [{ run: 'seq 3000; echo error; exit 1' }] }));
    writeFileSync(join(cwd, 'a.yaml'), JSON.stringify({ scenarios }));
    const reports = ['--junit', 'a.xml', '--html', 'a.html'];
    return {
      '`suite` with reports': await cli(cwd, ['suite', 'a.yaml', '--record', ...reports], '', 1),
      '`suite --list`': await cli(cwd, ['suite', 'a.yaml', '--list']),
    };
  });
  await tenfold(100, 'items', async (size, cwd) => {
    const items = linesOf(size, String);
    const flags = ['--keep-order', '--junit', 'a.xml', '--run-id', `b-${cwd.slice(-6).toLowerCase()}`];
    return {
      '`each`, half failing': await cli(
        cwd,
        ['each', ...flags, '--shell', '--', 'seq 500; exit $(({} % 2))'],
        items,
        1,
      ),
      '`each --resume`': await cli(cwd, ['each', '--resume', flags.at(-1)], '', 1),
      "the library's `each`": await milliseconds(() => each(listOf(size, String), 'echo', [], { onJob() {} })),
    };
  });
}

async function library() {
  await tenfold(3, 'stages', async (size) => ({
    '`pipeline`': await milliseconds(() =>
      pipeline([['seq', 1000], ...listOf(size - 1, () => ['cat'])], { check: true }),
    ),
  }));
  await tenfold(5000, 'arguments', async (size) => ({
    '`$`': await milliseconds(() => $`echo ${listOf(size, String)}`.text()),
  }));
  await tenfold(200, 'variables', async (size, cwd) => {
    writeFileSync(
      join(cwd, 'vars'),
      linesOf(size, (n) => `APP_TOKEN_${n}="k${n}-9f8e7d6c5b4a-${n}"`),
    );
    return {
      '`run --record` with a file of secrets': await cli(cwd, ['run', '--record', '-E', 'vars', '--', 'seq', '9999']),
    };
  });
  await tenfold(20, 'processes', async (size) => {
    const script = `for n in $(seq ${size}); do sleep 0.2 & done; wait`;
    const options = { shell: true, maxMemory: '4GiB', maxProcesses: 999, check: true };
    return { '`run` under limits': await milliseconds(() => run(script, options)) };
  });
  await tenfold(10, 'MB', async (size) => ({
    'a `stdout` stream': await milliseconds(async () => {
      for await (const _ of start('head', ['-c', size * 1e6, '/dev/urandom']).stdout);
    }),
  }));
}

const redraws = (count: number) => linesOf(count, (n) => `\x1b[${1 + (n % 24)};1H\x1b[7mrow ${n}\x1b[m\x1b[K`);

async function terminals() {
  const runs = await openRuns();
  await tenfold(20_000, 'redraws', async (size, cwd) => {
    writeFileSync(join(cwd, 'frames'), redraws(size));
    const live = await runs.start('cat frames; echo END; exec cat', { shell: true, pty: true, cwd, timeout: '55s' });
    const times = {
      '`wait --output`': await cli(cwd, ['wait', live.id, '--output', 'END']),
      '`screen`': await cli(cwd, ['screen', live.id]),
      '`status`': await cli(cwd, ['status', live.id]),
    };
    await live.cancel({ wait: true });
    return { ...times, '`screen` of the ended run': await cli(cwd, ['screen', live.id]) };
  });
}

async function agents() {
  const client = new Client({ name: 'bench', version: '1.0.0' });
  const args = [CLI, 'mcp', '--artifacts-dir', root];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: scratch() }));
  const call = async (name: string, fields) => {
    const result = await client.callTool({ name, arguments: fields });
    if (result.isError) throw new Error(JSON.stringify(result));
    return result.structuredContent as any;
  };
  await tenfold(200, 'variables', async (size, session) => {
    const inSession = (command: string) => () => call('run', { command, session: session.slice(-6) });
    await inSession(`for n in $(seq ${size}); do export V$n=$n; done`)();
    return { 'MCP `run` in a session': await milliseconds(inSession('true')) };
  });
  await tenfold(2000, 'lines', async (size) => {
    const { runId } = await call('run', { command: 'cat', pty: true, waitSeconds: 0, timeoutSeconds: 55 });
    const typing = { runId, text: `${linesOf(size, String)}END`, enter: true, until: 'END' };
    const typed = await milliseconds(() => call('send_input', typing));
    await call('cancel_run', { runId });
    return {
      'MCP `send_input`': typed,
      'MCP `run`': await milliseconds(() => call('run', { command: `seq -f 'line %g of the output' ${size}` })),
    };
  });
  await client.close();
}

async function main() {
  for (const part of [stacks, suitesAndBatches, library, terminals, agents]) await part();
}
void main();
