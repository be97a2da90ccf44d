// The options of a run of a suite. What a suite file says of its services and steps is in command.ts.

import { refuse } from '../base/errors.js';
import type { Duration } from '../base/quantities.js';
import { LOOKUP } from './command.js';
import { RECORD, ROOT, SECRETS } from './recording.js';
import { SPREAD } from './spread.js';
import { STEPS } from './steps.js';
import type { Given, Table } from './table.js';
import * as is from './values.js';

export const RUNTIMES = ['docker', 'podman'] as const;

const DEFAULT_KEEP_MS = 30 * 60_000;
const MAX_KEEP_MS = 8 * 60 * 60_000;

const keepTime: is.ValueType<boolean | Duration, number | undefined, 'durationOrBoolean'> = {
  kind: 'durationOrBoolean',
  placeholder: 'duration',
  parse(name, value) {
    if (typeof value === 'boolean') return value ? DEFAULT_KEEP_MS : undefined;
    const keepMs = is.duration.parse(name, value);
    return keepMs > 0 && keepMs <= MAX_KEEP_MS ? keepMs : refuse(name, value, 'give more than zero and at most 8h');
  },
};

export interface Shard {
  /** From 1. */
  readonly index: number;
  readonly count: number;
}

const shard: is.ValueType<string, Shard, 'text'> = {
  kind: 'text',
  placeholder: 'i/n',
  parse(name, value) {
    const [index = 0, count = 0] = /^(\d{1,6})\/(\d{1,6})$/.exec(String(value))?.slice(1).map(Number) ?? [];
    if (index >= 1 && index <= count) return { index, count };
    return refuse(name, value, 'give I/N with I from 1 to N, such as 2/4; add 1 to an index that starts at 0');
  },
};

/** Which scenarios run, and how many at a time. */
export const SCENARIOS = {
  /** Selects the scenarios that have any of them. */
  tags: {
    type: { ...is.texts, commas: true },
    default: [],
    flag: '--tag <tag>',
    help: 'only scenarios with any of these tags',
    tools: { run_suite: 'Only scenarios with any of these' },
  },
  /** Leaves out the scenarios that have any of them. */
  excludeTags: {
    type: { ...is.texts, commas: true },
    default: [],
    flag: '--exclude-tag <tag>',
    help: 'leave out scenarios with any of these tags',
  },
  /** Selects scenarios by name. One that no scenario has is refused. */
  scenarios: {
    type: is.texts,
    default: [],
    flag: '--scenario <name>',
    help: 'only the scenario of this name',
    tools: { run_suite: 'Only these, by name' },
  },
  /** `I/N`, with I from 1. */
  shard: { type: shard, help: 'only the i-th of n disjoint shares, from 1' },
  /** An earlier JUnit or JSON report, or run directories. `shard` then deals by duration. Every shard needs the same. */
  timings: { type: is.path('file'), help: 'with --shard or --shards: deal by the durations in this earlier report' },
  /** Selects what did not pass in that run: an id, a name or a directory, which may hold all its shards. */
  onlyFailed: { type: is.text, flag: '<run>', help: 'only what did not pass in this run, or in this directory' },
  /** Runs this many scenarios at a time, each in an environment of its own. */
  parallel: { type: is.count(1, 256), help: 'n scenarios at a time, each in its own environment' },
  /** Starts no more scenarios once one has not passed. Those under way finish. */
  bail: { type: is.boolean, default: false, help: 'start no more scenarios once one has not passed' },
} satisfies Table;

export const CONTAINERS = {
  /** Default: the first whose engine answers. */
  containerRuntime: { type: is.choice(RUNTIMES), help: 'for services with an image (default: whichever answers)' },
} satisfies Table;

/** How long the run and its services last, and what is kept of them. */
export const LIFETIME = {
  /** Cancels as `deadline_exceeded` unless there is a verdict by then. */
  timeout: {
    type: is.orNoLimit(is.timeLimit),
    help: 'cancel after this long and exit 124 (30s, 5m; a bare number is seconds)',
    tools: { run_suite: '' },
  },
  /** The time that all of teardown has. Default: 30 s. */
  teardownTimeout: { type: is.timeLimit, default: '30s', help: 'the time that all of teardown has' },
  /** Leaves the services up after the verdict. `true` is 30 min. The most is 8 h. */
  keepEnvironment: {
    type: keepTime,
    help: 'leave the services up after the verdict (default: 30m; at most 8h)',
    tools: { run_suite: 'Keep the services up after the verdict: true (30m) or a duration up to 8h' },
  },
  /** Keeps the services' output, for `serviceLog`. Default: `off`. */
  captureLogs: {
    type: is.choice(['off', 'on-failure', 'always']),
    default: 'off',
    help: "keep the services' output, for logs --resource",
    tools: { run_suite: "Keep services' logs. Default: off" },
  },
} satisfies Table;

/** Files at the caller's own paths. A recorded run also has them in its directory. */
export const REPORTS = {
  /** Writes the events there as they happen. */
  eventsStream: { type: is.path('file'), help: 'write the events as they happen' },
  /** Writes the events there at the end, in the order of declaration. */
  events: { type: is.path('file'), help: 'write the events at the end, in the order of declaration' },
  /** Writes JUnit XML there. */
  junit: { type: is.path('file'), help: 'write JUnit XML' },
  /** Writes one self-contained page there. */
  html: { type: is.path('file'), help: 'write one self-contained page' },
} satisfies Table;

/** Which verdicts give an exit code that is not 0. */
export const GATES = {
  /** `false` turns exit code 3 into 0. */
  failOnEnvError: { type: is.boolean, default: true, help: 'turn 3 into 0' },
  /** `false` turns exit code 4 into 0, unless a file did not parse or the run broke off. */
  failOnInconclusive: {
    type: is.boolean,
    default: true,
    help: 'turn 4 into 0, unless a file did not parse or the run broke off',
  },
  /** Passes when no scenario is selected. */
  passWithNoScenarios: { type: is.boolean, default: false, help: 'pass when nothing is selected' },
} satisfies Table;

export const SUITE = {
  /** What relative paths start from. Default: the host's directory. */
  cwd: LOOKUP.cwd,
  /** Overrides for every command, and for `secret:env` references. `null` removes a variable. */
  env: LOOKUP.env,
  /** Which of the host's variables are handed on. Default: all. */
  inheritEnv: LOOKUP.inheritEnv,
  /** Variables that are not scrubbed, beside those that the files name. */
  notSecret: SECRETS.notSecret,
  ...SCENARIOS,
  ...STEPS,
  ...CONTAINERS,
  ...LIFETIME,
  ...REPORTS,
  ...GATES,
  ...SPREAD,
} satisfies Table;

export const DETACHED_SUITE: typeof SUITE & typeof ROOT & typeof RECORD = { ...SUITE, ...ROOT, ...RECORD };

export const MERGE = {
  /** What relative paths start from. Default: the host's directory. */
  cwd: LOOKUP.cwd,
  /** Writes JUnit XML there. */
  junit: REPORTS.junit,
  /** Writes one self-contained page there. */
  html: REPORTS.html,
} satisfies Table;

export interface MergeOptions extends Given<typeof MERGE> {}
export interface SuiteSettings extends Given<typeof SUITE> {}
export interface DetachedSuiteOptions extends Given<typeof DETACHED_SUITE> {}
