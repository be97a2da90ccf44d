// A user's program, as far as the product can tell: the one file of the drill that loads the installed library.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, stat, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { BYSTANDER } from '../oracle/bystanders.js';
import { descriptorsOf } from '../oracle/leaks.js';
import type { Page, Stream } from '../oracle/output.js';
import type { Account } from '../oracle/trial.js';

export type Calls = typeof calls;
export interface Answer {
  readonly call: number;
  readonly value?: unknown;
  readonly error?: string;
  readonly isRefusal?: boolean;
}
export type Report = Account & Record<Stream, { readonly text: string }>;
interface RawPage {
  readonly bytes: Buffer;
  readonly losses: readonly { readonly bytes: number }[];
}

const BUSY_LOOKS = 2000;
const atBirth = descriptorsOf(process.pid);
const library = require('runhold');
const handles = new Map<string, { cancel(): unknown }>();
const threads = new Map<string, Worker>();

const plain = (report: Report): Report => ({
  ...report,
  stdout: { text: report.stdout.text },
  stderr: { text: report.stderr.text },
});
const pageOf = ({ bytes, losses }: RawPage): Page => ({
  text: bytes.toString('latin1'),
  gaps: losses.map((loss) => loss.bytes),
});

const calls = {
  atBirth: (): string[] => atBirth,
  now: (): number => Date.now(),

  async run(id: string, name: string, args: unknown[]): Promise<Report> {
    if (name === 'pipeline') {
      const stop = new AbortController();
      handles.set(id, { cancel: () => stop.abort() });
      return plain(await library.pipeline(args[0], { ...(args[1] as object), signal: stop.signal }));
    }
    const handle = library.start(...args);
    handles.set(id, handle);
    return plain(await handle.done);
  },

  /** Null when the thread was terminated first. */
  runInThread(id: string, _name: string, args: unknown[]): Promise<Report | null> {
    const thread = new Worker(__filename, { workerData: args });
    handles.set(id, { cancel: () => thread.postMessage('cancel') });
    let report: Report | null = null;
    // Not before its first call has returned: koffi aborts the host if a worker is terminated while it loads.
    thread.on('message', (message: Report | 'started') => {
      if (message === 'started') threads.set(id, thread);
      else report = message;
    });
    return once(thread, 'exit').then(() => report);
  },

  cancelOwn: (id: string): unknown => handles.get(id)?.cancel(),

  /** Makes `busyFile`, and keeps the event loop from turning until `untilFile` exists. It may then cancel at once. */
  beBusy(busyFile: string, untilFile: string, cancelId: string | null): void {
    writeFileSync(busyFile, '');
    const never = new Int32Array(new SharedArrayBuffer(4));
    for (let looks = 0; looks < BUSY_LOOKS && !existsSync(untilFile); looks++) Atomics.wait(never, 0, 0, 10);
    if (cancelId !== null) handles.get(cancelId)?.cancel();
  },

  async terminateThread(id: string): Promise<boolean> {
    const thread = threads.get(id);
    if (thread === undefined || thread.threadId < 0) return false;
    await thread.terminate();
    return true;
  },

  /** A child that the host starts beside its runs. */
  startBystander(): number | undefined {
    const child = spawn(BYSTANDER[0], BYSTANDER.slice(1), { stdio: 'ignore' }).on('error', () => {});
    child.unref();
    return child.pid;
  },

  async verb(root: string, name: string, ...args: unknown[]): Promise<unknown> {
    const runs = await library.openRuns({ root });
    return (name in runs ? runs : library)[name](...args);
  },

  async observedLines(root: string, id: string): Promise<string[]> {
    const observed: string[] = [];
    for await (const { lines } of (await library.openRuns({ root })).observations(id))
      observed.push(...lines.map(({ text }: { text: string }) => text));
    return observed;
  },

  /** Until the run ends, by following or by cursor. */
  async readLog(root: string, id: string, stream: Stream, maxBytes: number, follow: boolean): Promise<Page[]> {
    const runs = await library.openRuns({ root });
    const query = { stream, maxBytes, raw: true };
    const pages: Page[] = [];
    if (follow) {
      for await (const page of runs.logs(id, { ...query, follow })) pages.push(pageOf(page));
      return pages;
    }
    for (let cursor: string | undefined; ; ) {
      const page = await runs.logs(id, { ...query, cursor });
      if (page.nextCursor !== cursor) pages.push(pageOf(page));
      if (page.done) return pages;
      if (!page.more) await delay(40);
      cursor = page.nextCursor;
    }
  },
};

async function serve({ call, name, args }: { call: number; name: keyof Calls; args: unknown[] }): Promise<void> {
  const answer = (fields: Omit<Answer, 'call'>): unknown => process.send?.({ call, ...fields });
  try {
    answer({ value: await (calls[name] as (...args: unknown[]) => unknown)(...args) });
  } catch (error) {
    const isRefusal = (error as Error).name === 'Refusal';
    answer({ error: (isRefusal ? (error as Error).message : (error as Error).stack) ?? String(error), isRefusal });
  }
}

if (isMainThread) {
  // Node aborts if it cannot start its thread pool, so that is done before any limit.
  stat('/', () => {});
  process.on('message', serve);
} else {
  const handle = library.start(...(workerData as unknown[]));
  parentPort?.postMessage('started');
  parentPort?.on('message', () => handle.cancel()).unref();
  handle.done.then((report: Report) => parentPort?.postMessage(plain(report)));
}
