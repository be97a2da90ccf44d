import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launch } from '../support/cli.js';
import { scratch } from '../support/paths.js';
import { TUNED_ONLY } from '../support/system.js';
import { until } from '../support/until.js';

// Opening a FIFO takes its number at once, and then waits for the other end.
const HOST = `
const [tracked, fifo] = process.argv.slice(1);
const code = \`const { workerData: [tracked, fifo] } = require('node:worker_threads');
  const fs = require('node:fs');
  const fd = require(tracked).cOpener('int open(const char *, int)')(fifo, 0);
  fs.writeSync(1, String(fs.fstatSync(fd).isFIFO()));\`;
new (require('node:worker_threads').Worker)(code, { eval: true, workerData: [tracked, fifo] });
setTimeout(() => process.kill(process.pid, 'SIGKILL'), 50_000).unref();`;

test('a worker keeps what it opened if the limit on descriptors is lowered meanwhile', TUNED_ONLY, async () => {
  const fifo = join(scratch(), 'fifo');
  execFileSync('mkfifo', [fifo]);
  const tracked = require.resolve('../../src/os/unix/tracked.js');
  const { child, done } = launch(process.execPath, ['-e', HOST, tracked, fifo]);
  const waits = () => execFileSync('sh', ['-c', `cat /proc/${child.pid}/task/*/wchan; :`], { stdio: 'pipe' });
  await until('the worker to wait', () => /wait_for_partner|fifo_open/.test(String(waits())));
  execFileSync('prlimit', [`--pid=${child.pid}`, '--nofile=3:']);
  closeSync(openSync(fifo, constants.O_WRONLY));
  assert.equal((await done).stdout, 'true');
});
