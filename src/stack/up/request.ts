import { resolve } from 'node:path';
import { quote, Refusal, refuse, spell } from '../../base/errors.js';
import type { Runtime } from '../../containers/client.js';
import { DEFAULT_GRACE_MS, type LookupOptions } from '../../options/command.js';
import { READY } from '../../options/readiness.js';
import { type StackOptions, UP } from '../../options/stack.js';
import { checkOptions, readOptions } from '../../options/table.js';
import { type RecordingPlan, workingDirectory } from '../../recorded/launcher/request.js';
import { variablesOf } from '../../run/options/command.js';
import { spelledOneWay } from '../../store/root/project.js';
import type { FilePlan, ServicePlan } from '../file/plan.js';
import { SERVICE_NAME } from '../file/plan.js';
import { findProjectFile, PROJECT_FILES } from '../file/project-file.js';
import { literal } from '../file/references.js';
import { suggest } from '../file/suggest.js';
import { secretVariablesOf } from '../secret-values.js';

declare module '../../recorded/launcher/request.js' {
  interface Specs {
    stack: StackRequest;
  }
}

/** One `up`, read and checked. Plain JSON. */
export interface StackRequest {
  readonly file: FilePlan;
  /** The services that it asks for, with their dependencies. */
  readonly wanted: readonly string[];
  /** It names a file and no service, so whatever that file no longer has is stopped. */
  readonly isWhole: boolean;
  readonly killOthers: boolean;
  readonly containerRuntime?: Runtime;
  readonly secretVariables: readonly string[];
  readonly notSecret: readonly string[];
  /** Where `up` was called, as a real path. */
  readonly cwd: string;
  /** Which of the caller's variables the services get. Default: all. */
  readonly inheritEnv?: LookupOptions['inheritEnv'];
}

/** For all of teardown but the services' own grace periods. */
const TEARDOWN_MS = 30_000;

function serviceOf(given: string, cwd: string): ServicePlan {
  const [, name = '', text = ''] = /^([^=]*)=(.*)$/s.exec(given) ?? [];
  if (!SERVICE_NAME.test(name) || text.trim() === '')
    refuse('commands', given, "give a name and a command, such as 'web=npm run dev'");
  const ready = readOptions(READY, {});
  return { name, command: literal(text), cwd, env: {}, ports: [], volumes: [], dependsOn: [], ready, options: {} };
}

function planCommands(commands: readonly string[], directory: string): FilePlan {
  const services = commands.map((command) => serviceOf(command, directory));
  const twin = services.find(({ name }, index) => services.findIndex((other) => other.name === name) < index);
  if (twin) throw new Refusal(`two commands are named ${quote(twin.name)}: rename one`);
  return { name: 'commands', directory, services, scenarios: [] };
}

async function planFile(
  given: string | undefined,
  cwd: string,
  caller: Record<string, string> | undefined,
): Promise<FilePlan> {
  const path = given ?? findProjectFile(cwd);
  // The parsers take longer to load than commands take to start.
  if (path !== undefined) return (await import('../file/load.js')).loadStack(path, cwd, caller);
  const remedy = `write one, or give ${spell('file')} or ${spell('commands')}`;
  throw new Refusal(
    `there is no ${PROJECT_FILES.join(' or ')} in ${quote(cwd)} or its project: ${remedy}`,
    'bad_suite',
  );
}

/** In the file's order. */
function withDependencies({ services }: FilePlan, names: readonly string[]): string[] {
  const plans = new Map(services.map((service) => [service.name, service]));
  const wanted = new Set(names.length > 0 ? names : plans.keys());
  for (const name of wanted) {
    const plan = plans.get(name);
    if (!plan) throw new Refusal(`there is no service ${quote(name)}: ${suggest(name, [...plans.keys()])}`);
    for (const needed of plan.dependsOn) wanted.add(needed);
  }
  return [...plans.keys()].filter((name) => wanted.has(name));
}

/** Reads and checks everything, and starts nothing. */
export async function prepareStack(
  options: StackOptions,
  inheritEnv?: StackRequest['inheritEnv'],
): Promise<StackRequest> {
  const { file: path, commands, services, killOthers, containerRuntime, ...rest } = checkOptions(UP, options);
  const cwd = spelledOneWay(resolve(rest.cwd ?? workingDirectory()));
  const hasCommands = commands.length > 0;
  if (hasCommands && path !== undefined) throw new Refusal(`give ${spell('file')} or ${spell('commands')}, not both`);
  const caller = inheritEnv === undefined ? undefined : variablesOf({ inheritEnv });
  const file = hasCommands ? planCommands(commands, cwd) : await planFile(path, cwd, caller);
  if (file.services.length === 0) throw new Refusal(`${quote(file.name)} has no services to start`, 'bad_suite');
  const secretVariables = [...new Set([...secretVariablesOf([file]), ...rest.secretEnv])];
  const notSecret = [...rest.notSecret, ...(file.notSecret ?? [])].filter((name) => !secretVariables.includes(name));
  const isWhole = !hasCommands && services.length === 0;
  const wanted = withDependencies(file, services);
  return { file, wanted, isWhole, killOthers, containerRuntime, secretVariables, notSecret, cwd, inheritEnv };
}

/** Enough for each service to use all of its grace in turn. */
export const teardownBudget = (services: readonly ServicePlan[]): number =>
  services.reduce((sum, { options }) => sum + (options.grace ?? DEFAULT_GRACE_MS), TEARDOWN_MS);

export function recordingPlan(request: StackRequest): RecordingPlan<'stack'> {
  const { file, wanted, killOthers, secretVariables, notSecret } = request;
  const budgetMs = teardownBudget(file.services);
  return {
    ...{ kind: 'stack', spec: request, command: ['up', ...wanted], cwd: file.directory, budgetMs },
    names: { secretEnv: secretVariables.filter((name) => process.env[name] !== undefined), notSecret },
    published: { killOthers },
    local: { stackOf: spelledOneWay(file.directory) },
  };
}
