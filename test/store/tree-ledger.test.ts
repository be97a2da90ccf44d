import assert from 'node:assert/strict';
import { mkdirSync, statSync } from 'node:fs';
import { test } from 'node:test';
import { runFile, runRef } from '../../src/store/root/layout.js';
import { readLedger, TreeLedger } from '../../src/store/run/trees.js';
import { scratch } from '../support/paths.js';

test('the ledger stays small however many trees have ended, and keeps all that is live', () => {
  const run = runRef({ path: scratch(), isDefault: false }, 'some-run');
  mkdirSync(runFile(run, 'local'), { recursive: true });
  const tree = (key: string): any => ({ kind: 'tree', tree: { boundary: 'lineage', key } });
  const ledger = new TreeLedger(run, { lock: 'its-lock' } as any);
  ledger.track(tree('first'));
  ledger.trackFolder('/a/folder');
  for (let count = 0; count < 6000; count++) {
    ledger.track(tree('brief'));
    ledger.forget(tree('brief'));
  }
  ledger.track(tree('last'));
  ledger.close();
  const { head, trees, folders } = readLedger(run);
  assert.deepEqual([head.lock, trees, folders], ['its-lock', [tree('first'), tree('last')], ['/a/folder']]);
  assert.ok(statSync(runFile(run, 'trees')).size < 1000);
});
