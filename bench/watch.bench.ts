// Readiness and monitors, through the built library and real detached runs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { CLI, LIBRARY, loadPeer, median, record, round, sideBySide, sized } from './support/measure.js';

const runhold = require(LIBRARY);
const root = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
const GIB = sized(1 << 30, 1 << 23);

/** Every process of a machine shares this clock. */
const clock = () => Number(process.hrtime.bigint()) / 1e6;
const CLOCK = 'Number(process.hrtime.bigint()) / 1e6';
const node = (runs, script: string, options = {}) =>
  runs.start(process.execPath, ['-e', script], { timeout: '2m', ...options });

async function portToReady(runs) {
  const { default: waitOn } = await loadPeer('wait-on');
  // The pause lets runhold's probe reach its slowest pace, and falls anywhere in wait-on's cycle.
  const server = `setTimeout(() => require('net').createServer((socket) => socket.destroy())
    .listen(process.env.PORT, '127.0.0.1', () => console.log(${CLOCK})), 2000 + Math.random() * 250)`;
  const timed = (wait: (run, port: number) => Promise<unknown>) => async () => {
    const port = await runhold.freePort();
    const run = await node(runs, server, { env: { PORT: String(port) } });
    await wait(run, port);
    const readyAt = clock();
    const { line } = await run.ready({ output: '\\d' });
    await run.cancel({ wait: true });
    return readyAt - Number(line);
  };
  const { ours, theirs } = await sideBySide(15, {
    ours: timed((run, port) => run.ready({ port })),
    theirs: timed((_, port) => waitOn({ resources: [`tcp:127.0.0.1:${port}`], interval: 20, window: 0 })),
  });
  record({ measure: 'from a port opening to ready', figures: 'median of 15', value: ours, unit: 'ms', atMost: 25 });
  const figures = `${round(ours)} ms against ${round(theirs)} ms`;
  record({
    measure: 'the same, against wait-on with `interval: 20`',
    figures,
    value: theirs / ours,
    unit: 'x',
    atLeast: 5,
  });
}

async function lineToNews(runs) {
  const script = `let n = 0; const timer = setInterval(() => { console.log(${CLOCK}); if (++n === 41) clearInterval(timer); }, 50)`;
  const row = (what: string, waits: number[]) =>
    record({
      measure: `from a line to ${what}`,
      figures: `median of ${waits.length}`,
      value: median(waits),
      unit: 'ms',
      atMost: 10,
    });
  const run = await node(runs, script);
  const waits: number[] = [];
  for (let cursor: string | undefined; waits.length < 41; ) {
    const { line, nextCursor } = await run.ready({ output: '\\d', cursor });
    waits.push(clock() - Number(line));
    cursor = nextCursor;
  }
  row('wait --output', waits);
  const monitors = {
    "a command's observation": () => runs.monitor(process.execPath, ['-e', script], { debounce: 0 }),
    "a watched run's observation": async () => runs.monitor({ run: (await node(runs, script)).id }, { debounce: 0 }),
  };
  for (const [what, start] of Object.entries(monitors)) {
    const delays: number[] = [];
    for await (const { lines } of (await start()).observations()) delays.push(clock() - Number(lines[0].text));
    row(what, delays);
  }
}

const peakMib = (pid: number) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]) / 1024;

async function flood(runs, what: string, source: string) {
  const script = `read go; ${source} | head -c ${GIB}; echo; echo failed; read over`;
  const monitor = await runs.monitor(script, {
    shell: true,
    stdin: 'open',
    timeout: '2m',
    match: 'error|failed|panic',
  });
  const { pid } = (await monitor.status()).supervisor;
  const [before, cpuBefore] = [peakMib(pid), cpuMs(pid)];
  await monitor.send('\n');
  const began = clock();
  for await (const _ of monitor.observations()) break;
  const seconds = (clock() - began) / 1000;
  const [grown, cpu] = [peakMib(pid) - before, cpuMs(pid) - cpuBefore];
  await monitor.cancel({ wait: true });
  record({
    measure: `--match over 1 GiB of ${what}`,
    figures: `${round(seconds)} s, with ${round(cpu / 1000)} s of the supervisor's CPU`,
    value: 1024 / seconds,
    unit: 'MiB/s',
    atLeast: 300,
  });
  record({
    measure: "its supervisor's growth",
    figures: `from ${round(before)} MiB`,
    value: grown,
    unit: 'MiB',
    atMost: 48,
  });
}

const cpuMs = (pid: number) =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'latin1'), 10) / 1e6,
    0,
  );

async function idleWaiters(runs) {
  const run = await runs.start('sleep', ['100']);
  const waiters = Array.from({ length: sized(20, 2) }, (_, index) =>
    spawn(
      process.execPath,
      [CLI, 'wait', run.id, '--artifacts-dir', root, ...(index % 2 ? ['--output', 'never'] : [])],
      { stdio: 'ignore' },
    ),
  );
  const exits = waiters.map((waiter) => once(waiter, 'exit'));
  const used = () => waiters.reduce((sum, { pid }) => sum + cpuMs(pid as number), 0);
  // V8 tidies its heap once, some 8 s after a start.
  await delay(sized(12_000, 500));
  const before = used();
  await delay(sized(5000, 100));
  const each = (used() - before) / waiters.length;
  await run.cancel({ wait: true });
  await Promise.all(exits);
  record({
    measure: 'CPU of each of 20 waiters on an idle run',
    figures: `${round(each)} ms in 5 s`,
    value: each / 50,
    unit: '%',
    atMost: 0.1,
  });
}

async function main() {
  const runs = await runhold.openRuns({ root });
  await portToReady(runs);
  await lineToNews(runs);
  await flood(runs, 'lines', "yes '[info] compiled src/feature/module.ts for the server in 125 ms'");
  await flood(
    runs,
    'one line',
    `python3 -c 'import os\nwhile True: os.write(1, b"compiled module.ts " * 50000)' 2>/dev/null`,
  );
  await idleWaiters(runs);
}

main().finally(() => rmSync(root, { recursive: true, force: true }));
