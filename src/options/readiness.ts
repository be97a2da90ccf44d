// What it means for a run or a service to be ready. The library, the CLI, MCP and suite files all use this table.
import type { Given, Table } from './table.js';
import * as is from './values.js';

/** A number, `any`, or a name that stands for a number. */
export type Port = number | 'any' | (string & {});

const ports: is.ValueType<Port | readonly Port[], readonly Port[], 'ports'> = {
  ...is.oneOrList(is.checkedLater<Port, 'text'>('text', 'port')),
  kind: 'ports',
};

/** A model reads the description once, in `run`. */
const inEachWait = (description: string) => ({ run: description, wait: '' });

/** All that are given must hold. Each probe checks its own value, in ready/. */
export const CONDITIONS = {
  /** A TCP port that the run listens on: a number, `any`, or the name of a `freePort` variable. */
  port: {
    type: ports,
    default: [],
    help: 'the run listens on it: a number, any, or a --free-port variable',
    tools: inEachWait('The run listens on it; or "any"'),
    file: { ready: "A number, the name of one of the service's ports, or any; or a list of them." },
  },
  /** Answers a GET with 2xx or 3xx. */
  url: {
    type: is.oneOrList(is.checkedLater<string, 'text'>('text', 'url')),
    default: [],
    help: 'a GET of it answers 2xx or 3xx',
    tools: inEachWait('GET gives 2xx or 3xx'),
    file: { ready: 'Answers a GET with 2xx or 3xx. Each of a list must.' },
  },
  /** What each `url` must answer, in place of 2xx or 3xx. */
  status: {
    type: is.count(200, 599),
    flag: '<code>',
    help: 'the HTTP status that the URL must answer instead',
    tools: inEachWait('Or this'),
    file: { ready: 'The HTTP status that each url must answer, in place of 2xx or 3xx.' },
  },
  /** Matches a line of either stream. */
  output: {
    type: is.pattern,
    help: 'a line of output matches',
    tools: inEachWait('Regex for a line'),
    file: { ready: 'A regular expression that a line of its output matches.' },
  },
  /** Exits with 0. Text runs in a shell, and a list is literal. */
  command: {
    type: is.checkedLater<string | readonly string[], 'command'>('command', 'shell-text'),
    help: 'this exits with 0',
    file: { ready: '' },
  },
  /** A port or local URL counts even when its listener is not part of the run. */
  anyListener: {
    type: is.boolean,
    default: false,
    flag: '--any-listener',
    help: 'accept a port or local URL whose listener is not part of the run',
    file: { ready: 'Also count a listener outside its own tree.' },
  },
} satisfies Table;

export const READY = {
  ...CONDITIONS,
  /** Default: 60 s. `Infinity` for none. */
  timeout: { type: is.durationOrInfinity, default: '60s', help: 'give up after this long', file: { ready: '' } },
  /** For a recorded run: `output` looks only at what follows this log cursor. */
  cursor: { type: is.cursor },
  /** Ends the wait with the signal's reason. It cancels nothing. */
  signal: { type: is.abortSignal },
} satisfies Table;

export interface Conditions extends Given<typeof CONDITIONS> {}

/** All that are given must hold. */
export interface ReadyOptions extends Given<typeof READY> {}
