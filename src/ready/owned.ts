import { refuse } from '../base/errors.js';
import type { ReadyOptions } from '../options/readiness.js';
import type { StreamName } from '../os/types.js';
import { STREAMS } from '../output/log/format.js';
import { Secrets } from '../output/scrub/scrub.js';
import type { LineScanner } from '../output/text/lines.js';
import { PacedScanner } from '../output/text/paced-scanner.js';
import { cleanText } from '../output/text/text-view.js';
import { describeEnding } from '../run/describe.js';
import { stateOfOwner } from '../run/doing.js';
import { isRead } from '../run/options/wiring.js';
import type { Owner } from '../run/owner.js';
import { keptBetween, type Offsets, type OutputFeed } from '../run/streams/feed.js';
import { bufferingHint, LAST_BYTES, LAST_LINES, mustBeReady, type ReadyResult } from './not-ready.js';
import { awaitReady, prepareWait } from './readiness.js';

const LINE_FEED = Buffer.from('\n');

/** What the command has printed since `from`, and then what it prints, until it ends. */
async function scan(
  owner: Owner,
  { listeners, passed }: OutputFeed,
  from: Offsets,
  scanner: LineScanner,
  until: AbortSignal,
): Promise<void> {
  const paced = new PacedScanner(scanner);
  const listener = (chunk: Buffer, stream: StreamName): Promise<void> | undefined => paced.push(chunk, stream);
  listeners.add(listener);
  until.addEventListener('abort', () => {
    listeners.delete(listener);
    paced.drop();
  });
  const printed = owner.printed();
  for (const stream of STREAMS) {
    const [head, tail] = printed ? keptBetween(printed[stream], from[stream], passed[stream]) : [];
    // A capture that overflowed is a head and a tail, and no line runs across the gap.
    for (const piece of [head, head?.length && tail ? LINE_FEED : undefined, tail]) {
      if (piece?.length && !until.aborted) paced.push(piece, stream);
    }
  }
  await owner.done;
  await paced.draining;
}

async function explanation(
  owner: Owner,
  { state, probes }: Pick<ReadyResult, 'state' | 'probes'>,
): Promise<Partial<ReadyResult>> {
  const printed = owner.printed();
  const tail = (stream: StreamName): string =>
    cleanText(printed?.[stream].text.slice(-LAST_BYTES) ?? '').replace(/[^\n]$/, '$&\n');
  const lastLines = STREAMS.map(tail)
    .join('')
    .split(/(?<=\n)/)
    .slice(-LAST_LINES)
    .join('');
  if (state === 'ended') return { ending: describeEnding(await owner.done), lastLines };
  const silent = STREAMS.every((stream) => !printed?.[stream].bytesSeen);
  const tree = stateOfOwner(owner, owner.plan);
  const hint = !owner.plan?.pty && !tree.waiting?.prompt && bufferingHint({ probes }, silent, 'the pty option');
  return { lastLines, ...tree, ...(hint && { hint }) };
}

/** Readiness of a run that this process owns. */
export async function awaitOwnerReady(
  owner: Owner,
  feed: OutputFeed,
  from: Offsets,
  options: ReadyOptions,
): Promise<ReadyResult> {
  const { probes, timeoutMs } = await prepareWait(options);
  const { signal, cursor } = options;
  if (cursor !== undefined) refuse('cursor', cursor, 'only a recorded run has cursors');
  const { cwd, workspace, env, inheritEnv, preferLocal } = owner.plan ?? {};
  const output = (scanner: LineScanner, until: AbortSignal): Promise<void> => scan(owner, feed, from, scanner, until);
  const members = (): number[] => owner.members().map(({ pid }) => pid);
  const terminal = owner.child?.terminal;
  const fullScreen = terminal && (async () => terminal.display.readIfFull(new Secrets()));
  const view = {
    members,
    output,
    fullScreen,
    ended: owner.done,
    commandOptions: { cwd, workspace, env, inheritEnv, preferLocal },
  };
  const { plan } = owner;
  if (options.output !== undefined && plan && !STREAMS.some((stream) => isRead(plan.wiring, stream))) {
    refuse(
      'output',
      options.output,
      'the options send all the output elsewhere, so give a writable stream in their place',
    );
  }
  const { afterLine: _, state, ...found } = await awaitReady(probes, view, { timeoutMs, signal });
  if (state === 'aborted') throw signal?.reason;
  const why = state === 'ready' ? {} : await explanation(owner, { ...found, state });
  return mustBeReady({ runId: owner.id, state, ...found, ...why });
}
