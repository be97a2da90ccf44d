// Brings files back. The host's word is not trusted: only regular files land, and only at or below a path that was asked for.
import { mkdirSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { quote } from '../../base/errors.js';
import { toPath } from '../../os/host/raw-bytes.js';
import { platform } from '../../os/platform.js';
import type { Contact } from '../channel/contact.js';
import { PIECE_BYTES, type Source } from '../protocol.js';
import { placeIn } from './paths.js';

export interface Fetched {
  readonly files: readonly string[];
  /** The paths at which the host had no regular file. */
  readonly missing: readonly string[];
}

const SIDE_BY_SIDE = 16;

const isWithin = (path: string, asked: string): boolean => asked === '' || `${path}/`.startsWith(`${asked}/`);
/** A hook or a setting there would be run by the user's next git command. */
const isGitsOwn = (path: string): boolean => /(?:^|\/)\.git(?:\/|$)/i.test(path);

/** Each file lands whole or not at all, at its own path under `into`, and is flushed, since the host's copy is about to go. */
export async function fetchFiles(
  contact: Contact,
  source: Source,
  paths: readonly string[],
  into: string,
  signal?: AbortSignal,
): Promise<Fetched> {
  const { answer } = await contact.persist((connection) => connection.call('list', { ...source, paths }), signal);
  const stray = answer.files.find(([path]) => !paths.some((asked) => isWithin(path, asked)));
  if (stray) throw new Error(`the host offered ${quote(stray[0])}, which was not asked for`);
  const files = answer.files.filter(([path]) => !isGitsOwn(path));
  mkdirSync(into, { recursive: true });

  async function fetchOne(path: string, mode: number): Promise<void> {
    const target = placeIn(into, path);
    const draft = toPath(join(dirname(target), `.runhold-${platform.randomHex(8)}`));
    const file = await open(draft, 'wx', (mode & 0o777) | 0o600);
    try {
      for (let offset = 0, length = PIECE_BYTES; length === PIECE_BYTES; offset += length) {
        const args = { ...source, path, offset };
        const { body } = await contact.persist((connection) => connection.call('get', args), signal);
        await file.writeFile(body);
        length = body.length;
      }
      await file.sync();
      await file.close();
      // A rename replaces a link of that name, and does not write through it.
      await rename(draft, toPath(target));
    } finally {
      await file.close();
      await rm(draft, { force: true });
    }
  }

  const queue = files.values();
  const worker = async (): Promise<void> => {
    for (const [path, mode] of queue) await fetchOne(path, mode);
  };
  const workers = Array.from({ length: SIDE_BY_SIDE }, worker);
  await Promise.allSettled(workers);
  await Promise.all(workers);
  return { files: files.map(([path]) => path), missing: answer.missing };
}
