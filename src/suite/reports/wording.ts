import type { Verdict } from '../../lifecycle/outcome.js';
import type { ScenarioResult, StepResult } from '../result.js';

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** It passed, but only on a retry. */
export const isFlaky = ({ verdict, steps }: ScenarioResult): boolean =>
  verdict === 'PASS' && steps.some(({ attempts }) => attempts.length > 1);

/** It began and did not pass, or it has no steps and stands for a shard's fault. */
export const wentWrong = ({ verdict, startMs, steps }: ScenarioResult): boolean =>
  verdict !== 'PASS' && (startMs !== undefined || steps.length === 0);

/** The last that ran. */
export const lastStep = ({ steps }: ScenarioResult): StepResult | undefined =>
  steps.findLast(({ attempts }) => attempts.length > 0);

const VERDICT_WORDS: Record<Verdict, string> = {
  PASS: 'passed',
  FAIL: 'failed',
  ENV_ERROR: 'lost to the environment',
  INCONCLUSIVE: 'inconclusive',
};

export function tally(scenarios: readonly ScenarioResult[]): [Verdict, number][] {
  return (Object.keys(VERDICT_WORDS) as Verdict[])
    .map((verdict): [Verdict, number] => [verdict, scenarios.filter((one) => one.verdict === verdict).length])
    .filter(([, count]) => count > 0);
}

export function describeTally(scenarios: readonly ScenarioResult[]): string {
  const flaky = scenarios.filter(isFlaky).length;
  const parts = tally(scenarios).map(
    ([verdict, count]) =>
      `${count} ${VERDICT_WORDS[verdict]}${verdict === 'PASS' && flaky > 0 ? ` (${flaky} flaky)` : ''}`,
  );
  return parts.length === 0 ? 'no scenario was selected' : parts.join(', ');
}

/** In order of first appearance. */
export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
