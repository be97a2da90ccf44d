// The options of recorded runs: what every kind takes, and what detached commands and monitors add.
import { Refusal, refuse } from '../base/errors.js';
import { COMMAND } from './command.js';
import type { ReadyOptions } from './readiness.js';
import { REMOTE } from './remote.js';
import { checkNames, type Given, omitOptions, pickOptions, type Table, without } from './table.js';
import * as is from './values.js';

export type Labels = Readonly<Record<string, string>>;

export const RUN_ID = /^[a-z0-9][a-z0-9_-]{7,63}$/;
export const NAME = /^[A-Za-z0-9][\w.:@/-]{0,63}$/;

const MAX_LABELS = 20;
export const MAX_KEY = 64;
export const MAX_VALUE = 256;
const RESERVED_PREFIX = 'io.runhold.';

const isPlain = (text: string, limit: number): boolean => [...text].length <= limit && !/\p{Cc}/u.test(text);

export const labels: is.ValueType<Labels, Labels, 'labels'> = {
  kind: 'labels',
  placeholder: 'key=value',
  parse(name, given) {
    if (typeof given !== 'object' || given === null || Array.isArray(given)) {
      refuse(name, given, 'give an object of texts');
    }
    const entries = Object.entries(given);
    if (entries.length > MAX_LABELS) {
      throw new Refusal(`${entries.length} labels are too many: give at most ${MAX_LABELS}`);
    }
    for (const [key, value] of entries) {
      if (key === '' || !isPlain(key, MAX_KEY)) {
        refuse("a label's key", key, `use 1 to ${MAX_KEY} characters, and no control characters`);
      }
      if (key.startsWith(RESERVED_PREFIX)) refuse("a label's key", key, `the prefix ${RESERVED_PREFIX} is reserved`);
      if (typeof value !== 'string' || !isPlain(value, MAX_VALUE)) {
        refuse(`the label ${key}`, value, `use a text of at most ${MAX_VALUE} characters, and no control characters`);
      }
    }
    return Object.fromEntries(entries);
  },
};

/** Its format is left out of MCP's tool list, where it would cost more than it saves. */
export const name: typeof is.text = {
  ...is.matching('name', NAME, 'use up to 64 letters, digits and _ . : @ / -, starting with a letter or digit'),
  format: undefined,
};

const runId: typeof is.text = {
  ...is.matching('id', RUN_ID, 'use 8 to 64 of a-z, 0-9, _ and -, starting with a letter or digit'),
  // An id that exists would be refused.
  suggest: () => [],
};

const sizeOrUnlimited: typeof is.size = {
  ...is.size,
  parse: (option, value) =>
    value === 'unlimited' || value === Number.POSITIVE_INFINITY
      ? Number.POSITIVE_INFINITY
      : is.size.parse(option, value),
};

/** A model reads the description once, in `run`. */
const inEachStart = (description: string) => ({ run: description, monitor: '', run_suite: '' });

export const ROOT = {
  /** The directory of recorded runs. Default: `RUNHOLD_ARTIFACTS_DIR`, else `runhold/runs` in the user's data directory. */
  root: {
    type: is.checkedLater<string, 'text'>('text'),
    flag: '--artifacts-dir <root>',
    help: 'where runs are kept (default: $RUNHOLD_ARTIFACTS_DIR, else runhold/runs in your data directory)',
  },
} satisfies Table;

export const SECRETS = {
  /** Variables whose values are scrubbed, beside those that look like secrets. */
  secretEnv: { type: is.variableNames, default: [], help: "scrub this variable's value too" },
  /** Variables that are not scrubbed, however much they look like secrets. */
  notSecret: {
    type: is.variableNames,
    default: [],
    help: "leave this variable's value in, though it looks like a secret",
    tools: inEachStart('Variables not to redact'),
    file: { suite: 'Variables that are not scrubbed, though they look like secrets.' },
  },
} satisfies Table;

/** What every kind of recorded run takes. */
export const RECORD = {
  /** Default: a minted id. */
  runId: {
    type: runId,
    help: '8 to 64 of a-z, 0-9, _ and - (default: a minted id)',
    tools: inEachStart('Makes a retry safe. 8-64 of a-z0-9_-'),
  },
  /** Unique among the project's live runs. It stands for the id of the newest run that had it. */
  name: {
    type: name,
    help: "unique among this project's live runs; every verb takes it in place of the id",
    tools: { run: 'Works as runId', monitor: '' },
  },
  /** For a detached start: takes the live run of that name, if its command is the same, in place of a refusal. */
  reuse: {
    type: is.boolean,
    default: false,
    help: 'with --name and --detach: take the live run of that name, if its command is the same',
    tools: { run: 'Take the live run of this name, if the same' },
  },
  /** For `list` and `notifications` to select by. */
  labels: {
    type: labels,
    default: {},
    flag: '--label <key=value>',
    help: 'a label for list to select by',
    tools: inEachStart(''),
  },
  /** The most that each stream's log keeps, or `unlimited`. Default: 64 MiB. */
  maxLog: { type: sizeOrUnlimited, default: '64MiB', help: "the most that each stream's log keeps, or unlimited" },
  /** The run stops as `owner_shutdown` when this process ends. */
  ownerPid: { type: is.count(), flag: '<pid>', help: 'stop when this process ends' },
  ...SECRETS,
} satisfies Table;

const BACKGROUND_ONLY = {
  /** Default: end of file. */
  input: {
    type: is.object<string | Uint8Array>(
      (value) => typeof value === 'string' || ArrayBuffer.isView(value),
      'a recorded run takes a string or bytes, not a stream',
    ),
  },
  /** Variables that each get an unused TCP port. */
  freePort: {
    type: is.oneOrList(is.matching('variable', /^(?!any$)[A-Za-z_]\w*$/, "give a variable's name, such as PORT")),
    help: 'set this variable to an unused port',
  },
  /** What makes the run ready. With it, `stdin` defaults to `open`, and `leftovers` to `wait` after an exit with 0. */
  ready: { type: is.checkedLater<ReadyOptions, 'object'>('object') },
} satisfies Table;

/** A command that a supervisor runs, with the caller gone. */
export const BACKGROUND: typeof COMMAND & typeof BACKGROUND_ONLY & typeof REMOTE = {
  ...COMMAND,
  ...BACKGROUND_ONLY,
  ...REMOTE,
};

export const MONITOR = {
  /** Only lines whose cleaned text matches. */
  match: { type: is.pattern, help: 'only lines that match', tools: { monitor: 'Regex (RE2). Default: every line' } },
  /** After an observation, lines are batched for this long. Default: 1 s. */
  debounce: {
    type: is.atMost(is.duration, 10 * 60_000, 'give a duration from 0 to 10m'),
    default: '1s',
    help: 'after an observation, batch lines for this long',
    tools: { monitor: 'Later lines within this window are batched' },
    field: { range: [1, 600], default: 1 },
    published: true,
  },
  /** Stops after this many observations. Default: 1,000. */
  maxEvents: {
    type: is.count(1, 10_000),
    default: 1000,
    help: 'stop after this many observations',
    tools: { monitor: 'Stop after this many observations. Default 1000' },
    published: true,
  },
  /** Declares that it only observes, so that `rebuild` may start it again after a crash. */
  rebuildable: {
    type: is.boolean,
    default: false,
    help: 'it only observes, so rebuild may start it again after a crash',
    tools: { monitor: 'It only observes, so "runhold rebuild" may rerun it' },
    published: true,
  },
} satisfies Table;

/** What a monitor takes in place of a command's options when it watches another run. */
export const WATCH = {
  /** Cancels as `deadline_exceeded`, counted from the call. */
  timeout: COMMAND.timeout,
  /** Cancels as `deadline_exceeded` after this long with no output from the watched run. */
  idleTimeout: COMMAND.idleTimeout,
  /** Only what follows this cursor of the run's log. Default: from its start. */
  cursor: {
    type: is.cursor,
    help: 'with --run: only what follows this log cursor',
    tools: { monitor: 'With run: watch from here. Default: its start' },
  },
} satisfies Table;

/** The options that make a run a recorded one just by being given. */
export const IMPLIES_RECORDING = { ...ROOT, ...without(RECORD, 'notSecret') };

/** What `run` takes and a recorded run cannot, each with what to do in its place. */
const FOREGROUND_ONLY = new Map([
  ['signal', 'use cancel'],
  ['onOutput', 'follow its logs'],
  ['maxOutput', 'use maxLog'],
  ['check', 'look at what wait returns'],
]);

/** Parts the options of the record from those of the work. Refuses a name that neither `RECORD` nor `work` has. */
export function splitRecordOptions<Options extends RecordOptions>(
  work: Table,
  given: Options,
): [RecordOptions, Omit<Options, keyof RecordOptions>] {
  for (const [name, value] of Object.entries(given)) {
    const remedy = FOREGROUND_ONLY.get(name);
    if (remedy === undefined) checkNames({ ...work, ...RECORD }, { [name]: value });
    else if (value !== undefined) throw new Refusal(`a recorded run takes no ${name}: ${remedy}`);
  }
  return [pickOptions(RECORD, given), omitOptions(RECORD, given)];
}

export interface OpenOptions extends Given<typeof ROOT> {}
export interface SecretOptions extends Given<typeof SECRETS> {}
export interface RecordOptions extends Given<typeof RECORD> {}
export interface BackgroundOptions extends Given<typeof BACKGROUND> {}
export interface MonitorOptions extends Given<typeof MONITOR> {}
export interface WatchOptions extends Given<typeof WATCH> {}
