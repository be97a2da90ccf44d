import { fstatSync, readSync, writeSync } from 'node:fs';
import { once } from '../base/once.js';
import { type Shared, stayOpen, untilIdle } from '../os/host/idle.js';
import { entryScript } from '../os/host/installation.js';
import { platform } from '../os/platform.js';
import { scriptArgv } from '../os/runtime/own-programs.js';
import type { GuardianLink } from '../os/types.js';

/** Something to clean up should this thread die. The reaper chooses what to do by `kind`. */
export interface CleanupTask {
  readonly kind: string;
}

// The ledger is a file of padded lines, one cleanup task each, that are rewritten in place. Nothing reads it while the host
// lives, so a run costs a few small writes, and a line that starts with anything but `{` is free.
const SLOT_UNIT = 256;
const freeSlots = new Map<number, number[]>();
let ledgerSize = 0;
let openTasks = 0;

const reaper = once(() => scriptArgv(entryScript('reaper')));

const link: Shared<GuardianLink | null> = untilIdle(
  (): GuardianLink | null => {
    const opened = platform.openGuardian(reaper());
    // Otherwise the guardian would end as an orphan, and stay a zombie under an init that collects nothing.
    process.on('exit', link.close);
    return opened;
  },
  (opened) => {
    process.off('exit', link.close);
    freeSlots.clear();
    ledgerSize = 0;
    opened?.dismiss();
  },
  () => openTasks > 0,
);

/** As bytes, since Deno ignores the position of a string. */
function writeAt(fd: number, text: string, position: number): void {
  const bytes = Buffer.from(text);
  writeSync(fd, bytes, 0, bytes.length, position);
}

function takeSlot(size: number): number {
  const free = freeSlots.get(size)?.pop();
  if (free !== undefined) return free;
  ledgerSize += size;
  return ledgerSize - size;
}

/** Has the guardian do the cleanup task if this thread ends, however it ends, before the returned function is called. */
export function guard<D extends CleanupTask>(cleanup: D): () => void {
  const guardian = cleanup.kind === 'tree' && platform.endsOrphanedTrees ? null : link();
  if (guardian === null) return () => {};
  guardian.ensureRunning();
  const text = JSON.stringify(cleanup);
  const padding = SLOT_UNIT - 1 - (Buffer.byteLength(text) % SLOT_UNIT);
  const size = Buffer.byteLength(text) + padding + 1;
  const offset = takeSlot(size);
  writeAt(guardian.ledgerFd, `${text}${' '.repeat(padding)}\n`, offset);
  openTasks++;
  const release = stayOpen();
  let open = true;
  return () => {
    if (!open) return;
    open = false;
    openTasks--;
    release();
    writeAt(guardian.ledgerFd, '#', offset);
    const free = freeSlots.get(size) ?? [];
    freeSlots.set(size, free);
    free.push(offset);
  };
}

/** The cleanup tasks that a dead host left open. */
export function readLedger(fd: number): CleanupTask[] {
  const bytes = Buffer.alloc(fstatSync(fd).size);
  const lines = bytes.toString('utf8', 0, readSync(fd, bytes, 0, bytes.length, 0)).split('\n');
  return lines.flatMap((line) => {
    try {
      return line.startsWith('{') ? [JSON.parse(line) as CleanupTask] : [];
    } catch {
      // The host died in the middle of this write, and so before the launch that it announced.
      return [];
    }
  });
}
