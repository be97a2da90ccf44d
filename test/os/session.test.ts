import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { release } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { passedThrough, SessionIdGuard } from '../../src/os/portable/session/id-guard.js';
import { carriesMarker, isMarker } from '../../src/os/portable/session/marker.js';
import { launch } from '../support/cli.js';
import { hostCommand, launchHost } from '../support/host.js';
import { ESCAPES_SESSION, HOSTILE_TREES, hostileTree } from '../support/hostile-trees.js';
import { sh, startSh } from '../support/library.js';
import { CLI, fixture, LIBRARY, scratch } from '../support/paths.js';
import { endProcesses, isAlive, pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { TUNED_ONLY } from '../support/system.js';
import { until } from '../support/until.js';
import { IN_PID_NAMESPACE, publicCopy, USERS } from '../support/users.js';

/** Before Linux 6.14, pid_max is the whole machine's, and must be left alone. */
const HAS_OWN_PID_MAX = release().localeCompare('6.14', 'en', { numeric: true }) >= 0;
const SESSION = { boundary: 'session', grace: 200 };

for (const user of USERS) {
  describe(`session, as ${user.name}`, { concurrency: 4 }, () => {
    const host = (tree) => launchHost([...user.become, ...hostCommand('sh', tree.args, SESSION)]);
    const treeOf = (t, script, then) => {
      const tree = hostileTree(script, publicCopy().fixtures, then);
      t.after(tree.cleanUp);
      return tree;
    };

    for (const [name, script] of Object.entries(HOSTILE_TREES)) {
      test(name === ESCAPES_SESSION ? `cannot stop ${name}` : `leaves nothing of ${name}`, async (t) => {
        const tree = treeOf(t, script, 'exit');
        const report = await host(tree).report();
        assert.deepEqual([report.outcome, report.errors, report.tree.boundary], ['succeeded', [], 'session']);
        assert.equal(tree.hasSurvivors(), name === ESCAPES_SESSION);
      });
    }

    test('leaves nothing of a tree whose owner is killed', async (t) => {
      const tree = treeOf(t, `env -i sleep $1 & ${HOSTILE_TREES['setsid with a double fork']}`, 'stay');
      const { child, ready } = host(tree);
      await ready();
      child.kill('SIGKILL');
      await until('the guardian to stop the tree', () => !tree.hasSurvivors());
    });
  });
}

describe('the session boundary', { concurrency: 4 }, () => {
  const unique = (t) => {
    const seconds = uniqueSeconds();
    t.after(() => endProcesses(pidsMentioning(seconds)));
    return seconds;
  };

  test('finds one with no marker by its session, also when all that it knew there have gone', async (t) => {
    const seconds = unique(t);
    const { outcome } = await sh(`env -i sh -c 'sleep 0.1; sleep $0 &' $1 &`, SESSION, seconds);
    assert.deepEqual([outcome, pidsMentioning(seconds)], ['succeeded', []]);
  });

  test('finds one with no marker and a session of its own by its parent', async (t) => {
    const seconds = unique(t);
    const handle = await startSh(`env -i setsid sh -c 'echo ready; exec sleep $0' $1 & wait`, SESSION, seconds);
    handle.cancel();
    assert.deepEqual([(await handle.done).tree.empty, pidsMentioning(seconds)], [true, []]);
  });

  test("keeps an enclosing run's marker on a command that inherits nothing", async () => {
    const inner = `require(process.argv[1]).run('env', { boundary: 'session', inheritEnv: false }).then(({ stdout }) => console.log(stdout.text))`;
    const { stdout } = await sh('echo $RUNHOLD_TREES; "$@"', SESSION, process.execPath, '-e', inner, LIBRARY);
    assert.match(stdout.text, /^([0-9a-f,]+)\nRUNHOLD_TREES=\1,[0-9a-f]{24}\n\n$/);
  });

  test('leaves alone what an older server starts with the marker', async (t) => {
    const [seconds, request] = [unique(t), join(scratch(), 'request')];
    const serve = `mkfifo $1 $1.up; sleep 0.05; echo; read trees <$1; RUNHOLD_TREES=$trees sh -c 'echo >$1; exec sleep $0' $0 $1.up & wait`;
    const server = spawn('sh', ['-c', serve, seconds, request], { detached: true });
    await once(server.stdout, 'data');
    const { tree } = await sh('echo $RUNHOLD_TREES >$1; read _ <$1.up', SESSION, request);
    assert.deepEqual([tree.stopped, pidsMentioning(seconds).length], [[], 2]);
  });

  test("leaves alone a concurrent run and the host's own children", async (t) => {
    const script = '(setsid sleep $1 &); echo ready; sleep $1';
    const [first, second] = await Promise.all([1, 2].map(() => startSh(script, SESSION, unique(t))));
    const children = [false, true].map((detached) => spawn('sleep', [unique(t)], { detached, stdio: 'ignore' }).pid);
    first.cancel();
    await first.done;
    assert.deepEqual([...children, second.pid].map(isAlive), [true, true, true]);
    second.cancel();
    await second.done;
  });

  for (const way of ['wrap', 'turn'])
    test(`leaves alone a stranger whose session has the id that the command had, after a ${way} of the pids`, {
      skip: !IN_PID_NAMESPACE || (way === 'turn' && !HAS_OWN_PID_MAX),
    }, async () => {
      const [file, ...args] = [...IN_PID_NAMESPACE, 'sh', '-c', '"$@"; :', 'sh', process.execPath];
      const { stdout, stderr } = await launch(file, [...args, fixture('session-reuse.cjs'), LIBRARY, way]).done;
      assert.equal(stderr, '');
      assert.deepEqual(JSON.parse(stdout), { reused: true, strangerAlive: true, stopped: [], empty: false });
    });

  test('starts no process of its own to follow the pid counter', { skip: !IN_PID_NAMESPACE }, async () => {
    const script = `const { run } = require(process.argv[1]);
      const next = async () => Number((await run('sh', ['-c', 'echo $$'], { boundary: 'session' })).stdout.text);
      const leave = () => run('sh', ['-c', 'sleep 50 &'], { boundary: 'session' });
      leave().then(next).then(async (before) => console.log((await leave().then(next)) - before));`;
    // In there, only the shell, its sleep and the next shell take a pid.
    const [file, ...args] = [...IN_PID_NAMESPACE, 'sh', '-c', '"$@"; :', 'sh', process.execPath];
    assert.equal((await launch(file, [...args, '-e', script, LIBRARY]).done).stdout, '3\n');
  });

  test('collects orphans as PID 1', { skip: !IN_PID_NAMESPACE }, async () => {
    const script = 'pid=$(true & echo $!); while [ -e /proc/$pid ]; do sleep 0.01; done; exit 7';
    const [file, ...args] = [...IN_PID_NAMESPACE, process.execPath, CLI, 'run', '--boundary', 'session'];
    assert.equal((await launch(file, [...args, '--timeout', '30', '--', 'sh', '-c', script]).done).code, 7);
  });

  test('is what auto gives where no tag can be set', TUNED_ONLY, async () => {
    const lowered = ['bash', '-c', 'ulimit -x 1000 -m 100000000 -R 100000000; exec "$@"', 'bash'];
    const { outcome, tree } = await launchHost([...lowered, ...hostCommand('true', [])]).report();
    assert.deepEqual([outcome, tree.boundary], ['succeeded', 'session']);
  });
});

test('a marker counts only in its own variable, and only a whole one is looked for', () => {
  const marker = 'ab'.repeat(12);
  assert.ok(carriesMarker(Buffer.from(`A=1\0RUNHOLD_TREES=${'0'.repeat(24)},${marker}\0`), marker));
  assert.ok(!carriesMarker(Buffer.from(`SAVED=RUNHOLD_TREES=${marker}\0RUNHOLD_TREES=\0`), marker));
  assert.deepEqual([marker, '', 'ab', 'RUNHOLD_TREES=0123456789'].map(isMarker), [true, false, false, false]);
});

test('a session id is lost for good when the pid counter goes through it', () => {
  assert.deepEqual(
    [passedThrough(5, 9, 7), passedThrough(7, 9, 7), passedThrough(9, 3, 2), passedThrough(9, 3, 7)],
    [true, false, true, false],
  );
  assert.equal(passedThrough(9, 9, 7), false);
  const pids = [110, 30_000, 90, 120, 121];
  const guard = new SessionIdGuard(100, () => pids.shift());
  guard.renew(() => true);
  assert.deepEqual([guard.holds(), guard.holds(), guard.holds(), guard.holds()], [true, true, false, false]);
});

test('a sample of the pid counter does not count if the last member left the session meanwhile', () => {
  const guard = new SessionIdGuard(100, () => 110);
  guard.renew(() => false);
  assert.equal(guard.holds(), false);
  guard.renew(() => true);
  assert.equal(guard.holds(), true);
});
