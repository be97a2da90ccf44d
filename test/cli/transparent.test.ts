import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { cli, launch, launchCli } from '../support/cli.js';
import { CLI, scratch } from '../support/paths.js';
import { LINUX_ONLY } from '../support/system.js';
import { HAS_TMUX, openTerminal } from '../support/terminal.js';
import { until } from '../support/until.js';

const RUNHOLD = `'${process.execPath}' '${CLI}'`;
const HAS_MAKE = /GNU/.test(spawnSync('make', ['--version'], { encoding: 'utf8' }).stdout ?? '');

describe('runhold run as a wrapper', { concurrency: 3 }, () => {
  test('writes a report to its own redirected stream after the output, and empties nothing', async () => {
    const script = `echo earlier >log; ${RUNHOLD} run --report /dev/stdout -- echo hi >>log; cat log`;
    const { stdout } = await launch('sh', ['-c', script], { cwd: scratch() }).done;
    assert.ok(stdout.startsWith('earlier\nhi\n{'), stdout);
    assert.equal(JSON.parse(stdout.slice(stdout.indexOf('{'))).outcome, 'succeeded');
  });

  test('writes a report to a stream that is a socket', LINUX_ONLY, async () => {
    const { stdout, stderr } = await cli(['run', '--report', '/dev/stderr', '--', 'echo', 'hi']);
    assert.deepEqual([stdout, JSON.parse(stderr).stdout.text], ['hi\n', 'hi\n']);
  });

  test('relays bursts to a reader that stalls, whole and in order, through a pipe and a socket', async () => {
    const cwd = scratch();
    const bursts = 'for n in 1 2 3; do seq 300000; echo small $n; done';
    const relayed = `${RUNHOLD} run --idle-timeout 50 -- sh -c '${bursts}'`;
    const stalling = '{ dd bs=1 count=70000 2>/dev/null; sleep 0.2; cat; }';
    const [expected, piped, socket] = await Promise.all(
      [bursts, `${relayed} | ${stalling}`, relayed].map((script) => launch('sh', ['-c', script], { cwd }).done),
    );
    assert.ok(expected.stdout.length > 5_000_000);
    assert.ok(piped.stdout === expected.stdout, 'through the pipe');
    assert.ok(socket.stdout === expected.stdout, 'through the socket');
  });

  test('passes SIGUSR1 and SIGUSR2 on to the command', async () => {
    const script = `trap 'echo one' USR1; trap 'echo two; exit 5' USR2; sleep 50 & echo ready; wait; wait; wait`;
    const { child, seen, done } = launchCli(['run', '--', 'sh', '-c', script]);
    await until('the command to be ready', () => seen.stdout.includes('ready'));
    child.kill('SIGUSR1');
    await until('the first signal', () => seen.stdout.includes('one'));
    child.kill('SIGUSR2');
    const { code, stdout } = await done;
    assert.deepEqual([code, stdout], [5, 'ready\none\ntwo\n']);
  });

  test("hands make's job slots to a sub-make", { skip: LINUX_ONLY.skip || !HAS_MAKE }, async () => {
    const cwd = scratch();
    // Each job waits for the other, so they end only if both run at once.
    const jobs = 'a:\n\t@echo met >meeting\nb:\n\t@cat meeting\n';
    writeFileSync(join(cwd, 'Makefile'), `top:\n\t+@${RUNHOLD} run --timeout 30 -- make -s a b\n${jobs}`);
    const { code, stdout, stderr } = await launch('sh', ['-c', 'mkfifo meeting; make -s -j2'], { cwd }).done;
    assert.deepEqual([code, stdout, stderr], [0, 'met\n', '']);
  });

  test("never takes Node's own descriptors for job slots", LINUX_ONLY, async () => {
    const env = { ...process.env, MAKEFLAGS: '-j2 --jobserver-auth=4,5' };
    const script = 'for fd in 2 4 5; do if [ -e /dev/fd/$fd ]; then echo $fd; fi; done';
    assert.equal((await cli(['run', '--', 'sh', '-c', script], { env })).stdout, '2\n');
  });

  test('outlives a hang-up under nohup', { skip: LINUX_ONLY.skip || !HAS_TMUX }, async (t) => {
    const { folder, enter, shows } = await openTerminal(t);
    const command = `sh -c 'echo >up; read _ <go; echo survived'`;
    enter(`mkfifo up go; nohup runhold run --timeout 40 -- ${command} >out 2>&1 &`);
    enter('read _ <up; kill -HUP %1; echo >go; wait $!; echo status $?');
    await shows(/^status 0$/m);
    assert.match(readFileSync(join(folder, 'out'), 'utf8'), /^survived$/m);
  });
});
