import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CLI, milliseconds, record, round, sideBySide, sized } from './support/measure.js';

const cwd = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
const env = { ...process.env, RUNHOLD_ARTIFACTS_DIR: join(cwd, 'runs'), PARALLEL_HOME: cwd };
const EACH = [CLI, 'each', '-j2', '--', 'echo'];

/** The wall time of one `echo` for each of `count` lines. Every line must come out. */
function echoes(count: number, file: string, ...args: string[]) {
  const input = Array.from({ length: count }, (_, index) => `${index}\n`).join('');
  return milliseconds(() => {
    const { status, stdout, stderr, error } = spawnSync(file, args, {
      cwd,
      env,
      input,
      maxBuffer: 2 * input.length + 4096,
    });
    if (status !== 0 || stdout.length !== input.length) throw new Error(`${file} failed: ${error ?? stderr}`);
  });
}

async function againstPeers() {
  const count = sized(1000, 5);
  const hasParallel = spawnSync('parallel', ['--version']).status === 0;
  const { runhold, xargs, parallel } = await sideBySide(3, {
    runhold: () => echoes(count, process.execPath, ...EACH),
    xargs: () => echoes(count, 'xargs', '-n1', '-P2', 'echo'),
    ...(hasParallel && { parallel: () => echoes(count, 'parallel', '-j2', 'echo') }),
  });
  const measure = '1,000 jobs of `echo`, two at a time';
  const figures = (peer: string, ms: number) => `${round(runhold)} ms; ${peer} ${round(ms)} ms`;
  if (hasParallel)
    record({ measure, figures: figures('GNU parallel', parallel), value: parallel / runhold, unit: 'x', atLeast: 3 });
  record({
    measure: 'the same, time over that of xargs',
    figures: figures('xargs', xargs),
    value: runhold / xargs,
    unit: 'x',
    atMost: 2,
  });
  return runhold / count;
}

async function manyItems(msEach: number) {
  const count = sized(100_000, 10);
  writeFileSync(
    join(cwd, 'peak.js'),
    `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)));`,
  );
  const wallMs = await echoes(count, process.execPath, '--require', './peak.js', ...EACH);
  record({
    measure: '100,000 items, time a job over that of 1,000',
    figures: `${round(wallMs / count)} ms; ${round(msEach)} ms`,
    value: wallMs / count / msEach,
    unit: 'x',
    atMost: 1.1,
  });
  const peakMiB = Number(readFileSync(join(cwd, 'peak'), 'utf8')) / 1024;
  record({
    measure: '100,000 items, peak memory',
    figures: `in ${round(wallMs / 1000)} s`,
    value: peakMiB,
    unit: 'MiB',
    atMost: 150,
  });
}

async function main() {
  try {
    await manyItems(await againstPeers());
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
void main();
