// Writes a run's report files.
import { createWriteStream, existsSync, lstatSync, mkdirSync, rmSync, statSync, type WriteStream } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { settlesWithin } from '../../base/budget.js';
import { messageOf, quote } from '../../base/errors.js';
import { rm, writeFile } from '../../os/files/async.js';
import { writeDurably } from '../../os/files/private.js';
import { platform } from '../../os/platform.js';
import type { RunEvent } from '../../store/streams/events.js';
import type { ReportPaths } from '../request.js';
import type { SuiteSummary } from '../result.js';
import { Drafts } from './drafts.js';
import { renderSummary, SUMMARY_FILE } from './stored.js';

export interface Written {
  readonly files: string[];
  readonly unwritten: string[];
}

/** A manifest holds no absolute path. */
export function writtenForManifest({ files, unwritten }: Written): Written {
  const outside = unwritten.filter(isAbsolute).map((path) => `(outside the run) ${basename(path)}`);
  const inside = (names: string[]): string[] => names.filter((name) => !isAbsolute(name));
  return { files: inside(files), unwritten: [...inside(unwritten), ...outside] };
}

type FinalReport = Exclude<keyof ReportPaths, 'eventsStream'> | 'summary';
const IN_RUN: Record<FinalReport, string> = {
  events: 'events.jsonl',
  junit: 'results.xml',
  html: 'report.html',
  summary: SUMMARY_FILE,
};

/** A pipe or a device that takes this long is given up, since its reader may never come. A disk is waited for. */
const PIPE_PATIENCE_MS = 2000;

/** Resolves with what went wrong, if anything did. */
export const faultOf = (writing: Promise<unknown>): Promise<string | undefined> =>
  writing.then(() => undefined, messageOf);

async function unlessStalled(path: string, writing: Promise<unknown>): Promise<unknown> {
  if (await settlesWithin(PIPE_PATIENCE_MS, writing)) return;
  // A file that is not there yet is still being created.
  if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) throw new Error('it took too long');
  return writing;
}

const lineOf = (event: RunEvent): string => `${JSON.stringify(event)}\n`;

/** Environments are numbered as they were declared, and within one everything happens in turn. */
function inDeclarationOrder(events: readonly RunEvent[]): RunEvent[] {
  const firstInside = events.findIndex(({ environment }) => environment !== undefined);
  const ranked = events.map((event, index) => {
    const outside = index < firstInside ? 0 : Number.MAX_SAFE_INTEGER;
    return { event, rank: (event.environment as number | undefined) ?? outside };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ event }) => event);
}

/** Node's own `recursive` loops for ever where a folder that exists answers ENOENT, as /proc does. */
function makeFolder(path: string): void {
  if (existsSync(path) || dirname(path) === path) return;
  makeFolder(dirname(path));
  try {
    mkdirSync(path);
  } catch {
    // Another process has made it, or opening the file will fail with the reason.
  }
}

function open(path: string): { stream: WriteStream; closed: Promise<unknown> } {
  makeFolder(dirname(path));
  const stream = createWriteStream(path);
  const closed = new Promise<void>((resolve, reject) => stream.on('error', reject).on('close', resolve));
  closed.catch(() => {});
  return { stream, closed };
}

function writeOut(path: string, text: string): Promise<unknown> {
  const { stream, closed } = open(path);
  stream.end(text);
  return closed;
}

/** Whenever this process is killed, the path has a whole report or none. */
async function replace(path: string, write: (temporary: string) => Promise<unknown>): Promise<void> {
  const temporary = join(dirname(path), `.${basename(path)}.tmp`);
  try {
    await write(temporary);
    await platform.files.replace(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
}

const isEmpty = ({ scenarioCount, unparsed, environmentErrors }: SuiteSummary): boolean =>
  scenarioCount + unparsed.length + environmentErrors.length === 0;

export class ReportFiles {
  /** The caller's paths at which there is nothing. A link, a pipe or a device is written through once, at the end. */
  readonly #vacant = new Set<string>();
  readonly #drafted = new Set<string>();
  #drafts: Drafts | undefined;
  readonly #events: RunEvent[] = [];
  readonly #live: ReturnType<typeof open> | undefined;
  #written: Promise<Written> | undefined;
  readonly #paths: ReportPaths;
  readonly #directory: string | undefined;
  readonly #warn: (message: string) => void;

  /** `directory` is a recorded run's. `paths` are the caller's own, and their results are named by them. */
  constructor(paths: ReportPaths, directory: string | undefined, warn: (message: string) => void) {
    this.#paths = paths;
    this.#directory = directory;
    this.#warn = warn;
    // An earlier run's report must not pass for this one's, should this one write none.
    for (const path of Object.values(paths)) {
      try {
        const found = lstatSync(path, { throwIfNoEntry: false });
        if (found?.isFile()) rmSync(path);
        if (found?.isFile() !== false) this.#vacant.add(path);
      } catch {
        // Writing it will say what is wrong, if anything is.
      }
    }
    this.#live = paths.eventsStream === undefined ? undefined : open(paths.eventsStream);
  }

  /** Until `finish`, keeps the reports on disk up to date, for a job that is killed. Call it before the first event. */
  keepCurrent(snapshot: () => SuiteSummary): void {
    if ((this.#directory ?? this.#paths.junit ?? this.#paths.html) === undefined) return;
    this.#drafts = new Drafts(() => this.#draft(snapshot));
  }

  async #draft(snapshot: () => SuiteSummary): Promise<void> {
    const summary = snapshot();
    if (isEmpty(summary)) return;
    for (const kind of ['junit', 'html', 'summary'] as const) {
      const given = kind === 'summary' ? undefined : this.#paths[kind];
      const targets = new Map<string, number | undefined>();
      if (given !== undefined && this.#vacant.has(given)) {
        makeFolder(dirname(given));
        targets.set(given, undefined);
      }
      if (this.#directory !== undefined) targets.set(join(this.#directory, IN_RUN[kind]), 0o600);
      const text = targets.size > 0 ? await this.#render(kind, summary) : '';
      for (const [path, mode] of targets) {
        // The final write says what is wrong, if anything still is.
        const fault = await faultOf(replace(path, (temporary) => writeFile(temporary, text, { mode })));
        if (fault === undefined) this.#drafted.add(path);
      }
    }
  }

  #put(path: string, write: (path: string) => Promise<unknown>): Promise<unknown> {
    return this.#drafted.has(path) ? replace(path, write) : write(path);
  }

  add(event: RunEvent): void {
    this.#drafts?.changed();
    this.#live?.stream.write(lineOf(event));
    if (this.#directory !== undefined || this.#paths.events !== undefined) this.#events.push(event);
  }

  async #render(kind: FinalReport, summary: SuiteSummary): Promise<string> {
    if (kind === 'events') return inDeclarationOrder(this.#events).map(lineOf).join('');
    if (kind === 'summary') return renderSummary(summary);
    return kind === 'junit'
      ? (await import('./junit.js')).renderJunit(summary)
      : (await import('./html.js')).renderHtml(summary);
  }

  async #write(summary: SuiteSummary): Promise<Written> {
    const paths = this.#paths;
    const directory = this.#directory;
    await this.#drafts?.stop();
    const writes = new Map<string, () => Promise<unknown>>();
    for (const kind of isEmpty(summary)
      ? (['events', 'summary'] as const)
      : (['events', 'junit', 'html', 'summary'] as const)) {
      const path = kind === 'summary' ? undefined : paths[kind];
      if (path === undefined && directory === undefined) continue;
      const text = await this.#render(kind, summary);
      if (path !== undefined)
        writes.set(path, () =>
          unlessStalled(
            path,
            this.#put(path, (to) => writeOut(to, text)),
          ),
        );
      if (directory === undefined) continue;
      writes.set(IN_RUN[kind], () => this.#put(join(directory, IN_RUN[kind]), (to) => writeDurably(to, text)));
    }
    const live = this.#live;
    live?.stream.end();
    const { eventsStream = '' } = paths;
    if (live) writes.set(eventsStream, () => unlessStalled(eventsStream, live.closed));

    const written: Written = { files: [], unwritten: [] };
    const faults = await Promise.all([...writes.values()].map((write) => faultOf(write())));
    for (const [index, name] of [...writes.keys()].entries()) {
      written[faults[index] ? 'unwritten' : 'files'].push(name);
      if (faults[index]) this.#warn(`the report ${quote(basename(name))} could not be written: ${faults[index]}`);
    }
    return written;
  }

  /** Call it after the last event. It writes once, whoever calls it, and never rejects for a file. */
  finish(summary: SuiteSummary): Promise<Written> {
    this.#written ??= this.#write(summary);
    return this.#written;
  }
}
