// Recorded and detached runs, beside pm2 and pueue.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { noteCreation } from '../src/store/index/order.js';
import { runRef } from '../src/store/root/layout.js';
import { recordIdle } from './support/idle.js';
import {
  CLI,
  faster,
  LIBRARY,
  median,
  milliseconds,
  record,
  sideBySide,
  sized,
  slower,
  timed,
  timedWithPause,
} from './support/measure.js';
import { exec, startPm2, startPueue } from './support/recorded-peers.js';

const MIB = 1 << 20;
const GIB = sized(1 << 30, 1 << 23);
const FLOOD = `yes '${'a line of build output, '.repeat(4)}' | head -c ${GIB}`;

const folder = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
const root = join(folder, 'runs');
const at = (root: string, ...args: string[]) => exec(process.execPath, [CLI, ...args], { RUNHOLD_ARTIFACTS_DIR: root });
const runhold = (...args: string[]) => at(root, ...args);
const wallClock = () => performance.timeOrigin + performance.now();
/** Times a call, and then lets its supervisor go, so that the next contender has the machine to itself. */
const timedLaunch = (launch: () => unknown) => async () => {
  const time = await milliseconds(launch);
  await delay(30);
  return time;
};

async function verbs(runs, pm2) {
  let count = 0;
  const launches = await sideBySide(9, {
    ours: timedLaunch(() => runhold('run', '--detach', '--', '/bin/true')),
    pm2: timedLaunch(() => pm2('start', '/bin/true', '--no-autorestart', '--silent', '--name', `job${count++}`)),
  });
  faster('`run --detach`', launches.ours, 'pm2 start', launches.pm2, 2);

  const { id } = await runs.start('seq', ['10000']);
  pm2('start', '/usr/bin/seq', '--no-autorestart', '--silent', '--name', 'lines', '--', '10000');
  const reads = await sideBySide(9, {
    status: timed(() => runhold('status', id, '--json')),
    list: timed(() => runhold('list', '--json')),
    tail: timed(() => runhold('logs', id, '--tail', '20')),
    pm2: timed(() => pm2('jlist')),
    pm2Tail: timed(() => pm2('logs', 'lines', '--nostream', '--raw', '--lines', '20')),
  });
  for (const verb of ['status', 'list']) faster(`\`${verb}\``, reads[verb], 'pm2 jlist', reads.pm2, 2.5);
  faster('`logs --tail`', reads.tail, 'pm2 logs --nostream --lines', reads.pm2Tail, 2.5);

  const library = await sideBySide(21, {
    ours: timedWithPause(async () => (await runs.start('/bin/true')).wait()),
    node: timed(() => exec(process.execPath, ['-e', '0'])),
  });
  slower('`start` of `true` and `wait`, from the library', library.ours, 'node -e 0', library.node, 0.6);
}

async function againstPueue() {
  const measure = 'detach `true`, then `wait`';
  const peer = await startPueue(folder);
  if (peer === null) {
    const install = 'micromamba create -p DIR -c conda-forge pueue';
    return console.log(`| ${measure} | pueue is not on PATH (${install}) | not run | at least 10x | |`);
  }
  // `pueue wait` looks only every 2 s, so this asks for the status without a pause.
  const addAndPoll = () => {
    const id = peer.pueue('add', '--print-task-id', '/bin/true');
    const deadline = Date.now() + 30_000;
    while (!JSON.parse(peer.pueue('status', '--json')).tasks[id].status.Done) {
      if (Date.now() > deadline) throw new Error('pueue did not finish its task');
    }
  };
  try {
    const { ours, theirs } = await sideBySide(9, {
      ours: timed(() => runhold('wait', runhold('run', '--detach', '--', '/bin/true'))),
      theirs: timed(addAndPoll),
    });
    faster(measure, ours, 'pueue add, polling status', theirs, 10);
  } finally {
    peer.stop();
  }
}

async function latencies(runs) {
  const printedTime = async (run) => Number((await run.logs({ tail: 1 })).text) / 1e6;
  const exitTo = (wait) => async () => {
    const run = await runs.start('sh', ['-c', 'sleep 0.3; exec date +%s%N']);
    await wait(run);
    return wallClock() - (await printedTime(run));
  };
  const env = { ...process.env, RUNHOLD_ARTIFACTS_DIR: root };
  const times = await sideBySide(7, {
    "from the command's exit to `runhold wait` exiting": exitTo((run) =>
      once(spawn(process.execPath, [CLI, 'wait', run.id], { env, stdio: 'ignore' }), 'exit'),
    ),
    "from the command's exit to the library's `wait` returning": exitTo((run) => run.wait()),
    "from the library's `cancel` to the signal": async () => {
      const run = await runs.start('sh', ['-c', "trap 'exec date +%s%N' TERM; sleep 20 & wait"]);
      await delay(100);
      const asked = wallClock();
      await run.cancel({ wait: true });
      return (await printedTime(run)) - asked;
    },
  });
  for (const [measure, value] of Object.entries(times))
    record({ measure, figures: 'median of 7', value, unit: 'ms', atMost: 25 });
}

async function flood(runs, pm2) {
  const growths: number[] = [];
  const file = join(folder, 'flood');
  const times = await sideBySide(3, {
    ours: async () => {
      // The supervisor is the shell's parent, and the shell reports its memory on stderr.
      const memory = (name: string) => `grep ${name} /proc/$PPID/status >&2`;
      const script = `sleep 0.3; ${memory('VmRSS')}; ${FLOOD}; ${memory('VmHWM')}`;
      const run = await runs.start('sh', ['-c', script]);
      const time = (await milliseconds(() => run.wait())) - 300;
      const [before, peak] = (await run.logs({ stream: 'stderr' })).text.match(/\d+/g).map(Number);
      growths.push((peak - before) / 1024);
      return time;
    },
    cat: async () => {
      const time = await milliseconds(() => exec('sh', ['-c', `${FLOOD} | cat > ${file}`]));
      rmSync(file);
      return time;
    },
  });
  // The command stays, so that pm2 cannot close its log before the last bytes are in it.
  const script = `${FLOOD}; exec sleep 50`;
  pm2('start', '/bin/sh', '--no-autorestart', '--silent', '--name', 'flood', '--output', file, '--', '-c', script);
  const pm2Time = await milliseconds(async () => {
    for (let polls = 0; statSync(file).size < GIB; polls++) {
      if (polls === 2000) throw new Error(`pm2 logged only ${statSync(file).size} bytes`);
      await delay(20);
    }
  });
  pm2('delete', '--silent', 'flood');
  rmSync(file);
  faster('1 GiB into the log, against pm2', times.ours, 'pm2', pm2Time, 4);
  faster('1 GiB into the log, against a pipe', times.ours, '`cmd \\| cat > file`', times.cat, 0.6);
  record({
    measure: "growth of the supervisor's RSS meanwhile",
    figures: 'median of 3',
    value: median(growths),
    unit: 'MiB',
    atMost: 32,
  });

  const large = await runs.start(FLOOD, { shell: true, maxLog: 'unlimited' });
  const small = await runs.start(`${FLOOD} | head -c ${MIB}`, { shell: true });
  await runs.wait([large.id, small.id]);
  const tail = ({ id }) => timed(() => runhold('logs', id, '--tail', '200'));
  const tails = await sideBySide(15, { large: tail(large), small: tail(small) });
  slower('`logs --tail` of a 1 GiB log', tails.large, '1 MiB', tails.small, 1.2);
  await runs.prune({ keep: 0 });
}

async function idle(runs) {
  const run = await runs.start('sleep', ['40']);
  const { supervisor, receipt } = await run.status();
  await recordIdle('an idle supervisor with its guardian', supervisor.pid, [receipt.pid], 12);
  await run.cancel({ wait: true });
}

/** Copies of one real run, a second apart. Every tenth has a chosen id. */
function crowdedRoot(size: number) {
  const crowded = join(folder, `runs-${size}`);
  const id = at(crowded, 'run', '--detach', '--', '/bin/true');
  at(crowded, 'wait', id);
  const manifest = JSON.parse(readFileSync(join(crowded, id, 'run.json'), 'utf8'));
  for (let index = 1; index < size; index++) {
    const createdAt = new Date(Date.parse(manifest.createdAt) - index * 1000).toISOString();
    const second = createdAt.slice(0, 19).replace(/[-:]/g, '').toLowerCase();
    const runId = index % 10 ? `${second}z-${id.slice(-16)}` : `build-${index}`;
    mkdirSync(join(crowded, runId, 'local'), { recursive: true });
    cpSync(join(crowded, id, 'local/command.json'), join(crowded, runId, 'local/command.json'));
    writeFileSync(join(crowded, runId, 'run.json'), JSON.stringify({ ...manifest, runId, createdAt }));
    noteCreation(runRef({ path: crowded, isDefault: false }, runId), createdAt);
  }
  return { root: crowded, id };
}

async function crowd() {
  const [few, many] = [crowdedRoot(10), crowdedRoot(sized(10_000, 20))];
  exec('sync', ['--file-system', folder]);
  const calls = {
    '`status`': ({ root, id }) => at(root, 'status', id),
    '`list --limit 20`': ({ root }) => at(root, 'list', '--limit', '20'),
    launch: ({ root }) => at(root, 'run', '--detach', '--', '/bin/true'),
  };
  for (const [name, call] of Object.entries(calls)) {
    const times = await sideBySide(11, { few: timedLaunch(() => call(few)), many: timedLaunch(() => call(many)) });
    slower(`${name} among 10,000 runs`, times.many, 'among 10', times.few, 1.5);
  }
}

async function main() {
  const runs = await require(LIBRARY).openRuns({ root });
  const { pm2, stop } = startPm2(folder);
  try {
    await verbs(runs, pm2);
    await againstPueue();
    await latencies(runs);
    await flood(runs, pm2);
    await idle(runs);
    await crowd();
  } finally {
    stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

void main();
