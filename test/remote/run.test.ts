import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { launch } from '../support/cli.js';
import { scratchWorkspace } from '../support/mcp.js';
import { LIBRARY } from '../support/paths.js';
import { kill, ON, remoteRig } from '../support/remote.js';
import { HAS_TMUX, openTerminal } from '../support/terminal.js';
import { until } from '../support/until.js';

test('a remote command has its streams, input, arguments and exit code, and leaves nothing', async () => {
  const rig = remoteRig();
  const words = ["it's", '$$ $(HOME) !', 'a\\b\n'];
  const script = 'cat; printf "%s|" "$@"; echo oops >&2; exit 7';
  const { code, stdout, stderr } = await rig.run(['--run-id', 'remote-1', '--', 'sh', '-c', script, 'sh', ...words], {
    input: 'piped\n',
  });
  assert.deepEqual([code, stdout], [7, `piped\n${words.join('|')}|`], stderr);
  assert.equal(stderr, 'runhold: recording run remote-1\noops\n');
  const { remote, verdict, teardown, state } = await rig.status('remote-1');
  assert.deepEqual([remote.engine, remote.host], ['ssh', 'ssh://builder']);
  assert.deepEqual([state, verdict, teardown], ['completed', 'FAIL', 'confirmed']);
  assert.equal((await rig.runhold(['logs', 'remote-1', '--stream', 'stdout'])).stdout, stdout);
  assert.deepEqual(rig.loans(), []);
  const args = readFileSync(rig.onHost('arguments'), 'utf8');
  assert.equal(args.match(/^builder$/gm)?.length, 1, 'one channel');
  assert.doesNotMatch(args, /oops/);
});

test('only named variables travel, and a secret is in no argument and no log', async () => {
  const rig = remoteRig();
  const env = { NAMED: 'by-name', OTHER: 'stays-here', HIDDEN: 'hunter2-named', API_TOKEN: 'tok-91f3a7c2e5b8d604' };
  const flags = ['--run-id', 'remote-1', '--send-env', 'NAMED', '--secret-env', 'HIDDEN', '--env', 'GIVEN=1'];
  const script = 'echo $NAMED,$OTHER,$GIVEN,$HIDDEN,$(printf $HIDDEN | wc -c | tr -d " "),$API_TOKEN,$0';
  const { stdout, stderr } = await rig.run([...flags, '--', 'sh', '-c', script, env.API_TOKEN], { env });
  assert.equal(stdout, 'by-name,,1,[redacted],13,,[redacted]\n', stderr);
  assert.doesNotMatch(readFileSync(rig.onHost('received'), 'latin1'), /stays-here/);
  assert.doesNotMatch(readFileSync(rig.onHost('arguments'), 'utf8'), /hunter2|tok-91|by-name/);
});

test("a secret of this machine's that goes into a command's input is scrubbed from its log", async () => {
  const rig = remoteRig();
  const env = { A_TOKEN: 'tok-91f3a7c2e5b8d604', B_TOKEN: 'tok-5d0c77e1a94b2f38', C_TOKEN: 'tok-unsent-0b1e66c3f9' };
  assert.equal((await rig.run(['--', 'cat'], { env, input: `${env.A_TOKEN}\n` })).stdout, '[redacted]\n');
  const program = `(async () => {
    const runs = await require(${JSON.stringify(LIBRARY)}).openRuns();
    const given = await runs.start('cat', [], { on: 'ssh://builder', input: process.env.A_TOKEN });
    const typed = await runs.start('head', ['-1'], { on: 'ssh://builder', stdin: 'open' });
    await typed.send(process.env.B_TOKEN + '\\n');
    for (const job of [given, typed]) console.log(await job.wait().then(async () => (await job.logs()).text.trim()));
  })()`;
  const { stdout, stderr } = await launch(process.execPath, ['-e', program], rig.withRoot(rig.here({ env }))).done;
  assert.equal(stdout, '[redacted]\n[redacted]\n', stderr);
  assert.doesNotMatch(readFileSync(rig.onHost('received'), 'latin1'), /tok-unsent/);
});

test('a host with no Node says so', async () => {
  const rig = remoteRig();
  symlinkSync('/bin/sh', rig.onHost('bin/sh'));
  writeFileSync(rig.onHost('path'), rig.onHost('bin'));
  const { code, stderr } = await rig.run(['--', 'true']);
  assert.deepEqual([code, /it has no node on the PATH/.test(stderr)], [125, true], stderr);
});

test('the host keeps the time limit, and reports a missing program', async () => {
  const rig = remoteRig();
  assert.equal((await rig.run(['--', 'no-such-program'])).code, 127);
  assert.match((await rig.run(['--detach', '--', 'no-such-program'])).stderr, /"no-such-program" was not found/);
  const { code } = await rig.run(['--run-id', 'remote-1', '--idle-timeout', '100ms', '--', 'sleep', '60']);
  assert.deepEqual([code, (await rig.status('remote-1')).stopReason], [124, 'idle-timeout']);
  const slowSetup = await rig.run(['--timeout', '1s', '--setup', 'sleep 60', '--', 'true']);
  assert.equal(slowSetup.code, 124, slowSetup.stderr);
  assert.deepEqual(rig.loans(), []);
});

test('a host that cannot be used is an ENV_ERROR that says why', async () => {
  const rig = remoteRig();
  const failure = async (args: string[] = []) => {
    const { code, stderr } = await rig.run([...args, '--', 'touch', rig.onHost('ran')]);
    const { verdict, termination, teardown } = await rig.status(/run (\S+)/.exec(stderr)?.[1] as string);
    assert.deepEqual([code, verdict, termination.kind, teardown], [125, 'ENV_ERROR', 'not_started', 'confirmed']);
    return stderr;
  };
  assert.match(await failure(['--setup', 'echo broken; exit 3']), /broken\n.*--setup exited with code 3/);
  rig.signal('down');
  assert.match(await failure(), /ssh:\/\/builder could not be used: .*No route to host/);
  assert.equal((await rig.runhold(['run', '--detach', ...ON, '--', 'true'])).code, 3);
  rig.mend();
  const foreign = rig.onHost('foreign.js');
  writeFileSync(foreign, "Object.defineProperty(process, 'arch', { value: 'loong64' })");
  writeFileSync(rig.onHost('variables'), `NODE_OPTIONS=--require=${foreign}`);
  assert.match(await failure(), /npm install --force --prefix .* @koromix\/koffi-\w+-loong64@\d/);
});

test('bad addresses and stray options are refused before anything is contacted', async () => {
  const rig = remoteRig();
  const cases: [string[], RegExp][] = [
    [['--on', 'builder'], /give ssh:\/\/\[user@\]host/],
    [['--on', 'ssh://-oProxyCommand=x'], /give ssh:/],
    [['--on', 'ssh://me:hunter2@builder'], /me:\.\.\.@builder/],
    [['--fetch', 'out'], /--fetch needs --on/],
    [[...ON, '--fetch', '../out'], /give a path inside/],
    [[...ON, '--send', 'absent'], /no such file/],
    [[...ON, '--send-env', 'NOT_SET_AT_ALL'], /a variable that is set/],
  ];
  for (const [flags, message] of cases) {
    const { code, stderr } = await rig.runhold(['run', ...flags, '--', 'true']);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

test('the library starts a remote run, sends it input and waits for it', async () => {
  const rig = remoteRig();
  const program = `(async () => {
    const { errors } = await require(${JSON.stringify(LIBRARY)}).run('true', [], { on: 'ssh://builder' });
    console.error(errors[0].message);
    const runs = await require(${JSON.stringify(LIBRARY)}).openRuns();
    const job = await runs.start('sh', ['-c', 'read name; echo hello $name'], { on: 'ssh://builder', stdin: 'open' });
    await job.send('you\\n');
    const { verdict, remote } = await job.wait();
    console.log(job.launch, verdict, remote.host, (await job.logs()).text);
  })()`;
  const { stdout, stderr } = await launch(process.execPath, ['-e', program], rig.withRoot(rig.here())).done;
  assert.equal(stdout, 'launched PASS ssh://builder hello you\n\n', stderr);
  assert.match(stderr, /give "on" to the start\(\) of openRuns/);
});

test('a monitor watches a remote command, and output can make a remote run ready', async () => {
  const rig = remoteRig();
  const flags = ['--run-id', 'monitor-1', '--match', 'ERROR', '--max-events', '1', '--shell'];
  const watched = await rig.runhold(['monitor', ...ON, ...flags, '--', 'echo fine; echo ERROR $HOME; sleep 60']);
  assert.ok(watched.stdout.includes(`ERROR ${rig.onHost('.')}`), watched.stdout + watched.stderr);
  assert.equal(rig.manifest('monitor-1').stopReason, 'max-events');

  const id = await rig.detach([
    '--ready-output',
    'port \\d+',
    '--free-port',
    'PORT',
    '--shell',
    '--',
    'echo port $PORT; sleep 60',
  ]);
  // Whoever took the host's pid for one of this machine's would signal a stranger.
  assert.equal((await rig.json(['ps'], rig.here())).live[0].pid, null);
  assert.match((await rig.runhold(['status', id])).stdout, /^pid +\d+ on the host/m);
  assert.match((await rig.runhold(['signal', id, 'HUP'])).stderr, /it is on another machine/);
  assert.equal((await rig.json(['cancel', id, '--wait'], rig.here())).treeGone, true);
  assert.deepEqual(rig.loans(), []);
  assert.match(
    (await rig.runhold(['run', '--detach', ...ON, '--ready-port', '80', '--', 'true'])).stderr,
    /only output/,
  );
});

test("MCP's run takes a host", async (t) => {
  const rig = remoteRig();
  const server = await scratchWorkspace(t).serve({ cwd: rig.project, env: { PATH: rig.PATH } });
  const result = await server.call('run', { command: 'echo $HOME; exit 3', on: 'ssh://builder', waitSeconds: 50 });
  assert.match(result.text, /exited with code 3/);
  assert.ok(result.text.includes(rig.onHost('.')));
});

test("a remote terminal can be typed at and read, also after the run's end", async () => {
  const rig = remoteRig();
  const id = await rig.detach([
    '--pty',
    '--ready-output',
    'name',
    '--shell',
    '--',
    'echo name; read it; echo hello $it',
  ]);
  assert.match((await rig.runhold(['screen', id])).stdout, /^name\n/);
  assert.equal((await rig.runhold(['send', id, 'you', '--key', 'enter'])).code, 0);
  assert.equal((await rig.runhold(['wait', id])).code, 0);
  assert.match(JSON.parse(readFileSync(rig.file(id, 'local/screen.json'), 'utf8')).text, /hello you/);
});

test('--report has the output of the command, and not that of its setup', async () => {
  const rig = remoteRig();
  const flags = ['--report', 'report.json', '--setup', 'echo setup', '--shell'];
  assert.equal((await rig.run([...flags, '--', 'echo out; echo err >&2; exit 3'])).code, 3);
  const { exitCode, outcome, stdout, stderr } = JSON.parse(rig.read('report.json'));
  assert.deepEqual([exitCode, outcome, stdout.text, stderr.text], [3, 'command_failed', 'out\n', 'err\n']);
});

test('restart sends the files as they are now, and stores no variable that may be a secret', async () => {
  const rig = remoteRig();
  const env = { SENT: 'Qx7-may-be-private' };
  const flags = ['--name', 'web', '--send-env', 'SENT', '--cwd', 'sub', '--ready-output', 'is up', '--shell'];
  const command = [...flags, '--', 'echo $(cat version) $SENT is up; exec sleep 60'];
  const restart = async (version: string, options?) => {
    rig.write('sub/version', version);
    const { stdout, stderr } = await rig.runhold(['restart', 'web'], options);
    assert.equal((await rig.runhold(['logs', 'web'])).stdout, `${version} ${env.SENT} is up\n`, stderr);
    return stdout.trim();
  };
  rig.write('sub/version', 'one');
  const first = await rig.detach(command, { env });
  assert.doesNotMatch(readFileSync(rig.file(first, 'local/restart.json'), 'utf8'), /Qx7/);
  const second = await restart('two');
  await kill(rig.manifest(second).supervisor.pid);
  assert.match((await rig.runhold(['restart', 'web'])).stderr, /it is unreachable/);
  await rig.runhold(['wait', second, '--timeout', '100ms']);
  await until('contact', async () => (await rig.status(second)).state === 'running');
  assert.match((await rig.runhold(['restart', 'web'])).stderr, /set "SENT" for this call/);
  const third = await restart('three', { env });
  assert.equal(await rig.detach(['--reuse', ...command], { env }), third);
  await rig.runhold(['cancel', 'web', '--wait']);
  assert.deepEqual(rig.loans(), []);
});

test('with --pty, keys and sizes reach the host, and Ctrl-C is a way out while it is unreachable', {
  skip: !HAS_TMUX,
}, async (t) => {
  const rig = remoteRig();
  const terminal = await openTerminal(t);
  const script =
    'trap "echo caught" INT; trap "stty size" WINCH; echo name?; read it; echo hello $it; for n in $(seq 600); do sleep 0.1; done';
  rig.write('talk', script);
  terminal.enter(`cd ${rig.project}; PATH=${rig.onHost('bin')}:$PATH; export RUNHOLD_ARTIFACTS_DIR=${rig.root}`);
  terminal.enter('runhold run --on ssh://builder --run-id remote-1 --pty -- sh talk');
  await terminal.shows(/^name\?/m);
  terminal.enter('you');
  await terminal.shows(/^you\nhello you/m);
  terminal.tmux('resize-window', '-x', '150', '-y', '40');
  await terminal.shows(/40 150/);
  terminal.press('C-c');
  await terminal.shows(/caught/);
  await rig.cut('remote-1');
  terminal.press('C-c');
  await terminal.shows(/cancel of run remote-1 is pending[\s\S]*prompt>$/);
  rig.mend();
  assert.equal((await rig.runhold(['wait', 'remote-1'])).code, 130);
});
