import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runhold } from '../support/library.js';

const { run } = runhold;

test('shell takes a name or a path, and the shell runs under its own name', async () => {
  for (const shell of ['bash', '/bin/bash']) {
    const { stdout } = await run('shopt -qo posix || echo $0 {a,b}', ['c d'], { shell, check: true });
    assert.equal(stdout.text, 'bash a b c d\n');
  }
});

test('a shell that is missing is named, and nothing runs in another', async () => {
  for (const shell of ['no-such-shell', '/no/such/shell']) {
    const { termination, exitCode } = await run('echo a b', { shell });
    assert.equal(exitCode, 127);
    assert.ok(termination.kind === 'launch_failed' && termination.message.includes(shell));
  }
  assert.equal((await run('true', { shell: '' })).outcome, 'rejected');
});

test('text over 128 KiB runs whole, with its stdin, its arguments and its exit code', async () => {
  const body = `$HOME 'a' "b" \\ \`c\` é😀\n`.repeat(12_000);
  for (const shell of [true, 'bash']) {
    const text = `cat <<'END'\n${body}END\ncat; trap 'exit 7' EXIT; printf '[%s]' $#`;
    const { stdout, exitCode } = await run(text, ['x y'], { shell, input: 'typed' });
    assert.deepEqual([stdout.text === `${body}typed[1][x y]`, exitCode], [true, 7]);
  }
});

test("text that passes the system's limit is refused with the reason", async () => {
  const { termination } = await run(`: ${'x'.repeat(8 * 1024 * 1024)}`, { shell: true });
  assert.ok(termination.kind === 'launch_failed');
  assert.match(termination.message, /too long/);
});
