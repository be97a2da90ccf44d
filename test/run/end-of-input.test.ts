// A terminal has no end of file but a key.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runhold, sh } from '../support/library.js';
import { remoteRig } from '../support/remote.js';
import { LINUX_ONLY } from '../support/system.js';

const TERMINAL = { pty: true, timeout: '55s' };

/** Takes single keys, and says how many Ctrl-D it had got when three seconds had gone by without one. */
const counting = (begin: string) => `
import os, select, termios, tty
tty.setraw(0, termios.TCSAFLUSH)
os.write(1, b'${begin}> ')
count = 0
while select.select([0], [], [], 3)[0]:
    count += os.read(0, 99).count(4)
print('got', count)`;

describe('when the input of a terminal has ended', { ...LINUX_ONLY, concurrency: 2 }, () => {
  for (const [file, args, input] of [
    ['bash', ['--norc'], 'echo $((6 * 7))\n'],
    [process.execPath, [], '6 * 7\n'],
    ['python3', ['-q'], 'print(6 * 7)\n'],
  ] as const) {
    test(`the line editor of ${file} hears of it`, async () => {
      const { outcome, stdout } = await runhold.run(file, args, { ...TERMINAL, input });
      assert.deepEqual([outcome, stdout.text.includes('42')], ['succeeded', true]);
    });
  }

  test('every reader does', async () => {
    const { stdout } = await sh('cat >/dev/null; cat; read a; read b; echo over', { ...TERMINAL, input: 'a\n' });
    assert.match(stdout.text, /over/);
  });

  test('so does one on another machine', async () => {
    const { code, stdout } = await remoteRig().run(['--pty', '--', 'sh', '-c', 'cat; cat; echo over'], {
      input: 'a\n',
    });
    assert.deepEqual([code, stdout.includes('over')], [0, true]);
  });

  test('a program that ignores the key does not get it for ever, and a full-screen one gets no second', async () => {
    const keysOf = async (begin: string) =>
      Number(/got (\d+)/.exec((await runhold.run('python3', ['-c', counting(begin)], TERMINAL)).stdout.text)?.[1]);
    const [plain, full] = await Promise.all([keysOf(''), keysOf('\\x1b[?1049h')]);
    // The first key may come before the change of mode, or after it.
    assert.ok(plain <= 17 && full <= 1, `${plain} and ${full}`);
  });
});
