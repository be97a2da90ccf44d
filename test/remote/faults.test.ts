import assert from 'node:assert/strict';
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { type ErrorCode, RunholdError } from '../../src/base/errors.js';
import { setEntryFolder } from '../../src/os/host/installation.js';
import { Silence } from '../../src/remote/channel/connection.js';
import { Contact } from '../../src/remote/channel/contact.js';
import { HostInput } from '../../src/remote/input.js';
import { GREETING_MARK } from '../../src/remote/protocol.js';
import { launch } from '../support/cli.js';
import { CLI } from '../support/paths.js';
import { isAlive } from '../support/processes.js';
import { kill, ON, remoteRig } from '../support/remote.js';
import { until } from '../support/until.js';

const untilLogged = (rig, id: string, text: string) =>
  until(text, () => {
    const path = rig.file(id, 'local/logs/stdout.0.log');
    return existsSync(path) && readFileSync(path, 'utf8').includes(text);
  });

test('a run outlasts a loss of contact and then its supervisor, starts once, and has each byte of its log once', async () => {
  const rig = remoteRig();
  const script = `echo start >> ${rig.onHost('starts')}; echo one; ${rig.awaits('a')}; echo two; ${rig.awaits('b')}
    echo three; echo four >&2; echo made > out; exit 5`;
  const id = await rig.detach(['--fetch', 'out', '--shell', '--', script]);
  await untilLogged(rig, id, 'one');
  await rig.cut(id);
  rig.signal('a');
  const away = await rig.status(id);
  assert.deepEqual([away.state, away.verdict], ['unreachable', null]);
  assert.match(away.remote.note, /No route to host/);
  assert.equal((await rig.runhold(['wait', id, '--timeout', '0'])).code, 6);
  rig.mend();
  await untilLogged(rig, id, 'two');

  // As when this machine shuts down.
  process.kill(rig.manifest(id).supervisor.pid, 'SIGTERM');
  await until('the state', async () => (await rig.status(id)).state === 'unreachable');
  rig.signal('b');
  const { code, stderr } = await rig.runhold(['wait', id]);
  assert.equal(code, 5, stderr);
  assert.equal((await rig.runhold(['logs', id, '--stream', 'stdout'])).stdout, 'one\ntwo\nthree\n');
  assert.equal((await rig.runhold(['logs', id, '--stream', 'stderr'])).stdout, 'four\n');
  assert.deepEqual(
    [readFileSync(rig.onHost('starts'), 'utf8'), rig.read('out'), rig.loans()],
    ['start\n', 'made\n', []],
  );
  const types = rig.events(id).map(({ type }) => type);
  assert.deepEqual(
    types.filter((type) => type !== 'phase-changed'),
    ['run-started', 'contact-lost', 'contact-regained', 'contact-regained', 'run-completed'],
  );
});

test('a cancel stays pending while the host is unreachable, and reap abandons nothing', async () => {
  const rig = remoteRig();
  const client = rig.launch(['run', ...ON, '--run-id', 'remote-1', '--shell', '--', 'echo up; exec sleep 60']);
  await untilLogged(rig, 'remote-1', 'up');
  await until('the receipt', () => rig.manifest('remote-1').receipt);
  const command = rig.manifest('remote-1').receipt.pid;
  await rig.cut('remote-1');
  client.child.kill('SIGTERM');
  assert.match((await client.done).stderr, /cancel of run remote-1 is pending/);
  assert.deepEqual((await rig.json(['reap'], rig.here())).reaped, []);
  const pending = await rig.runhold(['cancel', 'remote-1', '--force']);
  assert.equal(pending.code, 3);
  assert.match(pending.stdout, /unreachable.*cancel is pending/);
  assert.ok(isAlive(command));
  rig.mend();
  assert.equal((await rig.runhold(['wait', 'remote-1'])).code, 130);
  assert.deepEqual([isAlive(command), rig.loans()], [false, []]);
});

test('only a host that has lost the run makes it abandoned, and the command is not started again', async () => {
  const rig = remoteRig();
  const script = `echo start >> ${rig.onHost('starts')}; echo up; exec sleep 60`;
  for (const [isReplaced, note] of [
    [false, /supervisor there died/],
    [true, /replaced/],
  ] as const) {
    const id = await rig.detach(['--shell', '--', script]);
    await untilLogged(rig, id, 'up');
    await rig.cut(id);
    const { supervisor, receipt } = rig.hostManifest(id);
    await kill(supervisor.pid);
    await until("the command's end", () => !isAlive(receipt.pid));
    if (isReplaced) rmSync(rig.base, { recursive: true });
    rig.mend();
    const { code, stderr } = await rig.runhold(['wait', id]);
    const { state, verdict, stopReason } = rig.manifest(id);
    assert.deepEqual([code, state, verdict, stopReason], [4, 'abandoned', null, 'host-lost']);
    assert.equal(rig.manifest(id).teardown, 'confirmed');
    assert.match(stderr, note);
    assert.deepEqual(rig.loans(), []);
  }
  assert.equal(readFileSync(rig.onHost('starts'), 'utf8'), 'start\nstart\n');
});

test('a supervisor that dies during setup leaves a run that never starts, and reap clears the host', async () => {
  const rig = remoteRig();
  const setup = `echo $$ > ${rig.onHost('setup')}; exec sleep 60`;
  const client = rig.launch(['run', ...ON, '--run-id', 'remote-1', '--setup', setup, '--', 'touch', rig.onHost('ran')]);
  const pid = await until(
    'setup',
    () => existsSync(rig.onHost('setup')) && Number(readFileSync(rig.onHost('setup'), 'utf8')),
  );
  await kill(client.child.pid as number);
  await rig.runhold(['reap']);
  await rig.runhold(['wait', 'remote-1']);
  const { verdict, termination, teardown } = rig.manifest('remote-1');
  assert.deepEqual([verdict, termination.kind, teardown], ['ENV_ERROR', 'not_started', 'confirmed']);
  assert.deepEqual([isAlive(pid), existsSync(rig.onHost('ran')), rig.loans()], [false, false, []]);
});

test('a host that could not be cleared keeps the teardown pending until reap can, also beside other reapers', async () => {
  const rig = remoteRig();
  const setup = `touch ${rig.onHost('setup')}; exec sleep 60`;
  const client = rig.launch(['run', ...ON, '--run-id', 'remote-1', '--setup', setup, '--', 'true']);
  await until('setup', () => existsSync(rig.onHost('setup')));
  await rig.cut('remote-1');
  await rig.runhold(['cancel', 'remote-1']);
  assert.equal((await client.done).code, 130);
  const reapTogether = () => Promise.all([1, 2, 3].map(() => rig.json(['reap'], rig.here())));
  for (const { failed } of await reapTogether())
    assert.match(failed[0].problem, /could not be cleared.*No route to host/);
  assert.equal(rig.manifest('remote-1').teardown, 'pending');
  rig.mend();
  const results = await reapTogether();
  assert.deepEqual(
    results.flatMap(({ failed }) => failed),
    [],
  );
  assert.equal(results.flatMap(({ reaped }) => reaped)[0].teardown, 'reaped');
  assert.deepEqual(rig.loans(), []);
});

test("what the host's cap dropped out of contact is a gap of the same size here", async () => {
  const rig = remoteRig();
  const script = `echo up; ${rig.awaits('a')}; seq 100000`;
  const id = await rig.detach(['--max-log', '64KiB', '--shell', '--', script]);
  await rig.cut(id);
  rig.signal('a');
  await until('its end', () => rig.hostManifest(id).state === 'completed');
  const { logBytes } = rig.hostManifest(id);
  rig.mend();
  assert.equal((await rig.runhold(['wait', id])).code, 0);
  assert.deepEqual(rig.manifest(id).logBytes, logBytes);
  assert.match((await rig.runhold(['logs', id])).stdout, /^up\n1\n.*bytes of stdout were dropped.*\n100000\n$/s);
  assert.ok(!existsSync(join(rig.file(id, 'local/hosts'), 'host.json')));
});

test('input that was cut short with its sender is never passed off as the whole', async () => {
  const rig = remoteRig();
  const client = rig.launch(['run', ...ON, '--run-id', 'remote-1', '--', 'cat'], { input: null });
  client.child.stdin?.write('a part\n');
  await untilLogged(rig, 'remote-1', 'a part');
  await kill(client.child.pid as number);
  assert.equal((await rig.runhold(['wait', 'remote-1'])).code, 125);
  assert.match((await rig.status('remote-1')).report.errors[0].message, /input was cut short/);
});

test('input that a host failed to take is an error, unless the command had closed its stdin', async () => {
  const send = (code: ErrorCode) => {
    const host: any = { input: () => Promise.reject(new RunholdError('refused', code)), call: async () => {} };
    const recording: any = { run: { id: 'remote-1' }, request: { secrets: [] } };
    const line = new HostInput(recording, host, new AbortController().signal);
    return line.sendAll(Readable.from([Buffer.from('x')]), async () => {});
  };
  await send('input_closed');
  await assert.rejects(send('unavailable'), /refused/);
});

test('a host that falls silent with no call under way is tried again, until it answers or is gone', async () => {
  const greetings = [{ say: 'ready' }, { say: 'ready' }, { say: 'gone' }];
  function open() {
    const channel = { write() {}, destroy() {}, closed: new Promise(() => {}), onData: (_: Buffer) => {} };
    setImmediate(() => channel.onData(Buffer.from(`${GREETING_MARK}${JSON.stringify(greetings.shift())}\n`)));
    return channel;
  }
  setEntryFolder(dirname(CLI));
  const heard: unknown[] = [];
  const contact = new Contact({ open } as any, { engine: 'ssh', name: 'idle' }, undefined, (trouble, isGone) =>
    heard.push(trouble ?? (isGone ? 'gone' : 'back')),
  );
  for (const count of [3, 5]) {
    await contact.persist(async (connection) => connection.drop(new Silence('silent')));
    await until('the next try', () => heard.length === count);
  }
  assert.deepEqual([heard, contact.trouble], [['back', 'silent', 'back', 'silent', 'gone'], undefined]);
});

test('a start that is repeated, or comes after the host has said that it never came, runs nothing', async () => {
  const rig = remoteRig();
  const program = `(async () => {
    require(${JSON.stringify(join(__dirname, '../../src/os/host/installation.js'))}).setEntryFolder(${JSON.stringify(dirname(CLI))});
    const { Contact } = require(${JSON.stringify(join(__dirname, '../../src/remote/channel/contact.js'))});
    const { ssh } = require(${JSON.stringify(join(__dirname, '../../src/remote/drivers/ssh.js'))});
    const contactFor = (token) => new Contact(ssh, { name: 'ssh://builder' }, token, () => {});
    const first = contactFor();
    const agent = await first.connect();
    const start = (id) => agent.call('start', { id, cwd: '', work: { kind: 'command', file: 'sh', args: ['-c', 'echo $0 >> ~/starts', id], options: {} } });
    async function end(id) {
      for (let isLaunched = false; ; isLaunched = true) {
        const { status } = (await agent.call('read', { id, from: { stdout: 0, stderr: 0 }, isLaunched })).answer;
        if (status) return status.stopReason;
      }
    }
    await Promise.all([start('repeated'), start('repeated')]);
    const reasons = [await end('repeated'), await end('too-late')];
    await Promise.all([start('repeated'), start('too-late')]);
    await agent.call('release', {});
    const late = await start('repeated').then(() => 'started', () => 'refused');
    const second = contactFor(first.token);
    console.log(...reasons, late, await second.connect().catch((error) => error.constructor.name));
    await Promise.all([first.close(), second.close()]);
  })()`;
  const { stdout, stderr } = await launch(process.execPath, ['-e', program], rig.withRoot(rig.here())).done;
  assert.equal(stdout, 'finished not-started refused HostGone\n', stderr);
  assert.deepEqual([readFileSync(rig.onHost('starts'), 'utf8'), rig.loans()], ['repeated\n', []]);
});

test('a run that is cancelled before the greeting arrives leaves no loan on the host', async () => {
  const rig = remoteRig();
  assert.equal((await rig.run(['--', 'true'])).code, 0);
  // Nothing that the agent says gets through this ssh.
  renameSync(rig.onHost('bin/ssh'), rig.onHost('bin/far'));
  const mute = `#!/bin/sh\nexec far "$@" >/dev/null\n`;
  writeFileSync(rig.onHost('bin/ssh'), mute, { mode: 0o755 });
  const { child, done } = rig.launch(['run', ...ON, '--', 'true']);
  await until('the loan', () => rig.loans().length === 1);
  child.kill('SIGINT');
  await done;
  await until('the loan to go', () => rig.loans().length === 0);
});
