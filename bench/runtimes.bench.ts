// Node starts this, and it starts itself again under Bun, where both sides are measured.
import { spawnSync } from 'node:child_process';
import { LIBRARY, milliseconds, record, round, sideBySide, sized } from './support/measure.js';

const RUNS_PER_ROUND = sized(200, 8);

async function runsPerSecond(echo: () => Promise<string>, lanes: number) {
  const lane = async () => {
    for (let count = 0; count < RUNS_PER_ROUND / lanes; count++) {
      if ((await echo()) !== 'hi\n') throw new Error('wrong output');
    }
  };
  return (RUNS_PER_ROUND * 1000) / (await milliseconds(() => Promise.all(Array.from({ length: lanes }, lane))));
}

async function underBun() {
  const { run } = require(LIBRARY);
  const ours = async () => (await run('/bin/echo', ['hi'])).stdout.text;
  // The same work: both streams are read, and the exit is awaited.
  const theirs = async () => {
    const child = Reflect.get(globalThis, 'Bun').spawn(['/bin/echo', 'hi'], { stderr: 'pipe' });
    return (await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]))[0];
  };
  for (const [setting, lanes] of Object.entries({ 'one at a time': 1, 'eight at a time': 8 })) {
    const { runhold, bun } = await sideBySide(9, {
      runhold: () => runsPerSecond(ours, lanes),
      bun: () => runsPerSecond(theirs, lanes),
    });
    record({
      measure: `launches a second under Bun, ${setting}`,
      figures: `${round(runhold)}/s; Bun.spawn ${round(bun)}/s`,
      value: runhold / bun,
      unit: 'x',
      atLeast: 1,
    });
  }
}

if (process.versions.bun) void underBun();
else {
  const { error, status } = spawnSync('bun', [__filename], {
    stdio: 'inherit',
    env: { ...process.env, DO_NOT_TRACK: '1' },
  });
  if (error) console.log('Not measured: bun is not on the PATH');
  else process.exitCode = status ?? 1;
}
