import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { platform } from '../../src/os/platform.js';
import { launch } from '../support/cli.js';
import { fixture, LIBRARY } from '../support/paths.js';
import { endProcesses, isAlive, uniqueSeconds } from '../support/processes.js';
import { gate, killWithGuardian, scratchRoot } from '../support/recorded.js';
import { IS_LINUX, PLAIN_BOUNDARY } from '../support/system.js';
import { until } from '../support/until.js';

const pick = ({ state, stopReason, teardown, exitCode, outcome }) => [state, stopReason, teardown, exitCode, outcome];
const REAPED = ['abandoned', 'crashed', 'reaped', 4, null];

function cgroupsOf(id: string) {
  if (!IS_LINUX) return [];
  const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync('/proc/mounts', 'utf8'))?.[1];
  const own = /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];
  return mount && own ? readdirSync(join(mount, own)).filter((name) => name.includes(id)) : [];
}

test('when a supervisor is killed its guardian stops the tree, and waiters and followers hear of it', async () => {
  const at = scratchRoot();
  const { id, tree, supervisor } = await at.sleeper();
  const readers = [
    ['wait', id],
    ['logs', id, '--follow'],
    ['events', id, '--follow'],
  ].map((args) => at.runhold(args));
  process.kill(supervisor, 'SIGKILL');
  const results = await Promise.all(readers);
  assert.deepEqual(
    results.map(({ code }) => code),
    [4, 0, 0],
  );
  assert.match(results[0].stderr, /supervisor died/);
  await until('the guardian', () => tree().length === 0);
  assert.deepEqual([(await at.json(['status', id])).state, at.manifest(id).state], ['crashed', 'running']);
});

for (const boundary of ['auto', PLAIN_BOUNDARY]) {
  test(`when both die, reap stops the tree and invents no outcome (${boundary})`, async () => {
    const at = scratchRoot();
    const bystander = await at.bystander(['--boundary', boundary]);
    const { id, tree, supervisor } = await at.sleeper(['--boundary', boundary]);
    await killWithGuardian(supervisor);
    const before = readFileSync(at.file(id, 'run.json'), 'utf8');
    assert.equal((await at.json(['reap', '--dry-run'])).reaped[0].stopped.length, 2);
    assert.deepEqual([tree().length, readFileSync(at.file(id, 'run.json'), 'utf8')], [2, before]);

    const results = await Promise.all([1, 2, 3].map(() => at.json(['reap'])));
    assert.deepEqual(
      results.flatMap(({ reaped }) => reaped.map(({ runId }) => runId)),
      [id],
    );
    assert.deepEqual([pick(at.manifest(id)), tree(), cgroupsOf(id)], [REAPED, [], []]);
    assert.equal(at.manifest(id).seq, JSON.parse(before).seq + 1);
    assert.deepEqual([at.events(id).at(-1).type, at.events(id).at(-1).verdict], ['run-completed', null]);
    assert.equal((await at.runhold(['wait', id])).code, 4);
    assert.equal(bystander.tree().length, 2);
    await at.runhold(['cancel', bystander.id, '--wait']);
  });
}

test('a reaper that is short of descriptors does not call a whole log unwritten', async () => {
  const at = scratchRoot();
  const { id, supervisor } = await at.sleeper(['--boundary', PLAIN_BOUNDARY], 'echo out; echo err >&2');
  await until('the log', async () => /out/.test((await at.runhold(['logs', id])).stdout));
  await killWithGuardian(supervisor);
  const args = [
    '-c',
    'ulimit -n 200; exec "$@"',
    'sh',
    process.execPath,
    fixture('starved-reaper.cjs'),
    LIBRARY,
    at.root,
  ];
  const failures = Number(execFileSync('sh', args, { encoding: 'utf8' }));
  assert.deepEqual([failures > 0, pick(at.manifest(id)), at.manifest(id).unwritten], [true, REAPED, []]);
});

test('a reaper at work does not make a dead run look alive, and a launch reaps its root', async () => {
  const at = scratchRoot();
  const { id, tree, supervisor } = await at.sleeper(['--grace', '1s'], "trap '' TERM");
  await killWithGuardian(supervisor);
  const runs = await at.open();
  await at.detach(['--', 'true']);
  const seen = new Set();
  await until('the reaper', async () => seen.add((await runs.status(id)).state).has('abandoned'));
  seen.delete('crashed');
  assert.deepEqual([[...seen], tree()], [['abandoned'], []]);
});

test('reap signals nothing for another boot, nor for a copy of a live run', async () => {
  const at = scratchRoot();
  const live = await at.bystander();
  const { id, tree, supervisor } = await at.sleeper(['--boundary', PLAIN_BOUNDARY]);
  await killWithGuardian(supervisor);
  const ledger = at.file(id, 'local/trees.jsonl');
  writeFileSync(ledger, readFileSync(ledger, 'utf8').replaceAll(at.manifest(id).supervisor.bootId, 'another-boot'));
  cpSync(join(at.root, live.id), join(at.root, 'copied-run'), { recursive: true });
  assert.equal((await at.json(['reap'])).reaped.length, 2);
  assert.deepEqual([tree().length, live.tree().length], [2, 2]);
  endProcesses(tree());
  await at.runhold(['cancel', live.id, '--wait']);
});

test('a directory without a manifest is abandoned as not started, unless it is none of ours', async () => {
  const at = scratchRoot();
  mkdirSync(join(at.root, 'never-started'), { recursive: true, mode: 0o700 });
  mkdirSync(join(at.root, 'screenshots/monday'), { recursive: true });
  assert.equal((await at.runhold(['reap'])).code, 0);
  assert.deepEqual(pick(at.manifest('never-started')), ['abandoned', 'not-started', 'confirmed', 4, null]);
  assert.deepEqual(readdirSync(join(at.root, 'screenshots')), ['monday']);
});

test('cancel --force ends a stopped supervisor and its tree, and trusts no manifest', async () => {
  const at = scratchRoot();
  const bystander = launch('sleep', [uniqueSeconds()]).child;
  const wedged = await at.sleeper(['--grace', '0']);
  const forged = await at.sleeper(['--grace', '0']);
  for (const { supervisor } of [wedged, forged]) process.kill(supervisor, 'SIGSTOP');
  try {
    const { startTime } = platform.inspect(bystander.pid);
    at.edit(forged.id, { supervisor: { ...at.manifest(forged.id).supervisor, pid: bystander.pid, startTime } });
    const began = performance.now();
    const [forced, refused] = await Promise.all(
      [wedged, forged].map(({ id }) => at.runhold(['cancel', id, '--force'])),
    );
    assert.ok(performance.now() - began >= 6000);
    assert.deepEqual([forced.code, pick(at.manifest(wedged.id)), wedged.tree()], [0, REAPED, []]);
    assert.deepEqual([isAlive(wedged.supervisor), refused.code, isAlive(bystander.pid)], [false, 2, true]);
  } finally {
    for (const { supervisor } of [wedged, forged]) if (isAlive(supervisor)) process.kill(supervisor, 'SIGCONT');
    bystander.kill();
  }
  assert.equal((await at.runhold(['wait', forged.id])).code, 130);
});

test('a supervisor whose directory was removed never writes to a new run of the same id', async () => {
  const at = scratchRoot();
  const { wait, open } = gate();
  await at.detach(['--run-id', 'reused-id', '--', 'sh', '-c', `${wait}; exit 9`]);
  const { pid } = at.manifest('reused-id').supervisor;
  rmSync(at.root, { recursive: true });
  await at.runhold(['run', '--run-id', 'reused-id', '--', 'true']);
  const before = await at.json(['status', 'reused-id']);
  open();
  await until('the first supervisor to end', () => !isAlive(pid));
  assert.deepEqual(await at.json(['status', 'reused-id']), before);
});

test('a foreground run whose result cannot be recorded says so, and exits as `wait` does', async () => {
  const at = scratchRoot();
  const { wait, open } = gate();
  const { done } = at.launch(['run', '--run-id', 'blocked-run', '--grace', '0', '--', 'sh', '-c', wait]);
  await until('the launch', () => existsSync(at.file('blocked-run', 'run.json')) && at.manifest('blocked-run').receipt);
  rmSync(at.file('blocked-run', 'local/final.tmp'));
  mkdirSync(at.file('blocked-run', 'local/final.tmp'));
  open();
  const { code, stderr } = await done;
  assert.match(stderr, /the result \(exit code 0\) could not be recorded/);
  assert.deepEqual([code, (await at.runhold(['wait', 'blocked-run'])).code], [4, 4]);
  rmSync(at.file('blocked-run', 'local/final.tmp'), { recursive: true });
  await at.runhold(['reap']);
  assert.deepEqual(pick(at.manifest('blocked-run')), REAPED);
});

test('a failed manifest write and an unwritable report stop nothing', async () => {
  const at = scratchRoot();
  const { id, tree } = await at.sleeper(['--grace', '200ms'], "trap '' TERM");
  for (const name of ['local/next.tmp', 'local/report.json']) mkdirSync(at.file(id, name));
  const { exitCode, unwritten, files } = await at.json(['cancel', id, '--wait']);
  assert.deepEqual(
    [exitCode, unwritten, files.includes('local/report.json'), tree()],
    [130, ['local/report.json'], false, []],
  );
  assert.match(readFileSync(at.file(id, 'local/console.log'), 'utf8'), /manifest could not be updated/);
});
