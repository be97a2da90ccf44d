// The host's copy of a workspace. A loan takes it by a rename, so two runs never share one, and puts it back holding
// only what was sent. Every run therefore starts from exactly the sender's files.
import {
  appendFileSync,
  chmodSync,
  existsSync,
  lutimesSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join, posix } from 'node:path';
import { toPath } from '../../os/host/raw-bytes.js';
import { ifPresent, unless } from '../../os/system-error.js';
import { readJson } from '../../store/root/read-file.js';
import type { ArgsOf, Calls } from '../protocol.js';
import { below, namesIn, stampOf, statOf } from '../workspace/listing.js';
import { placeIn } from '../workspace/paths.js';
import { type Loan, touch } from './loan.js';

/** The sender's stamp, the content's hash, and the stamp of the file here, by which a command's change is seen. */
type Entry = [theirs: string, hash: string, ours: string];

interface Index {
  readonly key: string;
  readonly files: [path: string, Entry][];
}

export class Copy {
  readonly folder: string;
  readonly #home: string;
  readonly #loan: Loan;
  #key: string | undefined;
  #entries = new Map<string, Entry>();
  #strays = 0;

  constructor(loan: Loan) {
    this.#loan = loan;
    this.#home = join(loan.path, 'copy');
    this.folder = join(this.#home, 'workspace');
  }

  #load(): void {
    const index = readJson<Index>(join(this.#home, 'index.json'));
    this.#key = index?.key;
    this.#entries = new Map(index?.files);
  }

  #shelf(key: string): string {
    return placeIn(this.#loan.base, `copies/${key}`);
  }

  /** Moves all that is not an untouched file of the index into the loan's folder, to be deleted with that. */
  #clean(): void {
    const folders = new Set<string>();
    for (const path of this.#entries.keys()) {
      for (let up = posix.dirname(path); up !== '.' && !folders.has(up); up = posix.dirname(up)) folders.add(up);
    }
    // A command may have changed a folder's mode. This one has that of a folder that is newly made here.
    const mode = (statSync(this.#home).mode | 0o700) & 0o7777;
    const restoreMode = (path: string, stats: Stats): void => {
      if (stats.isDirectory() && (stats.mode & 0o7777) !== mode) chmodSync(toPath(path), mode);
    };
    const intact = new Map<string, Entry>();
    const visit = (under: string): void => {
      for (const name of namesIn(join(this.folder, under))) {
        const path = below(under, name);
        const [full, entry] = [toPath(`${this.folder}/${path}`), this.#entries.get(path)];
        const stats = statOf(`${this.folder}/${path}`);
        if (stats === undefined) continue;
        // A stray may be another user's, such as a container's, and need only be movable.
        if (folders.has(path) || (stats.mode & 0o700) !== 0o700) restoreMode(`${this.folder}/${path}`, stats);
        if (entry && entry[2] === stampOf(stats)) intact.set(path, entry);
        else if (stats.isDirectory() && folders.has(path)) {
          const before = intact.size;
          visit(path);
          if (intact.size === before) rmdirSync(full);
        } else renameSync(full, join(this.#loan.path, `stray-${process.pid}-${this.#strays++}`));
      }
    };
    restoreMode(this.folder, statSync(this.folder));
    visit('');
    this.#entries = intact;
  }

  offer({ key, files }: ArgsOf<'offer'>): Calls['offer']['answer'] {
    this.#loan.checkLatest();
    if (!existsSync(this.#home)) ifPresent(() => renameSync(this.#shelf(key), this.#home));
    mkdirSync(this.folder, { recursive: true });
    this.#load();
    this.#key = key;
    const [offered, known] = [new Map(files), this.#entries.size];
    for (const path of this.#entries.keys()) if (!offered.has(path)) this.#entries.delete(path);
    this.#clean();
    const wanted = files.flatMap(([path, stamp]): Calls['offer']['answer'] => {
      const [theirs, hash = null] = this.#entries.get(path) ?? [];
      return stamp !== '' && stamp === theirs ? [] : [[path, hash]];
    });
    if (wanted.length === 0 && known !== this.#entries.size) this.commit();
    return wanted;
  }

  put({ file, offset, hash }: ArgsOf<'put'>, bytes: Buffer): void {
    this.#loan.checkLatest();
    const place = placeIn(this.folder, file.path);
    const path = toPath(place);
    if (offset === 0) {
      if (this.#entries.delete(file.path)) rmSync(path, { force: true });
      if (file.isLink) symlinkSync(bytes, path);
      else writeFileSync(path, bytes, { flag: 'wx', mode: 0o600 });
    } else if (offset !== undefined) appendFileSync(path, bytes);
    if (hash === undefined) return;
    if (!file.isLink) chmodSync(path, file.mode);
    // As `make` goes by these times, they are the sender's.
    lutimesSync(path, new Date(), file.mtimeMs / 1000);
    const stats = statOf(place);
    if (stats) this.#entries.set(file.path, [file.stamp, hash, stampOf(stats)]);
  }

  /** It is not flushed: an index that a power cut has damaged only makes the files travel again. */
  commit(): void {
    this.#loan.checkLatest();
    writeFileSync(join(this.#home, 'index.json'), JSON.stringify({ key: this.#key, files: [...this.#entries] }));
  }

  /** Returns a test for files that are still as they were sent. Sending one back could only undo a later edit there. */
  untouched(): (path: string, stats: Stats) => boolean {
    this.#load();
    return (path, stats) => this.#entries.get(path)?.[2] === stampOf(stats);
  }

  /** Leaves the sent files for the next loan, unless another loan has done so already. */
  shelve(): void {
    this.#load();
    if (this.#key === undefined || !statOf(this.folder)?.isDirectory()) return;
    this.#clean();
    const shelf = this.#shelf(this.#key);
    touch(this.#home);
    unless(['EEXIST', 'ENOTEMPTY'], () => renameSync(this.#home, shelf));
  }
}
