// How a suite treats its steps, and what it shows of them.
import type { Given, Table } from './table.js';
import * as is from './values.js';

/** What holds for every step, and for the command of `with`. */
export const STEPS = {
  /** `fail` fails a step that leaves a process behind, which is stopped either way. Default: `stop`. */
  leftovers: {
    type: is.choice(['stop', 'fail']),
    default: 'stop',
    help: 'fail: a step or command fails if it leaves a process behind',
  },
} satisfies Table;

/** For a suite that prints its progress. */
export const CONSOLE = {
  output: {
    type: is.choice(['live', 'failed', 'none']),
    help: "which steps' output is shown (default: live in CI, else failed)",
  },
} satisfies Table;

export type OutputChoice = NonNullable<Given<typeof CONSOLE>['output']>;
