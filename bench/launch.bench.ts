import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { apart } from './support/apart.js';
import { LIBRARY, loadPeer, milliseconds, record, round, sideBySide, sized } from './support/measure.js';

const RUNS_PER_ROUND = sized(96, 8);

async function runsPerSecond(echo: () => Promise<string>, lanes: number) {
  const lane = async () => {
    for (let count = 0; count < RUNS_PER_ROUND / lanes; count++) {
      if ((await echo()).trim() !== 'hi') throw new Error('wrong output');
    }
  };
  return (RUNS_PER_ROUND * 1000) / (await milliseconds(() => Promise.all(Array.from({ length: lanes }, lane))));
}

/** The least that any launcher must do: no pipe, no boundary, no event loop. */
function floor() {
  const libc = require('koffi').load(null);
  const spawn = libc.func('int posix_spawn(void *, const char *, void *, void *, const char **, void *)');
  const waitpid = libc.func('int waitpid(int, void *, int)');
  const environ = require('koffi').decode(libc.symbol('environ', 'void *'), 'void *');
  const pid = new Int32Array(1);
  return async () => {
    if (spawn(pid, '/bin/echo', null, null, ['echo', '-n', null], environ) !== 0) throw new Error('no launch');
    return waitpid(pid[0], null, 0) === pid[0] ? 'hi' : '';
  };
}

interface Setting {
  lanes: number;
  variables?: number;
  heapChunks?: number;
}

const heap: number[][] = [];
let extraNames: string[] = [];

const side = (load: () => Promise<() => Promise<string>>) => async () => {
  const echo = await load();
  return ({ lanes, variables = 0, heapChunks = 0 }: Setting) => {
    for (const name of extraNames) delete process.env[name];
    extraNames = Array.from({ length: variables }, (_, index) => `BENCH_VARIABLE_${index}`);
    for (const name of extraNames) process.env[name] = 'v'.repeat(200);
    // Arrays of doubles live on the JavaScript heap, and each of these has 8 MiB.
    while (heap.length < heapChunks) heap.push(new Array(1 << 20).fill(0.5));
    return runsPerSecond(echo, lanes);
  };
};

const peer = (load: () => Promise<(file: string, args: string[]) => PromiseLike<{ stdout: string }>>) =>
  side(async () => {
    const launch = await load();
    return async () => (await launch('/bin/echo', ['hi'])).stdout;
  });

const SIDES = {
  runhold: side(async () => {
    const { run } = require(LIBRARY);
    return async () => (await run('/bin/echo', ['hi'])).stdout.text;
  }),
  child_process: peer(async () => promisify(execFile)),
  tinyexec: peer(async () => (await loadPeer('tinyexec')).x),
  'nano-spawn': peer(async () => (await loadPeer('nano-spawn')).default),
  execa: peer(async () => (await loadPeer('execa')).execa),
  bare: side(async () => floor()),
};

void apart<Setting>(SIDES, async ({ bare, ...launchers }) => {
  let rounds = 5;
  async function compare(label: string, setting: Setting, atLeast?: number, atLeastExeca?: number) {
    const contenders = Object.entries(launchers).map(([name, ask]) => [name, () => ask(setting)]);
    const { runhold, execa: execaRate, ...light } = await sideBySide(rounds, Object.fromEntries(contenders));
    const [best, bestRate] = Object.entries(light).sort(([, a], [, b]) => b - a)[0];
    const versus = (name: string, rate: number, target?: number) =>
      record({
        measure: `\`run("/bin/echo")\`, ${label}`,
        figures: `${round(runhold)}/s; ${name} ${round(rate)}/s`,
        value: runhold / rate,
        unit: 'x',
        atLeast: target,
      });
    versus(best, bestRate, atLeast);
    if (atLeastExeca !== undefined) versus('execa', execaRate, atLeastExeca);
  }

  await compare(`one at a time, in a program's first ${rounds * RUNS_PER_ROUND}`, { lanes: 1 });
  rounds = 11;
  // V8 goes on compiling each side's code through its first thousand launches.
  for (const ask of Object.values(launchers))
    for (let count = 0; count < sized(10, 1); count++) await ask({ lanes: 1 });
  await compare('one at a time', { lanes: 1 }, 2, 3);
  await compare('eight at a time', { lanes: 8 }, 2.3, 3);
  const rates = await sideBySide(rounds, {
    bare: () => bare({ lanes: 1 }),
    peer: () => launchers.child_process({ lanes: 1 }),
  });
  record({
    measure: 'the ceiling one at a time: a blocking `posix_spawn` and `waitpid`, with no pipe',
    figures: `${round(rates.bare)}/s; child_process ${round(rates.peer)}/s`,
    value: rates.bare / rates.peer,
    unit: 'x',
  });
  await compare('with 500 more variables', { lanes: 1, variables: 500 });
  const heapChunks = sized(128, 1);
  await compare(`with a ${heapChunks / 128} GiB heap`, { lanes: 1, heapChunks }, 3);
  await compare(`with a ${heapChunks / 128} GiB heap, eight at a time`, { lanes: 8, heapChunks }, 3);
});
