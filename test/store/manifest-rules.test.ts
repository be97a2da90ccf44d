import assert from 'node:assert/strict';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { Refusal } from '../../src/base/errors.js';
import { RUN_STATES } from '../../src/lifecycle/phases.js';
import { platform } from '../../src/os/platform.js';
import { runRef } from '../../src/store/root/layout.js';
import { takeReservation, takeRunLock } from '../../src/store/root/locks.js';
import { blankManifest, isSettled, isTerminal, readManifest, withStagedResult } from '../../src/store/run/manifest.js';
import { isLive, looksLikeRun, makeRequest, mustObserve, observe, readStatus } from '../../src/store/run/status.js';
import { SEEDED } from '../support/logs.js';
import { BIRTH, bareRun, RESULT } from '../support/store.js';

test('a manifest starts with no result, no stop request and its teardown pending', () => {
  const { state, phase, seq, stopRequested, teardown, redaction, files, unwritten, ...rest } = blankManifest(
    'id',
    BIRTH,
  );
  assert.deepEqual(
    [state, phase, seq, stopRequested, teardown, redaction, files, unwritten],
    ['running', 'preparing', 0, false, 'pending', 'best-effort', [], []],
  );
  assert.deepEqual([rest.outcome, rest.verdict, rest.exitCode, rest.finishedAt], [null, null, null, null]);
});

test('which states are terminal, settled and live', () => {
  const where = (holds) => RUN_STATES.filter((state) => holds({ state, teardown: 'confirmed' }));
  assert.deepEqual(where(isTerminal), ['completed', 'abandoned']);
  assert.deepEqual(where(isSettled), ['completed', 'abandoned']);
  assert.deepEqual(where(isLive), ['running', 'kept', 'draining', 'unreachable']);
  assert.equal(isSettled({ state: 'completed', teardown: 'pending' }), false);
});

test('each field that readers act on is checked, and named when it is wrong', () => {
  const { run, manifest, put } = bareRun();
  const wrong = {
    schemaVersion: [0, '2', null],
    seq: [1.5, '1', null],
    state: ['crashed', 'draining', null],
    createdAt: ['soon', 2027, null],
    finishedAt: ['soon', 2027, null],
    exitCode: ['0', 0.5, null],
    teardown: [1, null],
    request: [null, [], {}, { labels: [] }],
    files: ['run.json', null],
  };
  for (const [field, values] of Object.entries(wrong)) {
    for (const value of values) {
      put('manifest', manifest({ ...RESULT, [field]: value }));
      assert.throws(() => readManifest(run), {
        name: 'Refusal',
        message: new RegExp(`damaged: .* no valid ${field}$`),
      });
    }
  }
  put('manifest', manifest({ unwritten: null }));
  assert.throws(() => readManifest(run), /no valid files/);
  put('manifest', manifest({ state: 'kept' }));
  assert.throws(() => readManifest(run), /no valid exitCode/);
  put('manifest', manifest({ schemaVersion: 2 }));
  assert.throws(() => readManifest(run), /has schemaVersion 2, .* reads 1: upgrade runhold/);
  put('manifest', '[]');
  assert.throws(() => readManifest(run), /not a JSON object/);
});

test('unknown fields pass through, and the directory says which run it is', () => {
  const { run, manifest, put } = bareRun();
  assert.equal(readManifest(run), undefined);
  const property = fc.property(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom({}, RESULT), (later, fields) => {
    put('manifest', manifest({ ...fields, later, runId: '../elsewhere' }));
    assert.equal(JSON.stringify(readManifest(run)), JSON.stringify(manifest({ ...fields, later })));
  });
  fc.assert(property, { ...SEEDED, numRuns: 50 });
});

test('whatever a field holds, a status is either given or refused in one line', () => {
  const { run, manifest, put } = bareRun();
  const field = fc.constantFrom(...Object.keys(manifest()));
  const changes = fc.dictionary(field, fc.jsonValue({ maxDepth: 1 }), { maxKeys: 2 });
  const property = fc.property(changes, fc.constantFrom({}, RESULT), (changed, fields) => {
    put('manifest', manifest({ ...fields, ...changed }));
    try {
      return RUN_STATES.includes(readStatus(run).state);
    } catch (error) {
      return error instanceof Refusal && !/\p{Cc}/u.test(error.message);
    }
  });
  fc.assert(property, SEEDED);
});

test('no part of a manifest is ever taken for one', () => {
  const { run, manifest, put } = bareRun();
  const whole = JSON.stringify(manifest(RESULT));
  const property = fc.property(fc.nat(whole.length - 1), (length) => {
    put('manifest', whole.slice(0, length));
    assert.throws(() => readManifest(run), Refusal);
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});

test('a staged result counts only when it is whole and a later write', () => {
  const { run, manifest, put } = bareRun();
  const current = manifest({ seq: 2 });
  assert.equal(withStagedResult(run, current), current);
  const others = [{ seq: 1 }, { seq: 2 }, { seq: 3, exitCode: null }];
  for (const staged of ['    ', '{"seq":3', ...others.map((fields) => manifest({ ...RESULT, ...fields }))]) {
    put('finalManifest', staged);
    assert.equal(withStagedResult(run, current), current);
  }
  for (const seq of [3, 4]) {
    put('finalManifest', manifest({ ...RESULT, seq, runId: 'another' }));
    assert.deepEqual(withStagedResult(run, current), manifest({ ...RESULT, seq: 2 }));
  }
});

test("a reader's state follows the owner's lock, and a reaper's does not count", () => {
  const { run, manifest, put } = bareRun();
  const stateWith = (lock) => {
    const { state } = mustObserve(run);
    lock?.close();
    return state;
  };
  assert.equal(stateWith(takeReservation(run, 'owner')), 'running');
  assert.equal(stateWith(takeReservation(run, 'janitor')), 'crashed');
  put('manifest', manifest());
  assert.equal(stateWith(takeReservation(run, 'owner')), 'crashed');
  assert.equal(stateWith(takeRunLock(run, 'janitor')), 'crashed');
  assert.equal(stateWith(takeRunLock(run, 'owner')), 'running');
  put('manifest', manifest({ stopRequested: true }));
  assert.equal(stateWith(takeRunLock(run, 'owner')), 'draining');
  put('manifest', manifest());
  makeRequest(run, 'cancel');
  assert.equal(stateWith(takeRunLock(run, 'owner')), 'draining');
  put('finalManifest', manifest({ ...RESULT, seq: 2 }));
  assert.deepEqual([stateWith(null), observe(run).exitCode], ['crashed', 3]);
  put('manifest', manifest(RESULT));
  assert.equal(stateWith(takeRunLock(run, 'owner')), 'completed');
  rmSync(run.path, { recursive: true });
  assert.throws(() => mustObserve(run), /no longer there/);
});

test('a run that ends, or is pruned, between the read and the look at its lock has not crashed', (t) => {
  const { run, manifest, put } = bareRun();
  takeRunLock(run, 'owner').close();
  const { lockFile } = platform.files;
  const stateAfter = (change) => {
    put('manifest', manifest());
    const spy = t.mock.method(platform.files, 'lockFile', (fd) => {
      change();
      return lockFile(fd);
    });
    const observed = observe(run);
    spy.mock.restore();
    return observed?.state;
  };
  assert.equal(
    stateAfter(() => put('manifest', manifest(RESULT))),
    'completed',
  );
  assert.equal(
    stateAfter(() => rmSync(run.path, { recursive: true })),
    undefined,
  );
});

test('a report is shown only once the manifest lists it', () => {
  const { run, manifest, put } = bareRun();
  put('report', { id: run.id });
  put('manifest', manifest());
  assert.equal(readStatus(run).report, null);
  put('manifest', manifest({ ...RESULT, files: ['local/report.json'] }));
  assert.deepEqual(readStatus(run).report, { id: run.id });
});

test("a folder of someone else's is no run", () => {
  const { run } = bareRun();
  const holding = (...names: string[]) => {
    const other = runRef(run.root, `folder-${names.join('-')}`);
    mkdirSync(other.path);
    for (const name of names) writeFileSync(join(other.path, name), '');
    return looksLikeRun(other);
  };
  const answers = [[], ['local'], ['run.lock', 'notes'], ['run.json', 'notes'], ['notes'], ['local', 'notes']];
  assert.deepEqual(
    answers.map((names) => holding(...names)),
    [true, true, true, true, false, false],
  );
  assert.equal(observe(runRef(run.root, 'folder-notes')), undefined);
  symlinkSync(run.path, join(run.root.path, 'a-link-to-it'), 'junction');
  assert.equal(looksLikeRun(runRef(run.root, 'a-link-to-it')), false);
});
