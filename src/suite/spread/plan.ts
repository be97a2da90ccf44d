// A suite on other machines, as its launcher plans it, and one shard of it as its host does.
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { Refusal, refuse, spell } from '../../base/errors.js';
import { engineOf } from '../../options/remote.js';
import { SPREAD } from '../../options/spread.js';
import { GATES, LIFETIME, SUITE, type SuiteSettings } from '../../options/suite.js';
import { only, pickOptions, readOptions } from '../../options/table.js';
import { readVariables } from '../../os/host/own-start.js';
import { planHosts, recordOfHosts } from '../../recorded/launcher/hosts-plan.js';
import type { RemoteSpec } from '../../recorded/launcher/remote-spec.js';
import type { SuiteDefinition } from '../../stack/file/definition.js';
import { fixedPortsOf, type SuitePlan } from '../../stack/file/plan.js';
import { secretVariablesOf } from '../../stack/secret-values.js';
import { spelledOneWay } from '../../store/root/project.js';
import type { RemoteRecord } from '../../store/run/manifest.js';
import type { ShardRecord } from '../../store/run/suite-fields.js';
import type { Selection } from '../scenarios/select.js';
import { dealShares, type Timings } from '../shards/deal.js';

/** What a host needs to run one shard. It reads the suite's files itself, and says which it found. */
export interface ShardWork {
  readonly source: string | SuiteDefinition;
  readonly settings: SuiteSettings;
  readonly shard: ShardRecord;
  readonly scenarioIds: readonly string[];
}

export interface SpreadPlan extends Pick<ShardWork, 'source' | 'settings'> {
  readonly hosts: readonly (RemoteSpec & { readonly atOnce: number })[];
  readonly record: RemoteRecord;
  /** What every shard must agree with, but for its index. */
  readonly expected: ShardRecord;
  /** Each shard's scenarios, by id. */
  readonly shares: readonly (readonly string[])[];
  readonly retryLost: boolean;
}

/** Shards on an SSH host share its processors. Each Pod costs a `kubectl` here. */
const AT_ONCE = { ssh: 4, k8s: 64 };

/** The settings that a host applies. Selection and reports are done here. */
const ON_HOST = {
  ...only(SUITE, 'env', 'inheritEnv', 'notSecret', 'parallel', 'bail', 'leftovers', 'containerRuntime'),
  ...only(LIFETIME, 'teardownTimeout', 'captureLogs'),
  ...GATES,
};

function sourceOnHost(source: ShardWork['source'], cwd: string, { project }: RemoteSpec): ShardWork['source'] {
  if (typeof source !== 'string') return source;
  const path = spelledOneWay(resolve(cwd, source));
  const route = relative(project, path);
  if (route.split(sep)[0] === '..' || isAbsolute(route)) refuse('the suite', source, `give a path inside ${project}`);
  return relative(spelledOneWay(cwd), path).split(sep).join('/') || '.';
}

/** `settings` has at least one option of `SPREAD`. */
export function planSpread(
  source: ShardWork['source'],
  plan: SuitePlan,
  selection: Selection,
  timings: Timings,
  settings: SuiteSettings,
): SpreadPlan {
  const options = readOptions(SUITE, settings);
  const cwd = resolve(options.cwd ?? '.');
  const specs = planHosts(pickOptions(SPREAD, settings), cwd) as [RemoteSpec, ...RemoteSpec[]];
  if (options.shard) throw new Refusal(`${spell('shard')} cannot go with ${spell('on')}: give ${spell('shards')}`);
  if (options.keepEnvironment !== undefined) {
    throw new Refusal(`${spell('keepEnvironment')} cannot go with ${spell('on')}: a host is given back at the verdict`);
  }
  const [fixedPort] = selection.files.flatMap(({ services }) => services.flatMap(fixedPortsOf));
  const hosts = specs.map((spec) => {
    const engine = engineOf(spec.on);
    const isShared = engine === 'ssh' && fixedPort !== undefined;
    const { shardsAtOnce: atOnce = isShared ? 1 : AT_ONCE[engine] } = options;
    if (isShared && atOnce > 1) {
      refuse('shardsAtOnce', atOnce, `shards on one host cannot share the fixed port ${fixedPort}; make it auto`);
    }
    return { ...spec, atOnce };
  });
  const scenarioCount = selection.files.reduce((sum, { scenarios }) => sum + scenarios.length, 0);
  const count = Math.max(1, Math.min(options.shards ?? hosts.length, scenarioCount));
  const { shares, hashes } = dealShares(plan, selection, count, timings);
  // A file that refers to a variable as a secret has named it.
  const env = { ...Object.fromEntries(readVariables(secretVariablesOf(plan.files))), ...settings.env };
  return {
    source: sourceOnHost(source, cwd, specs[0]),
    settings: { ...pickOptions(ON_HOST, settings), env },
    hosts,
    record: recordOfHosts(hosts),
    expected: { index: 1, count, ...hashes },
    shares,
    retryLost: options.retryLost === true,
  };
}
