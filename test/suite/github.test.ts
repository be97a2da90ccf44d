import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project, scenario } from '../support/suites.js';

/** The lines that GitHub's runner would obey. It ends a line at a carriage return too. */
const commandsIn = (output: string) => output.split(/[\r\n]/).filter((line) => /^\s*::.*::|##\[/.test(line));

async function onGitHub(definition, ...flags: string[]) {
  const p = project();
  const env = { GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: p.folder, GITHUB_STEP_SUMMARY: p.path('summary.md') };
  const { stdout, stderr } = await p.cli(['suite', p.write('e2e/a,b.runhold.yaml', definition), ...flags], { env });
  return { stdout, commands: commandsIn(`${stdout}\n${stderr}`), summary: p.has('summary.md') && p.read('summary.md') };
}

const FILE = `scenarios:
  - name: good
    steps:
      - run: echo fine
  - name: "bad: 100%"
    steps:
      - run: "true"
      - run: printf '::%s file=own.js::mine\\nsecond\\n' error; false
`;
const OWN = '::error file=own.js::mine';
const ANNOTATION = `::error file=e2e/a%2Cb.runhold.yaml,line=8,title=FAIL%3A bad%3A 100%25::step 2 exited with code 1%0A: :error file=own.js::mine%0Asecond`;

test("each scenario has a group, a failure an annotation at its step's line, and the run a summary", async () => {
  const { stdout, commands, summary } = await onGitHub(FILE);
  assert.deepEqual(commands, [
    '::group::good',
    '::endgroup::',
    '::group::bad: 100%25',
    OWN,
    '::endgroup::',
    ANNOTATION,
  ]);
  assert.match(stdout, /::group::good\nSTART good\n\$ echo fine\nfine\n::endgroup::\nPASS good/);
  assert.match(summary, /<h3>FAIL: .*1 passed, 1 failed.*<code>bad: 100%<\/code>.*mine&#10;second/s);
});

test("a step's own command is obeyed once, under any --output and beside other scenarios", async () => {
  for (const flags of [
    ['--parallel', '2'],
    ['--output', 'failed'],
    ['--output', 'none'],
  ]) {
    const { commands } = await onGitHub(FILE, ...flags);
    assert.deepEqual(
      commands.filter((line) => line.startsWith('::error')),
      [OWN, ANNOTATION],
    );
    assert.equal(commands.filter((line) => line.includes('group::')).length, 4);
  }
});

test('a lost service and a file that does not parse are annotated at their lines', async () => {
  const lost = 'services:\n  db:\n    command: echo oops; exit 1\n    ready: { output: never }\n';
  assert.deepEqual((await onGitHub(lost + FILE)).commands, [
    '::error file=e2e/a%2Cb.runhold.yaml,line=2,title=ENV_ERROR::service db exited with code 1 before it was ready%0Aoops',
  ]);
  const { commands } = await onGitHub('\nscenario: []\n');
  assert.match(commands.join('\n'), /^::error file=e2e\/a%2Cb.runhold.yaml,line=2,col=1,title=.*::unknown key[^\n]*$/);
});

test('no name becomes a command, or markup in the summary', async () => {
  const name = '::notice::one\n::notice::two\r::notice::three ##[notice]four\n\n</code><img src=x> [link](x)';
  const step = { name, run: ['false', name] };
  const definition = { scenarios: [{ ...scenario(name, step), tags: [name] }, scenario('b', 'true')] };
  for (const flags of [[], ['--parallel', '2'], ['--json'], ['--scenario', `${name}x`]]) {
    const { commands, summary, stdout } = await onGitHub(definition, ...flags);
    assert.deepEqual(
      commands.filter((line) => !/^::(?:group::|endgroup::$|error file=e2e)/.test(line)),
      [],
    );
    assert.doesNotMatch(stdout, /##\[/);
    if (flags[0] === '--json') assert.match(JSON.parse(stdout).scenarios[0].name, /##\[notice\]/);
    if (summary) assert.doesNotMatch(summary, /<img|^[^<\n]/m);
  }
});

test('report annotates a missing shard, and summarizes the whole', async () => {
  const p = project();
  await p.suite({ scenarios: [scenario('##[notice]a', 'false'), scenario('b', 'true')] }, '--shard', '1/2', '--record');
  const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: p.path('summary.md') };
  const { stdout } = await p.cli(['report', 'runs'], { env });
  assert.match(commandsIn(stdout).join('\n'), /^::error title=INCONCLUSIVE%3A shard 2\/2::[^\n]+$/);
  assert.match(p.read('summary.md'), /<h3>FAIL.*shard 2\/2.*##\[notice\]a/s);
});
