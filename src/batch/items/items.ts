// Where a batch's items come from. They travel in groups, so that a long list costs few turns of the event loop.
import { nextTurn } from '../../base/clock.js';
import { quote, Refusal, refuse } from '../../base/errors.js';
import { fromBytes } from '../../os/host/raw-bytes.js';

/** An item may hold bytes that are not UTF-8, in the form of os/host/raw-bytes.ts. */
export type ItemGroups = AsyncIterable<readonly string[]>;
export type Items = Iterable<string> | AsyncIterable<string>;

/** No system passes a longer argument. */
const MAX_ITEM_BYTES = 1024 * 1024;
const GROUP_SIZE = 1000;
const [NUL, LF] = [0, 0x0a];

/** Cuts a stream at each separator. What follows the last one counts only if it is not empty. */
export async function* splitAt(
  chunks: AsyncIterable<Buffer>,
  separator: number,
  longest = Number.POSITIVE_INFINITY,
): AsyncGenerator<string[]> {
  let begun: Buffer[] = [];
  let begunBytes = 0;
  for await (const chunk of chunks) {
    const pieces: string[] = [];
    let start = 0;
    for (let end = chunk.indexOf(separator); end >= 0; end = chunk.indexOf(separator, start)) {
      const last = chunk.subarray(start, end);
      pieces.push(fromBytes(begunBytes === 0 ? last : Buffer.concat([...begun, last])));
      [begun, begunBytes, start] = [[], 0, end + 1];
    }
    begun.push(chunk.subarray(start));
    begunBytes += chunk.length - start;
    yield pieces;
    if (begunBytes > longest) throw new Refusal('an item is longer than 1 MiB, which no program can receive');
  }
  if (begunBytes > 0) yield [fromBytes(Buffer.concat(begun))];
}

export const nulSeparated = (chunks: AsyncIterable<Buffer>): ItemGroups => splitAt(chunks, NUL, MAX_ITEM_BYTES);

/** Each line without its LF or CRLF. An empty line is no item. */
export async function* lines(chunks: AsyncIterable<Buffer>): ItemGroups {
  let isFirst = true;
  for await (const group of splitAt(chunks, LF, MAX_ITEM_BYTES)) {
    if (isFirst && group[0]?.startsWith('\ufeff')) group[0] = group[0].slice(1);
    isFirst &&= group.length === 0;
    const items = group.map((line) => (line.endsWith('\r') ? line.slice(0, -1) : line)).filter((line) => line !== '');
    const bad = items.findIndex((item) => item.includes('\0'));
    yield bad < 0 ? items : items.slice(0, bad);
    if (bad >= 0) throw new Refusal('a line holds a NUL byte: give -0 if NUL separates the items');
  }
}

function checked(item: unknown): string {
  if (typeof item === 'string' && !item.includes('\0')) return item;
  throw new Refusal(`an item cannot be ${quote(item)}: give a string without a NUL byte`);
}

async function* inGroups(items: Iterable<string>): ItemGroups {
  let group: string[] = [];
  try {
    for (const item of items) {
      if (group.push(checked(item)) < GROUP_SIZE) continue;
      const full = group;
      group = [];
      yield full;
      await nextTurn();
    }
  } catch (error) {
    yield group;
    throw error;
  }
  yield group;
}

async function* oneByOne(items: AsyncIterable<string>): ItemGroups {
  for await (const item of items) yield [checked(item)];
}

/** For the library's callers. A list is checked at once, and anything else as it is read. */
export function groupsOf(items: Items): ItemGroups {
  if (Array.isArray(items)) return inGroups(Array.from(items, checked));
  if (typeof items === 'object' && items !== null) {
    if (Symbol.asyncIterator in items) return oneByOne(items);
    if (Symbol.iterator in items) return inGroups(items);
  }
  return refuse('the items', items, 'give a list or an iterable of strings');
}
