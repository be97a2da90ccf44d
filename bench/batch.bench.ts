import { spawnSync } from 'node:child_process';
import { EACH, echoes } from './support/echoes.js';
import { record, round, sideBySide, sized } from './support/measure.js';

async function againstPeers() {
  const count = sized(1000, 5);
  const hasParallel = spawnSync('parallel', ['--version']).status === 0;
  const { runhold, xargs, parallel } = await sideBySide(3, {
    runhold: () => echoes(count, process.execPath, ...EACH),
    xargs: () => echoes(count, 'xargs', '-n1', '-P2', 'echo'),
    ...(hasParallel && { parallel: () => echoes(count, 'parallel', '-j2', 'echo') }),
  });
  const measure = '1,000 jobs of `echo`, two at a time';
  const figures = (peer: string, ms: number) => `${round(runhold)} ms; ${peer} ${round(ms)} ms`;
  if (hasParallel)
    record({ measure, figures: figures('GNU parallel', parallel), value: parallel / runhold, unit: 'x', atLeast: 3 });
  record({
    measure: 'the same, time over that of xargs',
    figures: figures('xargs', xargs),
    value: runhold / xargs,
    unit: 'x',
    atMost: 2,
  });
}
void againstPeers();
