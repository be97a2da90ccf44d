import { quote, Refusal, spell } from '../../base/errors.js';
import type { SCENARIOS } from '../../options/suite.js';
import type { Checked } from '../../options/table.js';
import type { FilePlan, ScenarioPlan, SuitePlan } from '../../stack/file/plan.js';
import { suggest } from '../../stack/file/suggest.js';
import type { ShardRecord } from '../../store/run/suite-fields.js';

export interface SelectedScenario extends ScenarioPlan {
  /** Its place among all that are declared, so the same in every selection and shard. */
  readonly id: string;
}

export interface SelectedFile extends FilePlan {
  readonly scenarios: readonly SelectedScenario[];
}

export interface Selection {
  /** Only those with a scenario to run. */
  readonly files: readonly SelectedFile[];
  readonly warnings: readonly string[];
  readonly shard?: ShardRecord;
  /** `onlyFailed` named a run that passed, so that there is rightly nothing to run. */
  readonly hadPassed?: boolean;
}

type Selectors = Pick<Checked<typeof SCENARIOS>, 'tags' | 'excludeTags' | 'scenarios'>;

/** Names a scenario from one run to the next, where its id would shift with each that is added above it. */
export const scenarioKey = (file: string, name: string): string => JSON.stringify([file, name]);

export const narrow = (
  files: readonly SelectedFile[],
  isWanted: (scenario: SelectedScenario, file: SelectedFile) => boolean,
): SelectedFile[] =>
  files
    .map((file) => ({ ...file, scenarios: file.scenarios.filter((scenario) => isWanted(scenario, file)) }))
    .filter(({ scenarios }) => scenarios.length > 0);

const unmatched = (wanted: readonly string[], known: Set<string>, phrase: string): string[] =>
  wanted
    .filter((word) => !known.has(word))
    .map((word) => `no scenario ${phrase} ${quote(word)}: ${suggest(word, [...known])}`);

/** Selects by tag and name. Beside a good selector, a misspelt one would go unnoticed, so each must match something. */
export function select({ files, unparsed }: SuitePlan, { tags, excludeTags, scenarios: names }: Selectors): Selection {
  const all = files.flatMap((file) => file.scenarios);
  const unknownNames = unmatched(names, new Set(all.map(({ name }) => name)), 'is named');
  // The name may be in a file that did not parse, which is then the fault to report.
  if (unknownNames.length > 0 && unparsed.length === 0) throw new Refusal(`${spell('scenarios')}: ${unknownNames[0]}`);
  const unknownTags = unmatched([...tags, ...excludeTags], new Set(all.flatMap((one) => one.tags)), 'has the tag');

  let declared = 0;
  const numbered = files.map((file) => ({
    ...file,
    scenarios: file.scenarios.map((scenario) => ({ ...scenario, id: `s${++declared}` })),
  }));
  const isWanted = (scenario: ScenarioPlan): boolean =>
    (tags.length === 0 || scenario.tags.some((tag) => tags.includes(tag))) &&
    !scenario.tags.some((tag) => excludeTags.includes(tag)) &&
    (names.length === 0 || names.includes(scenario.name));
  return { files: narrow(numbered, isWanted), warnings: [...unknownTags, ...unknownNames] };
}
