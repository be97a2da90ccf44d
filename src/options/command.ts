// The options of one command: where it starts, what it is given, and how it is stopped.
import { quote, Refusal, refuse } from '../base/errors.js';
import { BOUNDARIES, type StreamName, type TerminalSize } from '../os/types.js';
import { type Given, readOptions, type Table } from './table.js';
import * as is from './values.js';
import { destination, source } from './wiring.js';

export type Input = string | Uint8Array | AsyncIterable<string | Uint8Array>;
export type Variables = Record<string, string | null | undefined>;
export type Argument = string | number;

const MAX_WITNESS_BYTES = 64 * 1024;
/** V8's longest string is a little over this. */
const LARGEST_MAX_OUTPUT = 500 * 1024 * 1024;
/** Node takes no larger one, and the largest of all means "leave it as it is" to the kernel. */
const LARGEST_ID = 2 ** 31 - 1;
const SMALLEST_MAX_MEMORY = 1024 * 1024;
/** Linux has no more pids than this. */
const LARGEST_MAX_PROCESSES = 4 * 1024 * 1024;

/** No message may show a variable's value: it may be a secret. */
/** `process.env` and a parsed `.env` are such objects too, though not plain ones. */
export const isVariables = (env: unknown): env is object =>
  typeof env === 'object' && env !== null && !(Symbol.iterator in env);

const variables: is.ValueType<Variables, Variables, 'env'> = {
  kind: 'env',
  placeholder: 'name=value',
  parse(option, env) {
    if (!isVariables(env)) refuse(option, env, 'give an object of names and values');
    for (const [name, value] of Object.entries(env)) {
      if (name === '' || name.includes('=')) refuse('the name of a variable', name, 'it must not be empty or hold "="');
      is.text.parse('the name of a variable', name);
      if (value === null || value === undefined) continue;
      if (typeof value !== 'string') {
        throw new Refusal(
          `env ${quote(name)} is ${typeof value === 'object' ? quote(value) : `a ${typeof value}`}: give a string, or null to remove it`,
        );
      }
      if (value.includes('\0')) throw new Refusal(`env ${quote(name)} holds a NUL byte, which no program can receive`);
    }
    return env as Variables;
  },
};

const variablesOrNumbers: is.ValueType<Record<string, Argument | null | undefined>, Variables, 'env'> = {
  ...variables,
  parse(option, env) {
    const numbers =
      Symbol.iterator in Object(env) ? [] : Object.entries(env ?? {}).filter(([, value]) => Number.isFinite(value));
    const asText = Object.fromEntries(numbers.map(([name, value]) => [name, String(value)]));
    return variables.parse(option, numbers.length > 0 ? { ...(env as Variables), ...asText } : env);
  },
};

const inherited: is.ValueType<boolean | readonly string[], boolean | readonly string[], 'object'> = {
  kind: 'object',
  parse: (name, value) => (typeof value === 'boolean' ? value : is.texts.parse(name, value)),
};

export const TERMINAL = {
  cols: {
    type: is.count(1, 10_000),
    default: 120,
    help: "with --pty: the terminal's width",
    tools: { run: 'With pty. Default 120' },
  },
  rows: {
    type: is.count(1, 10_000),
    default: 40,
    help: "with --pty: the terminal's height",
    tools: { run: 'Default 40' },
  },
} satisfies Table;

const terminal: is.ValueType<boolean | Partial<TerminalSize>, TerminalSize | undefined, 'boolean'> = {
  kind: 'boolean',
  parse(name, value) {
    if (typeof value === 'boolean') return value ? readOptions(TERMINAL, {}) : undefined;
    if (typeof value !== 'object' || value === null || Object.keys(value).some((side) => !(side in TERMINAL))) {
      refuse(name, value, 'give true, or an object with cols and rows');
    }
    return readOptions(TERMINAL, value);
  },
};

const shell: is.ValueType<boolean | string, boolean | string, 'boolean'> = {
  kind: 'boolean',
  parse(name, value) {
    if (typeof value === 'boolean') return value;
    if (typeof value !== 'string') refuse(name, value, "give true, false, or a shell's name or path");
    return is.path('file').parse(name, value);
  },
};

const input = is.object<Input>(
  (value) => typeof value === 'string' || ArrayBuffer.isView(value) || Symbol.asyncIterator in Object(value),
  'give a string, bytes or a stream',
);

const programs: typeof is.texts = {
  kind: 'list',
  placeholder: 'program',
  commas: true,
  parse(name, value) {
    const entries = is.texts.parse(name, value);
    // An empty entry would match any process that is between two programs, and so has no command line.
    for (const entry of entries) if (entry.trim() === '') refuse(`an item of ${name}`, entry, 'name a program');
    return entries;
  },
};

const witnesses: typeof is.texts = {
  ...is.texts,
  parse(name, value) {
    const texts = is.texts.parse(name, value);
    const bytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
    if (bytes > MAX_WITNESS_BYTES) {
      throw new Refusal(`the witnesses are ${bytes} bytes in all: keep them within 64 KiB`);
    }
    const bad = texts.find((text) => text === '' || /\p{Surrogate}/u.test(text));
    return bad === undefined ? texts : refuse('a witness', bad, 'give well-formed text that is not empty');
  },
};

/** A bare `512` is bytes, and was surely meant as more. */
const memoryLimit: typeof is.size = {
  ...is.size,
  parse(name, value) {
    const bytes = is.size.parse(name, value);
    return bytes >= SMALLEST_MAX_MEMORY ? bytes : refuse(name, value, 'give 1MiB or more, as in 512MiB');
  },
};

const cappedOutput = is.atMost(is.size, LARGEST_MAX_OUTPUT, 'the most is 500MiB; take more through a file or a stream');
const outputLimit: typeof is.size = {
  ...cappedOutput,
  parse: (name, value) => (value === Number.POSITIVE_INFINITY ? LARGEST_MAX_OUTPUT : cappedOutput.parse(name, value)),
};

const inEachStart = (description: string) => ({ run: description, monitor: description, run_suite: description });
const BESIDE_THE_FILE = 'The working directory, relative to this file.';

/** The options that decide which file a command names. */
export const LOOKUP = {
  /** The command's directory. Default: `workspace`, else the host's. */
  cwd: {
    type: is.path('directory'),
    help: "the command's working directory",
    tools: inEachStart('Relative to the workspace'),
    file: { service: BESIDE_THE_FILE, task: BESIDE_THE_FILE },
  },
  /** A directory inside which `cwd` must resolve, links included. */
  workspace: { type: is.path('directory') },
  /** Overrides. `null` removes a variable. */
  env: {
    type: variables,
    help: 'set a variable',
    tools: inEachStart('Overrides; null unsets'),
    file: { service: '', task: '' },
  },
  /** Which of the host's variables the command gets. Default: all. */
  inheritEnv: { type: inherited },
  /** Puts each `node_modules/.bin` from `cwd` upwards before the rest of `PATH`. */
  preferLocal: { type: is.boolean, help: 'look for programs in node_modules/.bin first' },
  /** Treats `file` as text for `/bin/sh`, or for the shell that this names. `args` are appended to it, each as one literal word. */
  shell: { type: shell, default: false, help: "treat the command's first word as shell text" },
} satisfies Table;

/** The options of `LOOKUP` that a program may write in more ways than plain data can hold. */
export const FROM_PROGRAM = {
  /** The command's directory, as a path or a `file:` URL. Default: `workspace`, else the host's. */
  cwd: { type: is.location('directory') },
  /** A directory inside which `cwd` must resolve, links included. */
  workspace: { type: is.location('directory') },
  /** Overrides. `null` removes a variable. */
  env: { type: variablesOrNumbers },
} satisfies Table;

/** What the whole tree may use. A tree that passes a `max` is killed, and the run is `command_failed` with code 137. */
export const LIMITS = {
  /** Kills the tree when its memory passes this, as `memory-limit`. A page that its processes share counts once. */
  maxMemory: {
    type: is.orNoLimit(memoryLimit),
    help: 'kill the tree and exit 137 when its memory passes this (512MiB, 2GiB)',
    tools: { run: 'Such as 2GiB' },
    file: { service: 'Its whole tree is killed above this.', task: 'Its whole tree is killed above this.' },
  },
  /** Kills the tree when it has more processes than this at one time, as `process-limit`. */
  maxProcesses: {
    type: is.orNoLimit(is.count(1, LARGEST_MAX_PROCESSES)),
    help: 'the same for its number of processes',
    tools: { run: '' },
    file: { service: '', task: '' },
  },
  /** Kills the tree when all its processes, ended ones too, have computed for this long, as `cpu-time-limit`. */
  maxCpuTime: {
    type: is.orNoLimit(is.timeLimit),
    help: 'the same for its CPU time',
    tools: { run: '' },
    file: { service: '', task: '' },
  },
  /** Slows the tree to this many processors, such as 2 or 0.5. The run is `rejected` where the kernel cannot. */
  cpus: {
    type: is.orNoLimit(is.number(0.01, 4096)),
    help: 'slow the tree to this many processors, where the kernel can (see doctor)',
    tools: { run: '' },
    file: { service: '', task: '' },
  },
} satisfies Table;

/** What a command takes whether or not its caller stays. All of it is plain data. */
export const COMMAND = {
  ...LOOKUP,
  /** Cancels as `deadline_exceeded`, counted from the call. */
  timeout: {
    type: is.orNoLimit(is.timeLimit),
    help: 'stop after this long and exit 124 (30s, 5m; a bare number is seconds)',
    tools: { run: 'Stop it after this long. Default: never', monitor: '' },
    file: { task: '' },
    published: true,
  },
  /** Cancels as `deadline_exceeded` after this long with no output. */
  idleTimeout: {
    type: is.orNoLimit(is.timeLimit),
    help: 'stop after this long with no output and exit 124',
    tools: { monitor: '' },
    published: true,
  },
  ...LIMITS,
  /** The time between the stop signal and the kill. Default: 3 s. */
  grace: {
    type: is.duration,
    default: '3s',
    help: 'time between the stop signal and the kill',
    file: { service: '', task: '' },
    published: true,
  },
  /** Default: `SIGTERM`. */
  stopSignal: {
    type: is.signalToSend,
    default: 'SIGTERM',
    help: 'the signal that asks the tree to stop',
    file: { service: "Default: SIGTERM, or the image's own.", task: 'What stops it at its timeout. Default: SIGTERM.' },
    published: true,
  },
  /** `leader` signals the command first, and the rest when it has gone. Default: `tree`. */
  stopTarget: {
    type: is.choice(['tree', 'leader']),
    default: 'tree',
    help: 'leader: signal the command first, the rest when it has gone',
    file: { service: 'leader: signal the command first, and the rest when it has gone.' },
    published: true,
  },
  /** What happens to processes that outlive the command. `fail` stops them and fails the run. Default: `stop`. */
  leftovers: {
    type: is.choice(['stop', 'wait', 'leave', 'fail']),
    default: 'stop',
    help: 'what to do with processes that outlive the command',
    tools: { run: 'Processes that outlive the command' },
    published: true,
  },
  /** The whole list of shared daemons to release. Default: `DEFAULT_SPARE`, which `[...DEFAULT_SPARE, 'mine']` extends. */
  spare: {
    type: programs,
    help: 'release this daemon too, as those of the default list are',
    file: { service: 'Daemons to release, beside those of the default list.' },
  },
  /** How the command's tree is known. Default: `auto`. */
  boundary: {
    type: is.choice(['auto', ...BOUNDARIES]),
    default: 'auto',
    flag: '<kind>',
    help: `how the tree is known: auto, ${BOUNDARIES.join(', ')}`,
    published: true,
  },
  /** Texts to look for in each stream, past `maxOutput` too. */
  witnesses: {
    type: witnesses,
    default: [],
    flag: '--witness <text>',
    help: 'report whether this text appears in the output',
  },
  /** Gives the command a terminal, by default of 120 by 40. All its output is then `stdout`. */
  pty: {
    type: terminal,
    help: 'give the command a terminal of its own',
    tools: { run: 'Give it a terminal, for prompts and programs that buffer', monitor: '' },
    file: { service: 'Gives it a terminal, for colours and for programs that buffer.' },
    published: true,
  },
  /** With `pty`: false when the output goes to another terminal, whose answers to cursor and device queries are sent back. */
  answerQueries: { type: is.boolean, default: true },
  /** `open` keeps stdin open for `send`. Default: `closed`, or `open` with `pty`. */
  stdin: {
    type: is.choice(['open', 'closed']),
    help: 'with --detach: open keeps stdin open for send, as a monitor does unless closed',
    tools: { run: 'For send_input. Default: open with pty or ready' },
    published: true,
  },
  /** `stdout` gives both streams one pipe, which keeps their true order. All the output is then `stdout`. */
  stderr: { type: is.choice(['pipe', 'stdout']), published: true },
  /** The user to run it as, which takes root. It needs `gid` too, and gets no supplementary groups. */
  uid: { type: is.count(0, LARGEST_ID) },
  /** The group to run it as. */
  gid: { type: is.count(0, LARGEST_ID) },
} satisfies Table;

export const START = {
  ...COMMAND,
  /** Default: end of file. */
  input: { type: input },
  /** Cancels as `user_request`. */
  signal: { type: is.abortSignal },
  /** The most that each stream keeps, as its head and its tail. Default: 16 MiB. */
  maxOutput: {
    type: outputLimit,
    default: '16MiB',
  },
  /** Sees every byte. A promise that it returns pauses that stream. */
  onOutput: { type: is.callback<(chunk: Buffer, stream: StreamName) => unknown>() },
} satisfies Table;

/** What the library's `run`, `start` and `$` take. */
export const RUN = {
  ...START,
  ...FROM_PROGRAM,
  /** `open` keeps it open for `send`. `inherit` and `{ file }` go straight to the command. Default: `closed`, or `open` with `pty`. */
  stdin: { type: source },
  /** `inherit` and `{ file }` bypass the report. A writable stream gets a copy, and is not ended. Default: `pipe`. */
  stdout: { type: destination() },
  /** The same, or `stdout` to give both streams one pipe or file, which keeps their true order. */
  stderr: { type: destination('stdout') },
  /** For each stream that has no option of its own. `inherit` shares the host's terminal too. Default: `pipe`. */
  stdio: { type: is.choice(['pipe', 'inherit', 'ignore']) },
  /** Throws a `RunError` unless the run succeeded and the default `maxOutput` cut nothing. */
  check: { type: is.boolean, default: false },
} satisfies Table;

export const LINES = {
  /** With `both`, the lines of the two come as they are read. Default: `stdout`. */
  stream: { type: is.choice(['stdout', 'stderr', 'both']), default: 'stdout' },
} satisfies Table;

export interface LinesOptions extends Given<typeof LINES> {}
export interface LookupOptions extends Given<typeof LOOKUP> {}
/** Options as the library takes them, from the same as plain data. */
export type FromProgram<Options> = Omit<Options, keyof typeof FROM_PROGRAM> & Given<typeof FROM_PROGRAM>;
export interface StartOptions extends Given<typeof START> {}
export interface RunOptions extends Given<typeof RUN> {}

export const { grace: DEFAULT_GRACE_MS, maxOutput: DEFAULT_MAX_OUTPUT } = readOptions(RUN, {});
