// Suites as work to launch, or to run in the foreground.

import type { DetachedSuiteOptions } from '../../options/suite.js';
import { DETACHED_SUITE, type SuiteSettings } from '../../options/suite.js';
import { checkNames } from '../../options/table.js';
import type { Launch } from '../../recorded/launcher/launch.js';
import type { Printer } from '../../stack/context.js';
import { describeProblem } from '../../stack/file/plan.js';
import type { SuiteSource } from '../../suite/prepare.js';
import type { MergedReport } from '../../suite/shards/report.js';
import type { Work } from './launch.js';

export type SuiteWork = Extract<Work, { kind: 'suite' }>;

/** Reads and checks everything, and starts nothing. */
export async function suiteWork(source: SuiteSource, settings: SuiteSettings): Promise<SuiteWork> {
  const { prepareSuite, shownAs } = await import('../../suite/prepare.js');
  return { kind: 'suite', request: await prepareSuite(source, settings), shown: shownAs(source) };
}

export interface Listing {
  readonly scenarios: readonly { id: string; file: string; name: string; tags: readonly string[] }[];
  readonly complaints: readonly string[];
}

/** What the work would run, and what it would say of its files and selectors. */
export const listingOf = ({ request: { files, unparsed, warnings } }: SuiteWork): Listing => ({
  scenarios: files.flatMap((file) => file.scenarios.map(({ id, name, tags }) => ({ id, file: file.name, name, tags }))),
  complaints: [
    ...unparsed.flatMap(({ path, problems }) => problems.map((problem) => describeProblem(path, problem))),
    ...warnings,
  ],
});

export async function narrateMerge(merged: MergedReport, printer: Printer): Promise<void> {
  (await import('../../suite/shards/narration.js')).narrateMerge(merged, printer);
}

export async function detachSuite(source: SuiteSource, options: DetachedSuiteOptions): Promise<Launch> {
  checkNames(DETACHED_SUITE, options);
  const work = await suiteWork(source, options);
  const { findRoot } = await import('../../store/root/root.js');
  return (await import('./launch.js')).launchWork(findRoot(options.root), work, options);
}
