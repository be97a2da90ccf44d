// Hosts whose executable is not a plain runtime, and runtimes that runhold cannot work in.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { launch } from '../../support/cli.js';
import { scratch } from '../../support/paths.js';
import { pidsMentioning, uniqueSeconds } from '../../support/processes.js';
import { until } from '../../support/until.js';
import { CLI, INSTALLED, PROJECT } from './support.js';

/** Notes each start of itself, and does nothing else if it is started again. */
const APPLICATION = `const fs = require('node:fs');
fs.appendFileSync(process.env.STARTS, 'x');
if (fs.readFileSync(process.env.STARTS, 'utf8') !== 'x') process.exit(9);
const { openRuns, run } = require('node:module').createRequire(process.env.PROJECT + '/')('runhold');
(async () => {
  const { outcome, errors } = await run('true');
  if (outcome !== 'succeeded') return console.log(outcome, errors[0].code, errors[0].message);
  console.log((await (await (await openRuns()).start('true')).wait()).verdict);
  await run('sh', ['-c', '(setsid sleep $S &); exec sleep $S']);
})();`;

const build = (file: string, ...args: string[]) => execFileSync(file, args, { cwd: PROJECT, stdio: 'pipe' });
const pathOf = (name: string) => execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim();
writeFileSync(join(PROJECT, 'app.cjs'), APPLICATION);

/** A PATH with what the commands need, and these links. */
function pathWith(links: Record<string, string> = {}) {
  const folder = scratch();
  for (const name of ['sh', 'true', 'sleep', 'setsid']) symlinkSync(join('/usr/bin', name), join(folder, name));
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
  return folder;
}

function open([file, ...args]: string[], variables) {
  const folder = scratch();
  const own = { STARTS: join(folder, 'starts'), S: uniqueSeconds(), RUNHOLD_ARTIFACTS_DIR: join(folder, 'runs') };
  const host = launch(file, args, { cwd: folder, env: { ...process.env, PROJECT, ...own, ...variables } });
  return {
    ...host,
    tree: () => pidsMentioning(`sleep\0${own.S}`),
    starts: () => readFileSync(own.STARTS, 'utf8').length,
  };
}

/** It records a detached run, and its guardian stops its tree. */
async function assertWorks(program: string[], variables) {
  const { child, seen, tree, starts } = open(program, variables);
  await until('the tree', () => tree().length === 2 || child.exitCode !== null);
  child.kill('SIGKILL');
  await until('the tree to end', () => tree().length === 0);
  assert.deepEqual({ ...seen, starts: starts() }, { stdout: 'PASS\n', stderr: '', starts: 1 });
}

async function assertRejects(program: string[], variables, reason: RegExp) {
  const { done, starts } = open(program, variables);
  const { stdout, stderr } = await done;
  assert.match(stdout, /^rejected unavailable .*set RUNHOLD_RUNTIME to the absolute path/, stderr);
  assert.match(stdout, reason);
  assert.equal(starts(), 1);
}

test('a single-executable application finds a runtime, takes one from the setting, or rejects', async () => {
  const app = join(PROJECT, 'sea');
  const settings = { main: 'app.cjs', output: 'sea.blob', disableExperimentalSEAWarning: true };
  writeFileSync(join(PROJECT, 'sea.json'), JSON.stringify(settings));
  build(process.execPath, '--experimental-sea-config', 'sea.json');
  copyFileSync(process.execPath, app);
  build(
    'postject',
    app,
    'NODE_SEA_BLOB',
    'sea.blob',
    '--sentinel-fuse',
    'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2',
  );
  await assertWorks([app], { PATH: pathWith({ node: process.execPath }) });
  await assertWorks([app], { PATH: pathWith({ node: app, deno: pathOf('deno') }) });
  await assertWorks([app], { PATH: pathWith(), RUNHOLD_RUNTIME: pathOf('bun') });
  await assertRejects([app], { PATH: pathWith() }, /is a single-executable application/);
  await assertRejects([app], { RUNHOLD_RUNTIME: app }, /is this application itself/);
  await assertRejects([app], { RUNHOLD_RUNTIME: '/usr/bin/true' }, /does not answer as Node, Bun or Deno/);
});

test('a compiled Bun program is its own runtime, and is not started again', async () => {
  build('bun', 'build', '--compile', '--compile-autoload-package-json', 'app.cjs', '--outfile', 'compiled');
  await assertWorks([join(PROJECT, 'compiled')], { PATH: pathWith() });
});

test('a compiled Bun program that has swallowed the library is told the remedy', async () => {
  const source = "import { run } from 'runhold'; console.log(JSON.stringify(await run('true')));";
  writeFileSync(join(PROJECT, 'whole.mjs'), source);
  build('bun', 'build', '--compile', 'whole.mjs', '--outfile', 'whole');
  assert.match((await open([join(PROJECT, 'whole')], {}).done).stdout, /as external and install it/);
});

test('a host that says it is an Electron application is not taken for a runtime', async () => {
  const preload = join(PROJECT, 'electron.cjs');
  writeFileSync(preload, "process.versions.electron = '40.0.0'; process.type = 'browser';");
  const program = [process.execPath, '--require', preload, join(PROJECT, 'app.cjs')];
  await assertRejects(program, { PATH: pathWith() }, /is an Electron application/);
  await assertWorks(program, { PATH: pathWith(), RUNHOLD_RUNTIME: process.execPath });
});

test('Deno without a permission is told which, by the library and by the CLI', async () => {
  const file = join(PROJECT, 'narrow/main.mjs');
  mkdirSync(dirname(file));
  writeFileSync(file, "await import('runhold').catch(({ code, message }) => console.log(code, message));");
  const deno = (...args: string[]) => launch('deno', ['run', ...args], { cwd: dirname(INSTALLED) }).done;
  assert.match((await deno(file)).stdout, /^unavailable .* lacks read, write, .*--allow-all/);
  const { code, stderr } = await deno('--allow-all', '--deny-ffi', CLI, 'run', '--', 'true');
  assert.equal(code, 2);
  assert.match(stderr, /^runhold: .* lacks ffi: start Deno with --allow-all\n$/);
});

test("Bun's commands get the .env that it loaded, unless it is told to load none", async () => {
  const cwd = join(PROJECT, 'dotenv');
  mkdirSync(cwd);
  writeFileSync(join(cwd, '.env'), 'FROM_FILE=yes');
  const command = [CLI, 'run', '--', 'sh', '-c', 'printf "$FROM_FILE"'];
  const printed = async (...flags: string[]) => (await launch('bun', [...flags, ...command], { cwd }).done).stdout;
  assert.deepEqual([await printed(), await printed('--no-env-file')], ['yes', '']);
});
