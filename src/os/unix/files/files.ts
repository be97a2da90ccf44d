import { chmodSync, closeSync, openSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { fsync, rename } from '../../files/async.js';
import { pipeOf } from '../../files/pipe.js';
import type { FilePlatform } from '../../files/types.js';
import { hasHungUp, openPipe } from '../descriptors.js';
import { close } from '../tracked.js';

/** What every Unix does alike. */
export const unixFiles: Omit<FilePlatform, 'lockFile' | 'checkRoot'> = {
  dataDirectory() {
    const chosen = process.env.XDG_DATA_HOME;
    // The XDG specification calls a relative path invalid, and to be ignored.
    return chosen && isAbsolute(chosen) ? chosen : join(homedir(), '.local', 'share');
  },
  protectDirectory: (path) => chmodSync(path, 0o700),
  async flushDirectory(path) {
    const fd = openSync(path, 'r');
    await fsync(fd).finally(() => closeSync(fd));
  },
  openPipe: () => pipeOf(openPipe(), close),
  hasHungUp,
  replace: rename,
};
