// A census is read some time after it was taken. What a member did in between must not hide its children.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { now } from '../../src/base/clock.js';
import { setEntryFolder } from '../../src/os/host/installation.js';
import { procTable } from '../../src/os/linux/proc/table.js';
import { Owner } from '../../src/run/owner.js';
import { REPO, scratch } from '../support/paths.js';
import { endProcesses, isAlive, pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { TUNED_ONLY } from '../support/system.js';
import { until } from '../support/until.js';

setEntryFolder(join(REPO, 'dist'));

test('a daemon that forks and then drops its tag does not hide its child', TUNED_ONLY, async (t) => {
  const [cwd, seconds] = [scratch(), uniqueSeconds()];
  execFileSync('mkfifo', ['go'], { cwd });
  const daemon = `: >ready; read -t 50 <>go; sleep $0 & ulimit -S -x unlimited -m unlimited; echo $! >child; exec sleep $0`;
  const script = '(setsid bash -c "$1" $0 >/dev/null 2>&1 &); exec sleep $0';
  const owner = new Owner('sh', ['-c', script, seconds, daemon], { boundary: 'lineage', cwd });
  // More than a crowd, and more pids than a tree would try one by one.
  const crowd = Array.from({ length: 70 }, () => new Owner('sleep', [seconds], { boundary: 'lineage' }));
  t.after(async () => {
    endProcesses(pidsMentioning(seconds));
    await Promise.all([owner, ...crowd].map(({ done }) => done));
  });
  await until('the daemon', () => existsSync(join(cwd, 'ready')));

  const since = now();
  crowd[0].members(since);
  writeFileSync(join(cwd, 'go'), '\n');
  let child = 0;
  while (child === 0 && now() - since < 30_000) {
    if (existsSync(join(cwd, 'child'))) child = Number(readFileSync(join(cwd, 'child'), 'utf8'));
  }
  assert.ok(owner.members(since).some(({ pid }) => pid === child));
});

test('a stranger whose marks cannot be read does not cost each tree a census', TUNED_ONLY, async (t) => {
  const seconds = uniqueSeconds();
  const crowd = Array.from({ length: 140 }, () => new Owner('sleep', [seconds], { boundary: 'session' }));
  spawn('/bin/sleep', [seconds], { env: {}, stdio: 'ignore' });
  t.after(async () => {
    endProcesses(pidsMentioning(seconds));
    await Promise.all(crowd.map(({ done }) => done));
  });
  const sweep = t.mock.method(procTable, 'sweep');
  const since = now();
  const sizes = crowd.slice(0, 70).map((owner) => owner.members(since).length);
  assert.deepEqual(new Set(sizes), new Set([1]));
  assert.ok(sweep.mock.callCount() > 0 && sweep.mock.callCount() < 35, `${sweep.mock.callCount()} sweeps`);
});

test('such a stranger does not let a cancellation take the place of a result', TUNED_ONLY, async (t) => {
  const [seconds, leftover] = [uniqueSeconds(), uniqueSeconds()];
  const crowd = Array.from({ length: 20 }, () => new Owner('sleep', [seconds], { boundary: 'session' }));
  const owner = new Owner('sh', ['-c', 'sleep $0 &', leftover], { boundary: 'session', leftovers: 'wait' });
  t.after(async () => {
    endProcesses([seconds, leftover].flatMap(pidsMentioning));
    await Promise.all(crowd.map(({ done }) => done));
  });
  await until(
    'the leftover alone',
    () =>
      owner
        .members()
        .map(({ name }) => name)
        .join() === 'sleep',
  );
  // The host is busy from here on.
  const [{ pid }] = owner.members();
  owner.isRunning();
  spawn('/bin/sleep', [seconds], { env: {}, stdio: 'ignore' });
  process.kill(pid);
  for (const began = now(); isAlive(pid) && now() - began < 30_000; );
  owner.cancel('user_request');
  assert.equal((await owner.done).outcome, 'succeeded');
});
