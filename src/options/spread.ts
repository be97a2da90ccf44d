// The options of work that is spread over other machines: a suite's shards, or a batch's jobs.
import { address, REMOTE } from './remote.js';
import type { Given, Table } from './table.js';
import * as is from './values.js';

const ON = {
  /** One address or several, such as `ssh://builder`. Each host gets a copy of the git repository's files. */
  on: {
    type: is.oneOrList(address),
    help: 'run on other machines, such as ssh://builder, in copies of this repository',
    tools: { run_suite: '' },
  },
} satisfies Table;

const FOR_SUITES = {
  /** With `on: 'k8s://...'`: the Pods' image, which needs `sh` and Node 20 or later. */
  image: { ...REMOTE.image, tools: { run_suite: '' } },
  /** With `on`: shell text that runs once on each host, before the work. */
  setup: { ...REMOTE.setup, tools: { run_suite: 'With on: shell text to run first on each host' } },
} satisfies Table;

export const HOSTS: Omit<typeof REMOTE, 'on' | keyof typeof FOR_SUITES> & typeof ON & typeof FOR_SUITES = {
  ...REMOTE,
  ...ON,
  ...FOR_SUITES,
};

export const SHARDS = {
  /** With `on`: how many shards the scenarios are dealt into. Default: one for each address. */
  shards: {
    type: is.count(1, 1000),
    help: 'with --on: deal the scenarios into n shards (default: one an address)',
    tools: { run_suite: '' },
  },
  /** With `on`: how many shards run at a time at each address. Default: 4 on an SSH host, and 64 Pods. */
  shardsAtOnce: {
    type: is.count(1, 1000),
    help: 'with --on: n shards at a time at each address (default: 4 on an SSH host, 64 Pods)',
  },
  /** With `on`: runs a shard that was lost with its host again, at most twice. Its scenarios may so run twice. */
  retryLost: { type: is.boolean, help: 'with --on: run a shard that was lost with its host again, at most twice' },
} satisfies Table;

export const SPREAD: typeof HOSTS & typeof SHARDS = { ...HOSTS, ...SHARDS };

export interface HostsOptions extends Given<typeof HOSTS> {}
