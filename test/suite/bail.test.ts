import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { LIBRARY, scratch } from '../support/paths.js';
import { scenario } from '../support/suites.js';

const { runSuite } = require(LIBRARY);
const verdicts = ({ scenarios }) => scenarios.map(({ verdict }) => verdict).join(' ');

test('bail starts no scenario after one that failed', async () => {
  const cwd = scratch();
  const scenarios = [scenario('a', 'true'), scenario('b', 'false'), scenario('c', ': >ran')];
  const result = await runSuite({ scenarios }, { cwd, bail: true });
  assert.deepEqual(
    [result.exitCode, verdicts(result), existsSync(join(cwd, 'ran'))],
    [1, 'PASS FAIL INCONCLUSIVE', false],
  );
  assert.match(result.scenarios[2].message, /not run/);
});

test('bail lets a scenario that is under way finish', async () => {
  const cwd = scratch();
  const after = (file: string) => `until [ -e ${file} ]; do sleep 0.02; done`;
  const scenarios = [
    scenario('slow', `: >began; ${after('reset')}`, 'true'),
    scenario('bad', `${after('began')}; false`),
    scenario('late', 'true'),
  ];
  const result = await runSuite({ scenarios, reset: ': >reset' }, { cwd, bail: true, parallel: 2, timeout: '45s' });
  assert.equal(verdicts(result), 'PASS FAIL INCONCLUSIVE');
});
