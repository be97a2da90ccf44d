import { existsSync, lstatSync, readdirSync, type Stats } from 'node:fs';
import { join, posix, relative, sep } from 'node:path';
import { fromBytes, toPath } from '../../os/host/raw-bytes.js';
import { unless } from '../../os/system-error.js';
import type { RemoteSpec } from '../../recorded/launcher/remote-spec.js';
import { describeEnding } from '../../run/describe.js';
import { Owner } from '../../run/owner.js';
import type { SentFile } from '../protocol.js';

export interface Workspace {
  readonly folder: string;
  readonly files: readonly SentFile[];
}

/** A file system may keep times this coarsely, so a file this new could change again and keep its times. */
const TIME_GRAIN_MS = 2000;

export const statOf = (path: string): Stats | undefined => unless(['ENOENT', 'ENOTDIR'], () => lstatSync(toPath(path)));
export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
export const namesIn = (folder: string): string[] => {
  const names = readdirSync(toPath(folder));
  return names.some((name) => name.includes('\ufffd')) ? readdirSync(toPath(folder), 'buffer').map(fromBytes) : names;
};

export const below = (folder: string, name: string): string => (folder === '' ? name : `${folder}/${name}`);

/** Everything at or below a path that is not a folder. It follows no link. */
export function* walk(folder: string, path: string): Generator<[path: string, stats: Stats]> {
  const stats = statOf(join(folder, path));
  if (stats?.isDirectory()) for (const name of namesIn(join(folder, path))) yield* walk(folder, below(path, name));
  else if (stats) yield [path, stats];
}

async function gitFiles(repository: string, signal: AbortSignal): Promise<string[]> {
  const chunks: Buffer[] = [];
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const report = await new Owner('git', args, {
    cwd: repository,
    // A hook sets these for its own repository, which a submodule is not.
    env: { GIT_DIR: null, GIT_WORK_TREE: null, GIT_INDEX_FILE: null },
    signal,
    maxOutput: '4KiB',
    leftovers: 'leave',
    onOutput: (bytes, stream) => void (stream === 'stdout' && chunks.push(bytes)),
  }).done;
  if (report.outcome === 'succeeded') return fromBytes(Buffer.concat(chunks)).split('\0').slice(0, -1);
  throw new Error(`the files to send could not be listed: git ${describeEnding(report)} ${report.stderr.text}`.trim());
}

const isRepository = (folder: string): boolean => existsSync(join(folder, '.git'));

export const nothingSent = ({ project, send }: RemoteSpec): string | undefined =>
  isRepository(project) || send.length > 0 ? undefined : 'no files are sent, as this is not a git repository';

/**
 * What git tracks or does not ignore, in submodules too, and what `send` names. Outside a repository nothing says which
 * files are meant, and the folder may be a home. `runs` is the root of recorded runs, which is never sent.
 */
export async function listWorkspace(
  { project, send }: Pick<RemoteSpec, 'project' | 'send'>,
  runs: string,
  signal: AbortSignal,
): Promise<Workspace> {
  const files = new Map<string, SentFile>();
  const settled = Date.now() - TIME_GRAIN_MS;
  // Paths are joined by hand, since `join` would cost as much as the look at each file.
  const excluded = `${relative(project, runs).split(sep).join('/')}/`;
  function add(path: string, stats: Stats): void {
    if (!(stats.isFile() || stats.isSymbolicLink()) || path.startsWith(excluded)) return;
    const stamp = stats.ctimeMs < settled ? stampOf(stats) : '';
    files.set(path, { path, stamp, mode: stats.mode & 0o777, mtimeMs: stats.mtimeMs, isLink: stats.isSymbolicLink() });
  }
  async function addRepository(under: string): Promise<void> {
    for (const name of await gitFiles(join(project, under), signal)) {
      // git ends the name of a repository within this one with a slash.
      const path = below(under, name.endsWith('/') ? name.slice(0, -1) : name);
      const stats = statOf(`${project}/${path}`);
      if (stats?.isDirectory() && isRepository(join(project, path))) await addRepository(path);
      else if (stats) add(path, stats);
    }
  }
  if (isRepository(project)) await addRepository('');
  for (const path of send) for (const found of walk(project, path)) add(...found);
  // What lies below a link that is sent would be written through it, to wherever it points on the host.
  const isBelowLink = (path: string): boolean => path !== '.' && (files.has(path) || isBelowLink(posix.dirname(path)));
  const all = [...files.values()];
  const hasLinks = all.some(({ isLink }) => isLink);
  return { folder: project, files: hasLinks ? all.filter(({ path }) => !isBelowLink(posix.dirname(path))) : all };
}
