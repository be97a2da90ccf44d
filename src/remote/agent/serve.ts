import { closeSync, constants, openSync, readlinkSync, readSync, realpathSync, type Stats } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { setInterval } from '../../base/clock.js';
import { codeOf, messageOf } from '../../base/errors.js';
import { exitHost } from '../../os/host/exit.js';
import { entryScript } from '../../os/host/installation.js';
import { fromBytes, toPath } from '../../os/host/raw-bytes.js';
import { koffiObstacle } from '../../os/libc.js';
import { encodeFrame, frameReader, NO_BYTES } from '../channel/frames.js';
import type { AnswerFrame, ArgsOf, CallFrame, CallName, Greeting, ListedFile, Reply, Source } from '../protocol.js';
import { GREETING_MARK, HEARTBEAT_MS, PIECE_BYTES } from '../protocol.js';
import { walk } from '../workspace/listing.js';
import { Copy } from './copy.js';
import { discard, Loan, sweep, touch } from './loan.js';
import { HostRuns, type Planners } from './runs.js';

/** An agent whose channel was cut may never see its end. */
const SILENT_BEATS = 60;

type Handlers = {
  readonly [Name in CallName]: (args: ArgsOf<Name>, body: Buffer) => Promise<Partial<Reply<Name>>> | Promise<void>;
};

function readPiece(path: string, offset: number): Buffer {
  const fd = openSync(toPath(path), constants.O_RDONLY | constants.O_NOFOLLOW);
  try {
    const piece = Buffer.allocUnsafe(PIECE_BYTES);
    let length = 0;
    for (let more = 1; more > 0 && length < PIECE_BYTES; length += more) {
      more = readSync(fd, piece, length, PIECE_BYTES - length, offset + length);
    }
    return piece.subarray(0, length);
  } finally {
    closeSync(fd);
  }
}

function listed(folder: string, [path, stats]: [string, Stats]): ListedFile {
  if (stats.isFile()) return [path, stats.mode];
  return [path, stats.mode, fromBytes(readlinkSync(toPath(join(folder, path)), 'buffer'))];
}

function handlersFor(loan: Loan, planners: Planners): Handlers {
  const copy = new Copy(loan);
  const runs = new HostRuns(loan, copy.folder, planners);
  const folderOf = ({ run }: Source): string => (run === undefined ? copy.folder : runs.find(run).path);

  /** A link on the way to a path could lead to any file of the host. */
  function filesAt(folder: string, asked: string): [string, Stats][] {
    const found = [...walk(folder, asked)].filter(([, stats]) => stats.isFile() || stats.isSymbolicLink());
    const above = dirname(join(folder, asked || 'any'));
    const isInside = (): boolean => join(realpathSync(above), '/').startsWith(join(realpathSync(folder), '/'));
    return found.length > 0 && isInside() ? found : [];
  }

  return {
    offer: async (args) => ({ answer: copy.offer(args) }),
    put: async (args, body) => copy.put(args, body),
    commit: async () => copy.commit(),
    start: async (args) => ({ answer: await runs.start(args) }),
    read: (args) => runs.read(args),
    cancel: (args) => runs.cancel(args),
    input: async (args) => ({ answer: await runs.input(args) }),
    async list({ paths, ...source }) {
      const lists = paths.map((asked) => filesAt(folderOf(source), asked));
      const missing = paths.filter((_, index) => lists[index]?.length === 0);
      const isUntouched = source.run === undefined ? copy.untouched() : () => false;
      const files = [...new Map(lists.flat())].filter(([path, stats]) => !isUntouched(path, stats));
      return { answer: { files: files.map((file) => listed(folderOf(source), file)), missing } };
    },
    get: async ({ path, offset, ...source }) => ({ body: readPiece(join(folderOf(source), path), offset) }),
    keep: async () => {},
    async release() {
      await runs.stopAll();
      try {
        copy.shelve();
      } catch {
        // The files then travel again next time.
      }
      await discard(loan.base, loan.path);
    },
  };
}

function greet(greeting: Greeting): void {
  process.stdout.write(`\n${GREETING_MARK}${JSON.stringify(greeting)}\n`);
}

/** `unused` is for a channel that ends before its first call. */
function answerCalls(
  handlers: Handlers,
  signalled: Promise<unknown>,
  onBeat: () => void,
  unused?: () => Promise<void>,
): void {
  const send = (frame: AnswerFrame, body?: Buffer): void => void process.stdout.write(encodeFrame(frame, body));
  /** A launch or a clean-up that is cut short would leave the work half done. */
  const unfinished = new Set<Promise<unknown>>();
  let isUsed = false;
  let isLeaving = false;
  const leave = (): void => {
    if (isLeaving) return;
    isLeaving = true;
    void Promise.allSettled(isUsed ? unfinished : [unused?.()]).then(() => exitHost(0));
  };
  let silentBeats = 0;
  const read = frameReader<CallFrame>(({ id, name, args }, bytes) => {
    if (id === undefined || isLeaving) return;
    isUsed = true;
    const answered = handlers[name](args, bytes).then(
      (reply) => send({ id, answer: reply?.answer }, reply?.body ?? NO_BYTES),
      (error) => send({ id, error: { message: messageOf(error), code: codeOf(error) } }),
    );
    if (name !== 'start' && name !== 'release') return;
    unfinished.add(answered);
    void answered.then(() => unfinished.delete(answered));
  });
  process.stdin.on('data', (bytes: Buffer) => {
    silentBeats = 0;
    read(bytes);
  });
  process.stdin.on('end', leave).on('error', leave);
  process.stdout.on('error', leave);
  void signalled.then(leave);
  setInterval(() => {
    if (++silentBeats > SILENT_BEATS) leave();
    send({});
    onBeat();
  }, HEARTBEAT_MS);
}

/** The whole life of the agent, which serves one channel. */
export async function serveChannel(base: string, token: string, planners: Planners): Promise<void> {
  try {
    const obstacle = koffiObstacle();
    if (obstacle !== null) throw new Error(obstacle);
    // Before the loan is made, or a signal in between would leave it behind.
    const signalled = new Promise((resolve) => process.on('SIGHUP', resolve).on('SIGTERM', resolve));
    const loan = await Loan.open(base, token);
    greet(loan ? { say: 'ready', token: loan.token, hostname: hostname() } : { say: 'gone' });
    if (loan === undefined) return void process.stdin.destroy();
    const markUsed = (): void => [loan.path, dirname(dirname(entryScript('agent')))].forEach(touch);
    markUsed();
    // Nobody may have heard of a new token, and so nobody would come to release it.
    answerCalls(
      handlersFor(loan, planners),
      signalled,
      markUsed,
      token === '' ? () => discard(base, loan.path) : undefined,
    );
    await sweep(base).catch(() => {});
  } catch (error) {
    greet({ say: 'unfit', why: messageOf(error) });
    process.stdin.destroy();
  }
}
