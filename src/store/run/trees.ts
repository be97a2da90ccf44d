// The ledger from which a reaper learns what a dead supervisor left. It is never flushed: a crash of the supervisor
// loses no write, and after a crash of the machine there is no tree left to stop.
import { closeSync, constants, openSync, renameSync, rmSync } from 'node:fs';
import { appendPrivate, openPrivate } from '../../os/files/private.js';
import type { TreeCleanup } from '../../tree/abandoned.js';
import { type CleanupTask, guard } from '../../tree/guardian.js';
import type { NamedProcess } from '../../tree/tree.js';
import { appendLine } from '../root/append.js';
import { type RunRef, runFile } from '../root/layout.js';
import { parseLines, readBytes } from '../root/read-file.js';
import type { SupervisorRecord } from './manifest.js';

export interface LedgerHead {
  readonly supervisor: SupervisorRecord;
  /** The `lockIdentity` of the run that wrote the ledger. */
  readonly lock: string;
}

/** What a guardian lets out of a cgroup has no mark for a later reaper to find, so the guardian lists it at `path`. */
interface NoteCleanup extends CleanupTask {
  readonly kind: 'note';
  readonly key: string;
  readonly path: string;
}

/** Notes what a reaper spared of a dead host's trees, in the ledgers of the recorded runs that own them. */
export function noteSpared(
  cleanups: readonly CleanupTask[],
  { tree }: TreeCleanup,
  spared: readonly NamedProcess[],
): void {
  const note = cleanups.find(
    (cleanup): cleanup is NoteCleanup => cleanup.kind === 'note' && (cleanup as NoteCleanup).key === tree.key,
  );
  if (note === undefined || spared.length === 0) return;
  try {
    const fd = openSync(note.path, constants.O_WRONLY | constants.O_APPEND | constants.O_NOFOLLOW);
    appendLine(fd, JSON.stringify({ spared }));
    closeSync(fd);
  } catch {
    // The run has been deleted or the disk is full, and the cgroup must go all the same.
  }
}

/** A run may start any number of trees, and a reaper reads the ledger whole. */
const REWRITE_AFTER_TREES = 2000;
const NOT_OPEN = -1;

export class TreeLedger {
  #fd: number;
  /** The lines that hold for the run's whole life. */
  readonly #lasting: object[];
  readonly #live = new Map<string, TreeCleanup>();
  #forgotten = 0;
  readonly #path: string;
  /** By a tree's key, the way to retire its `NoteDuty`. */
  readonly #notes = new Map<string, () => void>();

  constructor(run: RunRef, head: LedgerHead) {
    this.#path = runFile(run, 'trees');
    this.#fd = openPrivate(this.#path);
    this.#lasting = [head];
    this.#append(head);
  }

  /** Call before the launch, and again with the leader. Throws if it was not written. */
  track(cleanup: TreeCleanup): void {
    this.#append(cleanup);
    const { boundary, key } = cleanup.tree;
    this.#live.set(key, cleanup);
    if (boundary === 'cgroup' && !this.#notes.has(key))
      this.#notes.set(key, guard<NoteCleanup>({ kind: 'note', key, path: this.#path }));
  }

  /** The tree is proven empty, or released. */
  forget({ tree }: TreeCleanup): void {
    this.#notes.get(tree.key)?.();
    this.#notes.delete(tree.key);
    this.#live.delete(tree.key);
    this.#append({ gone: tree.key });
    if (++this.#forgotten % REWRITE_AFTER_TREES === 0) this.#rewrite();
  }

  /** Drops the lines of trees that are gone. A crash at any point leaves one whole ledger or the other. */
  #rewrite(): void {
    const draft = `${this.#path}.tmp`;
    rmSync(draft, { force: true });
    appendPrivate(
      draft,
      [...this.#lasting, ...this.#live.values()].map((line) => `${JSON.stringify(line)}\n`).join(''),
    );
    // Windows replaces no file that is open.
    closeSync(this.#fd);
    this.#fd = NOT_OPEN;
    try {
      renameSync(draft, this.#path);
    } finally {
      this.#fd = openPrivate(this.#path);
    }
  }

  /** Call before the temporary folder is made. */
  trackFolder(folder: string): void {
    this.#lasting.push({ folder });
    this.#append({ folder });
  }

  close(): void {
    for (const retire of this.#notes.values()) retire();
    if (this.#fd !== NOT_OPEN) closeSync(this.#fd);
  }

  #append(line: object): void {
    appendLine(this.#fd, JSON.stringify(line));
  }
}

interface Ledger {
  readonly head?: LedgerHead;
  readonly trees: readonly TreeCleanup[];
  /** What a guardian has let out of them. */
  readonly spared: readonly NamedProcess[];
  /** Temporary folders, which may be gone already. */
  readonly folders: readonly string[];
}

/** The first line is the head. Each later one has one of these. */
type LedgerLine = LedgerHead &
  (TreeCleanup | { readonly tree?: undefined }) & { gone?: string; spared?: NamedProcess[]; folder?: string };

export function readLedger(run: RunRef): Ledger {
  const [head, ...lines] = parseLines<LedgerLine>(readBytes(runFile(run, 'trees')));
  const trees = new Map<string | undefined, TreeCleanup>();
  for (const line of lines) {
    if (line.tree) trees.set(line.tree.key, line);
    else trees.delete(line.gone);
  }
  const spared = lines.flatMap((line) => (Array.isArray(line.spared) ? line.spared : []));
  const folders = lines.flatMap(({ folder }) => (typeof folder === 'string' ? folder : []));
  return { head, trees: [...trees.values()], spared, folders };
}
