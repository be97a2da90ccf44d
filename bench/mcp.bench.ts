// The MCP server, timed from the official client's side.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CLI, median, milliseconds, record, round, sideBySide, sized, timedWithPause } from './support/measure.js';

const RUNS = sized(400, 2);
/** By then V8 has grown its young generation to the size that it keeps. */
const WARM_UP_RUNS = sized(200, 2);
const FLAT_MIB = 32;

async function connect(folder: string) {
  const args = [CLI, 'mcp', '--artifacts-dir', join(folder, 'runs')];
  const transport = new StdioClientTransport({ command: process.execPath, args, cwd: folder });
  const client = new Client({ name: 'bench', version: '1.0.0' });
  await client.connect(transport);
  return {
    close: () => client.close(),
    residentMiB: () => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${transport.pid}/status`, 'latin1'))[1]) / 1024,
    async call(name: string, args): Promise<any> {
      const result = await client.callTool({ name, arguments: args });
      assert.ok(!result.isError, JSON.stringify(result));
      return result.structuredContent;
    },
  };
}
type Server = Awaited<ReturnType<typeof connect>>;

const bareNode = () => milliseconds(() => spawnSync(process.execPath, ['-e', '0']));
const runTrue = async ({ call }: Server) => assert.equal((await call('run', { command: 'true' })).exitCode, 0);

async function againstNode(measure: string, work: () => Promise<number>, atMost?: number) {
  const { ours, node } = await sideBySide(15, { ours: work, node: bareNode });
  record({ measure, figures: `${round(ours)} ms; node -e 0 ${round(node)} ms`, value: ours / node, unit: 'x', atMost });
}

async function readers({ call }: Server) {
  const command = 'seq 100000; echo up';
  const finished = await call('run', { command });
  const live = await call('run', { command: `${command}; sleep 50`, ready: { output: 'up' } });
  for (const [state, { runId }] of Object.entries({ finished, live })) {
    for (const tool of ['get_run_status', 'read_output']) {
      const { time } = await sideBySide(301, { time: () => milliseconds(() => call(tool, { runId })) });
      record({
        measure: `MCP ${tool} of a ${state} run`,
        figures: 'median of 301',
        value: time,
        unit: 'ms',
        atMost: 5,
      });
    }
  }
  await call('cancel_run', { runId: live.runId });
}

/** Medians, since the collector makes the resident size a sawtooth. */
async function manyRuns(server: Server) {
  const sizes: number[] = [];
  for (let count = 0; count < WARM_UP_RUNS + RUNS; count += 2) {
    await Promise.all([runTrue(server), runTrue(server)]);
    sizes.push(server.residentMiB());
  }
  const [before, after] = [median(sizes.slice(WARM_UP_RUNS / 2 - 25, WARM_UP_RUNS / 2)), median(sizes.slice(-25))];
  const figures = `${round(before)} MiB resident after ${WARM_UP_RUNS}, then ${round(after)} MiB`;
  record({
    measure: `MCP server growth over ${RUNS} runs`,
    figures,
    value: after - before,
    unit: 'MiB',
    atMost: FLAT_MIB,
  });
}

async function flood({ call, residentMiB }: Server) {
  const before = residentMiB();
  let peak = before;
  const sampler = setInterval(() => {
    peak = Math.max(peak, residentMiB());
  }, 20);
  let result = await call('run', {
    command: `yes ${'x'.repeat(79)} | head -c ${sized(2 ** 30, 2 ** 23)}`,
    waitSeconds: 0,
  });
  while (result.state === 'running') {
    result = await call('wait', { runIds: [result.runId], cursor: result.nextCursor, waitSeconds: 0.05 });
  }
  clearInterval(sampler);
  assert.equal(result.exitCode, 0);
  const figures = `${round(before)} MiB resident, at most ${round(peak)} MiB while reading it`;
  record({
    measure: 'MCP server growth beside 1 GiB of output',
    figures,
    value: peak - before,
    unit: 'MiB',
    atMost: FLAT_MIB,
  });
}

async function main() {
  const folder = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
  const server = await connect(folder);
  try {
    await againstNode(
      'MCP server start, to the answer to initialize',
      async () => {
        const began = performance.now();
        const another = await connect(folder);
        const took = performance.now() - began;
        await another.close();
        return took;
      },
      2.5,
    );
    await againstNode(
      'MCP run of `true`',
      timedWithPause(() => runTrue(server)),
      0.6,
    );
    await againstNode('MCP run of `true`, in a row of ten with no pause', async () => {
      const ten = timedWithPause(async () => {
        for (let count = 0; count < 10; count++) await runTrue(server);
      });
      return (await ten()) / 10;
    });
    await readers(server);
    await flood(server);
    await manyRuns(server);
  } finally {
    await server.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

void main();
