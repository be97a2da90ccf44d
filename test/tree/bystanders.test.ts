import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { launch } from '../support/cli.js';
import { sh, startSh } from '../support/library.js';
import { CLI, fixture, LIBRARY, scratch } from '../support/paths.js';
import { endProcesses, isAlive, pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { IS_LINUX, PLAIN_BOUNDARY } from '../support/system.js';
import { until } from '../support/until.js';
import { BOUNDARIES, IN_PID_NAMESPACE } from '../support/users.js';

const LEAVES_A_DAEMON = '(setsid sleep $1 &); echo ready; sleep $1';

test('a concurrent run is left alone', async () => {
  const [mine, theirs] = [uniqueSeconds(), uniqueSeconds()];
  const first = await startSh(LEAVES_A_DAEMON, {}, mine);
  const second = await startSh(LEAVES_A_DAEMON, {}, theirs);
  await until('both sleepers', () => pidsMentioning(`sleep\0${theirs}`).length === 2);
  first.cancel();
  await first.done;
  assert.deepEqual(pidsMentioning(mine), []);
  assert.equal(pidsMentioning(`sleep\0${theirs}`).length, 2);
  assert.equal(second.phase, 'running');
  second.cancel();
  await second.done;
});

test("the host's own children are left alone, detached or not, and the host is never tagged", async (t) => {
  const limits = () => IS_LINUX && readFileSync('/proc/self/limits', 'utf8');
  const before = limits();
  const handle = await startSh(LEAVES_A_DAEMON, {}, uniqueSeconds());
  const children = [false, true].map((detached) => spawn('sleep', ['50'], { detached, stdio: 'ignore' }).pid);
  t.after(() => endProcesses(children));
  handle.cancel();
  const { tree } = await handle.done;
  assert.deepEqual(children.map(isAlive), [true, true]);
  assert.ok(tree.stopped.every(({ pid }) => !children.includes(pid)));
  assert.equal(limits(), before);
});

test('children that a worker thread starts in the middle of our launches are left alone', async (t) => {
  const seconds = uniqueSeconds();
  t.after(() => endProcesses(pidsMentioning(seconds)));
  const worker = new Worker(fixture('worker-spawner.cjs'), { workerData: { count: 150, seconds } });
  let pids;
  once(worker, 'message').then(([started]) => {
    pids = started;
  });
  while (pids === undefined) assert.deepEqual((await sh('exit 0')).tree.stopped, []);
  const alive = pidsMentioning(seconds);
  assert.equal(pids.filter((pid) => alive.includes(pid)).length, 150);
});

test('the background jobs of a shell that became runhold are left alone, with their orphans', async (t) => {
  const seconds = uniqueSeconds();
  t.after(() => endProcesses(pidsMentioning(seconds)));
  // The job waits for the command to start, then leaves an orphan, which runhold adopts while the command still runs.
  const script = `cd "$(mktemp -d)"; mkfifo go gone
    (read _ <go; (setsid sleep $1 &); echo >gone; exec sleep $1) >/dev/null 2>&1 &
    exec "$2" "$3" run --boundary ${PLAIN_BOUNDARY} -- sh -c 'echo >go; read _ <gone; rm -r "$PWD"'`;
  const { code, stderr } = await launch('sh', ['-c', script, 'sh', seconds, process.execPath, CLI]).done;
  assert.deepEqual([code, stderr], [0, '']);
  assert.equal(pidsMentioning(seconds).length, 2);
});

test('a sweep visits a process that has taken the pid of one that it listed', {
  skip: !IN_PID_NAMESPACE,
}, async () => {
  const sweep = require.resolve('../../src/os/linux/lineage/sweep.js');
  const [file, ...args] = [...IN_PID_NAMESPACE, process.execPath, fixture('reuse-in-sweep.cjs'), sweep, scratch()];
  const { stdout, stderr } = await launch(file, args).done;
  assert.deepEqual([stderr, JSON.parse(stdout)], ['', { reused: true, conclusive: true, visits: 2 }]);
});

test('a reused pid or session id is left alone, and a member with a wrapped pid is found', {
  skip: !IN_PID_NAMESPACE,
}, async () => {
  const [file, ...args] = [...IN_PID_NAMESPACE, process.execPath, fixture('pid-reuse.cjs'), LIBRARY];
  const { stdout, stderr } = await launch(file, args).done;
  assert.equal(stderr, '');
  assert.deepEqual(JSON.parse(stdout), { reused: true, wrapped: true, alive: [false, true, true], stopped: [true] });
});

/** What the fixture printed. A shell is PID 1, to collect orphans while the host is busy. */
async function withOwnPids(name: string, ...words: string[]) {
  const [file, ...args] = [...IN_PID_NAMESPACE, 'sh', '-c', '"$@"; :', 'sh', process.execPath, fixture(name), ...words];
  const { stdout, stderr } = await launch(file, args).done;
  assert.equal(stderr, '');
  return JSON.parse(stdout);
}

const OWN_PIDS = { skip: !IN_PID_NAMESPACE };

test(
  'with SIGCHLD ignored, one that has only the session to show is not stopped, and nothing is claimed',
  OWN_PIDS,
  async () => {
    assert.deepEqual(await withOwnPids('ignores-sigchld.cjs', LIBRARY), { stopped: [], empty: false });
  },
);

for (const kind of new Set([...BOUNDARIES, 'session'])) {
  for (const taken of ['member', 'command']) {
    test(
      `on ${kind}, a stranger who takes a ${taken}'s pid in the middle of a look is no member`,
      OWN_PIDS,
      async () => {
        const seen = await withOwnPids(
          'reuse-in-look.cjs',
          require.resolve('../../src/tree/boundaries.js'),
          kind,
          taken,
        );
        assert.deepEqual(seen, { reused: true, strangers: [] });
      },
    );
  }

  test(`on ${kind}, nor is one who takes the pid of a command that other code has collected`, OWN_PIDS, async () => {
    const seen = await withOwnPids('collected-by-host.cjs', LIBRARY, kind);
    assert.deepEqual(seen, { reused: true, stopped: [], strangerAlive: true });
  });
}
