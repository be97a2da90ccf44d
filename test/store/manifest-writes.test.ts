import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { platform } from '../../src/os/platform.js';
import { lastWord, settle } from '../../src/recorded/reaper/settle.js';
import { isMarkedLive, markLive } from '../../src/store/index/live.js';
import { rootFile, runFile } from '../../src/store/root/layout.js';
import { takeRunLock } from '../../src/store/root/locks.js';
import { ManifestWriter } from '../../src/store/run/manifest-writer.js';
import { makeRequest } from '../../src/store/run/status.js';
import { EventSink } from '../../src/store/streams/event-sink.js';
import { readEvents } from '../../src/store/streams/events.js';
import { SEEDED } from '../support/logs.js';
import { bareRun, RESULT } from '../support/store.js';
import { LINUX_ONLY } from '../support/system.js';

function heldRun(t) {
  const at = bareRun();
  mkdirSync(rootFile(at.run.root, 'live'));
  markLive(at.run);
  const lock = takeRunLock(at.run, 'owner');
  const writer = new ManifestWriter(at.run, lock, at.manifest({ seq: 0 }));
  const events = new EventSink(at.run, writer.current);
  t.after(() => {
    events.close();
    lock.close();
  });
  const conclude = (fields = {}) => {
    events.complete(RESULT);
    return writer.conclude({ ...RESULT, ...fields }, events);
  };
  return { ...at, lock, writer, events, conclude };
}

test('in any order of writes, seq rises by one and nothing follows the terminal write', async (t) => {
  const steps = fc.array(fc.record({ ends: fc.constantFrom(false, false, true), waits: fc.boolean() }), {
    maxLength: 6,
  });
  const property = fc.asyncProperty(steps, async (planned) => {
    const { writer, conclude, onDisk } = heldRun(t);
    const published = [];
    const { replace } = platform.files;
    const spy = t.mock.method(platform.files, 'replace', (from, to) => {
      published.push(JSON.parse(readFileSync(from, 'utf8')));
      return replace(from, to);
    });
    const writes = [];
    for (const [step, { ends, waits }] of [...planned, { ends: true }].entries()) {
      writes.push(ends ? conclude({ ender: step }) : writer.update({ [`step${step}`]: true }));
      if (waits) await writes.at(-1);
    }
    await Promise.all(writes);
    spy.mock.restore();
    await writer.update({ exitCode: 0 });

    const ender = [...planned, { ends: true }].findIndex(({ ends }) => ends);
    assert.deepEqual(
      published.map(({ seq, state }) => [seq, state]),
      published.map((_, at) => [at + 1, at === published.length - 1 ? 'completed' : 'running']),
    );
    assert.deepEqual([onDisk().ender, onDisk().exitCode, writer.current.exitCode], [ender, 3, 3]);
    for (let step = 0; step < ender; step++) assert.equal(onDisk()[`step${step}`], true);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 25 });
});

test('a failed write is superseded by the next, and takes no seq', async (t) => {
  const { run, writer, onDisk } = heldRun(t);
  mkdirSync(runFile(run, 'nextManifest'));
  await assert.rejects(writer.update({ phase: 'running' }));
  rmSync(runFile(run, 'nextManifest'), { recursive: true });
  await writer.update({ stopRequested: true });
  assert.deepEqual([onDisk().seq, onDisk().phase, onDisk().stopRequested], [1, 'running', true]);
  await writer.update();
  assert.equal(onDisk().seq, 2);
});

test('the first and the last rename are flushed, and the result before its event', async (t) => {
  const { run, writer, events, conclude } = heldRun(t);
  const flushes = t.mock.method(platform.files, 'flushDirectory');
  const { sendCompletion } = events;
  t.mock.method(events, 'sendCompletion', () => {
    assert.equal(JSON.parse(readFileSync(runFile(run, 'finalManifest'), 'utf8')).exitCode, 3);
    return sendCompletion.call(events);
  });
  for (let write = 0; write < 3; write++) await writer.update();
  await conclude();
  assert.deepEqual(
    flushes.mock.calls.map((call) => call.arguments[0]),
    [run.path, run.root.path, run.path],
  );
  assert.equal(readEvents(run).events.at(-1).type, 'run-completed');
});

test('the room set aside holds a result with every label at its limit, and leaves no trace', async (t) => {
  const { run, writer, conclude, put } = heldRun(t);
  writer.reserveSpace();
  const reserved = statSync(runFile(run, 'finalManifest')).size;
  put('nextManifest', '{');
  const label = (_, at) => [String.fromCodePoint(0x1f600 + at).repeat(64), '😀'.repeat(256)];
  await conclude({ request: { labels: Object.fromEntries(Array.from({ length: 20 }, label)) } });
  assert.ok(statSync(runFile(run, 'manifest')).size <= reserved);
  assert.deepEqual(
    ['nextManifest', 'finalManifest'].filter((name) => existsSync(runFile(run, name))),
    [],
  );
});

test('a run leaves the live index only when nothing is left to do for it', async (t) => {
  for (const [fields, isMarked] of [
    [{}, false],
    [{ teardown: 'pending' }, true],
    [{ state: 'kept' }, true],
  ]) {
    const { run, conclude } = heldRun(t);
    await conclude(fields);
    assert.equal(isMarkedLive(run), isMarked);
  }
});

test('events that could not be written are named once, and not listed', async (t) => {
  const [log, name] = ['local/logs', 'events.live.jsonl'];
  for (const [failed, given, expected] of [
    [false, [[name, log], []], [[name, log], []]],
    [true, [[name, log], ['x']], [[log], ['x', name]]],
    [true, [[log], [name]], [[log], [name]]],
  ]) {
    const { events, conclude, onDisk } = heldRun(t);
    t.mock.getter(events, 'failed', () => failed);
    await conclude({ files: given[0], unwritten: given[1] });
    assert.deepEqual([onDisk().files, onDisk().unwritten], expected);
  }
});

test("nothing is written into a new run's directory", { skip: process.platform === 'win32' }, async (t) => {
  const { run, writer, conclude } = heldRun(t);
  rmSync(run.path, { recursive: true });
  mkdirSync(runFile(run, 'local'), { recursive: true });
  await assert.rejects(writer.update(), /was removed/);
  await assert.rejects(conclude(), /was removed/);
  assert.equal(existsSync(runFile(run, 'manifest')), false);
});

test("a reaper's last word keeps any result, and invents none", () => {
  const { run, manifest, put } = bareRun();
  const changesTo = (before) => {
    const { finishedAt, ...after } = lastWord(run, before);
    assert.ok(Date.parse(finishedAt) > 0);
    return Object.fromEntries(
      Object.entries(after).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key])),
    );
  };
  const crashed = { state: 'abandoned', phase: 'finished', exitCode: 4, stopReason: 'crashed', teardown: 'reaped' };
  assert.deepEqual(changesTo(manifest(RESULT)), {});
  assert.deepEqual(changesTo(manifest({ ...RESULT, teardown: 'pending' })), { teardown: 'reaped' });
  assert.deepEqual(changesTo(manifest({ ...RESULT, state: 'kept', teardown: 'pending' })), {
    state: 'completed',
    stopReason: 'crashed',
    teardown: 'reaped',
  });
  assert.deepEqual(changesTo(manifest()), crashed);
  assert.deepEqual(changesTo(manifest({ stopRequested: true })), crashed);
  assert.deepEqual(changesTo(manifest({ seq: 0 })), {
    ...crashed,
    termination: { kind: 'not_started' },
    stopReason: 'not-started',
    teardown: 'confirmed',
  });
  makeRequest(run, 'cancel');
  for (const name of ['logs', 'console', 'command', 'events', 'report']) put(name, '');
  const listed = ['events.live.jsonl', 'local/command.json', 'local/console.log', 'local/logs'];
  assert.deepEqual(changesTo(manifest()), { ...crashed, stopRequested: true, files: listed });
});

test('settling writes that word and one last event, even with no local folder', async (t) => {
  const { run, manifest, onDisk } = bareRun();
  rmSync(runFile(run, 'local'), { recursive: true });
  const lock = takeRunLock(run, 'janitor');
  t.after(() => lock.close());
  const last = await settle(run, lock, manifest());
  assert.deepEqual(onDisk(), { ...last, seq: 2 });
  await settle(run, lock, { ...onDisk(), teardown: 'pending' });
  assert.deepEqual(
    readEvents(run).events.map(({ type, exitCode }) => [type, exitCode]),
    [
      ['run-started', undefined],
      ['run-completed', 4],
    ],
  );
});

test('a result outlasts a lack of descriptors that passes', LINUX_ONLY, async (t) => {
  const { conclude, onDisk } = heldRun(t);
  const script =
    'usual=$(ulimit -n); prlimit --pid $PPID --nofile=3:; echo; sleep 0.3; prlimit --pid $PPID --nofile=$usual:';
  const starver = spawn('sh', ['-c', script]);
  const over = once(starver, 'close');
  await once(starver.stdout, 'data');
  await conclude().finally(() => over);
  assert.deepEqual([onDisk().state, onDisk().exitCode, onDisk().unwritten], ['completed', 3, []]);
});
