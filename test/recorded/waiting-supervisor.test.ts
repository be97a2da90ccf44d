import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, readlinkSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ifPresent } from '../../src/os/system-error.js';
import { launch } from '../support/cli.js';
import { scratchWorkspace } from '../support/mcp.js';
import { CLI, fixture, LIBRARY, scratch } from '../support/paths.js';
import { childrenOf, commandLineOf, isAlive, isStopped, pidsMentioning } from '../support/processes.js';
import { gate, scratchRoot } from '../support/recorded.js';
import { TUNED_ONLY } from '../support/system.js';
import { until } from '../support/until.js';
import { BOUNDARIES, IS_ROOT, privateCgroup, publicCopy, writableCgroup } from '../support/users.js';

/** Other tests have such supervisors too, so each test's are known by the root among their variables. */
const waitingIn = (folder: string) =>
  pidsMentioning('(waiting)').filter((pid) => {
    try {
      const isOurs = readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`RUNHOLD_ARTIFACTS_DIR=${folder}/`);
      return isOurs && commandLineOf(pid).startsWith('runhold-supervisor');
    } catch {
      return false;
    }
  });

/** It has warmed up once its guardian is its only child. */
const warmOneIn = (folder: string): Promise<number> =>
  until('a waiting supervisor', () =>
    waitingIn(folder).find((pid) => childrenOf(pid).some((child) => commandLineOf(child)?.includes('guardian'))),
  );

function openHost(t, { prefix = [], library = LIBRARY, at = scratchRoot() } = {}) {
  const [file, ...args] = [...prefix, process.execPath, fixture('launching-host.cjs'), library, at.root];
  const { child, seen, done } = launch(file, args, at.withRoot({ input: null }));
  t.after(async () => {
    child.stdin.end();
    await done;
  });
  let asked = 0;
  async function evaluate(source: string) {
    child.stdin.write(`${source}\n`);
    const index = asked++;
    const answer = () => {
      assert.equal(seen.stderr, '');
      return seen.stdout.split('\n').slice(0, -1)[index];
    };
    return JSON.parse(await until(`the answer to ${source}`, answer));
  }
  const sh = (script: string) => evaluate(`sh(${JSON.stringify(script)})`);
  const primed = () => sh(':').then(() => warmOneIn(at.folder));
  return { at, child, done, evaluate, sh, primed };
}

test(
  'a later run of a library host goes to the supervisor that waited, which then is like any other',
  TUNED_ONLY,
  async (t) => {
    const { at, sh, primed } = openHost(t);
    const waiting = await primed();
    const run = await sh('readlink /proc/$PPID/fd/2; tr "\\0" " " </proc/$PPID/cmdline; exit 7');
    assert.deepEqual([run.supervisor, run.exitCode], [waiting, 7]);
    const [stderr, words] = run.text.trim().split('\n');
    assert.equal(stderr, at.file(run.id, 'local/console.log'));
    assert.match(words, new RegExp(`^runhold-supervisor .*supervisor.js ${run.id}$`));
    assert.notEqual(await warmOneIn(at.folder), waiting);
  },
);

test('an MCP server keeps one from its first run on, until it closes', TUNED_ONLY, async (t) => {
  const place = scratchWorkspace(t);
  const server = await place.serve();
  assert.deepEqual(waitingIn(place.folder), []);
  await server.call('run', { command: 'true' });
  const waiting = await warmOneIn(place.folder);
  const { runId } = await server.call('run', { command: 'true' });
  assert.equal(place.manifest(runId).supervisor.pid, waiting);
  const next = await warmOneIn(place.folder);
  await server.client.close();
  await until('its end', () => !isAlive(next));
});

test(
  'a command has what its caller has at that moment, whatever has changed since a supervisor began to wait',
  TUNED_ONLY,
  async (t) => {
    const { at, child, evaluate, sh, primed } = openHost(t);
    const tool = (file: string, ...args: string[]) => execFileSync(file, [...args, String(child.pid)]);
    const folder = join(at.folder, 'below');
    const enter = () => evaluate(`process.chdir(${JSON.stringify(folder)})`);
    const changes: [change: () => unknown, script: string, expected: RegExp][] = [
      [() => evaluate('process.env.LATER = "set"'), 'echo $LATER', /^set$/],
      [() => evaluate('delete process.env.LATER'), 'echo "[$LATER]"', /^\[\]$/],
      [() => evaluate('process.umask(0o027)'), 'umask', /^0027$/],
      [() => tool('prlimit', '--fsize=512000000', '--pid'), 'grep "file size" /proc/self/limits', /512000000/],
      [() => evaluate('require("os").setPriority(19)'), 'nice', /^19$/],
      [() => tool('ionice', '-c3', '-p'), 'ionice', /^idle$/],
      [() => writeFileSync(`/proc/${child.pid}/oom_score_adj`, '987'), 'cat /proc/self/oom_score_adj', /^987$/],
    ];
    if (IS_ROOT) changes.push([() => evaluate('process.setgroups([4321])'), 'id -G', /\b4321\b/]);
    // Two at a time would hide a change that goes unnoticed, and a miss at every launch would end the waiting.
    await primed();
    for (const [change, script, expected] of changes) {
      const stale = await warmOneIn(at.folder);
      await change();
      assert.match((await sh(script)).text.trim(), expected);
      await until('the end of the stale supervisor', () => !isAlive(stale));
      const fresh = await warmOneIn(at.folder);
      const again = await sh(script);
      assert.equal(again.supervisor, fresh);
      assert.match(again.text.trim(), expected);
    }
    const waiting = await warmOneIn(at.folder);
    mkdirSync(folder);
    await enter();
    const moved = await sh('pwd -P; readlink /proc/$PPID/cwd');
    assert.deepEqual([moved.supervisor, moved.text], [waiting, `${folder}\n${folder}\n`]);
    await warmOneIn(at.folder);
    renameSync(folder, `${folder}-old`);
    mkdirSync(folder);
    writeFileSync(join(folder, 'new'), '');
    await enter();
    assert.equal((await sh('ls')).text.trim(), 'new');
  },
);

test('it keeps no directory in use, which could then not be unmounted', TUNED_ONLY, async (t) => {
  const waiting = await openHost(t).primed();
  // As it warms up it has children that end at once.
  const directoryOf = (pid: number) => ifPresent(() => readlinkSync(`/proc/${pid}/cwd`));
  assert.equal(directoryOf(waiting), '/');
  for (const pid of childrenOf(waiting)) assert.equal(directoryOf(pid) ?? '/', '/');
});

for (const flags of [[], ['--record']]) {
  test(`a --detach of the command's own keeps none waiting beside "run ${flags}"`, TUNED_ONLY, async () => {
    const at = scratchRoot();
    const { wait, open } = gate();
    writeFileSync(join(at.folder, 'tool'), `#!/bin/sh\necho ready; ${wait}\n`, { mode: 0o755 });
    const { seen, done } = launch(process.execPath, [CLI, 'run', ...flags, './tool', '--detach'], at.withRoot());
    try {
      await until('the command', () => seen.stdout.includes('ready'));
      await until('no supervisor', () => waitingIn(at.folder).length === 0);
    } finally {
      open();
    }
    assert.equal((await done).code, 0);
  });
}

const AS_ROOT = { skip: TUNED_ONLY.skip || (!IS_ROOT && 'it needs root') };

test('a host that has given up root gets no supervisor that is still root', AS_ROOT, async (t) => {
  const { at, evaluate, primed } = openHost(t, { library: publicCopy().library });
  const stale = await primed();
  const root = join(scratch(0o700), 'runs');
  execFileSync('chown', ['65534', join(root, '..')]);
  chmodSync(at.folder, 0o755);
  await evaluate('process.setuid(65534)');
  const runs = `require(${JSON.stringify(publicCopy().library)}).openRuns({ root: ${JSON.stringify(root)} })`;
  const logs = `Promise.resolve(${runs}).then((runs) => runs.start('id', ['-u'])).then((run) => run.wait().then(() => run.logs()))`;
  assert.equal((await evaluate(logs)).text.trim(), '65534');
  await until('the end of the stale supervisor', () => !isAlive(stale));
});

test('a host that was moved to another cgroup has its runs there', {
  skip: !writableCgroup() && 'it needs a cgroup',
}, async (t) => {
  const { child, sh, primed, done } = openHost(t);
  const group = privateCgroup();
  try {
    await primed();
    writeFileSync(join(group.folder, 'cgroup.procs'), String(child.pid));
    assert.match((await sh('grep ^0:: /proc/self/cgroup')).text, new RegExp(`/test-${process.pid}-`));
  } finally {
    child.stdin.end();
    await done;
    await until('an empty group', group.isEmpty);
    group.remove();
  }
});

for (const signal of ['SIGKILL', 'SIGSTOP'] as const) {
  test(`a waiting supervisor that got ${signal} costs the next run nothing`, TUNED_ONLY, async (t) => {
    const { sh, primed } = openHost(t);
    const waiting = await primed();
    process.kill(waiting, signal);
    if (signal === 'SIGSTOP') await until('its stop', () => isStopped(waiting));
    assert.equal((await sh('exit 5')).exitCode, 5);
    await until('its end', () => !isAlive(waiting));
  });
}

for (const [how, end] of Object.entries<(host: ReturnType<typeof openHost>) => unknown>({
  'its host has nothing left to do': async ({ child, done }) => {
    child.stdin.end();
    assert.equal((await done).code, 0);
  },
  'its host is killed': ({ child }) => child.kill('SIGKILL'),
  'it has been idle': ({ evaluate }) => evaluate('longTimers.at(-1)()'),
})) {
  test(`it ends, with its guardian, when ${how}`, TUNED_ONLY, async (t) => {
    const host = openHost(t);
    const waiting = await host.primed();
    const helpers = childrenOf(waiting);
    await end(host);
    await until('their end', () => ![waiting, ...helpers].some(isAlive));
  });
}

test('a run that it has taken outlives the host', TUNED_ONLY, async (t) => {
  const { at, child, evaluate, primed, done } = openHost(t);
  const waiting = await primed();
  const { wait, open } = gate();
  await evaluate(`void sh(${JSON.stringify(`${wait}; exit 4`)})`);
  const runs = await at.open();
  const { runId } = await until('the run', async () =>
    (await runs.list()).runs.find((run) => run.supervisor?.pid === waiting),
  );
  child.kill('SIGKILL');
  await done;
  open();
  assert.equal((await runs.wait(runId)).exitCode, 4);
});

for (const boundary of BOUNDARIES) {
  test(`none waits inside a run, where it would be a member (${boundary})`, TUNED_ONLY, async (t) => {
    const at = scratchRoot();
    const report = join(at.folder, 'report.json');
    const prefix = [process.execPath, CLI, 'run', '--boundary', boundary, '--report', report, '--'];
    const { child, sh, evaluate, done } = openHost(t, { at, prefix });
    await sh(':');
    const { supervisor } = await sh(':');
    // Timers fire in order, so the library's has by then.
    await evaluate('new Promise((resolve) => setTimeout(resolve, 200))');
    assert.deepEqual(waitingIn(at.folder), []);
    await until('the end of the last supervisor', () => !isAlive(supervisor));
    child.stdin.end();
    await done;
    const { tree } = JSON.parse(readFileSync(report, 'utf8'));
    assert.deepEqual([tree.spared, tree.stopped], [[], []]);
  });
}

test('a program that wants one result starts one supervisor, however long the run takes', TUNED_ONLY, async (t) => {
  const { at, evaluate, child, done } = openHost(t);
  const { wait, open } = gate();
  await evaluate(`void sh(${JSON.stringify(wait)})`);
  const runs = await at.open();
  await until('the launch', async () => (await runs.list()).runs[0]?.receipt);
  await evaluate('new Promise((resolve) => setTimeout(resolve, 200))');
  child.stdin.end();
  assert.deepEqual(waitingIn(at.folder), []);
  open();
  assert.equal((await done).code, 0);
  assert.deepEqual(waitingIn(at.folder), []);
});
