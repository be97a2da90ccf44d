// What a guardian runs when its host has died with cleanup tasks open.

import { readFileSync } from 'node:fs';
import type { ContainerCleanup } from '../containers/reap.js';
import { setEntryFolder } from '../os/host/installation.js';
import { throughFs } from '../os/runtime/fs-numbers.js';
import { noteSpared } from '../store/run/trees.js';
import { distinctTrees, stopAbandonedTree } from '../tree/abandoned.js';
import { type CleanupTask, readLedger } from '../tree/guardian.js';
import type { FolderCleanup } from '../tree/temporary-folder.js';

const LEDGER_FD = 3;
const LIFELINE_FD = 4;

async function reap(cleanups: readonly CleanupTask[]): Promise<void> {
  // Trees first: one of them may be a client in the middle of creating a container.
  await Promise.allSettled(
    distinctTrees(cleanups).map((cleanup) =>
      stopAbandonedTree(cleanup, ({ spared }) => noteSpared(cleanups, cleanup, spared)),
    ),
  );
  const claims = cleanups.filter((cleanup): cleanup is ContainerCleanup => cleanup.kind === 'containers');
  await Promise.allSettled(claims.map(async (claim) => (await import('../containers/reap.js')).reapContainers(claim)));
  const folders = cleanups.filter((cleanup): cleanup is FolderCleanup => cleanup.kind === 'folder');
  await Promise.allSettled(
    folders.map(async ({ path }) => (await import('../tree/temporary-folder.js')).removeFolder(path)),
  );
}

setEntryFolder(__dirname);
// An enclosing run that is stopping too waits for this process, and kills it if it must.
for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => {});
throughFs(LIFELINE_FD, (fd) => readFileSync(fd));
void reap(throughFs(LEDGER_FD, readLedger));
