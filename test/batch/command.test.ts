import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { commandTemplate } from '../../src/batch/command.js';
import { shellWords } from '../../src/os/shell-words.js';
import { scratchRoot } from '../support/recorded.js';

const ITEM = `a  *;echo RAN '$(echo RAN)' {} "b`;

/** `shell` names the one that reads the first word as text. */
function printed([first, ...rest]: string[], shell?: string): string {
  const { file, args, env } = commandTemplate(first, rest, shell !== undefined)(ITEM);
  const [program, ...words] = shell ? shellWords(shell, file, args) : [file, ...args];
  const cwd = scratchRoot().folder;
  writeFileSync(join(cwd, 'script'), 'printf %s "$*"');
  return execFileSync(program, words, { cwd, env: { ...process.env, ...env }, encoding: 'utf8' });
}

const SHOW = 'printf %s {}';

test("a shell's script is found behind any of its options, and behind other programs", () => {
  for (const words of [
    ['bash', '-Eec'],
    ['bash', '-ceo', 'pipefail'],
    ['bash', '-c', '-o', 'pipefail'],
    ['bash', '--norc', '-O', 'extglob', '+x', '-c', '--'],
    ['timeout', '50', 'sh', '-c'],
    ['env', '-i', 'sh', '-c'],
    ['sh', '-c', 'exec "$@"', 'sh', 'bash', '-c'],
  ])
    assert.equal(printed([...words, SHOW]), ITEM, words.join(' '));
  assert.equal(printed(['find', 'script', '-exec', 'sh', '-c', SHOW, ';']), ITEM);
  assert.equal(printed(['sh', '-c', SHOW], 'sh'), ITEM);
  assert.equal(printed(['true && env -i sh -c', SHOW], 'sh'), ITEM);
  assert.equal(printed(['env', 'sh', '-c', 'printf %s, "$0" "$@" {}', 'zero', 'one']), `zero,one,${ITEM},`);
});

test('what follows the name of a script file is mere arguments', () => {
  assert.equal(printed(['bash', 'script', '-c', '{}']), `-c ${ITEM}`);
  assert.equal(printed(['env', 'bash', 'script', '-c', '{}']), `-c ${ITEM}`);
  assert.equal(printed(['sh', '-e', 'script', '-src', '{}.txt']), `-src ${ITEM}.txt`);
});

for (const shell of ['sh', 'bash']) {
  test(`in ${shell}, an item is the same text in and around here-documents, comments and arithmetic`, () => {
    for (const [script, expected] of [
      [`cat <<E\nit's "{}" '{}' $(printf %s '{}')\nE\n${SHOW}`, `it's "${ITEM}" '${ITEM}' ${ITEM}\n${ITEM}`],
      [`cat <<-'E'; cat <<F\n\tit's\n\tE\n{}\nF`, `it's\n${ITEM}\n`],
      [`printf %s $((1 << 2))\n${SHOW}`, `4${ITEM}`],
      ['printf %s ${} "${}" \\{}', `$${ITEM}$${ITEM}{}`],
      [`: # it's {}\n${SHOW} # and more`, ITEM],
      ['printf %s "$1" #', ITEM],
      ["x=`cat <<'E'\nhi\nE`\nprintf %s $x {}", `hi${ITEM}`],
      ['c=x; l="a #xb"; printf %s ${l%% #$c*} {}', `a${ITEM}`],
      ['printf %s "${none:- #}" ${none:-x #} \\ #', ` #x# #${ITEM}`],
      ['printf %s 2>&1', ITEM],
      ['printf %s \\;', `;${ITEM}`],
    ])
      assert.equal(printed([script], shell), expected, script);
  });
}

test("bash's $'...' goes on after an item", () => {
  assert.equal(printed([`printf %s $'\\'{}\\t'`], 'bash'), `'${ITEM}\t`);
});

test('a command in which the item would be code, or lost, is refused', () => {
  for (const script of ['echo start;', 'echo start &', 'cd x && A=1', 'X=$(pwd)', 'true; 2>&1'])
    assert.throws(() => commandTemplate(script, [], true), /would be run as a program/, script);
  for (const script of ['timeout 5 sh -c "echo {}"', `x=$(/bin/bash -ec 'echo {}')`, '"sh" \\\n -c "echo {}"'])
    assert.throws(() => commandTemplate(script, [], true), /within shell text/, script);
  assert.throws(() => commandTemplate('sh', ['-c', 'sh -c "echo {}"'], false), /within shell text/);
  assert.throws(() => commandTemplate("cat <<'E'\n{}\nE", [], true), /delimiter is quoted/);
  for (const script of ['echo # it', 'cat <<E\nbody\nE\n'])
    assert.throws(() => commandTemplate(script, [], true), /would be lost/, script);
  for (const entry of [['--entrypoint', 'sh'], ['--entrypoint=/bin/sh']])
    assert.throws(
      () => commandTemplate('docker', ['run', ...entry, 'image', '-c', 'echo {}'], false),
      /may be a shell/,
    );
  assert.throws(() => commandTemplate('grep', ['bash', '-c', '{}'], false), /may be a shell/);
  assert.throws(() => commandTemplate('nice', ['sh', '-c'], false), /may be a shell/);
  assert.equal(printed([`sh -c 'printf %s "$1"' sh {}`], 'sh'), ITEM);
  assert.equal(printed(['cd . &&', 'printf', '%s'], 'sh'), ITEM);
});
