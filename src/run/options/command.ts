// Turns the options that decide which file a command names into what the kernel is given.
import { realpathSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { refuse } from '../../base/errors.js';
import { COMMAND, FROM_PROGRAM, type FromProgram, LOOKUP, type LookupOptions } from '../../options/command.js';
import { pickOptions, readOptions, type Table } from '../../options/table.js';
import { path, text } from '../../options/values.js';
import { hostVariables, readVariables } from '../../os/host/own-start.js';
import { platform } from '../../os/platform.js';
import { errorCode } from '../../os/system-error.js';
import { type CommandRequest, DEFAULT_PATH } from '../../os/types.js';

function buildEnvironment({ env = {}, inheritEnv = true }: LookupOptions): string[] {
  const inherited = inheritEnv === true ? hostVariables() : readVariables([...new Set(inheritEnv || [])]);

  const keyOf = (name: string): string => (platform.foldsVariableCase ? name.toUpperCase() : name);
  const overridden = new Set(Object.keys(env).flatMap((name) => (env[name] === undefined ? [] : keyOf(name))));
  const entries: string[] = [];
  for (const [name, value] of inherited) if (!overridden.has(keyOf(name))) entries.push(`${name}=${value}`);
  for (const [name, value] of Object.entries(env)) if (typeof value === 'string') entries.push(`${name}=${value}`);
  return entries;
}

/** The variables that a command with these options gets. */
export function variablesOf({ env, inheritEnv }: LookupOptions): Record<string, string> {
  return Object.fromEntries(buildEnvironment({ env, inheritEnv }).map((entry) => entry.split(/=(.*)/s, 2)));
}

function realDirectory(option: string, directory: string): string {
  try {
    return realpathSync.native(directory);
  } catch (error) {
    return refuse(
      option,
      directory,
      errorCode(error) === 'ENOENT' ? 'that directory does not exist' : `it cannot be resolved (${errorCode(error)})`,
    );
  }
}

/** With a workspace, the command starts in the very path that was checked, with no link left in it. */
export function resolveDirectory(given: Pick<LookupOptions, 'cwd' | 'workspace'>): string | undefined {
  const { cwd, workspace } = readOptions(LOOKUP, { cwd: given.cwd, workspace: given.workspace });
  if (workspace === undefined) return cwd;
  const root = realDirectory('workspace', workspace);
  const directory = cwd === undefined ? root : realDirectory('cwd', resolve(root, cwd));
  const route = relative(root, directory);
  if (route.split(sep)[0] === '..' || isAbsolute(route)) refuse('cwd', cwd, 'it resolves outside the workspace');
  return directory;
}

/** Puts each `node_modules/.bin` from the directory upwards before the rest of PATH, as `npm run` does. */
function withLocalPrograms(env: string[], cwd = '.'): string[] {
  const folders: string[] = [];
  for (let folder = resolve(cwd), below = ''; folder !== below; below = folder, folder = dirname(folder)) {
    // PATH cannot hold such a name, and would take its end for a relative folder.
    if (!folder.includes(delimiter)) folders.push(join(folder, 'node_modules', '.bin'));
  }
  const isPath = (entry: string): boolean => (platform.foldsVariableCase ? /^PATH=/i : /^PATH=/).test(entry);
  const rest = env.find(isPath)?.slice('PATH='.length) ?? (platform.foldsVariableCase ? '' : DEFAULT_PATH);
  return [...env.filter((entry) => !isPath(entry)), `PATH=${folders.concat(rest || []).join(delimiter)}`];
}

/** Undefined where the launch will say what is wrong. */
function realPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** A shell would correct an inherited `PWD`, but make and others believe it. One that is right keeps its links. */
function withOwnDirectory(env: string[], cwd: string | undefined, options: LookupOptions): string[] {
  if (cwd === undefined || options.env?.PWD !== undefined) return env;
  const place = env.findIndex((entry) => entry.startsWith('PWD='));
  const inherited = env[place]?.slice('PWD='.length);
  if (inherited === undefined || inherited === cwd) return env;
  const directory = realPath(cwd);
  return directory === undefined || directory === realPath(inherited) ? env : env.with(place, `PWD=${directory}`);
}

/** An argument as the command gets it. */
export const wordOf = (argument: unknown, index: number): string =>
  Number.isFinite(argument) ? String(argument) : text.parse(`argument ${index + 1}`, argument);

const program = path('file');

export function describeCommand(file: unknown, args: unknown, given: LookupOptions): CommandRequest {
  const options = readOptions(LOOKUP, given);
  if (!Array.isArray(args)) refuse('args', args, 'give a list of strings');
  const words = { file: program.parse('the command', file), args: Array.from(args, wordOf) };
  const cwd = resolveDirectory(options);
  const env = withOwnDirectory(buildEnvironment(options), cwd, options);
  return { ...words, shell: options.shell, cwd, env: options.preferLocal ? withLocalPrograms(env, cwd) : env };
}

/** The host's `TERM` describes another terminal, unless the output goes on to that one, which then answers queries. */
export function withTerminalType(
  command: CommandRequest,
  options: LookupOptions & { answerQueries: boolean },
): CommandRequest {
  const others = command.env.filter((entry) => !entry.startsWith('TERM='));
  const isHosts = !options.answerQueries && others.length < command.env.length;
  if (isHosts || options.env?.TERM !== undefined || process.platform === 'win32') return command;
  return { ...command, env: [...others, 'TERM=xterm-256color'] };
}

/** The same options as plain data, which JSON keeps: with no URL, no number as a variable and no `Infinity`. */
export function plainOptions<Options extends object>(given: FromProgram<Options>): Options {
  if (typeof given !== 'object' || given === null) refuse('options', given, 'give an object');
  const table: Table = COMMAND;
  const isNoLimit = (name: string, value: unknown): boolean =>
    value === Number.POSITIVE_INFINITY &&
    Object.hasOwn(table, name) &&
    table[name]?.type.parse(name, value) === undefined;
  const entries = Object.entries({ ...given, ...pickOptions(FROM_PROGRAM, readOptions(FROM_PROGRAM, given)) });
  return Object.fromEntries(entries.filter(([name, value]) => !isNoLimit(name, value))) as Options;
}

export type FreePorts = Readonly<Record<string, number>>;

/** The options with each port in its variable. */
export function withPorts<Options extends LookupOptions>(options: Options, ports: FreePorts | undefined): Options {
  if (ports === undefined) return options;
  const variables = Object.entries(ports).map(([name, port]) => [name, String(port)]);
  return { ...options, env: { ...options.env, ...Object.fromEntries(variables) } };
}
