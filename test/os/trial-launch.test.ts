import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { launch } from '../support/cli.js';
import { TUNED_ONLY } from '../support/system.js';
import { until } from '../support/until.js';

const canTrace = spawnSync('strace', ['-o', '/dev/null', 'true']).status === 0;
const skip = TUNED_ONLY.skip || (!canTrace && 'it needs strace');
const HOST = 'console.log(process.pid); console.log(require(process.argv[1]).kernelObstacle())';

test('a trial launch whose child is killed is not held against the kernel', { skip }, async () => {
  const held = ['-f', '-o', '/dev/null', '-e', 'trace=close_range', '-e', 'inject=close_range:delay_enter=3000000'];
  const support = require.resolve('../../src/os/linux/spawn/support.js');
  const { seen, done } = launch('strace', [...held, process.execPath, '-e', HOST, support]);
  const host = await until('the host', () => /^\d+(?=\n)/.exec(seen.stdout)?.[0]);
  const trial = await until('its child', () => Number(spawnSync('pgrep', ['-P', host]).stdout));
  process.kill(trial, 'SIGKILL');
  assert.equal((await done).stdout, `${host}\nnull\n`);
});
