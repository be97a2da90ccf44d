// Jobs over the real ssh and sshd on this machine, and shards on a simulated engine.
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setEntryFolder } from '../src/os/host/installation.js';
import { DRIVERS } from '../src/remote/drivers/drivers.js';
import { hostSuite } from '../src/suite/library.js';
import { HAS_SSHD, privateSshd } from '../test/support/sshd.js';
import { CLI, faster, milliseconds, record, round, sized } from './support/measure.js';
import { simulatedEngine } from './support/simulated-engine.js';

async function smallJobs(folder: string) {
  const cwd = join(folder, 'project');
  const env = {
    ...process.env,
    PATH: privateSshd(folder),
    RUNHOLD_ARTIFACTS_DIR: join(folder, 'runs'),
    PARALLEL_HOME: folder,
  };
  const exec = (file: string, args: string[], input = '') => spawnSync(file, args, { cwd, env, input });
  // Both get a login that is open already. With it sshd allows 10 sessions at a time, so 8 jobs fit.
  appendFileSync(join(folder, 'ssh_config'), `ControlMaster auto\nControlPath ${folder}/%h\nControlPersist 60\n`);
  mkdirSync(cwd);
  exec('git', ['init']);
  const echoes = (count: number, file: string, ...args: string[]) => {
    const input = Array.from({ length: count }, (_, index) => `${index}\n`).join('');
    return milliseconds(() => {
      const { status, stdout, stderr } = exec(file, args, input);
      if (status !== 0 || stdout.length !== input.length) throw new Error(`${file} failed: ${stderr}`);
    });
  };
  const ours = (count: number) =>
    echoes(count, process.execPath, CLI, 'each', '--on', 'ssh://a', '--on', 'ssh://b', '-j8', '--', 'echo');
  const theirs = (count: number) => echoes(count, 'parallel', '--sshlogin', '8/a,8/b', 'echo');
  try {
    for (const host of ['a', 'b']) execFileSync('ssh', [host, 'true'], { env, stdio: 'ignore' });
    // Each learns about the hosts at its first use, and keeps that.
    for (const run of [ours, theirs]) await run(sized(32, 2));
    const count = sized(500, 4);
    const times = [await ours(count), await ours(count), await ours(count)].sort((a, b) => a - b);
    faster('500 jobs of `echo` on two SSH hosts', times[1], 'GNU parallel --sshlogin', await theirs(count), 5);
  } finally {
    for (const host of ['a', 'b']) exec('ssh', ['-O', 'exit', host]);
  }
}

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

async function main() {
  const folder = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
  try {
    if (HAS_SSHD && spawnSync('parallel', ['--version']).status === 0) await smallJobs(folder);
    else console.log('jobs skipped: they need sshd and GNU parallel');
    manyShards(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const [folder, shards, sharing] = process.argv.slice(2);
void (folder ? simulate(folder, Number(shards), Boolean(sharing)) : main());
