// What the hosts of one run have had at each fetched path, so that no host's file replaces another's.
import { appendPrivate } from '../../os/files/private.js';
import { RUN_FILES, type RunRef, runFile } from '../../store/root/layout.js';
import { parseLines, readBytes } from '../../store/root/read-file.js';
import { flushListed } from '../../store/run/flush.js';

/** A line of local/fetched.jsonl. */
interface Version {
  readonly path: string;
  /** A file's digest, or a link's target. */
  readonly content: string;
}

export class Versions {
  /** By path, its contents in the order of arrival. */
  readonly #known = new Map<string, string[]>();
  #unsaved: Version[] = [];
  readonly #run: RunRef;

  /** Begins with what earlier supervisors of the run have fetched. */
  constructor(run: RunRef) {
    this.#run = run;
    const saved = parseLines<Version>(readBytes(runFile(run, 'fetched'), 0, Number.POSITIVE_INFINITY));
    for (const { path, content } of saved) this.suffixFor(path, content);
    this.#unsaved = [];
  }

  /** Nothing for a path's first content, and for the others an ending like that of `cp --backup=numbered`. */
  suffixFor(path: string, content: string): string {
    const known = this.#known.get(path) ?? [];
    this.#known.set(path, known);
    if (!known.includes(content)) {
      known.push(content);
      this.#unsaved.push({ path, content });
    }
    const number = known.indexOf(content) + 1;
    return number === 1 ? '' : `.~${number}~`;
  }

  /** Call it before a host is given back. Until then, the next supervisor would fetch from that host again. */
  async save(): Promise<void> {
    const lines = this.#unsaved.map((version) => `${JSON.stringify(version)}\n`);
    // The first line feed ends a line that a crash tore.
    appendPrivate(runFile(this.#run, 'fetched'), `\n${lines.join('')}`);
    this.#unsaved = [];
    await flushListed(this.#run, RUN_FILES.fetched);
  }
}
