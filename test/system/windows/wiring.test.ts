import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { runhold } from '../../support/library.js';
import { LIBRARY } from '../../support/paths.js';
import { folder, NODE, run } from './support.js';

const { $ } = runhold;
const COPY_THEN_COMPLAIN = 'fs.writeSync(1, fs.readFileSync(0)); fs.writeSync(2, "b")';

test('files go straight to the command, and an ignored stream nowhere', async () => {
  const at = folder();
  const [input, file] = [join(at, 'in'), join(at, 'out')];
  writeFileSync(input, 'a');
  writeFileSync(file, 'an older text');
  await run(COPY_THEN_COMPLAIN, { stdin: { file: pathToFileURL(input) }, stdout: { file }, stderr: { file } });
  await run(COPY_THEN_COMPLAIN, { input: 'c', stdout: { file, append: true }, stderr: 'stdout' });
  assert.equal(readFileSync(file, 'utf8'), 'abcb');
  const { stdout, stderr } = await run(COPY_THEN_COMPLAIN, { input: 'a', stdout: 'ignore' });
  assert.deepEqual([stdout.text, stderr.text], ['', 'b']);
});

test("inherited streams are the host's own", async () => {
  const inner = JSON.stringify([NODE, ['-e', COPY_THEN_COMPLAIN], { stdio: 'inherit' }]);
  const { stdout, stderr } = await run(`require(${JSON.stringify(LIBRARY)}).run(...${inner})`, { input: 'a' });
  assert.deepEqual([stdout.text, stderr.text], ['a', 'b']);
});

test('$ finds a local program, and its lines lose their CRLF', async () => {
  const cwd = folder();
  const bin = join(cwd, 'node_modules', '.bin');
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, 'greet.cmd'), '@echo one\r\n@echo %1\r\n');
  const local = $({ cwd: pathToFileURL(cwd), preferLocal: true });
  const lines = [];
  for await (const line of local`greet ${2}`.lines()) lines.push(line);
  assert.deepEqual(lines, ['one', '2']);
  assert.equal(await $`${NODE} -p ${'process.argv[1]'} ${'a & "b"'}`.text(), 'a & "b"');
});

test('signals and users are refused', async () => {
  assert.match((await run('', { uid: 1 })).errors[0].message, /Windows has no uid/);
  const job = $`${NODE} -e 0`;
  assert.throws(() => job.signal('SIGTERM'), /Windows has no signals/);
  await job;
});
