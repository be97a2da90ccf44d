// Many library runs that are stopped at the same moment, and how long that keeps the host's event loop from turning.
import { spawnSync } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { LIBRARY, median, milliseconds, record, sized } from './support/measure.js';

const RUNS = sized(500, 20);
const GRACE_MS = 100;

async function cancelAll(script: string, options: object) {
  const { start } = require(LIBRARY);
  const handles = Array.from({ length: RUNS }, () => start('sh', ['-c', script], options));
  await delay(sized(500, 100));
  let [stall, lastTurn] = [0, performance.now()];
  const noteTurn = () => {
    stall = Math.max(stall, performance.now() - lastTurn);
    lastTurn = performance.now();
  };
  const ticker = setInterval(noteTurn, 1);
  const took = await milliseconds(async () => {
    for (const handle of handles) handle.cancel();
    const reports = await Promise.all(handles.map(({ done }) => done));
    if (reports.some(({ outcome, tree }) => outcome !== 'cancelled' || !tree.empty)) throw new Error('not stopped');
  });
  noteTurn();
  clearInterval(ticker);
  return { took, stall };
}

async function measure(runs: string, script: string, options = {}, atMost?: { took: number; stall: number }) {
  const rounds = [];
  while (rounds.length < sized(3, 1)) rounds.push(await cancelAll(script, options));
  const path = process.env.RUNHOLD_PORTABLE === '1' ? ', on the portable path' : '';
  for (const [name, part] of Object.entries({ took: 'time taken', stall: 'longest stall' })) {
    const values = rounds.map((round) => round[name]);
    record({
      measure: `cancelling ${RUNS} ${runs} at once${path}, ${part}`,
      figures: `${values.map(Math.round).join(', ')} ms`,
      value: median(values),
      unit: 'ms',
      atMost: atMost?.[name],
    });
  }
}

async function main() {
  await measure('library runs', 'exec sleep 55', {}, { took: 500, stall: 50 });
  if (process.env.RUNHOLD_PORTABLE === '1') return;
  await measure('runs of two processes', 'sleep 55 & wait');
  await measure(`runs that outlast a grace of ${GRACE_MS} ms`, 'trap "" TERM; exec sleep 55', { grace: GRACE_MS });
  const env = { ...process.env, RUNHOLD_PORTABLE: '1' };
  process.exitCode = spawnSync(process.execPath, [__filename], { stdio: 'inherit', env }).status ?? 1;
}
void main();
