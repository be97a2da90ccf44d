// What the library and the CLI are asked, for each kind of run.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRecorded, type Part, type RunPlan } from '../../plan/plan.js';
import type { Job } from '../job.js';
import { SSH_ADDRESS } from './sshd.js';

/** The first nine lines of stdout. */
const MONITORED = ' out [1-9]$';

const ROOMY_LIMITS = { maxMemory: '2GiB', maxProcesses: 1000, maxCpuTime: '5m' };
const TIGHT_LIMITS = {
  memory: { maxMemory: '32MiB' },
  process: { maxProcesses: 9 },
  'cpu-time': { maxCpuTime: '250ms' },
};

const lingerOf = ({ fault, lingerMs }: RunPlan): string | number => (fault?.from === 'gate' ? 'gate' : lingerMs / 1000);

function fixture({ round, trial, plan }: Job, name: string): string[] {
  return ['sh', join(round.order.stage, 'fixtures', name), trial.journal.path, String(plan.index)];
}

export function commandWords(job: Job): string[] {
  const { tree, lines, ending } = job.plan;
  if (ending.kind === 'missing-program') return ['/no/such/program'];
  const settings = [tree, lines.stdout, lines.stderr, lingerOf(job.plan), ending.kind, ending.value ?? ''];
  return [...fixture(job, 'command.sh'), ...settings.map(String)];
}

/** The last part is the one that waits at the gate. */
function settingsOf({ plan }: Job, part: Part): string {
  const { name, failures, tree, code } = part;
  const isFeeder = plan.kind === 'pipeline';
  const linger = isFeeder || part !== plan.parts.at(-1) ? 0 : lingerOf(plan);
  const ending = code === undefined ? 'stay' : `exit ${code}`;
  return [name, failures, tree, isFeeder ? plan.lines.stdout : 0, 0, linger, ending].join(' ');
}

const partWords = (job: Job, part: Part): string[] => [...fixture(job, 'part.sh'), settingsOf(job, part)];

export const itemsOf = (job: Job): string[] => job.plan.parts.map((part) => settingsOf(job, part));

export const projectOf = ({ round, plan }: Job): string => join(round.arena.folder, `${plan.id}.project`);

/** Each service depends on the one before it. Returns the file's path. */
function writeProject(job: Job): string {
  const { parts, graceMs, kind } = job.plan;
  const grace = `${graceMs}ms`;
  const isService = ({ code }: Part): boolean => kind === 'stack' || code === undefined;
  const services = parts.filter(isService).map((part, at) => [
    part.name,
    {
      command: partWords(job, part),
      grace,
      dependsOn: parts.slice(0, at).map(({ name }) => name),
      ...(part.code === undefined ? { ready: { output: 'is up' } } : { oneShot: true }),
      ...(part.retries > 0 && { restart: 'on-failure', restartDelay: '10ms', restartLimit: part.retries }),
    },
  ]);
  const scenarios = parts
    .filter((part) => !isService(part))
    .map((part) => ({ name: part.name, steps: [{ run: partWords(job, part), retries: part.retries, grace }] }));
  const file = join(projectOf(job), 'runhold.yaml');
  // A rival's launch may be reading it already.
  if (mkdirSync(projectOf(job), { recursive: true }) === undefined) return file;
  writeFileSync(file, JSON.stringify({ services: Object.fromEntries(services), scenarios }));
  return file;
}

/** By their names in the library. */
function optionsOf({ plan, round }: Job): Record<string, unknown> {
  const { kind, ending, parts } = plan;
  if (kind === 'stack') return {};
  const recording = isRecorded(plan.way) && { runId: plan.id, maxLog: plan.maxLog };
  const common = { timeout: `${plan.timeoutMs}ms`, ...recording };
  if (kind === 'suite') return common;
  return {
    ...common,
    grace: `${plan.graceMs}ms`,
    boundary: round.order.plan.boundary,
    ...(ending.kind === 'input' && { stdin: 'open' }),
    ...(kind === 'terminal' && { pty: true }),
    ...(kind === 'limited' && { ...ROOMY_LIMITS, ...(ending.kind === 'overrun' && TIGHT_LIMITS[ending.value]) }),
    ...(kind === 'pipeline' && { env: { DRILL_PIPED: '1' } }),
    ...(kind === 'monitor' && { match: MONITORED, debounce: '20ms' }),
    ...(kind === 'remote' && { on: SSH_ADDRESS }),
    ...(kind === 'batch' && { jobs: 2, retries: parts[0]?.retries }),
  };
}

/** The name of a function of the package or of a method of its `Runs`, and the arguments. */
export function libraryCall(job: Job): [string, unknown[]] {
  const { kind, parts } = job.plan;
  const options = optionsOf(job);
  const inRoot = { ...options, root: job.disk.root };
  const [file, ...args] = kind === 'batch' ? fixture(job, 'part.sh') : commandWords(job);
  switch (kind) {
    case 'pipeline':
      return ['pipeline', [[...parts.map((part) => partWords(job, part)), commandWords(job)], options]];
    case 'suite':
      return ['launchSuite', [writeProject(job), inRoot]];
    case 'stack':
      return ['up', [{ file: writeProject(job), cwd: projectOf(job) }]];
    case 'batch':
      return ['launchEach', [itemsOf(job), file, args, inRoot]];
    default:
      return [kind === 'monitor' ? 'monitor' : 'start', [file, args, options]];
  }
}

export function cliWords(job: Job, ...more: string[]): string[] {
  const { kind, way } = job.plan;
  const flags = Object.entries(optionsOf(job)).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    return value === true ? [flag] : [flag, String(value)];
  });
  flags.push(...(isRecorded(way) ? ['--artifacts-dir', job.disk.root] : []), ...more);
  switch (kind) {
    case 'suite':
      return ['suite', writeProject(job), ...flags];
    case 'stack':
      return ['up', '--file', writeProject(job), ...flags];
    case 'batch':
      return ['each', ...flags, '--', ...fixture(job, 'part.sh')];
    default:
      return [kind === 'monitor' ? 'monitor' : 'run', ...flags, '--', ...commandWords(job)];
  }
}
