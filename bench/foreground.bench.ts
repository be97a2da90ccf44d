import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CLI, LIBRARY, loadPeer, milliseconds, record, round, sideBySide, sized, slower } from './support/measure.js';

const { run, start } = require(LIBRARY);
const MIB = 1 << 20;

async function boundedOutput() {
  await run('true');
  const before = process.memoryUsage.rss();
  let peak = before;
  const sampler = setInterval(() => {
    peak = Math.max(peak, process.memoryUsage.rss());
  }, 5);
  const { stdout, usage } = await run('head', ['-c', `${sized(1024, 8)}M`, '/dev/zero'], { maxOutput: '1MiB' });
  clearInterval(sampler);
  const figures = `${stdout.bytesSeen / MIB} MiB at ${round(1024_000 / usage.wallMs)} MiB/s`;
  record({
    measure: 'RSS growth over 1 GiB with `maxOutput: "1MiB"`',
    figures,
    value: (peak - before) / MIB,
    unit: 'MiB',
    atMost: 32,
  });
}

async function startUp() {
  const time =
    (...args: string[]) =>
    () =>
      milliseconds(() => spawnSync(process.execPath, args, { stdio: 'ignore' }));
  const root = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
  try {
    const { plain, recorded, node } = await sideBySide(31, {
      plain: time(CLI, 'run', '--', 'true'),
      recorded: time(CLI, 'run', '--record', '--artifacts-dir', root, '--', 'true'),
      node: time('-e', '0'),
    });
    slower('`runhold run -- true`', plain, '`node -e 0`', node, 1.6);
    slower('`runhold run --record -- true`', recorded, '`node -e 0`', node, 2.2);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

async function stopTree(size: number) {
  const script = `i=1; while [ $i -lt ${size} ]; do sleep 55 & i=$((i + 1)); done; sleep 0.2; echo; wait`;
  const treeKill = promisify((await loadPeer('tree-kill')).default);
  const { runhold, peer } = await sideBySide(1, {
    async runhold() {
      const handle = await new Promise<any>((ready) => {
        const started = start('sh', ['-c', script], { onOutput: () => ready(started) });
      });
      return milliseconds(async () => {
        handle.cancel();
        const { tree } = await handle.done;
        if (!tree.empty || tree.stopped.length !== size) throw new Error('the tree was not stopped');
      });
    },
    async peer() {
      const child = spawn('sh', ['-c', script]);
      await once(child.stdout, 'data');
      return milliseconds(() => Promise.all([treeKill(child.pid, 'SIGKILL'), once(child, 'close')]));
    },
  });
  const figures = `${round(runhold)} ms; tree-kill ${round(peer)} ms`;
  record({
    measure: `stopping ${size} processes, emptiness proven`,
    figures,
    value: peer / runhold,
    unit: 'x',
    atLeast: 20,
  });
}

function holdings() {
  globalThis.gc();
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').split(' ').length;
  return { handles: readdirSync('/proc/self/fd').length + children, ...process.memoryUsage() };
}

async function manyRuns() {
  const runs = async (count: number) => {
    const lane = async () => {
      for (let done = 0; done < count / 4; done++) await run('/bin/echo', ['hi'], { check: true });
    };
    await Promise.all([lane(), lane(), lane(), lane()]);
    return holdings();
  };
  const before = await runs(sized(2000, 4));
  const after = await runs(sized(10_000, 4));
  const growth = (kind: string) => round((after[kind] - before[kind]) / MIB);
  const figures = `heap ${growth('heapUsed')} MiB more, RSS ${growth('rss')} MiB more`;
  record({
    measure: 'descriptors and children gained over 10,000 runs',
    figures,
    value: after.handles - before.handles,
    unit: 'left',
    atMost: 0,
  });
}

async function main() {
  await boundedOutput();
  await startUp();
  await manyRuns();
  await stopTree(sized(500, 5));
}
void main();
