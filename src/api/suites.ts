import type { DetachedSuiteOptions, MergeOptions } from '../options/suite.js';
import type { Launch } from '../recorded/launcher/launch.js';
import type { SuiteOptions } from '../suite/library.js';
import type { SuiteSource } from '../suite/prepare.js';
import type { SuiteResult } from '../suite/result.js';
import type { MergedReport } from '../suite/shards/report.js';
import type { LiveEnvironment, UpOptions } from '../suite/up.js';

export type { Gates } from '../lifecycle/suite-verdict.js';
export type { TeardownResult } from '../recorded/client/teardown.js';
export type {
  ScenarioDefinition,
  ServiceDefinition,
  StepDefinition,
  SuiteDefinition,
} from '../stack/file/definition.js';
export type { AttemptResult, Resource, ScenarioResult, StepResult } from '../suite/result.js';
export { SuiteError } from '../suite/result.js';
export type { ShardFault } from '../suite/shards/merge.js';
export type {
  DetachedSuiteOptions,
  LiveEnvironment,
  MergedReport,
  MergeOptions,
  SuiteOptions,
  SuiteResult,
  SuiteSource,
  UpOptions,
};

/**
 * Runs a suite in this process, and resolves for every verdict once its environments are gone.
 * @example
 * const { verdict } = await runSuite('e2e/', { tags: ['smoke'] });
 */
export async function runSuite(source: SuiteSource, options: SuiteOptions = {}): Promise<SuiteResult> {
  return (await import('../suite/library.js')).hostSuite(source, options);
}

/**
 * Starts a suite as a detached run, which `openRuns` can then wait for, read and cancel.
 * @example
 * const { runId } = await launchSuite('e2e/', { name: 'nightly' });
 */
export async function launchSuite(source: SuiteSource, options: DetachedSuiteOptions = {}): Promise<Launch> {
  return (await import('./internal/suite.js')).detachSuite(source, options);
}

/**
 * Merges the run directories of a suite's shards into one verdict and one set of reports.
 * @example
 * const { verdict, shardFaults } = await mergeReports(['shards/'], { junit: 'results.xml' });
 */
export async function mergeReports(directories: readonly string[], options: MergeOptions = {}): Promise<MergedReport> {
  return (await import('../suite/shards/report.js')).mergeDirectories(directories, options);
}

/**
 * Brings up a suite's services and runs no scenario, for a test runner's global set-up.
 * @example
 * await using environment = await up('shop.runhold.yaml');
 * await fetch(`http://127.0.0.1:${environment.ports.api.http}/`);
 */
export async function up(source: SuiteSource, options: UpOptions = {}): Promise<LiveEnvironment> {
  return (await import('../suite/up.js')).bringUp(source, options);
}
