import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchWorkspace } from '../support/mcp.js';
import { scratch } from '../support/paths.js';
import { gate } from '../support/recorded.js';
import { until } from '../support/until.js';

async function open(t, settings = {}) {
  const place = scratchWorkspace(t);
  const server = await place.serve(settings);
  const run = (command: string, more = {}) =>
    server.call('run', { command, session: 'main', waitSeconds: 50, ...more });
  return { ...place, server, run, here: realpathSync(place.folder) };
}

test('command is text for bash, of any length that a model writes, unless --shell names another', async (t) => {
  const { server, serve, runhold } = await open(t);
  const text = `ls missing &> /dev/null || echo {a,b} # ${'x'.repeat(300_000)}\ncat`;
  assert.equal((await server.call('run', { command: text, input: 'in' })).output, 'a b\nin');
  assert.equal((await (await serve({ flags: ['--shell', 'sh'] })).call('run', { command: 'echo $0' })).output, 'sh\n');
  const { code, stderr } = await runhold(['mcp', '--shell', 'no-such-shell']);
  assert.deepEqual([code, /--shell "no-such-shell" cannot be used/.test(stderr)], [2, true]);
});

for (const shell of ['bash', 'sh']) {
  test(`in ${shell}, the directory and exported variables last, in their own session alone`, async (t) => {
    const { run, here } = await open(t, { flags: ['--shell', shell], env: { GONE: 'x' } });
    writeFileSync(join(here, 'activate'), 'export PATH="$PWD/bin:$PATH" LINES2="a\n=b"; unset GONE; LOCAL=1');
    assert.match(
      (await run('. ./activate; mkdir "a b"; cd "a b"', { env: { GIVEN: 'g' } })).text,
      /^Session main began anew/,
    );
    const show = 'pwd; echo "${PATH%%:*}|$LINES2|${GONE-unset}|$LOCAL|$GIVEN"';
    const second = await run(show);
    assert.equal(second.output, `${here}/a b\n${here}/bin|a\n=b|unset||g\n`);
    assert.doesNotMatch(second.text, /session/i);
    assert.equal((await run('pwd; echo $GONE', { session: 'other' })).output, `${here}\nx\n`);
    assert.match((await run("printf '%s\\n' 'é\\c\\n'\nmissing")).output, /^é\\c\\n\n.* 2: .*missing/);
    assert.equal((await run('echo $EDITOR', { pty: true })).output, 'vi\n');
  });
}

test('however a command ends, it has the exit code and output that it has alone, and leaves its state', async (t) => {
  const { run, here } = await open(t);
  const endings = [
    'false',
    'exit 3',
    '(exit 4); exit',
    'exec sh -c "exit 5"',
    'exec 3>&1; echo x >&3; (cd /; exec true)',
    'set -euo pipefail; (exit 6); echo unreached',
    'trap "echo bye" EXIT; (exit 7)',
    'trap "echo bye" EXIT; (exit 8); exit $?',
    'set -e; trap "echo bye \\$?" EXIT; (exit 10); echo unreached',
    'set -Eex; trap "echo bye" EXIT; f() { (cd /; false; :); }; f',
    'false; echo $? ${PIPESTATUS[@]}; true | false; echo ${PIPESTATUS[@]}; false a; echo $_',
    'f() { (exit 9); exit $?; }; export -f f; bash -c f',
    'PATH=; set -x; case exit in exec) ;; exit) :;; esac',
    'cat <<END 2>&1\nunended',
  ];
  for (const [index, ending] of endings.entries()) {
    const text = `[ "\${N-0}" = ${index} -a "$PWD" = "\${WAS-$PWD}" ] || echo lost; mkdir ${index + 1}; cd ${index + 1}; export N=${index + 1} WAS=$PWD; ${ending}`;
    const alone = spawnSync('bash', ['-c', ending], { encoding: 'utf8', cwd: here });
    const { exitCode, output } = await run(text, { env: { PATH: process.env.PATH } });
    assert.equal(exitCode, alone.status, ending);
    assert.ok(output.endsWith(alone.stdout) && !/lost|runhold/.test(output), `${ending}: ${output}`);
  }
  await run('kill -KILL $$');
  const after = await run('echo $N');
  assert.equal(after.output, `${endings.length}\n`);
  assert.match(after.text, /ended without leaving its directory and variables/);
});

test('a cancelled command leaves nothing, and a directory that is gone is refused', async (t) => {
  const { run, server, here } = await open(t);
  mkdirSync(join(here, 'web'));
  const { runId } = await run(`cd web; echo up; ${gate().wait}`, { ready: { output: 'up' } });
  await server.call('cancel_run', { runId });
  assert.equal((await run('pwd; cd web; rmdir ../web')).output, `${here}\n`);
  assert.match(await server.refusal('run', { command: 'pwd', session: 'main' }), /directory .* is gone; give cwd/);
  assert.match(await server.refusal('run', { command: 'pwd', session: 'a', on: 'ssh://127.0.0.1:1' }), /session or on/);
  await run(':', { cwd: '.' });
  assert.equal((await run('pwd')).output, `${here}\n`);
});

test('variables reach no file, and a killed server leaves no folder and blocks no command', async (t) => {
  const TMPDIR = scratch();
  const { run, server, serve, root, ended, here } = await open(t, { env: { TMPDIR } });
  await run('export SHORT=$(echo abcdef | tr a-f u-z) LARGE=$(seq 20000)');
  assert.equal((await run('echo ${#LARGE}', { name: 'named' })).output, '108893\n');
  assert.equal(spawnSync('grep', ['-rl', '-D', 'skip', 'uvwxyz', root, TMPDIR], { encoding: 'utf8' }).stdout, '');

  const held = gate();
  const { runId } = await run(`echo up; ${held.wait}; cd /; exit 3`, { ready: { output: 'up' } });
  await server.end('SIGKILL');
  held.open();
  assert.equal((await ended(runId)).exitCode, 3);
  await until('the removal of its folder', () => !readdirSync(TMPDIR).some((name) => name.startsWith('runhold-tmp')));
  const again = await (await serve()).call('run', { command: 'pwd; echo $SHORT', session: 'main' });
  assert.deepEqual([again.output, /^Session main began anew/.test(again.text)], [`${here}\n\n`, true]);
});
