import assert from 'node:assert/strict';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { runhold } from '../support/library.js';
import { scratch } from '../support/paths.js';

const { $, RunError } = runhold;
const SHOW = ['printf', '[%s]'];

test('each value is one literal argument, and a list is several', async () => {
  const hostile = '$(touch x); `a` | * "b" \\ $& \n';
  assert.equal(
    await $`${SHOW} ${hostile} ${''} ${[]} ${['a b', 2]} --n=${3}${hostile}x`.text(),
    `[${hostile}][][a b][2][--n=3${hostile}x]`,
  );
  const report = await $`echo two words`;
  const urls = [pathToFileURL('/a b'), new URL('http://localhost/?a=1&b=2')];
  assert.equal(await $`${SHOW} ${report} ${report.stdout} ${urls}`.text(), `[two words][two words][/a b][${urls[1]}]`);
});

test('text that a shell would leave alone is left alone', async () => {
  const printed = await $`${SHOW} HEAD~1 HEAD@{1} {} {{.Id}} a=b a#b é http://localhost/?a \
    next
    --last`.text();
  assert.equal(printed, '[HEAD~1][HEAD@{1}][{}][{{.Id}}][a=b][a#b][é][http://localhost/?a][next][--last]');
});

test('shell syntax and doubtful values are refused with the remedy, and nothing runs', async () => {
  const cwd = scratch();
  const here = $({ cwd, check: false });
  const cases: [() => PromiseLike<unknown>, RegExp][] = [
    [() => here`touch a | wc`, /"\|": use pipeline/],
    [() => here`touch a && ls`, /"&&": await each/],
    [() => here`touch a 2>b`, /">": use the options/],
    [() => here`touch a "b c"`, /as a value/],
    [() => here`touch a $HOME`, /process.env.HOME/],
    [() => here`touch a *.js`, /list of names/],
    [() => here`touch a {b,c}`, /list of names/],
    [() => here`touch a ~/b`, /homedir/],
    [() => here`touch a b\ c`, /a backslash/],
    [() => here`A=b touch a`, /\$\(\{ env \}\)/],
    [() => here`cd /`, /\$\(\{ cwd \}\)/],
    [
      () => here`touch a
        ls`,
      /a second line/,
    ],
    [() => here`touch a ${undefined}`, /value 1 cannot be undefined/],
    [() => here`touch a ${Promise.resolve('b') as never}`, /await it first/],
    [() => here`touch a x${['b']}`, /put spaces around it/],
    [() => here`${[]}`, /name a program/],
    [() => here({ shell: true } as never)`touch a`, /runs no shell/],
  ];
  for (const [call, message] of cases) await assert.rejects(async () => call(), { code: 'bad_option', message });
  assert.ok(!existsSync(join(cwd, 'a')));
  assert.throws(() => $('ls' as never), /takes a template/);
});

test('it checks by default, and its options add up', async () => {
  await assert.rejects(async () => $`false`, RunError);
  await assert.rejects($`false`.text(), RunError);
  assert.equal((await $({ check: false })`false`).exitCode, 1);
  const cwd = realpathSync(scratch());
  const configured = $({ cwd, env: { A: 'a' } })({ env: { B: 2 } });
  assert.equal(await configured`sh -c ${'echo $A$B; pwd; echo'}`.text(), `a2\n${cwd}\n`);
  for (const env of [process.env, Object.create(null), undefined])
    assert.equal(await configured({ env, cwd: undefined })`sh -c ${'echo $A$B; pwd'}`.text(), `a2\n${cwd}`);
  await assert.rejects(configured({ env: new Map() })`true`.text(), /give an object of names and values/);
});

test('it has json, lines and the rest of a handle', async () => {
  assert.deepEqual(await $`echo ${'{"a":[1]}'}`.json(), { a: [1] });
  assert.deepEqual(await $`echo ${'\ufeff[1]\r'}`.json(), [1]);
  await assert.rejects($`echo hunter2`.json(), {
    code: 'not_json',
    message: /^"echo" printed something that is not JSON/,
  });
  await assert.rejects($({ maxOutput: 4 })`seq 10`.text(), /more than maxOutput/);
  const lines = [];
  for await (const line of $`seq 2`.lines()) lines.push(line);
  for await (const line of $`echo 3`) lines.push(line);
  assert.deepEqual(lines, ['1', '2', '3']);
  const sleeper = $`sleep 50`;
  sleeper.cancel();
  assert.equal(await sleeper.catch(({ report }) => report.outcome), 'cancelled');
});
