// Shards on a simulated engine.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setEntryFolder } from '../src/os/host/installation.js';
import { DRIVERS } from '../src/remote/drivers/drivers.js';
import { hostSuite } from '../src/suite/library.js';
import { CLI, milliseconds, record, round, sized } from './support/measure.js';
import { simulatedEngine } from './support/simulated-engine.js';

/** In a process of its own, so that the peak memory is this suite's. */
async function simulate(folder: string, shards: number, keepsFiles: boolean) {
  setEntryFolder(dirname(CLI));
  const suiteOf = (length: number) => ({
    scenarios: Array.from({ length }, (_, index) => ({ name: `n${index}`, steps: [{ run: 'true' }] })),
  });
  const options = { cwd: folder, root: join(folder, 'runs') };
  const { directory = '' } = await hostSuite(suiteOf(1), options);
  const [manifest, summary] = ['run.json', 'summary.json'].map((name) =>
    JSON.parse(readFileSync(join(directory, name), 'utf8')),
  );
  const { driver, counts } = simulatedEngine(keepsFiles, manifest, summary);
  DRIVERS.k8s = driver;
  const ms = await milliseconds(async () => {
    const result = await hostSuite(suiteOf(shards), { ...options, on: 'k8s://simulated/ci', image: 'none', shards });
    if (result.verdict !== 'PASS' || result.scenarioCount !== shards)
      throw new Error(JSON.stringify(result.scenarios[0]));
  });
  console.log(JSON.stringify({ ...counts, ms, peakMiB: process.resourceUsage().maxRSS / 1024 }));
}

function manyShards(folder: string) {
  const run = (shards: number, sharing = '') =>
    JSON.parse(execFileSync(process.execPath, [__filename, folder, String(shards), sharing], { encoding: 'utf8' }));
  const count = sized(100, 2);
  const [few, many, shared] = [run(count), run(5 * count), run(5 * count, 'one host')];
  const measure = '500 shards on a simulated driver';
  for (const [what, key, unit] of [
    ['time', 'ms', 'ms'],
    ['peak memory', 'peakMiB', 'MiB'],
  ]) {
    const figures = `${round(many[key])} ${unit}; ${round(few[key])} ${unit}`;
    record({
      measure: `${measure}, ${what} over that of 100`,
      figures,
      value: many[key] / few[key],
      unit: 'x',
      atMost: 5.5,
    });
  }
  record({
    measure: `${measure}, channels`,
    figures: `${many.channels} to ${many.hosts} hosts; ${shared.channels} to ${shared.hosts} that takes them all`,
    value: Math.max(many.channels / many.hosts, shared.channels / shared.hosts),
    ...{ unit: 'a host', atMost: 1 },
  });
  record({
    measure: `${measure}, calls to the engine (to lend and to give back)`,
    figures: `${many.engineCalls} for ${many.hosts} hosts`,
    ...{ value: many.engineCalls / many.hosts, unit: 'a host', atMost: 2 },
  });
}

function main() {
  const folder = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
  try {
    manyShards(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const [folder, shards, sharing] = process.argv.slice(2);
void (folder ? simulate(folder, Number(shards), Boolean(sharing)) : main());
