import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project, SERVER } from '../support/suites.js';

const leak = (marker: string) =>
  `"${process.execPath}" "${SERVER}" ${marker} > out < /dev/null &
   for i in $(seq 400); do grep -q listening out && break; sleep 0.05; done; echo $PORT`;
const FLAGS = ['run', '--leftovers', 'fail', '--free-port', 'PORT'];

test('--leftovers fail exits with 1, and names the process and its port, on record too', async () => {
  const p = project();
  const { code, stdout, stderr } = await p.cli([...FLAGS, '--run-id', 'leaking-run', '--', 'sh', '-c', leak(p.marker)]);
  const named = new RegExp(
    `code 0, but runhold had to stop 1 leftover process: .+ \\(pid \\d+, port ${stdout.trim()}\\)`,
  );
  assert.match(stderr, named);
  const { outcome, stopReason, exitCode, tree } = p.manifest('leaking-run');
  assert.deepEqual(
    [code, exitCode, outcome, stopReason, tree.stopped[0].ports, p.survivors()],
    [1, 1, 'command_failed', 'leftovers', [Number(stdout)], []],
  );
  assert.match((await p.cli(['wait', 'leaking-run'])).stderr, named);
});

test("--leftovers fail keeps a failure's own code, a clean pass and a timeout", async () => {
  const p = project();
  const codeOf = async (text: string, ...more: string[]) =>
    (await p.cli([...FLAGS, ...more, '--', 'sh', '-c', text])).code;
  const codes = await Promise.all([
    codeOf(`sleep ${p.marker} & exit 7`),
    codeOf('true & wait'),
    codeOf(`sleep ${p.marker} & wait`, '--timeout', '300ms'),
  ]);
  assert.deepEqual([codes, p.survivors()], [[7, 0, 124], []]);
});
