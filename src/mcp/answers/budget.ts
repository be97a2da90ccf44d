// The size of a result. Its text and its structured content each have the whole budget, since a model reads one.
import type { CallToolResult } from '@modelcontextprotocol/server';
import { cutText } from '../../api/internal/logs.js';

export const RESULT_BYTES = 16_000;

export const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export const cut = (text: string, length: number): string =>
  text.length <= length ? text : `${cutText(text, length - 1)}…`;

/** The first items that fit together, and always one, so that a reader who pages gets on. */
export function fitting<Item>(items: readonly Item[], room: number): Item[] {
  let used = 0;
  const firstLeftOut = items.findIndex((item, index) => {
    used += sizeOf(item) + 1;
    return index > 0 && used > room;
  });
  return items.slice(0, firstLeftOut < 0 ? undefined : firstLeftOut);
}

export const LEAST_ROOM = 256;
/** The room that a result keeps for its summary and its fields other than output. */
const FRAME_BYTES = 400;
const SAFETY = 0.98;

const sizeOfLargerCopy = ({ content, structuredContent = {} }: CallToolResult): number =>
  Math.max(
    sizeOf(structuredContent),
    content.reduce((sum, block) => sum + (block.type === 'text' ? Buffer.byteLength(block.text) : 0), 0),
  );

/** Builds a result within `limit`. `room` is for its bulk, which grows by an amount that only the escaped form shows. */
export async function within(
  limit: number,
  build: (room: number) => CallToolResult | Promise<CallToolResult>,
): Promise<CallToolResult> {
  for (let room = Math.max(LEAST_ROOM, limit - FRAME_BYTES); ; ) {
    const result = await build(room);
    const size = sizeOfLargerCopy(result);
    if (size <= limit || room === LEAST_ROOM) return result;
    room = Math.max(LEAST_ROOM, Math.floor(room * (limit / size) * SAFETY));
  }
}
