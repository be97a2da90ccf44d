// What passes between the campaign and a round, which runs in namespaces of its own.
import type { RoundPlan } from './plan/plan.js';

/** Has no account, and exists only as a number inside the round's user namespace. */
export const ORDINARY_UID = 60_123;
export const uidOf = ({ user }: RoundPlan): number => (user === 'root' ? 0 : ORDINARY_UID);

/** In the stage: where fixtures/disk-keeper.sh makes its file system. A round talks to it on this descriptor. */
export const KEEPER_FOLDER = 'real-disk';
export const KEEPER_FD = 4;

export interface RoundOrder {
  readonly plan: RoundPlan;
  /** Holds node_modules/runhold, the fixtures and the drill's own code, readable by all. */
  readonly stage: string;
  /** The folder of a cgroup that only this round is in. */
  readonly cgroup: string;
}

export type Rule =
  | 'survivor'
  | 'bystander'
  | 'ran-twice'
  | 'outcome'
  | 'own-result'
  | 'lost-result'
  | 'manifest'
  | 'output'
  | 'input'
  | 'leak'
  | 'hang'
  | 'error';

export interface Violation {
  readonly rule: Rule;
  readonly message: string;
  readonly runId?: string;
}

/** Counts by group and name, such as `faults` and `kill-supervisor`. */
export type Counts = Record<string, Record<string, number>>;

export interface RoundResult {
  readonly counts: Counts;
  readonly violations: readonly Violation[];
  /** All that is known of each run with a violation. */
  readonly evidence: Record<string, unknown>;
}

export function count(counts: Counts, group: string, name: string, amount = 1): void {
  counts[group] = { ...counts[group], [name]: (counts[group]?.[name] ?? 0) + amount };
}

export const total = (counts: Counts, group: string): number =>
  Object.values(counts[group] ?? {}).reduce((sum, amount) => sum + amount, 0);
