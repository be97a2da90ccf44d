import { closeSync, openSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, toNamespacedPath } from 'node:path';
import { getSystemErrorName } from 'node:util';
import { at, now } from '../../../base/clock.js';
import { fsync, rename } from '../../files/async.js';
import { pipeOf } from '../../files/pipe.js';
import type { FilePlatform } from '../../files/types.js';
import { errorCode, SystemError } from '../../system-error.js';
import { handleOf, makePipe, ntdll } from '../win32.js';
import { lockFile } from './locks.js';
import { checkRoot } from './root.js';
import { protectDirectory } from './security.js';

const queryFile = ntdll('int NtQueryInformationFile(intptr_t, void *, void *, uint32_t, int)');
const FILE_PIPE_LOCAL_INFORMATION = 24;
const FILE_PIPE_CONNECTED_STATE = 3;

const REPLACE_PATIENCE_MS = 1000;
const REPLACE_RETRY_MS = 5;

/** Whoever has the old file open, a reader or a virus scanner, blocks the rename for that long. */
async function replace(from: string, to: string): Promise<void> {
  const deadline = now() + REPLACE_PATIENCE_MS;
  for (;;) {
    try {
      return await rename(from, to);
    } catch (error) {
      if (!['EPERM', 'EACCES', 'EBUSY'].includes(errorCode(error) ?? '') || now() >= deadline) throw error;
    }
    await new Promise<void>((wake) => at(now() + REPLACE_RETRY_MS, wake));
  }
}

/** Some file systems cannot flush a directory, which is no error. NTFS keeps its directories in a journal anyway. */
async function flushDirectory(path: string): Promise<void> {
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r+');
    await fsync(fd);
  } catch (error) {
    if (!['EPERM', 'EISDIR', 'EINVAL', 'ENOTSUP'].includes(errorCode(error) ?? '')) throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

export const windowsFiles: FilePlatform = {
  pinsOpenFiles: true,
  // On Windows 11 24H2, libuv 1.49 and 1.50 give a path and its open file different devices. A root is on one volume.
  fileIdentity: ({ ino }) => String(ino),
  lockFile,
  dataDirectory() {
    const chosen = process.env.LOCALAPPDATA;
    return chosen && isAbsolute(chosen) ? chosen : join(homedir(), 'AppData', 'Local');
  },
  checkRoot: (path) => checkRoot(path),
  protectDirectory: (path) => protectDirectory(toNamespacedPath(path)),
  flushDirectory,
  openPipe() {
    const ends = new Int32Array(2);
    const failure = makePipe(ends, 0, 0);
    if (failure !== 0) throw new SystemError('uv_pipe', getSystemErrorName(failure));
    return pipeOf({ read: ends[0] as number, write: ends[1] as number }, closeSync);
  },
  hasHungUp(fd) {
    // Ten ULONGs, of which the ninth is the state. Anything but a pipe fails the query.
    const pipe = new Uint32Array(10);
    const status = queryFile(handleOf(fd), Buffer.alloc(16), pipe, pipe.byteLength, FILE_PIPE_LOCAL_INFORMATION);
    return status === 0 && pipe[8] !== FILE_PIPE_CONNECTED_STATE;
  },
  replace,
};
