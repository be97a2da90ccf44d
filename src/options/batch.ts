// The options of a batch: one command for each item of a list.

import { COMMAND } from './command.js';
import { RECORD, ROOT } from './recording.js';
import { HOSTS } from './spread.js';
import { REPORTS } from './suite.js';
import { type Given, only, type Table, without } from './table.js';
import * as is from './values.js';

/** A job's stdin is empty, and what it leaves behind is stopped or waited for as a command's is. */
export const JOB: Omit<typeof COMMAND, 'stdin' | 'witnesses'> = without(COMMAND, 'stdin', 'witnesses');

export const BATCH = {
  /** How many jobs run at a time. Default: the number of processors, or with `on`, 4 on each host. */
  jobs: {
    type: is.count(1, 1024),
    flag: '-j, --jobs <n>',
    help: 'n jobs at a time (default: one a processor; with --on, 4 a host)',
  },
  /** Runs a job that fails again, up to this many times. */
  retries: { type: is.count(0, 100), default: 0, help: 'run a job that fails again, up to n times' },
  /** Passes on the jobs' output in the order of the items, and not as the jobs end. */
  keepOrder: {
    type: is.boolean,
    default: false,
    flag: '-k, --keep-order',
    help: "print the jobs' output in the order of the items",
  },
  /** Starts no more jobs once one has failed. Those under way finish. */
  bail: { type: is.boolean, default: false, help: 'start no more jobs once one has failed' },
  ...only(REPORTS, 'junit'),
} satisfies Table;

export const RESUME = {
  /** Also runs the jobs that were under way at a crash, which may have done their work already. */
  rerunUnknown: {
    type: is.boolean,
    default: false,
    help: 'with --resume: also run the jobs whose fate is unknown after a crash',
  },
} satisfies Table;

export const BATCH_SETTINGS: typeof JOB & typeof BATCH & typeof HOSTS = { ...JOB, ...BATCH, ...HOSTS };

/** A second start under one name would have other items, so there is nothing to `reuse`. */
export const RECORDED_BATCH: typeof BATCH_SETTINGS & typeof ROOT & Omit<typeof RECORD, 'reuse'> = {
  ...BATCH_SETTINGS,
  ...ROOT,
  ...without(RECORD, 'reuse'),
};

export interface BatchSettings extends Given<typeof BATCH_SETTINGS> {}
export interface DetachedEachOptions extends Given<typeof RECORDED_BATCH> {}
