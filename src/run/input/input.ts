import { nextTurn, now } from '../../base/clock.js';
import type { Input } from '../../options/command.js';
import { END_OF_FILE_KEY, LINE_ENDS } from '../../os/line-keys.js';
import type { InputPipe } from '../../os/types.js';

interface NodeStream {
  on?(event: 'error', listener: () => void): unknown;
  destroy?(): unknown;
}

function toBytes(chunk: unknown): Uint8Array {
  if (typeof chunk === 'string') return Buffer.from(chunk);
  if (ArrayBuffer.isView(chunk)) return new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  throw new TypeError('it gave something that is neither text nor bytes');
}

/** How long input may be fed before the event loop gets a turn. */
const TURN_MS = 10;

/** In the middle of a line, a terminal's first end-of-file key only hands that line over. */
export async function endInput(pipe: InputPipe, atTerminal: boolean, lastByte: number | undefined): Promise<void> {
  if (atTerminal && lastByte !== undefined && !LINE_ENDS.includes(lastByte))
    await pipe.write(Uint8Array.of(END_OF_FILE_KEY));
  pipe.close();
}

/**
 * Writes the input, then end of file. A command need not read it all. If the source fails the pipe stays open, so that
 * the command cannot take half an input for the whole.
 */
export async function feedInput(input: Input, pipe: InputPipe, atTerminal: boolean): Promise<void> {
  const chunks = typeof input === 'string' || ArrayBuffer.isView(input) ? [input] : input;
  let lastByte: number | undefined;
  let turnEnds = now() + TURN_MS;
  for await (const chunk of chunks) {
    const bytes = toBytes(chunk);
    lastByte = bytes.at(-1) ?? lastByte;
    if (!(await pipe.write(bytes))) break;
    if (now() < turnEnds) continue;
    // A generator and a command that keeps up with it never wait, and so would hold up every timer in the host.
    await nextTurn();
    turnEnds = now() + TURN_MS;
  }
  await endInput(pipe, atTerminal, lastByte);
}

/** The run owns a stream from the call on: an early error must not crash the host. Returns the way to let go of it. */
export function claimInput(input: unknown): () => void {
  const stream = input as NodeStream | null | undefined;
  if (typeof stream?.on !== 'function') return () => {};
  stream.on('error', () => {});
  return () => stream.destroy?.();
}
