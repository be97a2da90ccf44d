import { appendFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

// This file runs from build/bench/support/.
export const REPO = resolve(__dirname, '../../..');
export const CLI = join(REPO, 'dist/cli.js');
export const LIBRARY = join(REPO, 'dist/index.js');
export const peerBin = (name: string) => join(REPO, 'bench/node_modules/.bin', name);

// The build turns a written `import()` into `require`, which cannot load every ES module.
const nativeImport = new Function('url', 'return import(url)');
export const loadPeer = (name: string) =>
  nativeImport(pathToFileURL(createRequire(join(REPO, 'bench/package.json')).resolve(name)).href);

/** `--small` only shows that a benchmark still runs: its figures and their labels mean nothing. */
export const sized = (full: number, small: number) => (process.env.BENCH_SMALL ? small : full);

export const median = (values: number[]) => [...values].sort((a, b) => a - b)[values.length >> 1];

export async function milliseconds(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median of each contender's own figure. They take turns, so that a busy machine slows them alike. */
export async function sideBySide(rounds: number, contenders: Record<string, () => number | Promise<number>>) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, [] as number[]]));
  for (let round = 0; round < sized(rounds, 1); round++) {
    for (const [name, measure] of Object.entries(contenders)) samples[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

export interface Row {
  measure: string;
  /** The raw figures behind `value`, with their units. */
  figures: string;
  value: number;
  /** `x` for a ratio. */
  unit: string;
  atLeast?: number;
  atMost?: number;
  /** For a ratio with no target: more is worse. */
  isCost?: boolean;
}

export const round = (value: number) => Number(value.toPrecision(3));

/** Prints one row of a Markdown table: measure, figures, result, target, and whether it was met. */
export function record({ measure, figures, value, unit, atLeast, atMost, isCost }: Row) {
  const withUnit = (amount: number) => `${round(amount)}${unit === 'x' ? '' : ' '}${unit}`;
  let target = 'none | ';
  if (atLeast !== undefined) target = `at least ${withUnit(atLeast)} | ${value >= atLeast ? 'met' : 'MISSED'}`;
  if (atMost !== undefined) target = `at most ${withUnit(atMost)} | ${value <= atMost ? 'met' : 'MISSED'}`;
  const text = `| ${measure} | ${figures} | ${withUnit(value)} | ${target} |`;
  console.log(text);
  if (process.env.BENCH_ROWS === undefined || (unit !== 'x' && target.startsWith('none'))) return;
  const standing = atMost !== undefined || isCost ? (value > 0 ? (atMost ?? 1) / value : 1) : value / (atLeast ?? 1);
  appendFileSync(process.env.BENCH_ROWS, `${JSON.stringify({ standing, text })}\n`);
}

/** Times a launch in a long-lived host, and then lets its next supervisor get ready, as the time between two calls would. */
export const timedWithPause = (launch: () => unknown) => async () => {
  const time = await milliseconds(launch);
  await delay(400);
  return time;
};

export const timed = (work: () => unknown) => () => milliseconds(work);

export function faster(measure: string, ours: number, peer: string, theirs: number, atLeast?: number) {
  const figures = `${round(ours)} ms; ${peer} ${round(theirs)} ms`;
  record({ measure, figures, value: theirs / ours, unit: 'x', atLeast });
}

export function slower(measure: string, time: number, base: string, baseTime: number, atMost?: number) {
  const figures = `${round(time)} ms; ${base} ${round(baseTime)} ms`;
  record({ measure: `${measure}, time taken`, figures, value: time / baseTime, unit: 'x', atMost, isCost: true });
}
