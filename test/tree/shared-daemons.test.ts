import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { matchesEntry } from '../../src/tree/sparing/list.js';
import { cli } from '../support/cli.js';
import { runhold, sh, startSh } from '../support/library.js';
import { scratch } from '../support/paths.js';
import { endProcesses, pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { killWithGuardian, scratchRoot } from '../support/recorded.js';
import { IS_LINUX } from '../support/system.js';
import { NEEDS_TMUX, privateTmux } from '../support/tmux.js';
import { until } from '../support/until.js';
import { BOUNDARIES } from '../support/users.js';

const names = (processes) => processes.map(({ name }) => name).sort();
const sleepers = (seconds: string) => pidsMentioning(`sleep\0${seconds}`).filter((pid) => isSleep(pid));
const isSleep = (pid: number) => /sleep$/.test(String(spawnSync('ps', ['-o', 'comm=', '-p', `${pid}`]).stdout).trim());

/** Seconds for a `sleep` that is ended with the test. */
function secondsFor(t) {
  const seconds = uniqueSeconds();
  t.after(() => endProcesses(pidsMentioning(seconds)));
  return seconds;
}

/** A shell under another name. */
function shellNamed(name: string) {
  const path = join(scratch(), name);
  copyFileSync('/bin/sh', path);
  return path;
}

const QUIET = '</dev/null >/dev/null 2>&1';
const DETACHED_JOBS = (seconds: string) =>
  [
    `setsid -f sleep ${seconds} ${QUIET}`,
    `nohup sleep ${seconds} ${QUIET} & exit`,
    `env -i setsid -f sleep ${seconds} ${QUIET}`,
    `env -u TMUX setsid -f sh -c 'sleep ${seconds} &' ${QUIET}`,
  ].map((job) => `trap '' HUP; ${job}`);

async function startJobs(tmux, seconds: string) {
  const jobs = DETACHED_JOBS(seconds);
  for (const job of jobs) assert.equal(tmux.call('new-session', '-d', 'sh', '-c', job).status, 0);
  await until(
    'the jobs to leave their windows',
    () => sleepers(seconds).length === jobs.length && tmux.sessions() === 1,
  );
  return sleepers(seconds);
}

for (const boundary of new Set([...BOUNDARIES, 'session'])) {
  describe(`shared daemons on ${boundary}`, { skip: !IS_LINUX }, () => {
    test("jobs that detach from another session of the run's tmux outlive a cancel", NEEDS_TMUX, async (t) => {
      const [tmux, theirs, ours] = [privateTmux(t), secondsFor(t), secondsFor(t)];
      const script = `${tmux.text} new-session -d sleep 50; trap '' TERM; setsid -f sleep ${ours} ${QUIET}; echo ready; sleep 50`;
      const handle = await startSh(script, { boundary, grace: 100 });
      const jobs = await startJobs(tmux, theirs);
      await until("the run's own daemon", () => sleepers(ours).length === 1);
      handle.cancel();
      const { tree } = await handle.done;
      assert.deepEqual([tree.empty, sleepers(theirs), sleepers(ours)], [true, jobs, []]);
      assert.ok(tree.spared.some(({ pid }) => pid === jobs[0]));
    });

    test('and a reaper', NEEDS_TMUX, async (t) => {
      const [runs, tmux, theirs] = [scratchRoot(), privateTmux(t), secondsFor(t)];
      const run = await runs.sleeper(['--boundary', boundary], `${tmux.text} new-session -d sleep 50`);
      const jobs = await startJobs(tmux, theirs);
      await killWithGuardian(run.supervisor);
      assert.equal((await runs.runhold(['reap'])).code, 0);
      assert.deepEqual([sleepers(theirs), run.tree()], [jobs, []]);
    });

    test('also when tmux has ended since', NEEDS_TMUX, async (t) => {
      const [tmux, theirs] = [privateTmux(t), secondsFor(t)];
      const handle = await startSh(`${tmux.text} new-session -d sleep 50; echo ready; sleep 50`, { boundary });
      tmux.call('new-session', '-d', 'sh', '-c', DETACHED_JOBS(theirs)[0]);
      await until('the job', () => sleepers(theirs).length === 1);
      tmux.call('kill-server');
      await until('tmux to end', () => pidsMentioning(tmux.socket).length === 1);
      handle.cancel();
      assert.deepEqual([names((await handle.done).tree.spared), sleepers(theirs).length], [['sleep'], 1]);
    });

    test('a run that was itself started in tmux keeps its daemons', async (t) => {
      const seconds = secondsFor(t);
      const env = { TMUX: '/tmp/tmux-0/default,4194000,0' };
      const { tree } = await sh(`setsid -f sleep ${seconds} ${QUIET}`, { boundary, env });
      assert.deepEqual([tree.spared, sleepers(seconds)], [[], []]);
    });

    test("an orphan younger than a listed daemon is spared, unless it is provably the run's", async (t) => {
      const [older, theirs, attached, daemon] = [secondsFor(t), secondsFor(t), secondsFor(t), secondsFor(t)];
      const script = `cd ${scratch()}; mkfifo up; setsid -f sleep ${older} ${QUIET}
        setsid -f ${shellNamed('shared')} -c 'setsid -f sleep ${theirs}; echo >up; sleep ${daemon}; :' ${QUIET}
        read _ <up; (sleep ${attached} ${QUIET} &)`;
      await sh(script, { boundary, spare: ['shared'] });
      assert.deepEqual(
        [older, theirs, attached].map((seconds) => sleepers(seconds).length),
        [0, 1, 0],
      );
    });

    test('an agent starts no orphans, and so shelters none', async (t) => {
      const [ours, agent] = [secondsFor(t), secondsFor(t)];
      const script = `setsid -f ${shellNamed('ssh-agent')} -c 'sleep ${agent}; :' ${QUIET}; setsid -f sleep ${ours} ${QUIET}`;
      await sh(script, { boundary });
      assert.deepEqual([sleepers(agent).length, sleepers(ours)], [1, []]);
    });

    test('a job of a shell with job control is no daemon, even once the shell has gone', async (t) => {
      const seconds = secondsFor(t);
      const job = `${shellNamed('shared')} -c 'trap "" TERM; echo ready; sleep ${seconds}; :'`;
      const handle = await startSh(`exec bash -c 'set -m; "$@"; exit' bash ${job}`, {
        boundary,
        spare: ['shared'],
        grace: 200,
      });
      handle.cancel();
      assert.deepEqual([(await handle.done).tree.spared, pidsMentioning(seconds)], [[], []]);
    });

    test('a build server that never detaches is spared', async (t) => {
      const seconds = secondsFor(t);
      const server = `${shellNamed('dotnet')} -c 'echo ready; sleep ${seconds}; :' /sdk/Roslyn/bincore/VBCSCompiler.dll`;
      const handle = await startSh(`${server} & wait`, { boundary });
      await until('its child', () => sleepers(seconds).length === 1);
      handle.cancel();
      assert.deepEqual(names((await handle.done).tree.spared), ['dotnet', 'sleep']);
    });

    test("so is git's cache of credentials", async (t) => {
      const cache = ['credential-cache', '--timeout=50', `--socket=${join(scratch(), 'own', 'socket')}`];
      t.after(() => spawnSync('git', [...cache, 'exit']));
      const host = 'protocol=https\nhost=example.invalid\n';
      await runhold.run('git', [...cache, 'store'], { boundary, input: `${host}username=a\npassword=b\n` });
      assert.match(String(spawnSync('git', [...cache, 'get'], { input: host }).stdout), /^password=b$/m);
    });

    test('a browser that was opened is spared, and one that is driven or waited for is not', async (t) => {
      const [browser, opener] = [shellNamed('chromium'), shellNamed('xdg-open')];
      const [opened, driven, awaited] = [secondsFor(t), secondsFor(t), secondsFor(t)];
      const open = (seconds: string, flags = '') => `${browser} -c 'sleep ${seconds}; :' sh ${flags}`;
      const script = `${opener} -c '"$@"; :' sh ${open(opened)} & setsid ${open(driven, '--remote-debugging-pipe')} &
        echo ready; ${open(awaited)}; :`;
      const handle = await startSh(script, { boundary });
      const counts = () => [opened, driven, awaited].map((seconds) => sleepers(seconds).length);
      await until('the browsers', () => !counts().includes(0));
      handle.cancel();
      await handle.done;
      assert.deepEqual(counts(), [1, 0, 0]);
    });
  });
}

test('--spare adds to the default list, and --no-spare empties it first', { skip: !IS_LINUX }, async (t) => {
  const folder = scratch();
  mkdirSync(join(folder, 'lib'));
  writeFileSync(join(folder, 'lib/start.js'), 'setTimeout(() => {}, 50000)');
  const cases = [
    [['--spare', 'node start.js'], 1, 1],
    [['--spare', 'node lib/start.js', '--no-spare'], 0, 1],
    [['--no-spare', '--spare', 'node start.js'], 0, 1],
    [['--no-spare', '--spare', 'node art.js'], 0, 0],
    [['--no-spare'], 0, 0],
  ] as const;
  for (const [flags, ...alive] of cases) {
    const [agent, mine] = [secondsFor(t), secondsFor(t)];
    const script = `setsid -f ${shellNamed('ssh-agent')} -c 'sleep ${agent}; :' ${QUIET}
      setsid -f '${process.execPath}' ${folder}/lib/start.js ${mine} ${QUIET}`;
    assert.equal((await cli(['run', ...flags, '--', 'sh', '-c', script])).code, 0);
    assert.deepEqual([sleepers(agent).length, pidsMentioning(mine).length], alive, flags.join(' '));
  }
});

test('the default list knows each daemon from its clients', () => {
  const isListed = ([name, line]: string[]) =>
    runhold.DEFAULT_SPARE.some((entry) => matchesEntry(entry, name, line.split('|')));
  const daemons = [
    ['tmux: server', 'tmux|new|-d|-s|client'],
    ['node', '/usr/bin/node|/app/node_modules/nx/dist/src/daemon/server/start.js'],
    ['node', 'node|C:\\app\\node_modules\\nx\\src\\daemon\\server\\start.js'],
    ['turbo', '/app/bin/turbo|--skip-infer|daemon'],
    ['adb', 'adb|-L|tcp:5037|fork-server|server|--reply-fd|4'],
    ['PM2 v7.0.4: God', 'PM2 v7.0.4: God Daemon (/home/u/.pm2)'],
    ['eslint_d - app', 'eslint_d - app'],
    ['bundle', 'rubocop --server /app'],
    ['dotnet', 'dotnet|/sdk/MSBuild.dll|/nologo|/nodemode:1|/nodeReuse:true|/low:false'],
    ['java', 'bazel(test)|-jar|A-server.jar'],
    ['firefox-esr', 'firefox-esr|http://localhost:3000/?profile=1'],
  ];
  const others = [
    ['tmux: client', 'tmux|attach'],
    ['node', 'node|/app/server/start.js'],
    ['turbo', 'turbo|run|build'],
    ['adb', 'adb|logcat'],
    ['bazel', '/usr/bin/bazel|--batch|build|//...'],
    ['git', 'git|daemon|/srv/gc'],
    ['dotnet', 'dotnet|/sdk/MSBuild.dll|/nodemode:1|/nodeReuse:false'],
    ['chrome', '/opt/chrome --headless=new about:blank'],
    ['chrome', '/opt/chrome|--type=zygote'],
    ['chrome', ''],
    ['firefox', 'firefox|-profile|/tmp/rust_mozprofile'],
  ];
  assert.deepEqual([daemons.filter((each) => !isListed(each)), others.filter(isListed)], [[], []]);
});
