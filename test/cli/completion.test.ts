import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { VERB_GROUPS } from '../../src/cli/verbs.js';
import { scratch } from '../support/paths.js';
import { scratchRoot } from '../support/recorded.js';
import { HAS_TMUX, openTerminal } from '../support/terminal.js';

const { runhold, root } = scratchRoot();
const VERBS = Object.values(VERB_GROUPS).flatMap(Object.keys);
const record = (flags: string[]) => runhold(['run', ...flags, '--', 'node', '-e', '"$(touch injected)\x1b"']);

async function offered(...typed: string[]) {
  const { stdout } = await runhold(['completion', '--answer', '--', ...typed]);
  const [kind, ...lines] = stdout.trimEnd().split('\n');
  return kind === 'words' ? lines.map((line) => line.split('\t')[0]) : kind;
}

before(() => record(['--run-id', 'nightly-build']));

test('every verb is offered, with every flag of its help', async () => {
  assert.deepEqual(await offered(''), VERBS);
  assert.deepEqual(await offered('help', ''), VERBS);
  for (const verb of VERBS) {
    const help = (await runhold([verb, '--help'])).stdout.split('\nExamples:')[0];
    const flags = [...help.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag);
    assert.deepEqual([...(await offered(verb, '--'))].sort(), flags.sort(), verb);
  }
});

test('a value is completed as what it is', async () => {
  const cases: [string[], unknown][] = [
    [
      ['run', '--leftovers', ''],
      ['stop', 'wait', 'leave', 'fail'],
    ],
    [['run', '--boundary=li'], ['--boundary=lineage']],
    [['run', '--timeout', ''], []],
    [['run', '--run-id', ''], []],
    [['run', '--report', ''], 'files'],
    [['run', '--cwd='], 'directories'],
    [['run', '--timeout', '5', '--', 'git', '--ver'], 'command 4'],
    [['run', '--shell', 'gi'], 'command 2'],
    [['with', 'npm start', '--ready-port', '3000', '--', ''], 'command 5'],
    [['logs', '-n', '5', 'ni'], ['nightly-build']],
    [['wait', 'nightly-build', 'ni'], ['nightly-build']],
    [['logs', '--artifacts-dir', scratch(), ''], []],
    [
      ['completion', ''],
      ['bash', 'zsh', 'fish'],
    ],
    [['constructor', ''], []],
  ];
  for (const [typed, expected] of cases) assert.deepEqual(await offered(...typed), expected, typed.join(' '));
});

test('a name is offered in the project that has it, and in no other', async () => {
  const elsewhere = scratch();
  await runhold(['run', '--name', 'web', '--', 'true']);
  await runhold(['run', '--name', 'worker', '--', 'true'], { cwd: elsewhere });
  assert.deepEqual(await offered('logs', 'w'), ['web']);
  assert.deepEqual(await offered('monitor', '--run', 'w'), ['web']);
});

test('a run too old to be listed is found by the start of its id', async () => {
  const old = scratchRoot();
  const ids = Array.from(
    { length: 60 },
    (_, index) => `20200101t0000${String(index).padStart(2, '0')}z-${'0'.repeat(16)}`,
  );
  mkdirSync(old.root, { recursive: true, mode: 0o700 });
  for (const id of ids) cpSync(join(root, 'nightly-build'), join(old.root, id), { recursive: true });
  assert.equal((await offered('status', `--artifacts-dir=${old.root}`, '')).length, 50);
  assert.deepEqual(await offered('status', `--artifacts-dir=${old.root}`, '20200101t000000'), [ids[0]]);
});

test('an unknown shell is refused', async () => {
  const { code, stderr } = await runhold(['completion', 'csh']);
  assert.equal(code, 2);
  assert.match(stderr, /csh.*bash, zsh, fish/);
});

const BASH_COMPLETION = '/usr/share/bash-completion/bash_completion';
const ZSH = 'unset PS1; exec zsh -f';
const SHELLS = [
  { name: 'bash', load: 'eval "$(runhold completion bash)"' },
  {
    name: 'bash',
    how: ' with bash-completion',
    needs: BASH_COMPLETION,
    load: `. ${BASH_COMPLETION}; eval "$(runhold completion bash)"`,
  },
  { name: 'zsh', start: ZSH, load: 'autoload -U compinit; compinit -u -D; eval "$(runhold completion zsh)"' },
  {
    name: 'zsh',
    how: ' from fpath',
    start: ZSH,
    load: 'runhold completion zsh > _runhold; fpath=($PWD $fpath); autoload -U compinit; compinit -u -D',
  },
  {
    name: 'fish',
    start: 'exec fish --no-config',
    load: 'set fish_autosuggestion_enabled 0; runhold completion fish | source',
  },
];

for (const { name, how = '', needs, start, load } of SHELLS) {
  const skip = !HAS_TMUX || spawnSync(name, ['--version']).status !== 0 || (needs !== undefined && !existsSync(needs));
  describe(`pressing Tab in ${name}${how}`, { skip }, () => {
    test('completes verbs, flags, values, runs, paths and commands', async (t) => {
      const terminal = await openTerminal(t);
      const { enter, shows, tmux, press } = terminal;
      mkdirSync(join(terminal.folder, 'some-folder'));
      writeFileSync(join(terminal.folder, 'some-file.json'), '');
      writeFileSync(join(terminal.folder, 'one-of-a-kind'), '#!/bin/sh\n', { mode: 0o755 });
      enter(`export HOME=$PWD RUNHOLD_ARTIFACTS_DIR=${root}; unset XDG_CONFIG_HOME XDG_DATA_HOME; ${start ?? ''}`);
      enter(`${load}; printf 'load%s\\n' ed`);
      await shows(/loaded/);
      await runhold(['run', '--name', 'database', '--', 'true'], { cwd: terminal.folder });

      for (const [typed, completed] of [
        ['runhold canc', 'runhold cancel'],
        ['runhold run --idle-t', 'runhold run --idle-timeout'],
        ['runhold run --env A=b --leftovers wa', 'runhold run --env A=b --leftovers wait'],
        ['runhold logs --stream=stde', 'runhold logs --stream=stderr'],
        ['runhold cancel data', 'runhold cancel database'],
        ['runhold logs nigh', 'runhold logs nightly-build'],
        [`runhold status --artifacts-dir '${root}' nigh`, `runhold status --artifacts-dir '${root}' nightly-build`],
        ['runhold run --cwd some-f', 'runhold run --cwd some-folder/'],
        ['runhold run --report=some-fi', 'runhold run --report=some-file.json'],
        ['runhold run --label a=b -- one-of-a', 'runhold run --label a=b -- one-of-a-kind'],
        ['runhold run -- cat some-fi', 'runhold run -- cat some-file.json'],
      ]) {
        tmux('send-keys', '-l', `${typed}\t`);
        await shows(new RegExp(`${completed}$`));
        press('C-u');
      }
      assert.equal(existsSync(join(terminal.folder, 'injected')), false);
    });
  });
}
