// What a manifest lists has to survive a power cut as the manifest does.

import { closeSync, readdirSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { now } from '../../base/clock.js';
import { fsync, open } from '../../os/files/async.js';
import { type FlushTime, flushAt, flushDirectoryAhead } from '../../os/files/private.js';
import { outlastShortage } from '../../os/shortage.js';
import { isLogFile } from '../../output/log/format.js';
import { RUN_FILES, type RunRef } from '../root/layout.js';

const SHORTAGE_PATIENCE_MS = 5000;

/** For a write of a result, which must not be lost to a lack of descriptors that passes. */
export const patiently = <T>(write: () => Promise<T>): Promise<T> =>
  outlastShortage(now() + SHORTAGE_PATIENCE_MS, write);

async function flushContent(path: string): Promise<void> {
  // Windows flushes only through a handle that may write.
  const fd = await open(path, 'r+');
  await fsync(fd).finally(() => closeSync(fd));
}

export async function flushFile(path: string, time: FlushTime): Promise<void> {
  // An empty file is only an entry of its folder.
  if (statSync(path).size > 0) await flushAt(time, path, flushContent);
}

/** Flushes the content of a file or log that a manifest is about to list. Flushes that overlap share the disk's wait. */
export async function flushListed(run: RunRef, name: string): Promise<void> {
  const path = join(run.path, name);
  if (!statSync(path).isDirectory()) return flushFile(path, 'ahead');
  const segments = readdirSync(path).filter(isLogFile);
  if (segments.length === 0) return;
  await Promise.all([...segments.map((segment) => flushFile(join(path, segment), 'ahead')), flushDirectoryAhead(path)]);
}

/** Flushes the entries of these files, but for those in the run's own directory, which go with the manifest's. */
export async function flushFolders(run: RunRef, names: readonly string[]): Promise<void> {
  const folders = [RUN_FILES.local, RUN_FILES.logs].filter((at) => names.some((name) => posix.dirname(name) === at));
  // The result matters more than a folder that cannot be flushed.
  await Promise.allSettled(folders.map((folder) => patiently(() => flushDirectoryAhead(join(run.path, folder)))));
}
