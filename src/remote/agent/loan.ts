// What a host keeps, under one folder:
//
//   programs/BUILD/      runhold itself
//   loans/TOKEN/         one supervisor's use of this host: `runs/`, a root of recorded runs, and `copy/`, its workspace
//   copies/KEY/          a workspace between loans
//   runhold-tmp-*/       whatever is being deleted
import { readdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ensureDirectory } from '../../os/files/private.js';
import { platform } from '../../os/platform.js';
import { ifPresent } from '../../os/system-error.js';
import { markedLive } from '../../store/index/live.js';
import type { Root } from '../../store/root/layout.js';
import { isSupervised } from '../../store/root/locks.js';
import { findRoot } from '../../store/root/root.js';
import { folderName, removeFolder } from '../../tree/temporary-folder.js';

const DAY_MS = 24 * 60 * 60 * 1000;
/** How long a result, a workspace or a build of runhold waits for someone to come back. */
const KEPT_MS = 30 * DAY_MS;
const TOKEN = /^[0-9a-f]{32}$/;
/** The base may be a folder with the user's own things in it, such as a home that has a `programs`. */
const OWN_NAMES = { loans: TOKEN, copies: /^workspace-[0-9a-f]+$/, programs: /^\d+\.\d+\.\d+\S*-[0-9a-f]{16}-\w+-\w+/ };

const namesIn = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];
const ageOf = (path: string): number => Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());

export function touch(path: string): void {
  const time = new Date();
  ifPresent(() => utimesSync(path, time, time));
}

/** The rename makes it vanish at once and whole, however long the deleting takes. */
export async function discard(base: string, path: string): Promise<void> {
  const trash = join(base, folderName(platform.randomHex));
  ifPresent(() => renameSync(path, trash));
  await removeFolder(trash);
}

/** Removes what nobody has come back for. */
export async function sweep(base: string): Promise<void> {
  for (const name of namesIn(base)) if (ageOf(join(base, name)) > DAY_MS) await removeFolder(join(base, name));
  const everyIn = (kind: keyof typeof OWN_NAMES): string[] =>
    namesIn(join(base, kind)).flatMap((name) => (OWN_NAMES[kind].test(name) ? join(base, kind, name) : []));
  const isBusy = (loan: string): boolean =>
    markedLive({ path: join(loan, 'runs'), isDefault: false }).some(isSupervised);
  for (const loan of everyIn('loans')) {
    if (ageOf(loan) <= KEPT_MS) continue;
    if (isBusy(loan)) touch(loan);
    else await discard(base, loan);
  }
  for (const path of [...everyIn('copies'), ...everyIn('programs')])
    if (ageOf(path) > KEPT_MS) await discard(base, path);
}

/**
 * The host's side of a loan. Only the host makes a token, and always a new one. So once the folder has gone, no call
 * that was held up on its way can bring it back and start a run for a second time.
 */
export class Loan {
  readonly base: string;
  readonly token: string;
  readonly path: string;
  readonly root: Root;
  readonly #agent = platform.randomHex(8);

  private constructor(base: string, token: string) {
    this.base = base;
    this.token = token;
    this.path = join(base, 'loans', token);
    this.root = findRoot(join(this.path, 'runs'));
  }

  /** With no token, makes a loan that survives a power cut. Undefined if the host has none with that token. */
  static async open(base: string, token: string): Promise<Loan | undefined> {
    if (token !== '' && !TOKEN.test(token)) return undefined;
    const loan = new Loan(base, token || platform.randomHex(16));
    if (token === '') {
      ensureDirectory(loan.root.path);
      await Promise.all([loan.path, dirname(loan.path), base].map((folder) => platform.files.flushDirectory(folder)));
    } else if (!ifPresent(() => statSync(loan.root.path))) return undefined;
    writeFileSync(join(loan.path, 'agent'), loan.#agent);
    return loan;
  }

  /** The agent of a channel that broke may still be working through old calls, which must now change nothing. */
  checkLatest(): void {
    const latest = ifPresent(() => readFileSync(join(this.path, 'agent'), 'latin1'));
    if (latest !== this.#agent) throw new Error('another channel has taken over');
  }
}
