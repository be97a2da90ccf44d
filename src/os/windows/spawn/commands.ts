import { closeSync, openSync, readSync } from 'node:fs';
import { extname, resolve, toNamespacedPath } from 'node:path';
import { quote } from '../../../base/errors.js';
import { shellWords } from '../../shell-words.js';
import { LaunchError } from '../../system-error.js';
import type { CommandRequest, CommandRules, Executable, LaunchProblem } from '../../types.js';
import { kernel32 } from '../win32.js';
import { systemProgram, variable } from './environment.js';
import { quotedForCmd, withoutExpansion } from './quoting.js';

const getFileAttributes = kernel32('uint32_t GetFileAttributesW(const char16_t *)');
const INVALID_FILE_ATTRIBUTES = 0xffffffff;
const FILE_ATTRIBUTE_DIRECTORY = 0x10;

/** The rest of PATHEXT names documents, which only a shell can hand to their programs. */
const RUNNABLE = ['.com', '.exe', '.bat', '.cmd'];
/** Windows ignores dots and spaces at the end of a name, and would itself hand such a file to cmd.exe, unquoted. */
const BATCH_FILE = /\.(?:bat|cmd)[. ]*(?::[^\\]*)?$/i;
const LONGEST_CMD_LINE = 8191;

/** Not `stat`, which fails on the aliases through which Store apps such as `python` are started. */
function kindOf(path: string): 'file' | 'directory' | null {
  const attributes = getFileAttributes(toNamespacedPath(path));
  if (attributes === INVALID_FILE_ATTRIBUTES) return null;
  return attributes & FILE_ATTRIBUTE_DIRECTORY ? 'directory' : 'file';
}

const hasFolder = (file: string): boolean => /[\\/:]/.test(file);

/** A bare name is looked for on PATH alone. cmd.exe would try the working directory first, whoever had filled it. */
function findProgram({ file, shell, cwd = '', env }: CommandRequest): string | undefined {
  if (shell) return systemProgram('cmd.exe');
  const listed = variable(env, 'PATHEXT')?.toLowerCase().split(';') ?? RUNNABLE;
  const endings = listed.filter((ending) => RUNNABLE.includes(ending));
  // Beside `npm.cmd` lies a script `npm` for sh, so a name with no such ending comes last, and only as a path.
  if (RUNNABLE.includes(extname(file).toLowerCase())) endings.unshift('');
  else if (hasFolder(file)) endings.push('');
  const searched = variable(env, 'PATH') ?? systemProgram('');
  const folders = hasFolder(file) ? [''] : (searched.match(/(?:"[^"]*"|[^;])+/g) ?? []);
  for (const folder of folders) {
    const stem = resolve(cwd, folder.replaceAll('"', ''), file);
    const ending = endings.find((candidate) => kindOf(stem + candidate) === 'file');
    if (ending !== undefined) return stem + ending;
  }
  return undefined;
}

const needsCmd = ({ shell }: CommandRequest, path: string): boolean => shell !== false || BATCH_FILE.test(path);

/** No AutoRun, extensions on for the slice that guards `%`, and no `!` expansion. */
function cmdLine({ file, args, shell }: CommandRequest, path: string): string[] {
  const words = [shell ? file.trimEnd() : `"${withoutExpansion(path)}"`, ...args.map(quotedForCmd)];
  return ['cmd.exe', '/d', '/e:on', '/v:off', '/s', '/c', `"${words.join(' ')}"`];
}

const programProblem = (errno: string, message: string): LaunchProblem => ({ errno, step: 'program', message });

/** What cmd.exe would silently cut short or run somewhere else. */
function cmdProblem(command: CommandRequest, path: string): LaunchProblem | null {
  const subject = `${quote(command.file)} runs through cmd.exe, which`;
  const line = cmdLine(command, path).join(' ');
  if (/[\r\n]/.test(line)) {
    return programProblem('EINVAL', `${subject} drops all that follows a line break: put that text in a file`);
  }
  if (line.length > LONGEST_CMD_LINE) {
    return programProblem('EINVAL', `${subject} takes ${LONGEST_CMD_LINE} characters: pass large values in a file`);
  }
  if (!resolve(command.cwd ?? '').startsWith('\\\\')) return null;
  return programProblem('EINVAL', `${subject} cannot start in a UNC path: map it to a drive letter`);
}

/** Any shell but cmd.exe is a program like another, which gets the text after `-c`. */
function withNamedShell(command: CommandRequest): CommandRequest {
  const { file, args, shell } = command;
  if (typeof shell !== 'string') return command;
  if (/(?:^|[\\/])cmd(?:\.exe)?$/i.test(shell)) return { ...command, shell: true };
  return { ...command, file: shell, args: shellWords(shell, file, args).slice(1), shell: false };
}

function locate(command: CommandRequest): Executable {
  const path = findProgram(command);
  if (path === undefined) throw new LaunchError('program', diagnose(command)?.errno ?? 'ENOENT');
  // Many of Windows' own programs would take a slash in their own name for an option.
  if (!needsCmd(command, path)) return { path, argv: [command.file.replaceAll('/', '\\'), ...command.args] };
  if (cmdProblem(command, path) !== null) throw new LaunchError('program', 'EINVAL');
  return { path: systemProgram('cmd.exe'), argv: cmdLine(command, path), verbatim: true, found: path };
}

function missingProgram({ file, cwd = '' }: CommandRequest): LaunchProblem {
  const subject = `the program ${quote(file)}`;
  if (hasFolder(file) || file === '.' || file === '..') {
    return kindOf(resolve(cwd, file)) === 'directory'
      ? programProblem('EISDIR', `${subject} is a directory: name a program`)
      : programProblem('ENOENT', `${subject} does not exist: check the path`);
  }
  const remedy = /\s/.test(file)
    ? 'pass each argument separately, or ask for a shell'
    : 'install it, give its path, or ask for a shell if it is a command of cmd.exe';
  return programProblem('ENOENT', `${subject} was not found on PATH: ${remedy}`);
}

function diagnose(command: CommandRequest): LaunchProblem | null {
  const { cwd } = command;
  const directory = cwd === undefined ? 'directory' : kindOf(resolve(cwd));
  if (directory !== 'directory') {
    const [errno, fault] =
      directory === null ? ['ENOENT', 'does not exist: create it or'] : ['ENOTDIR', 'is not a directory:'];
    return { errno, step: 'directory', message: `the working directory ${quote(cwd)} ${fault} choose another` };
  }
  const path = findProgram(command);
  if (path === undefined) return missingProgram(command);
  if (needsCmd(command, path)) return cmdProblem(command, path);
  if (startsAsProgram(path)) return null;
  return programProblem('ENOEXEC', `${quote(path)} is not a Windows program: name its interpreter before it`);
}

/** True too for a file that cannot be read. */
function startsAsProgram(path: string): boolean {
  const magic = Buffer.alloc(2);
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    readSync(fd, magic);
    return magic.toString('latin1') === 'MZ';
  } catch {
    return true;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

export const windowsCommands: CommandRules = {
  locate: (command) => locate(withNamedShell(command)),
  fallback: () => null,
  diagnose: (command) => diagnose(withNamedShell(command)),
};
