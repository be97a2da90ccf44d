import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { runRef } from '../../src/store/root/layout.js';
import { takeRunLock } from '../../src/store/root/locks.js';
import { findRoot } from '../../src/store/root/root.js';
import { CLI, LIBRARY } from '../support/paths.js';
import { pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { killWithGuardian, scratchRoot } from '../support/recorded.js';
import { until } from '../support/until.js';

const ID = 'first-batch';

/** Each job notes its start in a file that runhold knows nothing of, and then runs `rest` until `mend` is called. */
function witnessed(rest: string, flags: string[] = []) {
  const root = scratchRoot();
  const path = join(root.folder, 'starts');
  const script = `echo {} >>starts; [ -e mended ] || case {} in ${rest} esac`;
  return {
    ...root,
    args: ['each', '-j1', '--run-id', ID, ...flags, '--shell', '--', script],
    starts: () => (existsSync(path) ? readFileSync(path, 'latin1').trim().replaceAll('\n', ' ') : ''),
    mend: () => writeFileSync(join(root.folder, 'mended'), ''),
    resume: (...more: string[]) => root.runhold(['each', '--resume', ID, ...more], { cwd: '/' }),
  };
}

async function crashed() {
  const seconds = uniqueSeconds();
  const batch = witnessed(`b) exit 1;; c) exec sleep $S;;`, ['--detach']);
  await batch.runhold(batch.args, { input: 'a\nb\nc\nd\n', env: { S: seconds } });
  const sleepers = () => pidsMentioning(`sleep\0${seconds}`);
  await until('the third job', () => sleepers().length > 0);
  await killWithGuardian(batch.manifest(ID).supervisor.pid);
  batch.mend();
  return { ...batch, sleepers };
}

describe('each --resume', { concurrency: 3 }, () => {
  test('runs what failed or never started, in the first directory, and each of those once', async () => {
    const { runhold, args, starts, mend, resume } = witnessed('b) exit 1;;', ['--bail']);
    const first = await runhold(args, { input: Buffer.from('a\nb\nc\xff\n', 'latin1') });
    assert.deepEqual([first.code, starts()], [1, 'a b']);
    assert.match(first.stderr, /1 passed, 1 failed, 1 not started/);
    assert.deepEqual([(await resume()).code, starts()], [1, 'a b b']);
    mend();
    const codes = (await Promise.all([resume(), resume(), resume()])).map(({ code }) => code);
    assert.ok(codes.includes(0));
    assert.deepEqual([(await resume()).code, starts()], [0, 'a b b b c\xff']);
  });

  test('says so when the batch is removed while it is being resumed, and runs nothing', async () => {
    const { runhold, args, starts, resume, root } = witnessed('a) exit 1;;');
    await runhold(args, { input: 'a\n' });
    const old = runRef(findRoot(root), ID);
    // As a prune does.
    const lock = await until('its lock', () => takeRunLock(old, 'janitor'));
    const resumed = resume('--run-id', 'second-batch');
    await until('the second batch', () => existsSync(join(root, 'second-batch', 'run.json')));
    renameSync(join(root, ID), join(root, '..', 'removed'));
    lock.close();
    const { code, stderr } = await resumed;
    assert.deepEqual([code, starts()], [4, 'a']);
    assert.match(stderr, /run first-batch has been removed meanwhile/);
  });

  test('after a crash, stops and names the job of unknown fate, and runs it again only on request', async () => {
    const { starts, resume, sleepers } = await crashed();
    for (const _ of ['once', 'again']) {
      const { code, stderr } = await resume();
      assert.deepEqual([code, starts(), sleepers()], [4, 'a b c b d', []]);
      assert.match(stderr, /item 3 "c" may have run before a crash, so it is run again only with --rerun-unknown/);
    }
    assert.deepEqual([(await resume('--rerun-unknown')).code, starts()], [0, 'a b c b d c']);
  });

  /** `a` hangs, so the output of the others is still waiting when the supervisor is killed. */
  async function crashedWithOutputHeld(rest: string, env = {}) {
    const batch = witnessed(`a) exec sleep $S;; ${rest}`, ['--detach', '--keep-order', '-j2']);
    await batch.runhold(batch.args, { input: 'first\na\nb\nc\n', env: { S: uniqueSeconds(), ...env } });
    const record = () => readFileSync(batch.file(ID, 'local/jobs.jsonl'), 'utf8');
    await until('the last job', () => record().includes('"end":4') && record().includes('"shown":[1]'));
    await killWithGuardian(batch.manifest(ID).supervisor.pid);
    batch.mend();
    return batch;
  }

  test('shows the output of passed jobs that a crash had kept back, once, and does not run them', async () => {
    const { resume, starts, root } = await crashedWithOutputHeld('b) seq 700000; echo note >&2;; *) echo {};;');
    const { code, stdout, stderr } = await resume('--rerun-unknown');
    const numbers = Array.from({ length: 700_000 }, (_, index) => `${index + 1}\n`).join('');
    assert.deepEqual([code, stdout === `${numbers}c\n`, /^note$/m.test(stderr)], [0, true, true]);
    assert.deepEqual(starts().split(' ').sort(), ['a', 'a', 'b', 'c', 'first']);
    assert.equal((await resume()).stdout, '');
    assert.deepEqual(
      readdirSync(root, { recursive: true }).filter((path) => /held.\d/.test(path)),
      [],
    );
  });

  test('shows the output that a full disk did not take', { skip: !existsSync('/dev/full') }, async () => {
    for (const items of ['a\n', 'a\nb\nc\n']) {
      const { folder, resume, args } = witnessed('*) echo {};;', ['--artifacts-dir', 'runs']);
      const full = openSync('/dev/full', 'w');
      const first = spawnSync(process.execPath, [CLI, ...args], { cwd: folder, input: items, stdio: ['pipe', full] });
      closeSync(full);
      assert.notEqual(first.status, 0);
      assert.match(String(first.stderr), /to go on: runhold each --resume/);
      assert.equal((await resume('--artifacts-dir', join(folder, 'runs'))).stdout, items);
    }
  });

  test('does not repeat the output that a slow reader took after a cancellation', async () => {
    const { folder, resume, args } = witnessed('*) seq 300000;;', ['--artifacts-dir', 'runs']);
    const file = (name: string) => join(folder, 'runs', ID, name);
    const has = (name: string, text: RegExp) => existsSync(file(name)) && text.test(readFileSync(file(name), 'utf8'));
    const first = spawn(process.execPath, [CLI, ...args], { cwd: folder, stdio: ['pipe', 'pipe', 'ignore'] });
    const closed = once(first, 'close');
    first.stdin.end('a\n');
    try {
      await until('the end of the job', () => has('local/jobs.jsonl', /"end":1/));
      first.kill('SIGTERM');
      await until('the result', () => has('run.json', /"state": ?"completed"/));
    } finally {
      first.stdout.resume();
    }
    await closed;
    const { code, stdout } = await resume('--artifacts-dir', join(folder, 'runs'));
    assert.deepEqual([code, stdout.length], [0, 0]);
  });

  test('keeps no secret in output that waits, and does not pass that output off as whole', async () => {
    const { resume } = await crashedWithOutputHeld('*) echo {} $API_TOKEN;;', { API_TOKEN: 'hunter2-hunter2' });
    const { code, stdout, stderr } = await resume('--rerun-unknown');
    assert.equal(code, 4);
    assert.match(stdout, /^b (?!hunter).+\nc (?!hunter).+\n$/);
    assert.match(stderr, /item 3 "b" printed a secret/);
  });

  test('names a passed job whose waiting output is gone', async () => {
    const { resume, file } = await crashedWithOutputHeld('*) echo {};;');
    writeFileSync(file(ID, 'local/held/1'), '');
    assert.match((await resume()).stderr, /item 4 "c" may have run/);
  });

  test('after a power cut, takes no job for unstarted just because its line was lost', async () => {
    const { starts, resume, runhold, file, edit, manifest } = await crashed();
    await runhold(['reap']);
    edit(ID, { supervisor: { ...manifest(ID).supervisor, bootId: 'another-boot' } });
    const path = file(ID, 'local/jobs.jsonl');
    const lines = readFileSync(path, 'utf8');
    writeFileSync(path, lines.slice(0, lines.indexOf('\n', lines.lastIndexOf('mayStart')) + 1));
    const { stderr } = await resume();
    assert.match(stderr, /item 3 "c" may have run/);
    assert.equal(starts().match(/[ac]/g).join(''), 'ac');
  });

  test('stores no secret, and runs nothing in the place of one', async () => {
    const { runhold, args, starts, mend, resume, root } = witnessed('*) exit 1;;');
    const env = { API_TOKEN: 'hunter2-hunter2' };
    await runhold(args, { input: `a\nkey=${env.API_TOKEN}\n`, env });
    mend();
    const { code, stderr } = await resume();
    assert.deepEqual([code, starts()], [4, `a key=${env.API_TOKEN} a`]);
    assert.match(stderr, /item 2 .* held a secret/);
    const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    for (const entry of files) assert.doesNotMatch(readFileSync(join(entry.parentPath, entry.name), 'utf8'), /hunter2/);
  });

  test('refuses a batch that is still running, and a run of another kind', async () => {
    const { launch, runhold, args, resume, file } = witnessed('');
    const { child, done } = launch(args, { input: null });
    await until('the batch', () => existsSync(file(ID, 'run.json')));
    assert.match((await resume()).stderr, /it is still running/);
    child.stdin.end();
    await done;
    await runhold(['run', '--run-id=a-command', 'true']);
    assert.match((await runhold(['each', '--resume=a-command'])).stderr, /it is not a batch/);
  });
});

describe('the library', () => {
  const { each, resumeEach, launchEach } = require(LIBRARY);

  test('gives each job with its output, and resumes', async () => {
    const { root, folder: cwd } = scratchRoot();
    const seen = [];
    const onJob = ({ item, verdict, stdout }) => seen.push([item, verdict, stdout.text]);
    writeFileSync(join(cwd, 'a'), 'A');
    const first = await each(['a', 'b'], 'cat', { root, cwd, keepOrder: true, onJob });
    writeFileSync(join(cwd, 'b'), 'B');
    const second = await resumeEach(first.id, { root, onJob });
    assert.deepEqual([first.exitCode, first.notPassed[0].name, second.verdict], [1, 'b', 'PASS']);
    assert.deepEqual(seen.flat(), ['a', 'PASS', 'A', 'b', 'FAIL', '', 'b', 'PASS', 'B']);
  });

  test('does not pass when its items throw, attached or detached', async () => {
    const { root, open } = scratchRoot();
    async function* items() {
      yield 'a';
      throw new Error('no more');
    }
    const { verdict, jobs, errors } = await each(items(), 'true', { root });
    assert.deepEqual([verdict, jobs.passed, errors], ['INCONCLUSIVE', 1, ['the input broke off: no more']]);
    const { runId, warning } = await launchEach(items(), 'true', { root });
    assert.match(warning, /no more/);
    assert.equal((await (await open()).wait(runId)).verdict, 'INCONCLUSIVE');
    await assert.rejects(each('abc', 'true', { root }), /give a list/);
  });

  test('keeps its failure when a cancellation comes after its last job, but not when that stops a job', async () => {
    const cancelledAfterFirst = async (items: string[]) => {
      const controller = new AbortController();
      const options = { root: scratchRoot().root, jobs: 2, signal: controller.signal, onJob: () => controller.abort() };
      const { verdict, exitCode } = await each(items, 'sh', ['-c', 'eval {}'], options);
      return [verdict, exitCode];
    };
    assert.deepEqual(await cancelledAfterFirst(['exit 1']), ['FAIL', 1]);
    assert.deepEqual(await cancelledAfterFirst(['exit 1', 'sleep 50']), ['INCONCLUSIVE', 130]);
  });

  test('is cancelled by its signal, though its items never end', async () => {
    const controller = new AbortController();
    function* items() {
      for (;;) yield 'again';
    }
    const options = { root: scratchRoot().root, signal: controller.signal, onJob: () => controller.abort() };
    assert.equal((await each(items(), 'true', options)).cause, 'user_request');
  });
});
