import type { Hash } from 'node:crypto';
import { closeSync, openSync, readlinkSync, readSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { nextTurn } from '../../base/clock.js';
import { toPath } from '../../os/host/raw-bytes.js';
import { ifPresent } from '../../os/system-error.js';
import { hashOf } from '../../store/root/ids.js';
import type { Connection } from '../channel/connection.js';
import { type ArgsOf, PIECE_BYTES, type SentFile } from '../protocol.js';
import type { Workspace } from './listing.js';

/** How much may be on its way unanswered. Each call counts for a little, so that empty files are bounded too. */
const WINDOW_BYTES = 8 * PIECE_BYTES;
const CALL_BYTES = 4096;

/** Each piece is valid until the next. A file that has been deleted since it was listed has none. */
function* piecesOf(folder: string, file: SentFile, buffer: Buffer): Generator<[bytes: Buffer, isLast: boolean]> {
  const path = toPath(join(folder, file.path));
  const target = file.isLink ? ifPresent(() => readlinkSync(path, 'buffer')) : undefined;
  if (target) yield [target, true];
  const fd = file.isLink ? undefined : ifPresent(() => openSync(path, 'r'));
  if (fd === undefined) return;
  try {
    for (let isLast = false; !isLast; ) {
      let length = 0;
      while (length < buffer.length && !isLast) {
        const more = readSync(fd, buffer, length, buffer.length - length, null);
        length += more;
        isLast = more === 0;
      }
      yield [buffer.subarray(0, length), isLast];
    }
  } finally {
    closeSync(fd);
  }
}

function hasherFor({ isLink }: SentFile): Hash {
  // A run with no changed file does not pay for loading it.
  const crypto: typeof import('node:crypto') = require('node:crypto');
  return crypto.createHash('sha256').update(isLink ? 'link' : 'file');
}

/** Makes the host's workspace the same as this one. Only a file whose content the host lacks travels. */
export async function sendWorkspace(connection: Connection, { folder, files }: Workspace): Promise<void> {
  const key = `workspace-${hashOf(`${hostname()} ${folder}`).toString(16)}`;
  const { answer } = await connection.call('offer', { key, files: files.map(({ path, stamp }) => [path, stamp]) });
  if (answer.length === 0) return;
  const wanted = new Map(answer);
  const buffer = Buffer.allocUnsafe(PIECE_BYTES);
  const unanswered: [Promise<unknown>, number][] = [];
  let inFlight = 0;

  async function put(args: ArgsOf<'put'>, bytes?: Buffer): Promise<void> {
    const [call, weight] = [connection.call('put', args, bytes), CALL_BYTES + (bytes?.length ?? 0)];
    call.catch(() => {});
    unanswered.push([call, weight]);
    for (inFlight += weight; inFlight > WINDOW_BYTES; ) {
      const [oldest, freed] = unanswered.shift() as [Promise<unknown>, number];
      await oldest;
      inFlight -= freed;
    }
  }

  async function digestOf(file: SentFile): Promise<string> {
    const hasher = hasherFor(file);
    for (const [bytes, isLast] of piecesOf(folder, file, buffer)) {
      hasher.update(bytes);
      if (!isLast) await nextTurn();
    }
    return hasher.digest('base64');
  }

  for (const file of files) {
    const theirs = wanted.get(file.path);
    if (theirs === undefined) continue;
    if (theirs !== null && theirs === (await digestOf(file))) {
      await put({ file, hash: theirs });
      continue;
    }
    const hasher = hasherFor(file);
    let offset = 0;
    for (const [bytes, isLast] of piecesOf(folder, file, buffer)) {
      hasher.update(bytes);
      await put({ file, offset, hash: isLast ? hasher.digest('base64') : undefined }, bytes);
      offset += bytes.length;
    }
  }
  await Promise.all([...unanswered.map(([call]) => call), connection.call('commit', {})]);
}
