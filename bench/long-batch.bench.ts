import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cwd, EACH, echoes } from './support/echoes.js';
import { record, round, sideBySide, sized } from './support/measure.js';

async function manyItems() {
  const [few, count] = [sized(1000, 5), sized(100_000, 10)];
  const { short } = await sideBySide(3, { short: () => echoes(few, process.execPath, ...EACH) });
  const msEach = short / few;
  writeFileSync(
    join(cwd, 'peak.js'),
    `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)));`,
  );
  const wallMs = await echoes(count, process.execPath, '--require', './peak.js', ...EACH);
  record({
    measure: '100,000 items, time a job over that of 1,000',
    figures: `${round(wallMs / count)} ms; ${round(msEach)} ms`,
    value: wallMs / count / msEach,
    unit: 'x',
    atMost: 1.1,
  });
  const peakMiB = Number(readFileSync(join(cwd, 'peak'), 'utf8')) / 1024;
  record({
    measure: '100,000 items, peak memory',
    figures: `in ${round(wallMs / 1000)} s`,
    value: peakMiB,
    unit: 'MiB',
    atMost: 150,
  });
}
void manyItems();
