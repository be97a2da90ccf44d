import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Excerpt } from '../../src/output/text/excerpt.js';

const LIMIT = 64 * 1024;
const noise = (lines: number) => 'GET /é 200, with 0 errors\n'.repeat(lines);

function excerptOf(text: string, chunkBytes: number): string {
  const [excerpt, bytes] = [new Excerpt(LIMIT), Buffer.from(text)];
  for (let at = 0; at < bytes.length; at += chunkBytes) excerpt.append(bytes.subarray(at, at + chunkBytes));
  return excerpt.text();
}

test('keeps an error and what follows it once, wherever it is and however the output is cut', () => {
  for (const chunkBytes of [61, 4096, 65_536]) {
    for (let before = 0; before < 4000; before += 97) {
      const text = excerptOf(`${noise(before)}\x1b[31mFATAL\x1b[0m é\n  at 42\n${noise(4000 - before)}`, chunkBytes);
      assert.equal(text.split('FATAL é\n  at 42\n').length, 2, `${before} lines before, in chunks of ${chunkBytes}`);
    }
  }
});

test('an error that is repeated hides no other, and any number of them stay within the limit', () => {
  const repeated = `Error: again\n${noise(100)}`.repeat(50);
  assert.match(excerptOf(`${repeated}Error: the cause\n${noise(4000)}`, 4096), /Error: the cause/);
  const many = Array.from({ length: 50_000 }, (_, index) => `Error ${index}\n`).join('');
  assert.ok(excerptOf(noise(2000) + many, 4096).length <= LIMIT);
});
