// How `cancel`, `wait` and `prune` are told of several runs.
import { labels } from './recording.js';
import type { Given, Table } from './table.js';
import * as is from './values.js';

export const RUN_SET = {
  /** Ids or names. */
  ids: { type: is.texts },
  /** Adds the runs that have all of these. */
  labels: { type: labels, flag: '--label <key=value>', help: 'the runs that have this label' },
} satisfies Table;

/** A list stands for `{ ids }`. */
export type RunSet = readonly string[] | Given<typeof RUN_SET>;
