import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CLI, LIBRARY, milliseconds, peerBin, REPO, record, round, sideBySide, sized } from './support/measure.js';

const { run, up } = require(LIBRARY);
const cwd = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
// start-server-and-test looks for its server every 2 s unless it is told otherwise.
const env = { ...process.env, RUNHOLD_ARTIFACTS_DIR: join(cwd, 'runs'), WAIT_ON_INTERVAL: '20' };

function mustPass(...args: string[]) {
  const { status, stderr } = spawnSync(process.execPath, args, { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
  if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}: ${stderr}`);
}

async function withServer() {
  const server = { command: [process.execPath, join(REPO, 'examples/web/server.js')], ports: { http: 'auto' } };
  const probe = await up({ services: { server } });
  await probe.stop();
  const port = probe.ports.server.http;
  const [start, url] = [`env PORT=${port} node ${server.command[1]}`, `http://127.0.0.1:${port}/`];
  const test = ['node', join(REPO, 'examples/web/get.js'), url];
  writeFileSync(join(cwd, 'package.json'), '{}');
  const { runhold, peer } = await sideBySide(7, {
    runhold: () => milliseconds(() => mustPass(CLI, 'with', start, '--ready-url', url, '--', ...test)),
    peer: () => milliseconds(() => mustPass(peerBin('start-server-and-test'), start, url, test.join(' '))),
  });
  const figures = `${round(runhold)} ms; start-server-and-test ${round(peer)} ms`;
  record({ measure: '`runhold with` on a small HTTP server', figures, value: peer / runhold, unit: 'x', atLeast: 3 });
}

async function manyServices() {
  const service = (delayMs: number) => ({
    command: `sleep ${delayMs / 1000}; echo up; exec sleep 50`,
    ready: { output: 'up' },
  });
  const untilReady = (delays: number[]) => async () => {
    const services = Object.fromEntries(delays.map((delayMs) => [`after-${delayMs}`, service(delayMs)]));
    const began = performance.now();
    const environment = await up({ services });
    const took = performance.now() - began;
    await environment.stop();
    return took;
  };
  const delays = Array.from({ length: sized(20, 2) }, (_, index) => 50 * (index + 1));
  const { all, slowest } = await sideBySide(3, { all: untilReady(delays), slowest: untilReady([1000]) });
  const figures = `${round(all)} ms; the slowest alone ${round(slowest)} ms`;
  record({
    measure: '20 services ready, time over the slowest',
    figures,
    value: all / slowest,
    unit: 'x',
    atMost: 1.1,
  });
}

/** The wall time and peak memory of a recorded run, with all its reports. */
async function scenarios(count: number) {
  const lines = Array.from(
    { length: count },
    (_, index) => `  - name: n${index}\n    steps:\n      - run: [/bin/true]\n`,
  );
  writeFileSync(join(cwd, 'many.yaml'), `scenarios:\n${lines.join('')}`);
  writeFileSync(
    join(cwd, 'peak.js'),
    `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)));`,
  );
  const wallMs = await milliseconds(() => mustPass('--require', './peak.js', CLI, 'suite', 'many.yaml', '--record'));
  return { wallMs, peakMiB: Number(readFileSync(join(cwd, 'peak'), 'utf8')) / 1024 };
}

async function manyScenarios() {
  const loop = 'i=0; while [ $((i += 1)) -le 1000 ]; do /bin/true; done';
  const { suite, commands } = await sideBySide(3, {
    suite: async () => (await scenarios(sized(1000, 5))).wallMs,
    commands: () => milliseconds(() => run('sh', ['-c', loop], { check: true })),
  });
  record({
    measure: '1,000 recorded scenarios, cost of each beyond its command',
    figures: `${round(suite)} ms; the commands in a shell loop ${round(commands)} ms`,
    value: (suite - commands) / 1000,
    unit: 'ms',
    atMost: 3,
  });

  const [one, thousand, large] = [
    await scenarios(1),
    await scenarios(sized(1000, 5)),
    await scenarios(sized(10_000, 10)),
  ];
  for (const [key, what, unit] of [
    ['wallMs', 'time', 'ms'],
    ['peakMiB', 'peak memory', 'MiB'],
  ]) {
    record({
      measure: `${what} that 10,000 scenarios add, over what 1,000 add`,
      figures: `1, 1,000 and 10,000: ${[one, thousand, large].map((each) => round(each[key])).join(', ')} ${unit}`,
      value: (large[key] - one[key]) / (thousand[key] - one[key]),
      unit: 'x',
      atMost: 11,
    });
  }
}

/** One real shard, copied a hundred times with its place and its scenarios' names changed. */
async function mergeShards() {
  const count = sized(100, 3);
  const scenarios = Array.from({ length: count * 100 }, (_, index) => ({
    name: `n${index}`,
    steps: [{ run: ['true'] }],
  }));
  writeFileSync(join(cwd, 'sharded.json'), JSON.stringify({ scenarios }));
  mustPass(CLI, 'suite', 'sharded.json', '--shard', `1/${count}`, '--run-id', 'first-shard');
  const read = (file: string) => JSON.parse(readFileSync(join(cwd, 'runs/first-shard', file), 'utf8'));
  for (let index = 1; index <= count; index++) {
    const [manifest, summary, folder] = [read('run.json'), read('summary.json'), join(cwd, 'shards', String(index))];
    manifest.request.shard.index = index;
    for (const [place, scenario] of summary.scenarios.entries())
      Object.assign(scenario, { id: `s${place * count + index}`, name: `n${place * count + index - 1}` });
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'run.json'), JSON.stringify(manifest));
    writeFileSync(join(folder, 'summary.json'), JSON.stringify(summary));
  }
  const { merge, node } = await sideBySide(5, {
    merge: () => milliseconds(() => mustPass(CLI, 'report', 'shards', '--junit', 'all.xml', '--html', 'all.html')),
    node: () => milliseconds(() => mustPass('-e', '')),
  });
  record({
    measure: 'merging 100 shards of 100 scenarios, with JUnit and HTML, in Node starts',
    figures: `${round(merge)} ms; Node ${round(node)} ms`,
    value: merge / node,
    unit: 'x',
    atMost: 10,
  });
}

async function main() {
  try {
    await withServer();
    await manyServices();
    await manyScenarios();
    await mergeShards();
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
void main();
