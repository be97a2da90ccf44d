import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CLI, milliseconds } from './measure.js';

export const cwd = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
process.on('exit', () => rmSync(cwd, { recursive: true }));
const env = { ...process.env, RUNHOLD_ARTIFACTS_DIR: join(cwd, 'runs'), PARALLEL_HOME: cwd };
export const EACH = [CLI, 'each', '-j2', '--', 'echo'];

/** The wall time of one `echo` for each of `count` lines. Every line must come out. */
export function echoes(count: number, file: string, ...args: string[]) {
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
