// A terminal that is read by lines keeps only about 4 KiB of one.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { runhold } from '../support/library.js';
import { scratchRoot } from '../support/recorded.js';

const TERMINAL = { pty: true, timeout: '55s' };

/** Prints the hash of its input, which in raw mode ends at a full stop. */
const HASH = `
const isRaw = process.argv[1] === 'raw';
if (isRaw) process.stdin.setRawMode(true);
const hash = crypto.createHash('sha1');
const end = () => { console.log('\\nhash ' + hash.digest('hex')); process.exit(); };
process.stdin.on('end', end).on('data', (bytes) => { hash.update(bytes); if (isRaw && bytes.at(-1) === 46) end(); });
console.log('listening');`;

const hashLine = (text: string) => `hash ${createHash('sha1').update(text).digest('hex')}`;
const argsFor = (mode: string) => ['-e', `const crypto = require('node:crypto'); ${HASH}`, mode];

test('long lines of input reach a program whole, and so does the end of the input', async () => {
  const lines = [959, 960, 961, 3999, 4000, 4001, 4096, 8000].map((length) => 'x'.repeat(length));
  const input = [...lines, 'é'.repeat(20_000), 'y'.repeat(4000)].join('\n');
  const { stdout } = await runhold.run(process.execPath, argsFor('lines'), { ...TERMINAL, input });
  assert.equal(/hash \w+/.exec(stdout.text)?.[0], hashLine(input));
});

for (const mode of ['lines', 'raw']) {
  test(`a long line that is sent in parts reaches a detached program that reads ${mode}`, async () => {
    const run = await (await scratchRoot().open()).start(process.execPath, argsFor(mode), TERMINAL);
    await run.ready({ output: 'listening' });
    const parts = ['a'.repeat(3000), 'b'.repeat(3000), `${'c'.repeat(9000)}.`];
    for (const part of parts) await run.send(part);
    if (mode === 'lines') await run.send({ eof: true });
    assert.equal((await run.ready({ output: '^hash' })).line, hashLine(parts.join('')));
    await run.wait();
  });
}
