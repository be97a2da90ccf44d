// Inputs that nothing was tuned to, each beside a peer or the floor.
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { scratch } from '../test/support/paths.js';
import { CLI, faster, LIBRARY, loadPeer, sideBySide, sized, slower, timed } from './support/measure.js';
import { exec } from './support/recorded-peers.js';

const { openRuns, run, start } = require(LIBRARY);
const folder = scratch();
const root = join(folder, 'runs');
const node = (args: string[], env = {}) => exec(process.execPath, args, { RUNHOLD_ARTIFACTS_DIR: root, ...env });
const runhold = (...args: string[]) => node([CLI, ...args]);
const shell = (script: string) => exec('sh', ['-c', script]);
const repeat = (count: number, work: () => unknown) => async () => {
  for (let done = 0; done < count; done++) await work();
};

async function overFloor(
  measure: string,
  ours: () => unknown,
  floor: string,
  base: () => unknown,
  rounds = 5,
  atMost?: number,
) {
  const times = await sideBySide(rounds, { ours: timed(ours), base: timed(base) });
  slower(measure, times.ours, floor, times.base, atMost);
}

async function overPeer(
  measure: string,
  ours: () => unknown,
  peer: string,
  theirs: () => unknown,
  rounds = 5,
  atLeast?: number,
) {
  const times = await sideBySide(rounds, { ours: timed(ours), theirs: timed(theirs) });
  faster(measure, times.ours, peer, times.theirs, atLeast);
}

async function verbs(runs) {
  const bare = () => node(['-e', '0']);
  const finished = await runs.start('seq', ['100000']);
  await finished.wait();
  const live = await runs.start('cat', { stdin: 'open', timeout: '55s' });
  const suite = join(folder, 'one.runhold.yaml');
  writeFileSync(suite, 'scenarios:\n  - name: one\n    steps:\n      - run: "true"\n');
  for (const words of [
    ['run', '--record', '--', 'true'],
    ['monitor', '--', 'echo', 'hi'],
    ['suite', suite],
    ['wait', finished.id],
    ['events', finished.id],
    ['logs', finished.id],
    ['logs', '--grep', '9+1$', finished.id],
    ['logs', '--grep', '4242|999', finished.id],
    ['send', live.id, 'hi'],
    ['cancel', finished.id],
    ['notifications', '--consumer', 'bench'],
    ['reap'],
  ]) {
    const shown = words.filter((word) => ![suite, finished.id, live.id].includes(word)).join(' ');
    await overFloor(
      `\`runhold ${shown}\``,
      () => runhold(...words),
      '`node -e 0`',
      bare,
      9,
      words.includes('--grep') ? 2.5 : undefined,
    );
  }
  await live.cancel({ wait: true });

  const script = `require(${JSON.stringify(LIBRARY)}).run('true')`;
  await overFloor('a program that loads the library and runs `true`', () => node(['-e', script]), '`node -e 0`', bare);
  const large = Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`BENCH_${index}`, 'v'.repeat(200)]));
  for (const flag of ['--boundary=auto', '--record']) {
    const measure = `\`run ${flag}\` with 2,000 variables`;
    await overFloor(
      measure,
      () => node([CLI, 'run', flag, 'true'], large),
      '`node -e 0`',
      () => node(['-e', '0'], large),
    );
  }
}

async function streams(runs) {
  const noise = join(folder, 'noise');
  writeFileSync(noise, randomBytes(sized(64, 1) << 20));
  const binary = `cat ${`${noise} `.repeat(8)}`;
  const text = `yes 'a line of build output, and more of it' | head -c ${sized(512, 8) << 20}`;
  const dribble = `dd if=/dev/zero bs=1 count=${sized(500_000, 500)} status=none`;
  const secrets = Object.fromEntries(
    Array.from({ length: 20 }, (_, n) => [`TOKEN_${n}`, randomBytes(24).toString('hex')]),
  );
  const copy = join(folder, 'copy');
  for (const [name, command, env] of [
    ['500,000 one-byte writes', dribble],
    ['512 MiB of binary output', binary],
    ['512 MiB of text with 20 secrets', text, secrets],
  ] as const) {
    const logged = async () => (await runs.start(command, { shell: true, env })).wait();
    await overFloor(`${name} into a log`, logged, '`cmd \\| cat > file`', () => shell(`${command} | cat > ${copy}`), 3);
    rmSync(copy);
  }

  const { execa } = await loadPeer('execa');
  const capture = () => run(dribble, { shell: true, check: true });
  await overPeer('`run` over 500,000 one-byte writes', capture, 'execa', () => execa(dribble, { shell: true }), 3);
  const input = randomBytes(sized(80, 1) << 20);
  const echoed = async () => (await run('cat', { input, maxOutput: '100MiB', check: true })).stdout.bytes;
  await overPeer(
    '80 MiB through `cat` and back',
    echoed,
    'execa',
    () => execa('cat', { input, encoding: 'buffer' }),
    3,
  );
  const wrapped = () => shell(`'${process.execPath}' '${CLI}' run --idle-timeout 50 -- ${binary} | cat >/dev/null`);
  await overFloor(
    '512 MiB relayed by the CLI',
    wrapped,
    '`cmd \\| cat`',
    () => shell(`${binary} | cat | cat >/dev/null`),
    7,
    1.3,
  );
}

/** Times each piece of work before and after the machine or the root has filled. */
async function growth(setting: string, work: Record<string, () => unknown>, fill: () => Promise<() => unknown>) {
  const contenders = Object.fromEntries(Object.entries(work).map(([name, call]) => [name, timed(call)]));
  const before = await sideBySide(7, contenders);
  const empty = await fill();
  try {
    const after = await sideBySide(7, contenders);
    for (const name of Object.keys(work)) slower(`${name} ${setting}`, after[name], 'without', before[name]);
  } finally {
    await empty();
  }
}

async function startWhenPrinted(script: string) {
  return new Promise<any>((ready) => {
    const job = start('sh', ['-c', script], { onOutput: () => ready(job) });
  });
}

async function stop(job) {
  job.cancel();
  await job.done;
}

async function crowds(runs) {
  const live = await runs.start('sleep', ['55']);
  const cli = {
    '`run -- true`': () => runhold('run', 'true'),
    '`status` of a live run': () => runhold('status', live.id),
  };
  const library = {
    '50 library runs': repeat(50, () => run('/bin/echo', ['hi'])),
    'a library run of 50 ms': () => run('sleep', ['0.05']),
    'starting and cancelling a library run': async () => stop(await startWhenPrinted('echo; sleep 55')),
  };
  await growth('beside 2,000 other processes', { ...cli, ...library }, async () => {
    const others = await startWhenPrinted(`for i in $(seq ${sized(2000, 5)}); do sleep 55 & done; echo; wait`);
    await delay(500);
    return () => stop(others);
  });

  const recorded = {
    '`status` of a live run': cli['`status` of a live run'],
    '`list --limit 20`': () => runhold('list', '--limit', '20'),
    'a detached `true` and its `wait`': async () => (await runs.start('true')).wait(),
  };
  await growth('beside 100 live detached runs', recorded, async () => {
    const started = [];
    while (started.length < sized(100, 2)) started.push(await runs.start('sleep', ['55']));
    await delay(1000);
    return () => Promise.all([live, ...started].map((each) => each.cancel({ wait: true })));
  });
}

async function losses() {
  const detachAndWait = () => runhold('wait', runhold('run', '--detach', '--', 'true'));
  const env = { TMPDIR: folder, TS_SOCKET: join(folder, 'spooler'), NQDIR: folder };
  const peers = {
    tsp: () => exec('tsp', ['-w', exec('tsp', ['true'], env)], env),
    nq: () => exec('nq', ['-w', exec('nq', ['true'], env)], env),
  };
  for (const [name, theirs] of Object.entries(peers)) {
    if (spawnSync('sh', ['-c', `command -v ${name}`]).status !== 0) console.log(`| ${name} is not installed | | | | |`);
    else await overPeer(`detach \`true\`, then \`wait\`, against ${name}`, detachAndWait, name, theirs, 9);
  }
  spawnSync('tsp', ['-K'], { env: { ...process.env, ...env } });

  const loop = (call: string) =>
    `(async () => { for (let n = 0; n < ${sized(300, 5)}; n++) await ${call}('/bin/echo', ['hi']); })()`;
  const portable = () => node(['-e', loop(`require(${JSON.stringify(LIBRARY)}).run`)], { RUNHOLD_PORTABLE: '1' });
  const plain = () => node(['-e', loop('util.promisify(child_process.execFile)')]);
  await overPeer('300 library runs on the portable path', portable, 'child_process', plain, 3, 1);
}

async function main() {
  const runs = await openRuns({ root });
  // First, since a large heap slows this process's own launches, and that would hide the speed of those written in C.
  await losses();
  await verbs(runs);
  await streams(runs);
  await crowds(runs);
}
void main();
