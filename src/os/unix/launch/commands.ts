import { accessSync, closeSync, constants, openSync, readSync, statSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { quote } from '../../../base/errors.js';
import { fromBytes, toPath } from '../../host/raw-bytes.js';
import { shellWords } from '../../shell-words.js';
import { errorCode, LaunchError } from '../../system-error.js';
import type { CommandRequest, CommandRules, Executable, LaunchProblem } from '../../types.js';
import { DEFAULT_PATH } from '../../types.js';
import { SHELL } from './scripts.js';

/** As much of a script's first line as Linux reads. */
const HEADER_BYTES = 256;
const BYTE_ORDER_MARK = '\xef\xbb\xbf';

/** Not `path.resolve`, which would fold `link/..` without following the link. */
export function within(cwd: string | undefined, path: string): string {
  return cwd === undefined || isAbsolute(path) ? path : `${cwd}/${path}`;
}

/** The errno that entering the directory or executing the file would give, or null. */
function accessProblem(path: string, wanted: 'file' | 'directory'): string | null {
  try {
    const stats = statSync(toPath(path), { throwIfNoEntry: false });
    if (stats === undefined) return 'ENOENT';
    if (wanted === 'directory' && !stats.isDirectory()) return 'ENOTDIR';
    if (wanted === 'file' && !stats.isFile()) return stats.isDirectory() ? 'EISDIR' : 'EACCES';
    accessSync(toPath(path), constants.X_OK);
    return null;
  } catch (error) {
    return errorCode(error) ?? 'EIO';
  }
}

function searchPath({ env }: CommandRequest): string {
  return env.find((entry) => entry.startsWith('PATH='))?.slice('PATH='.length) ?? DEFAULT_PATH;
}

const programOf = ({ file, shell }: CommandRequest): string => (shell === true ? SHELL : shell || file);

/** As `execvp` does: the first executable file, else the first that only lacks the permission. */
function findProgram(command: CommandRequest): string | undefined {
  const file = programOf(command);
  // These two are in every folder, so a search would say only that they are not on PATH.
  if (file.includes('/') || file === '.' || file === '..') return file;
  let denied: string | undefined;
  for (const entry of searchPath(command).split(':')) {
    const folder = entry || '.';
    const candidate = `${folder}/${file}`;
    const problem = accessProblem(within(command.cwd, candidate), 'file');
    if (problem === null) return candidate;
    if (problem === 'EACCES' && accessProblem(within(command.cwd, folder), 'directory') === null) denied ??= candidate;
  }
  return denied;
}

function locate(command: CommandRequest): Executable {
  const { file, args, shell } = command;
  const path = findProgram(command);
  if (path === undefined) throw new LaunchError('program', 'ENOENT');
  return { path, argv: shell ? shellWords(basename(path), file, args) : [file, ...args] };
}

/** Empty for a file that can be executed but not read. */
function firstLine(path: string): string {
  const header = Buffer.alloc(HEADER_BYTES);
  let fd: number | undefined;
  try {
    fd = openSync(toPath(path), 'r');
    return header.toString('latin1', 0, readSync(fd, header)).split('\n')[0] ?? '';
  } catch {
    return '';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function fallback({ cwd }: CommandRequest, { path, argv }: Executable, errno: string): Executable | null {
  if (errno !== 'ENOEXEC') return null;
  const line = firstLine(within(cwd, path));
  // A binary for another machine, or a script meant for another interpreter, must not be fed to sh.
  if (line.includes('\0') || line.startsWith('#!') || line.startsWith(`${BYTE_ORDER_MARK}#!`)) return null;
  return { path: SHELL, argv: ['sh', '--', path, ...argv.slice(1)] };
}

function programProblem(errno: string, message: string): LaunchProblem {
  return { errno, step: 'program', message };
}

function interpreterProblem(path: string, cwd: string | undefined): LaunchProblem | null {
  const line = firstLine(within(cwd, path));
  if (line.startsWith(`${BYTE_ORDER_MARK}#!`)) {
    return programProblem('ENOEXEC', `${quote(path)} has a byte order mark before its #! line: save it without one`);
  }
  const written = /^#![ \t]*([^ \t]+)/.exec(line)?.[1];
  if (written === undefined) return null;
  if (line.endsWith('\r')) {
    const message = `the #! line of ${quote(path)} ends in a carriage return: save the file with LF line endings`;
    return programProblem('ENOENT', message);
  }
  const interpreter = fromBytes(Buffer.from(written, 'latin1'));
  const errno = accessProblem(within(cwd, interpreter), 'file');
  if (errno === null) return null;
  const fault = errno === 'ENOENT' ? 'does not exist' : 'cannot be executed';
  return programProblem(
    errno,
    `the interpreter ${quote(interpreter)} of ${quote(path)} ${fault}: install it or fix the #! line`,
  );
}

const DIRECTORY_FAULTS: Record<string, string> = {
  ENOENT: 'does not exist: create it or choose another',
  ENOTDIR: 'is not a directory: choose another',
  EACCES: 'cannot be entered: check its permissions',
};

const FILE_FAULTS: Record<string, string> = {
  ENOENT: 'does not exist: check the path',
  EISDIR: 'is a directory: name a program',
  EACCES: 'is not executable: check its permissions (chmod +x) and those of its directory',
};

function diagnose(command: CommandRequest): LaunchProblem | null {
  const { cwd } = command;
  const file = programOf(command);
  const directoryErrno = cwd === undefined ? null : accessProblem(cwd, 'directory');
  if (directoryErrno !== null) {
    const fault = DIRECTORY_FAULTS[directoryErrno] ?? `cannot be entered (${directoryErrno})`;
    return { errno: directoryErrno, step: 'directory', message: `the working directory ${quote(cwd)} ${fault}` };
  }
  const path = findProgram(command);
  if (path === undefined) {
    const remedy = /\s/.test(file)
      ? 'pass each argument separately, or ask for a shell'
      : 'install it or give its path';
    return programProblem('ENOENT', `the program ${quote(file)} was not found on PATH: ${remedy}`);
  }
  const errno = accessProblem(within(cwd, path), 'file');
  if (errno === null) return interpreterProblem(path, cwd);
  return programProblem(errno, `the program ${quote(path)} ${FILE_FAULTS[errno] ?? `cannot be reached (${errno})`}`);
}

export const posixCommands: CommandRules = { locate, fallback, diagnose };
