// Brings files back. The host's word is not trusted: nothing lands, or leads, outside a path that was asked for.
import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { open, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { messageOf, quote } from '../../base/errors.js';
import { ensureDirectory } from '../../os/files/private.js';
import { hasRawBytes, toPath } from '../../os/host/raw-bytes.js';
import { platform } from '../../os/platform.js';
import type { RemoteSpec } from '../../recorded/launcher/remote-spec.js';
import { hashOf } from '../../store/root/ids.js';
import type { Contact } from '../channel/contact.js';
import { type ListedFile, PIECE_BYTES, type Source } from '../protocol.js';
import { placeIn } from './paths.js';
import type { Versions } from './versions.js';

export interface Fetch {
  readonly paths: readonly string[];
  readonly into: string;
}

export interface Landing {
  readonly signal?: AbortSignal;
  /** For a run with several hosts. */
  readonly versions?: Versions;
  /** A folder for the files that cannot be written in their own places, since the host's copies are about to go. */
  readonly rescue?: string;
}

export interface Fetched {
  readonly files: readonly string[];
  /** The paths at which the host had no file. */
  readonly missing: readonly string[];
  /** The links that were not brought. */
  readonly left: readonly string[];
  /** The names given to files that differ from another host's at the same path. */
  readonly renamed: readonly string[];
}

const SIDE_BY_SIDE = 16;

export const fetchOf = ({ fetch, project }: RemoteSpec): Fetch | undefined =>
  fetch.length > 0 ? { paths: fetch, into: project } : undefined;

const firstOf = ([first, ...more]: readonly string[]): string =>
  `${quote(first)}${more.length > 0 ? ` and ${more.length} more` : ''}`;

export const linksLeft = (paths: readonly string[]): string =>
  `a link that may lead outside the fetched paths is not fetched: ${firstOf(paths)}`;

export const filesRenamed = (host: string, names: readonly string[]): string =>
  `what ${host} has differs from another host's file at the same path, and is fetched as ${firstOf(names)}`;

const isAskedFor = (path: string, paths: readonly string[]): boolean =>
  paths.some((asked) => asked === '' || `${path}/`.startsWith(`${asked}/`));
/** A hook or a setting there would be run by the user's next git command. */
const isGitsOwn = (path: string): boolean => /(?:^|\/)\.git(?:\/|$)/i.test(path);

/** A `..` after a name is refused, since that name may be a link too, and the text then no longer says where it leads. */
function leadsInside([path, , target]: ListedFile, paths: readonly string[]): boolean {
  if (target === undefined) return true;
  const isPlain = !target.startsWith('/') && !/(?:^|\/)\.\.(?:\/|$)/.test(target.replace(/^(?:\.\.?(?:\/|$))*/, ''));
  const end = posix.join(posix.dirname(path), target);
  const isInside = end.split('/')[0] !== '..' && isAskedFor(end, paths) && !isGitsOwn(end);
  // Few users of Windows may make links.
  return isPlain && isInside && process.platform !== 'win32';
}

/** One that fails does not keep the others from being done. Rejects at the end, with the first failure. */
async function sideBySide<Item>(items: Iterable<Item>, act: (item: Item) => Promise<void>): Promise<void> {
  const queue = [...items].values();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const item of queue) await act(item).catch((error: unknown) => failures.push(error));
  };
  await Promise.all(Array.from({ length: SIDE_BY_SIDE }, worker));
  if (failures.length > 0) throw failures[0];
}

/** Each file lands whole or not at all, at its own path under `into`, and is flushed, since the host's copy is about to go. */
export async function fetchFiles(
  contact: Contact,
  source: Source,
  paths: readonly string[],
  into: string,
  { signal, versions, rescue }: Landing = {},
): Promise<Fetched> {
  const { answer } = await contact.persist((connection) => connection.call('list', { ...source, paths }), signal);
  const stray = answer.files.find(([path]) => !isAskedFor(path, paths));
  if (stray) throw new Error(`the host offered ${quote(stray[0])}, which was not asked for`);
  const offered = answer.files.filter(([path]) => !isGitsOwn(path));
  const files = offered.filter((file) => leadsInside(file, paths));
  const left = offered.filter((file) => !leadsInside(file, paths)).map(([path]) => path);
  const folders = new Set<string>();
  const renamed: string[] = [];
  const rescued: { readonly path: string; readonly error: unknown }[] = [];
  mkdirSync(into, { recursive: true });

  /** Resolves with the file's digest. */
  async function download(path: string, mode: number, draft: string | Buffer): Promise<string> {
    const hash = createHash('sha256');
    const file = await open(draft, 'wx', (mode & 0o777) | 0o600);
    try {
      for (let offset = 0, length = PIECE_BYTES; length === PIECE_BYTES; offset += length) {
        const args = { ...source, path, offset };
        const { body } = await contact.persist((connection) => connection.call('get', args), signal);
        await file.writeFile(body);
        hash.update(body);
        length = body.length;
      }
      await file.sync();
      return hash.digest('base64');
    } finally {
      await file.close();
    }
  }

  async function landIn(folder: string, [path, mode, target]: ListedFile, others?: Versions): Promise<void> {
    const place = placeIn(folder, path);
    // A supervisor that takes over comes to the same name, and so removes what a killed one left.
    const draft = toPath(join(dirname(place), `.runhold-${hashOf(`${contact.token} ${path}`).toString(16)}`));
    await rm(draft, { force: true });
    try {
      if (target !== undefined) await symlink(toPath(target), draft);
      const content = target ?? (await download(path, mode, draft));
      const suffix = others?.suffixFor(path, content) ?? '';
      // A rename replaces a link of that name, and does not write through it.
      await rename(draft, toPath(place + suffix));
      if (suffix !== '') renamed.push(path + suffix);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
    // The flush takes a name as text.
    if (!hasRawBytes(dirname(place))) folders.add(dirname(place));
  }

  async function land(file: ListedFile): Promise<void> {
    try {
      await landIn(into, file, versions);
    } catch (error) {
      if (rescue === undefined || signal?.aborted) throw error;
      ensureDirectory(rescue);
      await landIn(rescue, file).catch(() => Promise.reject(error));
      rescued.push({ path: file[0], error });
    }
  }

  // Links land last and one by one, so that none appears between another file's check of its folders and its rename.
  const links = files.filter(([, , target]) => target !== undefined);
  await sideBySide(
    files.filter(([, , target]) => target === undefined),
    land,
  );
  for (const link of links) await land(link);
  await sideBySide(folders, (folder) => platform.files.flushDirectory(folder));
  if (rescued[0]) {
    throw new Error(
      `${messageOf(rescued[0].error)}. Kept in ${rescue} instead: ${firstOf(rescued.map(({ path }) => path))}`,
    );
  }
  return { files: files.map(([path]) => path), missing: answer.missing, left, renamed };
}
