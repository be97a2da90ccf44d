import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { grepLog } from '../../src/output/log/grep.js';
import { followLines } from '../../src/output/log/lines.js';
import { LineScanner } from '../../src/output/text/lines.js';
import { compilePattern } from '../../src/output/text/pattern.js';
import { cleanText } from '../../src/output/text/text-view.js';
import { chunkSizes, chunksOf, logOf, openLog, SEEDED, terminalText, textOf } from '../support/logs.js';

const pattern = (source) => compilePattern('--match', source);
const ended = true;

function scan(chunks, filter?) {
  const lines = [];
  const scanner = new LineScanner((line) => lines.push({ ...line, again: cleanText(`\0${line.text}`) }), filter);
  for (const chunk of chunks) scanner.push(Buffer.from(chunk), 'stdout');
  scanner.end();
  return lines;
}
const texts = (lines) => lines.map((line) => line.text);

test('under any chunking, lines are those of the text view, and each knows its bytes', async () => {
  const filters = [undefined, await pattern('word|€a'), await pattern('^.?$')];
  const sizes = fc.oneof(chunkSizes, fc.constant([1000]));
  fc.assert(
    fc.property(terminalText, sizes, fc.constantFrom(...filters), (text, chunking, filter) => {
      const bytes = Buffer.from(text);
      const lines = scan(chunksOf(bytes, chunking), filter);
      const all = (cleanText(text).match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => line.replace('\n', ''));
      assert.deepEqual(
        texts(lines),
        all.filter((line) => filter?.test(line) ?? true),
      );
      for (const { text, start, next } of lines) {
        assert.equal(cleanText(bytes.subarray(start.stdout, next.stdout)).replace(/\n$/, ''), text);
      }
    }),
    { ...SEEDED, numRuns: 1500 },
  );
});

test('lines are capped, with no character split, and a long progress bar keeps its last frame', () => {
  const input = Buffer.from(
    `a${'😀'.repeat(100_000)}\n${'\x1b[1m€€€\r'.repeat(50_000)}last\r\n${'b'.repeat(5000)}\nend`,
  );
  for (const size of [1001, 70_000, input.length]) {
    assert.deepEqual(texts(scan(chunksOf(input, [size]))), [
      `a${'😀'.repeat(2046)}…`,
      'last',
      `${'b'.repeat(4093)}…`,
      'end',
    ]);
  }
});

test('each stream has its own lines', () => {
  const lines = [];
  const scanner = new LineScanner((line) => lines.push(line));
  scanner.push(Buffer.from('rea'), 'stdout');
  scanner.push(Buffer.from('warn\n'), 'stderr');
  assert.deepEqual(texts(scanner.unfinished().map(([line]) => line)), ['rea']);
  scanner.push(Buffer.from('dy\n'), 'stdout');
  assert.deepEqual(lines, [
    { stream: 'stderr', text: 'warn', start: { stdout: 0, stderr: 0 }, next: { stdout: 0, stderr: 5 } },
    { stream: 'stdout', text: 'ready', start: { stdout: 0, stderr: 5 }, next: { stdout: 6, stderr: 5 } },
  ]);
});

test('patterns that need backtracking, are malformed or are too large are refused', async () => {
  for (const [source, message] of [
    ['(a)\\1', /backreferences/],
    ['(?<n>a)\\k<n>', /backreferences/],
    [/(a)\1/, /backreferences/],
    ['a(?=b)', /lookaround/],
    ['(?<!a)b', /lookaround/],
    ['a(', /^--match cannot be "a\(": missing closing \)/],
    ['a{1000}b{1000}c{1000}', /too large/],
    ['a'.repeat(2001), /at most 2000/],
  ]) {
    await assert.rejects(pattern(source), { name: 'Refusal', message });
  }
});

test('a pattern that is exponential elsewhere finishes, and a RegExp keeps its flags', async () => {
  assert.equal((await pattern('^(a+)+$')).test(`${'a'.repeat(4000)}!`), false);
  assert.deepEqual(texts(scan(['ERROR\nok\n'], await pattern(/error/i))), ['ERROR']);
});

test('words and their alternatives get a prefilter', async () => {
  for (const source of ['error|failed', '(?i)\\b(error|warn(ing)?)\\b', '^Local:\\s+http', 'port \\d+', '✓']) {
    assert.equal((await pattern(source)).prefilter.test('nothing of note'), false, source);
  }
});

test('plain words match as they do in the full engine', async () => {
  const letters = fc.constantFrom(...'ab |-/,:=!#<');
  const words = fc.array(letters, { minLength: 1, maxLength: 5 }).map((parts) => parts.join(''));
  await fc.assert(
    fc.asyncProperty(words, textOf('a', 'b', ' ', '-', '/', '#', 'é', '😀'), async (source, line) => {
      const [plain, full] = [await pattern(source), await pattern(`(?:${source})`)];
      assert.equal(plain.test(line), full.test(line));
      if (full.test(line)) assert.deepEqual(plain.locate(line), full.locate(line));
    }),
    SEEDED,
  );
});

test('the prefilter never hides a matching line', async () => {
  const atoms = String.raw`a b k s é É 😀 \. . | | ( ) (?: (?i) (?i: (?P<n> * + ? {2} {0,1} { } [ab] []a] [^|] [[:alpha:]] \b \d \x61 \141 \pL ^ $ \Q \E`;
  const source = fc.array(fc.constantFrom(...atoms.split(' ')), { maxLength: 7 }).map((parts) => parts.join(''));
  const text = textOf('a', 'a', 'b', 'A', 'k', '\u212a', '\u017f', 'é', 'É', '😀', '.', '1', '{', '\n');
  await fc.assert(
    fc.asyncProperty(source, text, async (given, input) => {
      const filter = await pattern(given).catch(() => undefined);
      fc.pre(filter !== undefined);
      assert.deepEqual(texts(scan([`${input}\n`], filter)), input.split('\n').filter(filter.test));
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});

test('following lines starts at a cursor, reports a loss and ends with the last line', async () => {
  const { reader, writer, put } = openLog({ maxBytes: 64 });
  await put('old\n');
  const cursor = reader.endCursor(false);
  await put(`new\n${'x'.repeat(200)}\nlast`);
  await writer.close();
  const [lines, losses] = [[], []];
  const selection = { cursor, onLoss: (_, bytes) => losses.push(bytes) };
  await followLines(reader, new LineScanner((line) => lines.push(line)), selection, {
    ended: () => true,
    changed: null,
  });
  assert.deepEqual(texts(lines), ['new', 'x'.repeat(8), 'x'.repeat(43), 'last']);
  assert.deepEqual(losses, [149]);
  assert.equal(reader.read({ ended, cursor: reader.cursorAt(lines[3].start) }).text, 'last');
});

test('grep shows context, with separators between groups', async () => {
  const { reader } = await logOf(['1\n2\n\x1b[31mhit\x1b[m\n4\n5\n6\n', ['stderr', 'hit\n'], '8\nhit']);
  const grep = async (query) => (await grepLog(reader, await pattern('^hit$'), { ended, ...query })).text;
  assert.equal(await grep({ context: 1 }), '2\nhit\n4\n--\n6\nhit\n8\nhit\n');
  assert.equal(await grep({ stream: 'stderr' }), 'hit\n');
  assert.equal(await grep({ ended: false }), 'hit\nhit\nhit\n');
});

test('grep by pages finds each match once, within the budget', async () => {
  const filter = await pattern('hit');
  const log = fc.array(fc.tuple(fc.constantFrom('stdout', 'stderr'), fc.boolean()), { maxLength: 40, size: 'max' });
  await fc.assert(
    fc.asyncProperty(log, fc.nat(3), fc.integer({ min: 8, max: 90 }), async (lines, context, maxBytes) => {
      const writes = lines.map(([stream, hit], index) => [stream, `${hit ? 'hit' : 'no'} ${index}\n`]);
      const { reader } = await logOf(writes);
      let [text, matches, page] = ['', 0, undefined];
      do {
        page = await grepLog(reader, filter, { ended, context, maxBytes, cursor: page?.nextCursor });
        assert.ok(page.text.length <= maxBytes);
        text += page.text;
        matches += page.matches;
      } while (page.more);
      const expected = writes.map(([, line]) => line).filter(filter.test);
      assert.deepEqual(text.match(/hit.*\n/g) ?? [], expected);
      assert.equal(matches, expected.length);
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test('a scanner that is always out of time gives the same lines and places, a few at a time', () => {
  const chunk = Buffer.from('one\n\x1b[31mtwo\x1b[0m\r\n\nthree\nfour');
  const scan = (deadline?: number) => {
    const lines: unknown[] = [];
    const scanner = new LineScanner((line) => lines.push(line));
    let pushes = 0;
    for (let at = 0; at < chunk.length; pushes++) at += scanner.push(chunk.subarray(at), 'stdout', deadline);
    scanner.end();
    return { lines, pushes };
  };
  assert.deepEqual(scan(0), { lines: scan().lines, pushes: 5 });
});
