import { spawnSync } from 'node:child_process';
import { faster, LIBRARY, loadPeer, sideBySide, sized, slower, timed } from './support/measure.js';

const { pipeline } = require(LIBRARY);
const bytes = String(sized(2 ** 30, 2 ** 20));

function mustCount(printed: unknown) {
  if (String(printed).trim() !== bytes) throw new Error(`the pipeline counted ${printed}`);
}

async function main() {
  const { execa } = await loadPeer('execa');
  const unbuffered = { buffer: false };
  const stages = [['head', '-c', bytes, '/dev/zero'], ['cat'], ['wc', '-c']];
  const times = await sideBySide(5, {
    runhold: timed(async () => mustCount((await pipeline(stages, { check: true })).stdout)),
    shell: timed(() => mustCount(spawnSync('sh', ['-c', stages.map((words) => words.join(' ')).join(' | ')]).stdout)),
    execa: timed(async () => {
      const source = execa('head', stages[0].slice(1), unbuffered);
      mustCount((await source.pipe('cat', [], unbuffered).pipe('wc', ['-c'])).stdout);
    }),
  });
  slower('1 GiB through a three-stage `pipeline`', times.runhold, 'the shell', times.shell, 1.1);
  faster('the same, against execa', times.runhold, "execa's `pipe`", times.execa, 2);
}
void main();
