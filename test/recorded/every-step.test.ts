import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launch } from '../support/cli.js';
import { fixture, REPO, scratch } from '../support/paths.js';
import { isStopped, pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { gate, scratchRoot } from '../support/recorded.js';
import { TUNED_ONLY } from '../support/system.js';
import { until } from '../support/until.js';

/** The built product, with the fixture loaded first in the launcher and in the supervisor. */
function mortalCli() {
  const copy = scratch();
  cpSync(join(REPO, 'dist'), join(copy, 'dist'), { recursive: true });
  symlinkSync(join(REPO, 'node_modules'), join(copy, 'node_modules'));
  for (const path of ['cli.js', 'supervisor.js'].map((name) => join(copy, 'dist', name))) {
    const code = readFileSync(path, 'utf8').replace(/^#!.*/, '');
    writeFileSync(path, `"use strict";require(${JSON.stringify(fixture('die-at-step.js'))});${code}`);
  }
  return join(copy, 'dist/cli.js');
}

const CLI = mortalCli();

/** Says how the run was left, or `unharmed` when the step was past the last. */
async function dieAt(step: string, at = scratchRoot()) {
  const seconds = uniqueSeconds();
  const id = `step-${seconds.slice(3)}`;
  const command = ['sh', '-c', 'echo x >> ran; echo output; exit 7', seconds];
  const args = [CLI, 'run', '--detach', '--run-id', id, '--', ...command];
  const launcher = await launch(process.execPath, args, at.withRoot({ env: { DIE_AT: step } })).done;
  await until('the supervisor to end', () => pidsMentioning(id).length === 0);
  if (!existsSync(join(at.folder, 'died'))) return 'unharmed';

  const runs = await at.open();
  await until('its lock to be free', async () => (await runs.list({ state: 'running' })).runs.length === 0);
  const [before] = (await runs.list()).runs;
  assert.deepEqual((await runs.reap()).failed, [], step);
  await until('the tree to end', () => pidsMentioning(seconds).length === 0);
  const ran = existsSync(join(at.folder, 'ran')) ? readFileSync(join(at.folder, 'ran'), 'utf8') : '';
  assert.ok(ran.length <= 2, step);
  if (existsSync(join(at.root, '.live'))) assert.deepEqual(readdirSync(join(at.root, '.live')), [], step);
  if (before === undefined) {
    assert.equal(ran, '', step);
    return 'no-run';
  }

  const { notifications } = await runs.notifications({ consumer: 'test' });
  assert.deepEqual(
    notifications.map((each) => each.id),
    [`${id}:end`],
    step,
  );
  const { state, stopReason, exitCode, verdict, teardown, files } = at.manifest(id);
  const events = at.events(id);
  assert.deepEqual(
    events.map(({ seq }) => seq),
    events.map((_, index) => index + 1),
    step,
  );
  assert.deepEqual(
    events.filter(({ type }) => type.startsWith('run-')),
    [events[0], events.at(-1)],
    step,
  );
  assert.deepEqual([events[0].type, events.at(-1).verdict], ['run-started', verdict], step);
  assert.deepEqual([exitCode, verdict], state === 'completed' ? [7, 'FAIL'] : [4, null], step);
  assert.equal(before.exitCode ?? 4, exitCode, step);
  assert.notEqual(teardown, 'pending', step);
  for (const name of files) assert.ok(existsSync(at.file(id, name)), `${step} ${name}`);
  if (stopReason === 'not-started' || launcher.code === 3) assert.equal(ran, '', step);
  return before.state === 'crashed' && state === 'completed' ? 'recovered' : stopReason;
}

async function endingsOf(role: string) {
  const endings = new Set<string>();
  // The number of steps varies a little with timing, so one run that outlived its step does not show the end.
  for (let step = 1, unharmed = 0; unharmed < 6; step += 2) {
    for (const ending of await Promise.all([dieAt(`${role}:${step}`), dieAt(`${role}:${step + 1}`)])) {
      endings.add(ending);
      if (ending === 'unharmed') unharmed++;
    }
  }
  return [...endings].sort();
}

test('a launcher may be killed at any step', async () => {
  assert.deepEqual(await endingsOf('cli'), ['finished', 'no-run', 'not-started', 'unharmed']);
});

test('a supervisor may be killed at any step', async () => {
  assert.deepEqual(await endingsOf('supervisor'), ['crashed', 'finished', 'not-started', 'recovered', 'unharmed']);
});

test('a reaper never overtakes a supervisor that is still starting, even with its launcher dead', async () => {
  const at = scratchRoot();
  const slow = mortalCli();
  const supervisor = join(slow, '../supervisor.js');
  const pause = `process.kill(process.pid, 'SIGSTOP');`;
  writeFileSync(supervisor, readFileSync(supervisor, 'utf8').replace('"use strict";', `"use strict";${pause}`));
  const id = `slow-${uniqueSeconds().slice(3)}`;
  const launcher = launch(process.execPath, [slow, 'run', '--detach', '--run-id', id, '--', 'true'], at.withRoot());
  const pid = await until('the supervisor', () => pidsMentioning(`supervisor.js\0${id}`).find(isStopped));
  try {
    launcher.child.kill('SIGKILL');
    await launcher.done;
    assert.deepEqual((await at.json(['reap'])).reaped, []);
    assert.equal((await at.json(['status', id])).state, 'running');
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  assert.equal((await at.runhold(['wait', id])).code, 0);
});

test(
  'nor one that was started ahead of its run, and has yet to take the reservation that it was sent',
  TUNED_ONLY,
  async () => {
    const at = scratchRoot();
    const slow = mortalCli();
    const supervisor = join(slow, '../supervisor.js');
    const { wait, open } = gate();
    const pause = `require('node:child_process').execSync(${JSON.stringify(wait)});`;
    writeFileSync(supervisor, readFileSync(supervisor, 'utf8').replace('"use strict";', `"use strict";${pause}`));
    const launcher = launch(process.execPath, [slow, 'run', '--detach', '--', 'true'], at.withRoot());
    const isNoted = (id: string) => existsSync(at.file(id, 'local/starting.json'));
    const id = await until('the handover', () => existsSync(at.root) && readdirSync(at.root).find(isNoted));
    try {
      assert.equal(pidsMentioning(`${supervisor}\0(waiting)`).length, 1);
      launcher.child.kill('SIGKILL');
      await launcher.done;
      assert.deepEqual((await at.json(['reap'])).reaped, []);
      assert.equal((await at.json(['status', id])).state, 'running');
    } finally {
      open();
    }
    await until('the supervisor to end', () => pidsMentioning(supervisor).length === 0);
  },
);

test('a --detach that is refused leaves no supervisor', async () => {
  const copy = mortalCli();
  const args = [copy, 'run', '--detach', '--timeout', 'soon', '--', 'true'];
  assert.equal((await launch(process.execPath, args, scratchRoot().withRoot()).done).code, 2);
  await until('the supervisor to end', () => pidsMentioning(join(copy, '..')).length === 0);
});
