import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Display } from '../../src/output/screen/display.js';
import { Emulator } from '../../src/output/screen/emulator.js';
import { paintOf, screenOf } from '../../src/output/screen/picture.js';
import { withoutQueries } from '../../src/output/screen/queries.js';
import { Secrets } from '../../src/output/scrub/scrub.js';
import { terminalKey } from '../../src/run/input/keys.js';

const NONE = new Secrets();
const SIZE = { cols: 20, rows: 5 };

function drawn(output: string, secrets: string[] = [], size = SIZE) {
  const display = new Display(size);
  display.write(Buffer.from(output));
  return display.read(new Secrets(secrets));
}

const line = fc.constantFrom(
  ...['a', 'wide 世界 🙂', 'e\u0301', '\tb', 'x'.repeat(33), '\r', '\b', '\n', '\x1b[K', '\x1b[3G'],
  ...['\x1b[31m', '\x1b[7m', '\x1b[27m', '\x1b[0m', '\x1b[48;5;200m', '\x1b[38;2;1;2;3m', '\x1b[1;94m'],
);
const lines = fc.array(fc.array(line, { maxLength: 3 }), { maxLength: 40, size: 'max' });
const control = fc.constantFrom(
  ...['\x1b[H', '\x1b[3;4H', '\x1b[2;4r\x1b[H', '\x1b[r', '\x1b[?1049h', '\x1b[?1049l', '\x1b[2J', '\x1b[2A'],
  ...['\x1b]0;title', '\x07', '\x1b7', '\x1bM', '\x1b[?1h', '\x1b[?25l', '\x1b[?7l'],
);
const output = fc
  .array(fc.tuple(control, lines), { maxLength: 5 })
  .map((parts) =>
    Buffer.from(parts.map(([first, rest]) => first + rest.map((it) => it.join('')).join('\r\n')).join('')),
  );

test('skipping the lines that scroll by changes nothing, however the output is cut', () => {
  fc.assert(
    fc.property(output, fc.integer({ min: 1, max: 300 }), (bytes, step) => {
      const [display, whole] = [new Display(SIZE), new Emulator(SIZE)];
      for (let at = 0; at < bytes.length; at += step) display.write(bytes.subarray(at, at + step));
      whole.write(bytes);
      assert.deepEqual(display.read(NONE), screenOf(whole, NONE));
      if (whole.isFullScreen) assert.equal(display.paint(NONE), paintOf(whole, NONE));
    }),
    { seed: 1, numRuns: 150 },
  );
});

test('a colour that was set among the skipped lines lasts', () => {
  const some = '\x1b[32mgreen\x1b[39m plain\r\n'.repeat(3000);
  const bytes = Buffer.from(`\x1b[?1049h${some}\x1b[7m\x1b[4m${some}\x1b[27m\x1b[44m${some}\x1b[7m${some}`);
  const [display, whole] = [new Display(SIZE), new Emulator(SIZE)];
  for (let at = 0; at < bytes.length; at += 4095) display.write(bytes.subarray(at, at + 4095));
  whole.write(bytes);
  assert.equal(display.paint(NONE), paintOf(whole, NONE));
  assert.ok(display.paint(NONE).endsWith('\x1b[0;4;7;44m'));
});

test('a painted screen is the same screen', () => {
  fc.assert(
    fc.property(output, (bytes) => {
      const [first, second] = [new Emulator(SIZE), new Emulator(SIZE)];
      first.write(bytes);
      second.write(Buffer.from(paintOf(first, NONE)));
      assert.equal(paintOf(second, NONE), paintOf(first, NONE));
    }),
    { seed: 2, numRuns: 100 },
  );
});

test('output goes on after any change of size', () => {
  const size = fc.record({ cols: fc.integer({ min: 1, max: 40 }), rows: fc.integer({ min: 1, max: 12 }) });
  fc.assert(
    fc.property(fc.array(fc.tuple(lines, size), { minLength: 3 }), (steps) => {
      const display = new Display(SIZE);
      for (const [given, next] of steps) {
        display.write(Buffer.from(given.map((it) => it.join('')).join('\r\n')));
        display.resize(next);
        display.write(Buffer.from('\x1b[99H\x1b[2K!'));
        assert.equal(display.read(NONE).text.split('\n')[next.rows - 1], '!');
      }
    }),
    { seed: 3, numRuns: 60 },
  );
});

test('a query is answered once, wherever it is cut, and is kept from a second terminal', () => {
  const answers = {
    '[6n': '[2;5R',
    '[5n': '[0n',
    '[c': '[?1;2c',
    '[>c': '[>0;276;0c',
    '[18t': '[8;5;20t',
    '[?1$p': '[?1;2$y',
  };
  for (const [query, answer] of Object.entries(answers)) {
    const bytes = Buffer.from(`one\r\n🙂ab\x1b${query}z`);
    for (let cut = 0; cut <= bytes.length; cut++) {
      const display = new Display(SIZE);
      assert.equal(display.write(bytes.subarray(0, cut)) + display.write(bytes.subarray(cut)), `\x1b${answer}`);
      assert.equal(display.write(Buffer.from(`\x1b${answer}\x1b[5n`)), '\x1b[0n', 'an echoed answer asks nothing');
    }
    assert.equal(withoutQueries(bytes).toString(), 'one\r\n🙂abz');
  }
  assert.equal(withoutQueries(Buffer.from('\x1b]11;?\x07\x1b[?u\x1b[1m\x1b[22;2t')).toString(), '\x1b[1m\x1b[22;2t');
});

test('huge counts, sizes and piles of marks are bounded', () => {
  const repeats = [...'bLMSTIZ'].map((final) => `x\x1b[2147483647${final}`).join('');
  assert.equal(drawn(`${repeats}\x1b[2J\x1b[Hdone`).text, 'done');
  assert.ok(drawn(`e${'\u0301'.repeat(100_000)}`).text.length < 2000);
  assert.equal(new Emulator({ cols: 10_000, rows: 10_000 }).terminal.rows, 100);
});

test('a secret is scrubbed however the screen has cut it, and the rest stays in its columns', () => {
  const secret = 'ghp_4Fq9Zr7Lw2Xv8Kd3Tn6Yb1Mc';
  const [head, tail] = [secret.slice(0, 16), secret.slice(16)];
  const cases = [
    [`key ${secret} !`, 'key [redacted]\n[redacted]   !'],
    [`key ${head}\x1b[2;1H${tail}`, 'key [redacted]\n[redacted]'],
    [`${secret.slice(0, 20)}\r\n   ${secret.slice(20, 26)}\r\n ${secret.slice(26)}`, '[redacted]\n   ******\n **'],
    [`1 | ${head}\r\n2 | ${tail}`, '1 | [redacted]\n2 | [redacted]'],
    [`key ${secret}\r\n\r\n\r\n\r\nend`, '[redacted]\n\n\n\nend'],
    [`\x1b[?7lkey ${secret}>`, 'key [redacted]     >'],
  ];
  for (const [given, shown] of cases) assert.equal(drawn(given, [secret]).text, shown);
  assert.equal(drawn('pin 4 7\x1b[6G2x\x1b[7G7', ['427']).text, 'pin ***');
  assert.equal(drawn('in development mode', ['development-key-1']).text, 'in development mode');
  const emulator = new Emulator(SIZE);
  emulator.write(Buffer.from(`\x1b[7mkey ${secret}`));
  const secrets = new Secrets([secret]);
  assert.doesNotMatch(paintOf(emulator, secrets) + JSON.stringify(screenOf(emulator, secrets)), /4Fq9|Yb1M/);
});

test('only a program that paints the whole screen counts as full-screen', () => {
  assert.equal(drawn('\x1b[?1049h').fullScreen, true);
  assert.equal(drawn('\x1b[?1h\x1b=\x1b[?25l\x1b[H\x1b[2Jtop').fullScreen, true);
  assert.equal(drawn('\x1b[?1049h\x1b[?1049l').fullScreen, false);
  assert.equal(drawn('\x1b[H\x1b[2J\x1b[?1h\x1b=\x1b[?25lbuilding').fullScreen, false);
});

test('keys send what xterm sends', () => {
  const keys = {
    ...{ up: '\x1b[A', 'ctrl-left': '\x1b[1;5D', F1: '\x1bOP', 'shift-f4': '\x1b[1;2S', f12: '\x1b[24~' },
    ...{ 'shift-tab': '\x1b[Z', 'alt-b': '\x1bb', 'alt+B': '\x1bB', 'ctrl-alt-h': '\x1b\b', 'alt-enter': '\x1b\r' },
    ...{ 'ctrl-delete': '\x1b[3;5~', 'Ctrl-C': '\x03', 'ctrl-]': '\x1d', 'ctrl-space': '\0', q: 'q', 'alt--': '\x1b-' },
  };
  for (const [name, bytes] of Object.entries(keys)) assert.equal(terminalKey('key', name), bytes, name);
  assert.deepEqual([terminalKey('key', 'up', true), terminalKey('key', 'alt-up', true)], ['\x1bOA', '\x1b[1;3A']);
  for (const name of ['', 'f13', 'ctrl-', 'ctrl-1', 'ctrl-enter', 'shift-escape', 'meta-x']) {
    assert.throws(() => terminalKey('key', name), /f1 to f12/, name);
  }
});
