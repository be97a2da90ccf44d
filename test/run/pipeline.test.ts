import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runhold } from '../support/library.js';
import { scratch } from '../support/paths.js';
import { pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { IS_LINUX } from '../support/system.js';
import { until } from '../support/until.js';
import { BOUNDARIES } from '../support/users.js';

const { pipeline, RunError } = runhold;
const sh = (text: string) => ['sh', '-c', text];
const endings = ({ stages }) => stages.map(({ termination: { kind, code, signal } }) => code ?? signal ?? kind);

test('input goes to the first stage, stdout comes from the last, and stderr from all', async () => {
  const stages = [sh('echo first >&2; cat'), ['sort'], sh('head -n 2; echo last >&2')];
  const report = await pipeline(stages, { input: 'c\na\nb\n' });
  assert.deepEqual([report.outcome, report.stdout.text, endings(report)], ['succeeded', 'a\nb\n', [0, 0, 0]]);
  assert.deepEqual(report.stderr.text.split('\n').sort(), ['', 'first', 'last']);
});

test("merged, an early stage's stderr reaches the output and not the next stage", async () => {
  const stages = [sh('echo warning >&2; echo data'), ['tr', 'a-z', 'A-Z']];
  const { stdout } = await pipeline(stages, { stderr: 'stdout' });
  assert.deepEqual(stdout.text.split('\n').sort(), ['', 'DATA', 'warning']);
  const file = join(scratch(), 'out');
  await pipeline(stages, { stderr: 'stdout', stdout: { file } });
  assert.equal(readFileSync(file, 'utf8'), 'warning\nDATA\n');
});

test('a writer that its reader cut off is no failure, behind a shell too', async () => {
  const report = await pipeline([['yes'], sh('cat; exit $?'), ['head', '-n', 3]], { timeout: '30s' });
  assert.deepEqual([report.outcome, report.stdout.text], ['succeeded', 'y\ny\ny\n']);
  assert.deepEqual(endings(report), ['SIGPIPE', 141, 0]);
  assert.deepEqual(
    report.stages.map(({ wasCutOff }) => wasCutOff),
    [true, true, false],
  );
});

test('a SIGPIPE while the next stage is still reading is a failure, however busy the host is', async () => {
  const running = pipeline([sh('echo half; kill -PIPE $$'), ['cat']]);
  await new Promise(setImmediate);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  const report = await running;
  assert.deepEqual([report.outcome, report.exitCode, endings(report)], ['command_failed', 141, ['SIGPIPE', 0]]);
});

test('it fails as the last stage that failed did', async () => {
  const stages = [sh('exit 3'), sh('cat; echo why >&2; exit 5'), ['cat']];
  const report = await pipeline(stages);
  assert.deepEqual([report.outcome, report.exitCode, endings(report)], ['command_failed', 5, [3, 5, 0]]);
  await assert.rejects(pipeline(stages, { check: true }), (error) => {
    assert.ok(error instanceof RunError);
    assert.match(error.message, /code 5.*exit 3.* \| .*exit 5.* \| cat.*why/s);
    return error.report.stages.length === 3;
  });
});

test('no stage runs when a program is missing, and none is left when a launch fails', async () => {
  const [folder, marker] = [scratch(), uniqueSeconds()];
  for (const program of ['no-such-program', './no-such-program', '/no-such-program']) {
    const missing = await pipeline([['touch', 'ran'], [program], ['cat']], { cwd: folder });
    assert.deepEqual([missing.exitCode, endings(missing)], [127, ['not_started', 'launch_failed', 'not_started']]);
    assert.match(missing.termination.message, /no-such-program/);
    assert.equal(existsSync(join(folder, 'ran')), false);
  }

  writeFileSync(join(folder, 'broken'), '#!/no/such/interpreter\n', { mode: 0o755 });
  const broken = await pipeline([['sleep', marker], ['./broken']], { cwd: folder, leftovers: 'leave' });
  assert.equal(broken.termination.kind, 'launch_failed');
  await until('the first stage to go', () => pidsMentioning(marker).length === 0);
});

for (const boundary of BOUNDARIES) {
  test(`${boundary}: one cancellation stops every stage and what each has left`, async () => {
    const [marker, stop] = [uniqueSeconds(), new AbortController()];
    const folder = scratch();
    const stage = sh(`(trap '' TERM; : > $$; exec sleep ${marker}) & exec sleep ${marker}`);
    const running = pipeline([stage, stage, stage], { boundary, cwd: folder, signal: stop.signal, grace: '100ms' });
    await until('every stage', () => readdirSync(folder).length === 3);
    stop.abort();
    const { outcome, tree } = await running;
    assert.deepEqual([outcome, tree.boundary, tree.empty, tree.stopped.length], ['cancelled', boundary, true, 6]);
    assert.deepEqual(pidsMentioning(marker), []);
  });
}

test('a limit counts all the stages together', async () => {
  const stage = ['sleep', uniqueSeconds()];
  const { stopReason } = await pipeline([stage, stage, stage], { maxProcesses: 2, timeout: '30s' });
  assert.equal(stopReason, 'process-limit');
});

test('bad commands and options are rejected, and no descriptor is kept', async () => {
  for (const [commands, options, cause] of [
    [[], {}, /give 1 to 256 lists/],
    [['ls', 'wc'], {}, /command 1 cannot be "ls"/],
    [[['ls'], ['wc', {}]], {}, /argument 1/],
    [[['ls']], { shell: true }, /no shell/],
    [[['ls']], { timeot: 1 }, /"timeot" is not an option/],
  ] as const) {
    const { outcome, errors } = await pipeline(commands, options);
    assert.deepEqual([outcome, cause.test(errors[0].message)], ['rejected', true], errors[0].message);
  }
  if (!IS_LINUX) return;
  const open = () => readdirSync('/proc/self/fd').length;
  await pipeline([['true'], ['true']]);
  const before = open();
  for (let round = 0; round < 10; round++) await pipeline([['yes'], ['cat'], ['true']]);
  assert.ok(open() <= before);
});
