// Launches on machines that are not as usual: with preloaded libraries, old kernels, sandboxes and no addons.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { cli, launch } from '../support/cli.js';
import { CLI, fixture, LIBRARY, scratch } from '../support/paths.js';
import { scratchRoot } from '../support/recorded.js';
import { IS_LINUX, PLAIN_BOUNDARY, TUNED_ONLY } from '../support/system.js';
import { until } from '../support/until.js';
import { BOUNDARIES, privateCgroup, subgroups, writableCgroup } from '../support/users.js';

const HOST = `
const [library, ...call] = process.argv.slice(1);
require(library).run(...JSON.parse(call)).then((report) => console.log(JSON.stringify(report)));`.trim();

async function hosted(call: unknown[], options = {}, flags: string[] = []) {
  const { stdout, stderr, code } = await launch(
    process.execPath,
    [...flags, '-e', HOST, LIBRARY, JSON.stringify(call)],
    options,
  ).done;
  assert.deepEqual([code, stderr], [0, '']);
  return JSON.parse(stdout);
}

function preloading(oddity: string) {
  const library = join(scratch(), 'odd.so');
  execFileSync('cc', ['-shared', '-fPIC', `-D${oddity}`, '-o', library, fixture('odd-system.c'), '-ldl']);
  return { env: { ...process.env, LD_PRELOAD: library } };
}

const automaticChoices = async (options) => JSON.parse((await cli(['doctor', '--json'], options)).stdout).auto;
const skip = (!IS_LINUX || spawnSync('cc', ['--version']).status !== 0) && 'needs Linux and a C compiler';

describe('with a preloaded library', { skip }, () => {
  test('a wrapper of execve is called, with the stack that it needs, in every boundary', TUNED_ONLY, async () => {
    const options = preloading('WRAPPERS');
    for (const boundary of [...BOUNDARIES, 'session']) {
      const { outcome, stdout, tree } = await hosted(['/bin/false', ['wrapped'], { boundary }], options);
      assert.deepEqual([outcome, stdout.text, tree.boundary], ['succeeded', 'wrapped\n', boundary]);
    }
    const cwd = scratch();
    assert.equal((await hosted(['pwd', [], { cwd }], options)).stdout.text, `${cwd}\n`);
  });

  test('a command that has started has its result, though its exit cannot be watched', TUNED_ONLY, async () => {
    const { termination } = await hosted(['sh', ['-c', 'sleep 0.2; exit 7']], preloading('NO_WATCH_FOR_PIDFDS'));
    assert.deepEqual(termination, { kind: 'exited', code: 7 });
  });

  test('a host that takes the portable path unasked still signals through pidfds', TUNED_ONLY, async () => {
    const { outcome, tree } = await hosted(['sh', ['-c', 'sleep 20 &'], { grace: '40s' }], preloading('PIDFDS_ONLY'));
    assert.deepEqual([outcome, tree.boundary, tree.stopped.length], ['succeeded', 'session', 1]);
  });

  test('a host with a shadow stack takes the portable path', TUNED_ONLY, async () => {
    const { outcome, tree } = await hosted(['true'], preloading('SHADOW_STACK'));
    assert.deepEqual([outcome, tree.boundary], ['succeeded', 'session']);
  });

  test('a child that dies inside the call of execve is a failed launch', TUNED_ONLY, async () => {
    const options = preloading('DIES_IN_EXECVE');
    for (const boundary of BOUNDARIES) {
      for (const [file, ending] of Object.entries({ '/bin/false': 'was killed by SIGKILL', '/bin/true': 'exited' })) {
        const { outcome, exitCode, termination, tree } = await hosted([file, [], { boundary }], options);
        assert.deepEqual(
          [outcome, exitCode, termination.kind, tree.empty],
          ['execution_failed', 125, 'launch_failed', true],
        );
        assert.match(termination.message, new RegExp(`${ending} before it executed`));
      }
    }
  });

  test('so is one that dies on the way to it, on either path', async () => {
    const { outcome, termination } = await hosted(['true'], preloading('DIES_IN_SETSID'));
    assert.deepEqual([outcome, termination.kind], ['execution_failed', 'launch_failed']);
    assert.match(termination.message, /was killed by SIGSYS before it executed/);
  });

  test('before Linux 5.2, the trial launch leaves stdin open and no zombie', async () => {
    const script = 'cat; grep -hs ") Z $PPID " /proc/[0-9]*/stat; :';
    const { code, stdout } = await cli(['run', '--', 'sh', '-c', script], {
      ...preloading('OLD_KERNEL'),
      input: 'x\n',
    });
    assert.deepEqual([code, stdout], [0, 'x\n']);
  });

  test('where the tag cannot be set, auto goes on to the session and doctor says so', TUNED_ONLY, async () => {
    const options = preloading('FIXED_LOCK_LIMIT');
    const { outcome, stdout, tree } = await hosted(['echo', ['once']], options);
    assert.deepEqual([outcome, stdout.text, tree.boundary], ['succeeded', 'once\n', 'session']);
    assert.equal((await automaticChoices(options)).library, 'session');

    const asked = await hosted(['echo', ['never'], { boundary: 'lineage' }], options);
    assert.deepEqual([asked.termination.kind, asked.stdout.text], ['launch_failed', '']);
    assert.match(asked.termination.message, /could not be put inside its boundary \(EPERM\)/);
  });
});

test('in a threaded cgroup, auto goes on to the next boundary and leaves no group', {
  skip: !writableCgroup(),
}, async () => {
  const group = privateCgroup();
  // With a threaded child, its other children take no process.
  mkdirSync(join(group.folder, 'threads'));
  writeFileSync(join(group.folder, 'threads/cgroup.type'), 'threaded');
  const { withRoot, manifest } = scratchRoot();
  const [shell, ...enter] = group.enter;
  const inside = (...args: string[]) => launch(shell, [...enter, process.execPath, CLI, ...args], withRoot()).done;
  const [plain, recorded, doctor] = await Promise.all([
    inside('run', '--', 'echo', 'once'),
    inside('run', '--record', '--run-id', 'threaded', '--', 'true'),
    inside('doctor', '--json'),
  ]);
  await until('the group to empty', group.isEmpty);
  const left = subgroups(group.folder);
  rmdirSync(join(group.folder, 'threads'));
  group.remove();
  assert.deepEqual([plain.code, plain.stdout, recorded.code, left], [0, 'once\n', 0, ['threads']]);
  assert.equal(manifest('threaded').receipt.boundary, PLAIN_BOUNDARY);
  assert.equal(JSON.parse(doctor.stdout).auto.cli, PLAIN_BOUNDARY);
});

test('without native addons, a run is rejected with the reason', async () => {
  const { outcome, errors } = await hosted(['true'], {}, ['--no-addons']);
  assert.equal(outcome, 'rejected');
  assert.match(errors[0].message, /koffi.* did not load/);
  const { code, stderr } = await launch(process.execPath, ['--no-addons', CLI, 'run', '--', 'true']).done;
  assert.deepEqual([code, /did not load/.test(stderr)], [2, true]);
});

test('a dot is a directory, not a program that is missing', async () => {
  for (const name of ['.', '..']) {
    const { code, stderr } = await cli(['run', '--', name]);
    assert.deepEqual([code, /is a directory/.test(stderr)], [126, true]);
  }
});
