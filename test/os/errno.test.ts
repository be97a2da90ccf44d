import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { cFunction, lastErrno } from '../../src/os/libc.js';
import { TUNED_ONLY } from '../support/system.js';

test("the runtime's own failed calls do not change the error of a C call", () => {
  assert.equal(cFunction('int close(int)')(-1), -1);
  assert.equal(existsSync('/no/such/file'), false);
  assert.equal(lastErrno(), 'EBADF');
});

test('in a worker, a process that has gone is no error to signal', TUNED_ONLY, async () => {
  const code = `const { parentPort, workerData } = require('node:worker_threads');
    // No pid is that large.
    parentPort.postMessage(require(workerData).signalProcess({ pid: 2 ** 30, startTime: 1 }, ['SIGCONT']));`;
  const worker = new Worker(code, { eval: true, workerData: require.resolve('../../src/os/linux/proc/pidfd.js') });
  assert.deepEqual(await once(worker, 'message'), [false]);
});
