// local/shards.jsonl: all that a later supervisor needs to take up a suite on other machines.
import { closeSync } from 'node:fs';
import { join } from 'node:path';
import type { Verdict } from '../../lifecycle/outcome.js';
import { fsync } from '../../os/files/async.js';
import { flushDirectoryAhead, openPrivate } from '../../os/files/private.js';
import type { StreamName } from '../../os/types.js';
import type { RemoteSpec } from '../../recorded/launcher/remote-spec.js';
import type { Fetch } from '../../remote/workspace/fetch.js';
import { appendLine } from '../../store/root/append.js';
import { type RunRef, runFile } from '../../store/root/layout.js';
import { parseLines, readBytes } from '../../store/root/read-file.js';
import type { SuiteRequest } from '../request.js';
import type { ShardWork, SpreadPlan } from './plan.js';

/** What is the same for every shard. */
export interface CommonWork extends Pick<ShardWork, 'source' | 'settings'>, Pick<RemoteSpec, 'cwd'> {}

export interface Outline
  extends Pick<SpreadPlan, 'expected' | 'shares' | 'retryLost'>,
    Pick<SuiteRequest, 'name' | 'gates' | 'reports' | 'warnings' | 'declaredCount'> {
  /** By the wall clock, which outlasts a supervisor. */
  readonly deadlineAt?: number;
  readonly fetch?: Fetch;
  /** Left out if it may hold a secret. A later supervisor can then start nothing. */
  readonly work?: CommonWork;
}

export interface Attempt {
  readonly shard: number;
  readonly attempt: number;
  /** The key of its host. */
  readonly host: string;
}

/** Why a shard has no result. */
export interface Absence {
  readonly verdict: Verdict;
  readonly message: string;
}

export type JournalLine =
  | { readonly outline: Outline }
  /** That host is ready, and takes this many shards at a time. */
  | { readonly ready: string; readonly atOnce: number }
  /** It is flushed before the host hears of the attempt. */
  | { readonly start: Attempt }
  /** Once this run's log has `logged` bytes of the stream, it has that attempt's first `from`. It precedes the write. */
  | { readonly read: string; readonly stream: StreamName; readonly from: number; readonly logged: number }
  /** With no absence, the attempt's files are safe here. With `again`, the shard waits for a new attempt. */
  | { readonly end: Attempt; readonly absence?: Absence; readonly again?: 'lost' | 'unstarted' }
  | { readonly unfetched: string }
  /** All that could be fetched from this host is here, and it may have been cleared since. */
  | { readonly fetched: string };

/** Its run id on the host, and the name of its folder here. */
export const idOf = ({ shard, attempt }: Attempt): string => `shard-${shard}-attempt-${attempt}`;
export const folderOf = (run: RunRef, attempt: Attempt): string => join(runFile(run, 'shards'), idOf(attempt));

export class Journal {
  readonly earlier: readonly JournalLine[];
  readonly #fd: number;
  readonly #named: Promise<void>;
  #isClosed = false;

  constructor(run: RunRef) {
    const path = runFile(run, 'shardJournal');
    this.earlier = parseLines<JournalLine>(readBytes(path) ?? Buffer.alloc(0));
    this.#fd = openPrivate(path);
    this.#named = flushDirectoryAhead(runFile(run, 'local'));
  }

  add(line: JournalLine): void {
    if (this.#isClosed) throw new Error('the run has ended');
    appendLine(this.#fd, JSON.stringify(line));
  }

  async addDurably(line: JournalLine): Promise<void> {
    this.add(line);
    await this.#named;
    await fsync(this.#fd);
  }

  close(): void {
    this.#isClosed = true;
    closeSync(this.#fd);
  }
}
