// With many trees in one host, they share their readings of the process table, and take turns at being stopped.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { after, before, describe, test } from 'node:test';
import { ESCAPES_SESSION, HOSTILE_TREES, hostileTree } from '../support/hostile-trees.js';
import { runhold, startSh } from '../support/library.js';
import { endProcesses, isAlive, pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { PLAIN_BOUNDARY, TUNED_ONLY } from '../support/system.js';
import { publicCopy } from '../support/users.js';

/** More than a crowd, and more pids than a tree would try one by one. */
const COUNT = 70;
const many = <T>(make: () => T) => Array.from({ length: COUNT }, make);

function cancelAll(handles) {
  for (const handle of handles) handle.cancel();
  return Promise.all(handles.map(({ done }) => done));
}

for (const boundary of new Set([PLAIN_BOUNDARY, 'session'])) {
  describe(`in a crowd on ${boundary}`, () => {
    const options = { boundary, grace: 200 };
    const sleeper = () => runhold.start('sleep', ['55'], options);
    let crowd = [];
    before(() => {
      crowd = many(sleeper);
    });
    after(() => cancelAll(crowd));

    test('nothing is left of hostile trees, and every bystander is', async (t) => {
      const trees = Object.entries(HOSTILE_TREES)
        .filter(([name]) => boundary !== 'session' || name !== ESCAPES_SESSION)
        .map(([name, script]) => ({ name, ...hostileTree(script, publicCopy().fixtures, 'stay') }));
      const seconds = uniqueSeconds();
      t.after(() => {
        for (const tree of trees) tree.cleanUp();
        endProcesses(pidsMentioning(seconds));
      });
      const handles = await Promise.all(trees.map(({ args }) => startSh(args[1], options, ...args.slice(3))));
      const strangers = [false, true].map((detached) => spawn('sleep', [seconds], { detached, stdio: 'ignore' }).pid);
      const reports = await cancelAll([...handles, ...many(sleeper)]);
      assert.deepEqual(
        reports.filter(({ tree }) => !tree.empty),
        [],
      );
      assert.deepEqual(
        trees.filter((tree) => tree.hasSurvivors()).map(({ name }) => name),
        [],
      );
      assert.ok([...strangers, ...crowd.map(({ pid }) => pid)].every(isAlive));
    });

    test('each tree stops its own members, even those that ignore the signal', async () => {
      const script = `trap '' TERM; (setsid sleep 55 & echo $!); echo $$ ready; exec sleep 55`;
      const reports = await cancelAll(await Promise.all(many(() => startSh(script, options))));
      for (const { stdout, tree } of reports) {
        assert.deepEqual(tree.stopped.map(({ pid }) => String(pid)).sort(), stdout.text.match(/\d+/g).sort());
      }
    });

    test('a daemon that was forked just before its command ended is found', async (t) => {
      const seconds = uniqueSeconds();
      t.after(() => endProcesses(pidsMentioning(seconds)));
      const script = 'sleep 0.3; setsid sleep $0 <&- >&- 2>&- &';
      const reports = await Promise.all(many(() => runhold.run('sh', ['-c', script, seconds], options)));
      assert.deepEqual([reports.map(({ tree }) => tree.stopped.length), pidsMentioning(seconds)], [many(() => 1), []]);
    });

    test('a daemon with no mark is found by the output that it holds', TUNED_ONLY, async (t) => {
      const seconds = uniqueSeconds();
      t.after(() => endProcesses(pidsMentioning(seconds)));
      const unmarked =
        'ulimit -x unlimited -m unlimited -R unlimited; for fd in $(ls /dev/fd); do ((fd > 2)) && eval "exec $fd>&-"; done';
      const daemon = `${unmarked}; exec env -i sh -c 'echo ready; exec sleep $0' $0`;
      const handle = await startSh('(setsid bash -c "$2" $1 &); exec sleep 55', options, seconds, daemon);
      const reports = await cancelAll([handle, ...many(sleeper)]);
      assert.deepEqual([reports[0].tree.stopped.length, pidsMentioning(seconds)], [2, []]);
    });
  });
}
