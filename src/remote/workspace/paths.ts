import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from '../../base/errors.js';
import { toPath } from '../../os/host/raw-bytes.js';
import { unless } from '../../os/system-error.js';
import { statOf } from './listing.js';

/** Windows takes a backslash for a separator and a colon for a drive or a stream, and drops trailing dots and blanks. */
const UNSAFE_PART = process.platform === 'win32' ? /^$|[\\:\0]|[. ]$/ : /^\.{0,2}$|\0/;

/** Makes the folders above a file that another machine has named, and returns its path. No link is followed. */
export function placeIn(folder: string, path: string): string {
  const parts = path.split('/');
  if (parts.some((part) => UNSAFE_PART.test(part))) throw new Error(`${quote(path)} is not a path inside its folder`);
  let parent = folder;
  for (const part of parts.slice(0, -1)) {
    parent = join(parent, part);
    if (statOf(parent) === undefined) unless(['EEXIST'], () => mkdirSync(toPath(parent)));
    if (!statOf(parent)?.isDirectory()) throw new Error(`${quote(parent)} is a link or a file, and not a folder`);
  }
  return join(folder, path);
}
