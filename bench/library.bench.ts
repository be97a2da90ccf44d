import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { apart } from './support/apart.js';
import { faster, LIBRARY, loadPeer, milliseconds, record, round, sideBySide, sized } from './support/measure.js';

const LINES = sized(1_000_000, 1000);
const RUNS_PER_ROUND = sized(100, 4);

const counting = (linesOf: (file: string, args: string[]) => AsyncIterable<string>) => () =>
  milliseconds(async () => {
    let count = 0;
    for await (const line of linesOf('sh', ['-c', `yes 'one more line of the output' | head -n ${LINES}`])) {
      if (line !== '') count++;
    }
    if (count !== LINES) throw new Error('wrong output');
  });

const perSecond = (runOnce: () => PromiseLike<unknown>) => async () => {
  const took = await milliseconds(async () => {
    for (let count = 0; count < RUNS_PER_ROUND; count++) await runOnce();
  });
  return (RUNS_PER_ROUND * 1000) / took;
};

const tagged = (load: () => Promise<(strings: TemplateStringsArray) => PromiseLike<unknown>>) => async () => {
  const tag = await load();
  return perSecond(() => tag`true`);
};

const TAGS = {
  runhold: tagged(async () => require(LIBRARY).$),
  execa: tagged(async () => (await loadPeer('execa')).execa),
  zx: tagged(async () => (await loadPeer('zx')).$),
};

async function main(tags: Record<string, (request: object) => Promise<number>>) {
  const { start } = require(LIBRARY);
  const { execa } = await loadPeer('execa');

  const lines = await sideBySide(5, {
    runhold: counting((file, args) => start(file, args).lines()),
    execa: counting((file, args) => execa(file, args, { buffer: false }).iterable()),
    readline: counting((file, args) => createInterface({ input: spawn(file, args).stdout, crlfDelay: Infinity })),
  });
  faster('a million lines through `lines()`', lines.runhold, 'execa', lines.execa, 2);
  faster('a million lines through `lines()`', lines.runhold, 'readline', lines.readline, 1);

  const contenders = Object.fromEntries(Object.entries(tags).map(([name, ask]) => [name, () => ask({})]));
  // V8 goes on compiling each side's code through its first thousand launches.
  await sideBySide(10, contenders);
  const { runhold, ...peers } = await sideBySide(11, contenders);
  for (const [peer, rate] of Object.entries(peers)) {
    const figures = `${round(runhold)}/s; ${peer} ${round(rate)}/s`;
    record({ measure: '`` $`true` `` a second', figures, value: runhold / rate, unit: 'x', atLeast: 3 });
  }
}
void apart(TAGS, main);
