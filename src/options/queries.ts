// The options of the calls that read or act on recorded runs: one table for each.
import { Refusal, refuse } from '../base/errors.js';
import type { Duration } from '../base/quantities.js';
import { RUN_STATES } from '../lifecycle/phases.js';
import { labels, name } from './recording.js';
import { RUNTIMES } from './suite.js';
import { type Given, only, type Table } from './table.js';
import * as is from './values.js';

/** `Date.parse` takes a date with no time for UTC, and lets 30 February through. */
function parseDate(text: string): number {
  const day = text.slice(0, 10);
  if (new Date(day).toJSON()?.slice(0, 10) !== day) return Number.NaN;
  return Date.parse(text === day ? `${day}T00:00` : text);
}

function timeOf(since: unknown): number {
  if (since instanceof Date) return since.getTime();
  if (typeof since === 'string' && /^\d{4}-\d\d-\d\d/.test(since)) return parseDate(since);
  try {
    return Date.now() - is.duration.parse('since', since);
  } catch {
    // The remedy for a bad duration would not mention dates.
    return Number.NaN;
  }
}

/** A date, or a duration back from now. It is parsed to milliseconds since 1970. */
const pastTime: is.ValueType<Duration | Date, number, 'durationOrDate'> = {
  kind: 'durationOrDate',
  placeholder: 'when',
  parse(option, value) {
    const time = timeOf(value);
    if (!Number.isNaN(time)) return time;
    const remedy = 'give a duration like 2h, or a date like 2027-01-31 or 2027-01-31T09:30';
    return refuse(option, value instanceof Date ? String(value) : value, remedy);
  },
};

const typedText: is.ValueType<string | Uint8Array, string | Uint8Array, 'text'> = {
  kind: 'text',
  parse(option, value) {
    if (typeof value === 'string' || value instanceof Uint8Array) return value;
    // No message may show the text: it may be a secret.
    throw new Refusal(`${option} is a ${typeof value}: give a string or bytes`);
  },
};

const keyNames: is.ValueType<string | readonly string[], readonly string[], 'list'> = {
  ...is.oneOrList({ ...is.text, placeholder: 'key' }),
  kind: 'list',
};

export const LIST = {
  /** `running` includes `draining`, `unreachable` and `kept`. */
  state: {
    type: { ...is.oneOrList(is.choice(RUN_STATES)), commas: true },
    flag: '<state>',
    help: `only those that are ${RUN_STATES.join(', ')}`,
    tools: { list_runs: '' },
  },
  /** Only runs that have all of these. */
  labels: {
    type: labels,
    default: {},
    flag: '--label <key=value>',
    help: 'only those with this label',
    tools: { list_runs: '' },
  },
  /** Only runs that failed, timed out or crashed. One that was cancelled has not failed. */
  failed: { type: is.boolean, default: false, help: 'only those that failed, timed out or crashed' },
  /** Only runs that were started in this directory's project. */
  here: { type: is.boolean, default: false, help: "only those of this directory's project" },
  /** Only runs created within this long, or since this date. */
  since: { type: pastTime, help: 'only those started within a duration, or since a date' },
  /** Only the newest, up to this many. */
  limit: {
    type: is.count(),
    help: 'only the newest n',
    tools: { list_runs: '' },
    field: { range: [1, 100], default: 20 },
  },
} satisfies Table;

export const WAIT = {
  /** Of several runs, waits only for the first to end. */
  any: { type: is.boolean, default: false, help: 'return when the first has ended' },
  /** Default: none. */
  timeout: {
    type: is.orNoLimit(is.duration),
    help: 'give up after this long; the runs go on (default: none, or 60s for readiness)',
  },
  /** Ends the wait with the signal's reason. It cancels nothing. */
  signal: { type: is.abortSignal },
} satisfies Table;

export const CANCEL = {
  /** Returns when the tree is gone. */
  wait: { type: is.boolean, default: false, help: 'return when the tree is gone' },
  /** Waits too, and ends a supervisor that has not finished 4 s after its finalization budget. */
  force: {
    type: is.boolean,
    default: false,
    help: 'wait, and kill a supervisor that is not done 4 s after its finalization budget',
    tools: { cancel_run: 'Also end a stuck supervisor' },
  },
  /** Gives up waiting. Default: none. */
  timeout: { type: is.orNoLimit(is.duration) },
  /** Ends the wait with the signal's reason. The request stays. */
  signal: { type: is.abortSignal },
} satisfies Table;

export const FOLLOW = {
  /** Gives each page as it comes, until the run ends. */
  follow: { type: is.boolean, default: false, flag: '-f, --follow', help: 'go on until the run ends' },
  /** Stops following. It cancels nothing. */
  signal: { type: is.abortSignal },
} satisfies Table;

export const LOGS = {
  /** The `nextCursor` of an earlier page. Default: the start. */
  cursor: {
    type: is.cursor,
    help: 'only what follows the nextCursor of an earlier --json',
    tools: { read_output: 'Read on from here' },
  },
  /** Default: both, in arrival order. */
  stream: { type: is.choice(['stdout', 'stderr']), help: 'only that stream', tools: { read_output: '' } },
  /** Only the last lines after the cursor. */
  tail: {
    type: is.count(),
    flag: '-n, --tail <n>',
    help: 'only the last n lines',
    tools: { read_output: 'Default 200' },
    field: { name: 'tailLines' as const, range: [1, 5000] },
  },
  /** Only the first lines after the cursor. */
  head: {
    type: is.count(),
    help: 'only the first n lines',
    tools: { read_output: '' },
    field: { name: 'headLines' as const, range: [1, 5000] },
  },
  /** The exact bytes, escape sequences included. */
  raw: { type: is.boolean, default: false, help: 'the exact bytes, escape sequences included' },
  /** Of one page. Default: 1 MiB. */
  maxBytes: { type: is.count(1), default: 1024 * 1024 },
} satisfies Table;

export const LOG_CHOICE = {
  /** A service whose log to read in place of the run's: its name, or `NN-name` if it ran in several environments. */
  resource: {
    type: is.text,
    flag: '<service>',
    help: "the log of a suite's service, kept by --capture-logs",
    tools: { read_output: "A suite's service" },
  },
} satisfies Table;

export const MERGED_LOGS = {
  /** Only lines that arrived within this long, or since this date. */
  since: { type: pastTime, help: 'only lines that arrived within a duration, or since a date' },
  /** `tail` counts in each log by itself. `raw` keeps escape sequences. */
  ...only(LOGS, 'stream', 'tail', 'raw'),
  /** Only lines that match. */
  grep: { type: is.pattern },
  ...LOG_CHOICE,
  ...FOLLOW,
} satisfies Table;

export const PS = {
  /** Of every project, and not only this directory's. */
  all: { type: is.boolean, default: false, flag: '-a, --all', help: 'in every project' },
} satisfies Table;

export const GREP = {
  ...only(LOGS, 'cursor', 'stream'),
  /** Lines before and after each match. */
  context: {
    type: is.count(0, 1000),
    flag: '-C, --context <n>',
    help: 'with --grep: this many lines around each match',
    tools: { read_output: 'Lines around each match' },
    field: { range: [0, 100] },
  },
  /** Of `text`, which has the first matching line whatever its size. Default: 1 MiB. */
  maxBytes: LOGS.maxBytes,
  /** Ends the search with the signal's reason. */
  signal: { type: is.abortSignal },
} satisfies Table;

export const EVENTS = {
  /** The `nextCursor` of an earlier page of this run. */
  cursor: {
    type: is.cursor,
    help: 'only those that follow the nextCursor of an earlier --json',
    tools: { get_run_events: 'An earlier nextCursor' },
  },
  /** The most events in a page. */
  limit: { type: is.count(1), tools: { get_run_events: '' }, field: { range: [1, 500], default: 50 } },
} satisfies Table;

export const OBSERVATIONS = {
  /** Only those past this ordinal. */
  after: { type: is.count(), default: 0 },
  /** Rejects with its reason. It cancels nothing. */
  signal: { type: is.abortSignal },
} satisfies Table;

export const NOTIFICATIONS = {
  /** Who is reading. Each consumer has its own watermark. */
  consumer: { type: name, required: true, help: 'who is reading; each has its own watermark' },
  /** Only of runs that have all of these. */
  labels: { type: labels, default: {}, flag: '--label <key=value>', help: 'only of runs with this label' },
  /** With none to return, waits this long for one. */
  wait: { type: is.duration, help: 'with none to show, wait this long for one' },
  /** Default: 100. */
  limit: { type: is.count(1), default: 100, help: 'at most this many' },
  /** Ends the wait with the signal's reason. */
  signal: { type: is.abortSignal },
} satisfies Table;

export const KEYSTROKES = {
  /** Sent as it is, before any key. */
  text: { type: typedText, tools: { send_input: '' } },
  /** Ends with the Enter key. */
  enter: {
    type: is.boolean,
    default: false,
    help: 'end with the Enter key',
    tools: { send_input: '' },
  },
  /** Named keys, such as `ctrl-c` or `up`. Only `enter`, `tab` and `space` mean something without a terminal. */
  key: {
    type: keyNames,
    default: [],
    help: 'after the text: a key such as ctrl-c, up, tab or escape',
    tools: { send_input: 'Such as ctrl-c, up, escape, f5, alt-b' },
    field: { name: 'keys' as const },
  },
  /** Closes stdin, or at a terminal presses the end-of-file key. */
  eof: { type: is.boolean, default: false, help: 'then end its input', tools: { send_input: '' } },
} satisfies Table;

export const SEND = {
  ...KEYSTROKES,
  /** Sent first, at the pace at which the command reads. */
  stream: {
    type: is.object<AsyncIterable<Uint8Array | string>>(
      (value) => Symbol.asyncIterator in Object(value),
      'give a readable stream',
    ),
  },
  /** Has `text` scrubbed from the run's output from now on. */
  secret: {
    type: is.boolean,
    default: false,
    help: "scrub the text from the run's output from now on",
    tools: { send_input: 'Redact text in output' },
  },
  /** Gives up when the command has not taken the input by then. Default: 30 s. `Infinity` for none. */
  timeout: { type: is.durationOrInfinity, default: '30s', help: 'exit 6 if the command reads nothing for this long' },
  /** Ends the wait with the signal's reason. */
  signal: { type: is.abortSignal },
} satisfies Table;

export const TEARDOWN = {
  /** `false` returns before the environment is gone. */
  wait: { type: is.boolean, default: true, help: 'return before the environment is gone' },
} satisfies Table;

export const REAP = {
  /** Says what would be reaped, and changes nothing. */
  dryRun: { type: is.boolean, default: false, help: 'say what would be reaped, and change nothing' },
  /** Where to look for `foreign` containers. Default: the runtimes that the root's runs have used. */
  containerRuntime: {
    type: is.choice(RUNTIMES),
    help: "where to list other roots' containers (default: where this root's ran)",
  },
} satisfies Table;

export const PRUNE = {
  /** Only runs that finished longer ago than this. */
  olderThan: { type: is.duration, help: 'those that finished longer ago than this' },
  /** Spares this many of the newest finished runs. */
  keep: { type: is.count(), help: 'spare the newest n finished runs' },
} satisfies Table;

export interface ListOptions extends Given<typeof LIST> {}
export interface WaitOptions extends Given<typeof WAIT> {}
export interface CancelOptions extends Given<typeof CANCEL> {}
export interface LogQuery extends Given<typeof LOGS> {}
export interface MergedLogsOptions extends Given<typeof MERGED_LOGS> {}
export interface PsOptions extends Given<typeof PS> {}
export interface EventsOptions extends Given<typeof EVENTS> {}
export interface Keystrokes extends Given<typeof KEYSTROKES> {}
export interface SendOptions extends Given<typeof SEND> {}
export interface ReapOptions extends Given<typeof REAP> {}
export interface PruneOptions extends Given<typeof PRUNE> {}
export interface NotificationQuery extends Given<typeof NOTIFICATIONS> {
  consumer: string;
}
