import { resolve } from 'node:path';
import { quote, Refusal, refuse, spell } from '../base/errors.js';
import type { Gates } from '../lifecycle/suite-verdict.js';
import { GATES, REPORTS, SUITE, type SuiteSettings } from '../options/suite.js';
import { type Checked, type Given, pickOptions, readOptions } from '../options/table.js';
import {
  type CommandPlan,
  fixedPortsOf,
  type ServicePlan,
  type SuitePlan,
  type UnparsedFile,
} from '../stack/file/plan.js';
import { secretVariablesOf } from '../stack/secret-values.js';
import type { ShardRecord } from '../store/run/suite-fields.js';
import { withNeededServices } from './scenarios/needs.js';
import type { SelectedFile, Selection } from './scenarios/select.js';
import type { SpreadPlan } from './spread/plan.js';

export type ReportPaths = Given<typeof REPORTS>;

/** The one service of `with`, and the command that runs beside it with the same variables. */
export interface WithPlan {
  readonly service: ServicePlan;
  readonly command: CommandPlan;
}

/** A suite with its settings, checked. Plain JSON. */
export interface SuiteRequest extends Checked<typeof SUITE> {
  readonly name: string;
  readonly cwd: string;
  /** The files that need an environment, with their selected scenarios. */
  readonly files: readonly SelectedFile[];
  /** Set for `with`, which has no file. */
  readonly with?: WithPlan;
  readonly unparsed: readonly UnparsedFile[];
  readonly shard: ShardRecord | undefined;
  /** Set for a suite on other machines. */
  readonly spread?: SpreadPlan;
  /** How many scenarios there were to select from. */
  readonly declaredCount: number;
  /** The variables that files refer to as secrets, in unselected scenarios too, since every command inherits them. */
  readonly secretVariables: readonly string[];
  /** The variables that the caller or any file exempts from the scrub, unless a file refers to one as a secret. */
  readonly notSecret: readonly string[];
  readonly warnings: readonly string[];
  readonly timeoutMs?: number;
  readonly teardownTimeoutMs: number;
  readonly keepMs?: number;
  readonly gates: Gates;
  readonly reports: ReportPaths;
}

function checkParallel(parallel: number | undefined, files: readonly SelectedFile[]): void {
  if (parallel === undefined || parallel === 1) return;
  const fixed = new Set<number>();
  for (const { name, services, scenarios } of files) {
    for (const host of new Set(services.flatMap(fixedPortsOf))) {
      if (scenarios.length > 1 || fixed.has(host)) {
        refuse('parallel', parallel, `two environments cannot share the fixed port ${host} of ${name}; make it auto`);
      }
      fixed.add(host);
    }
  }
}

export function reportPathsOf(settings: ReportPaths, cwd: string): ReportPaths {
  const paths: Record<string, string> = {};
  for (const [kind, given] of Object.entries(pickOptions(REPORTS, settings))) {
    if (Object.values(paths).includes(resolve(cwd, given))) refuse(kind, given, 'another report goes there');
    paths[kind] = resolve(cwd, given);
  }
  return paths;
}

/** A request with nothing to run yet. */
function emptyRequest(name: string, settings: SuiteSettings): SuiteRequest {
  const options = readOptions(SUITE, settings);
  const cwd = resolve(options.cwd ?? '.');
  if (options.keepEnvironment !== undefined && options.parallel !== undefined) {
    throw new Refusal(`${spell('keepEnvironment')} keeps one environment: leave out ${spell('parallel')}`);
  }
  return {
    ...{ ...options, name, cwd, shard: undefined },
    ...{ files: [], unparsed: [], declaredCount: 0, secretVariables: [], warnings: [] },
    ...{ timeoutMs: options.timeout, teardownTimeoutMs: options.teardownTimeout, keepMs: options.keepEnvironment },
    gates: readOptions(GATES, settings),
    reports: reportPathsOf(settings, cwd),
  };
}

function mustBeOneFile({ files, unparsed }: SuitePlan, holder: string): void {
  if (files.length + unparsed.length > 1) throw new Refusal(`${holder} holds one environment: name one suite file`);
}

const servicesOf = ({ files }: SuitePlan): SelectedFile[] =>
  files.map((file) => ({ ...file, reset: undefined, scenarios: [] }));

/** Throws a `Refusal` for the first thing that is wrong. */
export function makeRequest(plan: SuitePlan, selection: Selection, settings: SuiteSettings): SuiteRequest {
  const request = emptyRequest(plan.name, selection.hadPassed ? { ...settings, passWithNoScenarios: true } : settings);
  const isKept = request.keepMs !== undefined;
  if (isKept) mustBeOneFile(plan, spell('keepEnvironment'));

  const declaredCount = plan.files.reduce((sum, { scenarios }) => sum + scenarios.length, 0);
  const needed = selection.files.map((file) => withNeededServices(file, file.scenarios));
  // A file with no scenario at all can only have been named for its environment.
  const files = isKept && declaredCount === 0 ? servicesOf(plan) : needed;
  checkParallel(request.parallel, files);

  const secretVariables = secretVariablesOf(plan.files);
  const notSecret = [...request.notSecret, ...plan.files.flatMap((file) => file.notSecret ?? [])];
  const hasFiles = plan.files.length + plan.unparsed.length > 0;
  return {
    ...{ ...request, files, unparsed: plan.unparsed, declaredCount, secretVariables, shard: selection.shard },
    notSecret: notSecret.filter((name) => !secretVariables.includes(name)),
    warnings: hasFiles ? selection.warnings : [`${quote(plan.name)} has no *.runhold.yaml file`],
  };
}

/** For `up()`: the file's services, and none of its scenarios. */
export function makeUpRequest(plan: SuitePlan, selection: Selection, settings: SuiteSettings): SuiteRequest {
  mustBeOneFile(plan, 'up()');
  return { ...makeRequest(plan, selection, { ...settings, passWithNoScenarios: true }), files: servicesOf(plan) };
}

export const makeWithRequest = (plan: WithPlan, settings: SuiteSettings): SuiteRequest => ({
  ...emptyRequest('with', settings),
  with: plan,
});

/** Containers must be reclaimable, and a kept environment and service logs must be found again by the run's id. */
export const needsRecording = ({ files, keepMs, captureLogs, spread }: SuiteRequest): boolean =>
  spread !== undefined ||
  keepMs !== undefined ||
  captureLogs !== 'off' ||
  files.some(({ services }) => services.some(({ image }) => image));
