import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runhold } from '../support/library.js';
import { CLIENTS, scratchWorkspace } from '../support/mcp.js';
import { REPO } from '../support/paths.js';
import { scratchRoot } from '../support/recorded.js';

const library: any = runhold;

async function hasCode(code: string, call: Promise<unknown>) {
  await assert.rejects(call, (error: any) => {
    assert.ok(error instanceof runhold.RunholdError, String(error));
    assert.equal(error.code, code, error.message);
    return true;
  });
}

test('each kind of failure has its code in the library', async (t) => {
  const { folder, open, edit, file } = scratchRoot();
  const runs = await open();
  const live = await runs.start('sleep', ['30'], { name: 'nap', runId: 'twin-live', stdin: 'open' });
  t.after(() => live.cancel({ force: true }));
  const over = await runs.start('true', { runId: 'twin-over' });
  await over.wait();
  const [shared, plain] = [join(folder, 'shared'), join(folder, 'plain')];
  mkdirSync(shared);
  chmodSync(shared, 0o777);
  writeFileSync(plain, '');

  await hasCode('bad_option', runs.list({ limit: -1 }));
  await hasCode('bad_option', runs.wait('nap', { signal: {} }));
  await hasCode('bad_suite', runhold.runSuite(join(folder, 'missing.yaml')));
  await hasCode('no_such_run', runs.status('nobody'));
  await hasCode('ambiguous_run', runs.status('twin-'));
  await hasCode('no_such_log', runs.serviceLog('nap', 'db'));
  await hasCode('name_taken', runs.start('true', { name: 'nap' }));
  await hasCode('run_id_taken', runs.start('true', { runId: over.id }));
  await hasCode('wrong_state', runs.teardown('nap'));
  await hasCode('wrong_state', runs.rebuild('nap'));
  await hasCode('input_closed', over.send('late'));
  await hasCode('timed_out', live.send({ text: 'x'.repeat(1 << 20), timeout: 50 }));
  await hasCode('not_ready', over.ready({ output: 'never' }));
  await hasCode('unsafe_root', runhold.openRuns({ root: join(shared, 'runs') }));
  const belowAFile = async () => (await runhold.openRuns({ root: join(plain, 'runs') })).start('true');
  await hasCode('unusable_root', belowAFile());
  assert.equal((await runhold.run('true', { timeout: -1 })).errors[0]?.code, 'bad_option');
  await hasCode('run_failed', runhold.run('false', { check: true }));
  await hasCode('suite_failed', library.up({ services: { db: { command: 'exit 1', ready: { output: 'up' } } } }));
  edit(over.id, { schemaVersion: 99 });
  await hasCode('newer_format', over.status());
  writeFileSync(file(over.id, 'run.json'), '[');
  await hasCode('damaged_run', over.status());
});

test('the manual explains every code', () => {
  const codes = readFileSync(join(REPO, 'src/base/errors.ts'), 'utf8').matchAll(/\| '(\w+)'/g);
  const rows = readFileSync(join(REPO, 'docs/errors.md'), 'utf8').matchAll(/^\| `(\w+)` \|/gm);
  const names = (matches) => [...matches].map(([, name]) => name).filter((name) => name !== 'code');
  assert.deepEqual(names(rows).sort(), names(codes).sort());
});

const methodsOf = (object) =>
  [...Object.keys(object), ...Object.getOwnPropertyNames(Object.getPrototypeOf(object))].filter(
    (name) => !(name in Object.prototype) && typeof object[name] === 'function',
  );

test('a function that returns a promise never throws, and what it rejects with has a code', async () => {
  const runs = await scratchRoot().open();
  const detached = await runs.start('true');
  await detached.wait();
  const owned = runhold.start('true');
  await owned.done;
  const subjects: [object: any, synchronous: RegExp, leading: unknown[][]][] = [
    [library, /^([A-Z].*|\$|start|validateExecutable|envelopeOf|doctor|freePort)$/, [[], ['/missing']]],
    [runs, /^(observations|mergedLogs)$/, [[], ['nobody'], [detached.id], [detached.id, 'x']]],
    [detached, /^observations$/, [[]]],
    [owned, /^(cancel|resize|lines|signal)$/, [[]]],
  ];
  const faults: string[] = [];
  for (const [object, synchronous, leading] of subjects) {
    for (const name of methodsOf(object).filter((each) => !synchronous.test(each))) {
      for (const args of leading.flatMap((first) => [null, 5, { nonsense: 1 }].map((last) => [...first, last]))) {
        const call = `${name}(${JSON.stringify(args).slice(1, -1)})`;
        try {
          await object[name](...args).catch((error) => {
            if (!(error instanceof runhold.RunholdError)) faults.push(`${call} rejects with ${error}`);
          });
        } catch (error) {
          faults.push(`${call} throws ${error}`);
        }
      }
    }
  }
  assert.deepEqual(faults, []);
});

test('with --json a failure is one object on stdout, with the message that stderr has', async (t) => {
  const { runhold: cli, detach } = scratchRoot();
  await detach(['--name', 'nap', '--stdin', 'open', '--', 'sleep', '30']);
  t.after(() => cli(['cancel', 'nap', '--force']));
  const cases: [string, number, string[], string?][] = [
    ...['status', 'wait', 'logs', 'events', 'cancel', 'teardown', 'rebuild', 'send'].map((verb): any => [
      'no_such_run',
      2,
      [verb, 'nobody', '--json'],
    ]),
    ['name_taken', 2, ['run', '--detach', '--json', '--name', 'nap', '--', 'true']],
    ['bad_option', 2, ['list', '--limit', 'many', '--json']],
    ['bad_option', 2, ['list', '--nonsense', '--json']],
    ['timed_out', 6, ['send', 'nap', '-', '--timeout', '50ms', '--json'], 'x'.repeat(1 << 20)],
  ];
  for (const [expected, exitCode, args, input] of cases) {
    const { code, stdout, stderr } = await cli(args, { input });
    const { error } = JSON.parse(stdout);
    assert.deepEqual([code, error.code, stderr], [exitCode, expected, `runhold: ${error.message}\n`]);
  }
  assert.equal((await cli(['status', 'nobody'])).stdout, '');
  assert.equal((await cli(['run', '--timeout', 'soon', '--', 'npm', 'ls', '--json'])).stdout, '');
});

for (const kind of CLIENTS) {
  test(`a failed tool call has its code, for ${kind}`, async (t) => {
    const { raw, call } = await scratchWorkspace(t).serve({ kind, flags: ['--max-commands', '1'] });
    await call('run', { command: 'sleep 30', name: 'nap', runId: 'first-nap', waitSeconds: 0 });
    const cases: [string, string, object][] = [
      ['no_such_run', 'get_run_status', { runId: 'nobody' }],
      ['bad_option', 'list_runs', { limit: 0 }],
      ['name_taken', 'run', { command: 'true', name: 'nap' }],
      ['run_id_taken', 'run', { command: 'true', runId: 'first-nap' }],
      ['busy', 'run', { command: 'true' }],
      ['input_closed', 'send_input', { runId: 'nap', text: 'x' }],
    ];
    for (const [code, tool, args] of cases) {
      const { isError, _meta } = await raw(tool, args);
      assert.deepEqual([isError, _meta['runhold/code']], [true, code]);
    }
  });
}
