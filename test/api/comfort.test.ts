import assert from 'node:assert/strict';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import { runhold, sh } from '../support/library.js';
import { scratch } from '../support/paths.js';
import { scratchRoot } from '../support/recorded.js';

const { run, validateExecutable } = runhold;

test('preferLocal finds the nearest node_modules/.bin, and passes that PATH on', async () => {
  const top = realpathSync(scratch());
  const cwd = join(top, 'package/src');
  mkdirSync(cwd, { recursive: true });
  for (const [folder, name, text] of [
    ['.', 'ls', 'echo far'],
    ['.', 'helper', 'echo helper'],
    ['package', 'ls', 'echo near; helper'],
  ]) {
    mkdirSync(join(top, folder, 'node_modules/.bin'), { recursive: true });
    writeFileSync(join(top, folder, 'node_modules/.bin', name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  }
  assert.equal(`${(await run('ls', { cwd, preferLocal: true })).stdout}`, 'near\nhelper\n');
  assert.equal(`${(await run('ls', { cwd })).stdout}`, '');
  assert.equal((await run('true', { cwd, preferLocal: true, inheritEnv: false })).outcome, 'succeeded');
  assert.deepEqual(validateExecutable('helper', { cwd, preferLocal: true }), {
    ok: true,
    path: join(top, 'node_modules/.bin/helper'),
  });
});

test('a URL, numbers and Infinity mean the same to a run, a detached run and a monitor', async () => {
  const folder = realpathSync(scratch());
  const none = Number.POSITIVE_INFINITY;
  const limits = {
    timeout: none,
    idleTimeout: none,
    maxMemory: none,
    maxProcesses: none,
    maxCpuTime: none,
    cpus: none,
  };
  const options = { cwd: pathToFileURL(folder), env: { N: 1.5, PIN_SECRET: 123456789 }, ...limits };
  const args = ['-c', 'echo $PWD $N $0 $PIN_SECRET', 7];
  const report = await run('sh', args, { ...options, maxOutput: none, check: true });
  assert.deepEqual([report.stdout.text, report.limits], [`${folder} 1.5 7 123456789\n`, undefined]);
  const runs = await scratchRoot().open();
  for (const job of [
    await runs.start('sh', args, options),
    await runs.monitor('sh', args, { ...options, rebuildable: true }),
  ]) {
    assert.equal((await job.wait({ timeout: none })).exitCode, 0);
    const { text } = await job.logs();
    assert.ok(text.startsWith(`${folder} 1.5 7 `) && !text.includes('123456789'), text);
  }
  assert.match((await run('echo', [Number.NaN])).errors[0].message, /argument 1 cannot be NaN/);
  assert.match((await run('true', { cwd: new URL('http://localhost/') })).errors[0].message, /a file: URL/);
});

test("a RunError's message has the command line and the end of stderr, scrubbed", async () => {
  const token = 'k9Xw2Lq7Zr4Tb8Nv1';
  const script = String.raw`seq 500 >&2; printf '\033[31mfatal:\033[0m bad %s\n' "$1" >&2; exit 128`;
  const error = await sh(script, { check: true, env: { API_TOKEN: token } }, token).catch((thrown) => thrown);
  const [first, command, ...rest] = error.message.split('\n');
  assert.equal(first, '"sh" exited with code 128');
  assert.match(command, /^command: sh -c 'seq 500 .*' sh .+/);
  assert.deepEqual([rest.length, rest.at(-2)], [10, '  500']);
  assert.match(rest.at(-1), /^ {2}fatal: bad \S/);
  assert.ok(!inspect(error, { depth: 9 }).includes(token));
  assert.ok(error.report.stderr.text.includes(token));
  const asText = await run(`exit 1 # ${token}`, { shell: true, check: true, env: { API_TOKEN: token } }).catch(String);
  assert.ok(!String(asText).includes(token));
  await assert.rejects(sh('echo why >&2; exit 1', { check: true, stderr: 'stdout' }), /\n {2}why$/);
});
