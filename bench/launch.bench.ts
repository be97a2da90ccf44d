import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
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

async function main() {
  const { run } = require(LIBRARY);
  const [{ x }, { default: nanoSpawn }, { execa }] = await Promise.all(
    ['tinyexec', 'nano-spawn', 'execa'].map(loadPeer),
  );
  const execFileAsync = promisify(execFile);
  const echoes = {
    runhold: async () => (await run('/bin/echo', ['hi'])).stdout.text,
    child_process: async () => (await execFileAsync('/bin/echo', ['hi'])).stdout,
    tinyexec: async () => (await x('/bin/echo', ['hi'])).stdout,
    'nano-spawn': async () => (await nanoSpawn('/bin/echo', ['hi'])).stdout,
    execa: async () => (await execa('/bin/echo', ['hi'])).stdout,
  };

  async function compare(setting: string, lanes: number, atLeast?: number, atLeastExeca?: number) {
    const contenders = Object.entries(echoes).map(([name, echo]) => [name, () => runsPerSecond(echo, lanes)]);
    const { runhold, execa: execaRate, ...light } = await sideBySide(5, Object.fromEntries(contenders));
    const [best, bestRate] = Object.entries(light).sort(([, a], [, b]) => b - a)[0];
    const versus = (peer: string, rate: number, target?: number) =>
      record({
        measure: `\`run("/bin/echo")\`, ${setting}`,
        figures: `${round(runhold)}/s; ${peer} ${round(rate)}/s`,
        value: runhold / rate,
        unit: 'x',
        atLeast: target,
      });
    versus(best, bestRate, atLeast);
    if (atLeastExeca !== undefined) versus('execa', execaRate, atLeastExeca);
  }

  await compare('one at a time', 1, 2, 3);
  await compare('eight at a time', 8, 2.3, 3);
  if (process.platform === 'linux') {
    const bare = floor();
    const rates = await sideBySide(5, {
      bare: () => runsPerSecond(bare, 1),
      peer: () => runsPerSecond(echoes.child_process, 1),
    });
    record({
      measure: 'the ceiling one at a time: a blocking `posix_spawn` and `waitpid`, with no pipe',
      figures: `${round(rates.bare)}/s; child_process ${round(rates.peer)}/s`,
      value: rates.bare / rates.peer,
      unit: 'x',
    });
  }

  const extraNames = Array.from({ length: 500 }, (_, index) => `BENCH_VARIABLE_${index}`);
  for (const name of extraNames) process.env[name] = 'v'.repeat(200);
  await compare('with 500 more variables', 1);
  for (const name of extraNames) delete process.env[name];

  // Arrays of doubles live on the JavaScript heap: 128 of 8 MiB.
  const heap = Array.from({ length: sized(128, 1) }, () => new Array(1 << 20).fill(0.5));
  await compare(`with a ${heap.length / 128} GiB heap`, 1, 3);
  await compare(`with a ${heap.length / 128} GiB heap, eight at a time`, 8, 3);
}
void main();
