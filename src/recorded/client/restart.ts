import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { quote, Refusal, spell } from '../../base/errors.js';
import type { ReadyOptions } from '../../options/readiness.js';
import { hostVariables } from '../../os/host/own-start.js';
import { isRunning } from '../../os/platform.js';
import { matchOf } from '../../output/text/pattern.js';
import { runsNamed } from '../../store/index/names.js';
import { type RunRef, runFile } from '../../store/root/layout.js';
import { readJson } from '../../store/root/read-file.js';
import { isLive, type RunStatus, readStatus } from '../../store/run/status.js';
import { planCommand } from '../launcher/command-plan.js';
import { type Launch, launchDetached } from '../launcher/launch.js';
import { admit, type RecordingPlan } from '../launcher/request.js';
import type { Start, StoredStart } from '../supervisor/restart.js';
import { askSupervisor } from './ask.js';
import { cancel } from './cancel.js';
import type { ProbePlace } from './ready.js';

export interface Relaunch {
  readonly launch: Launch;
  /** What the old run was waited for with. */
  readonly ready?: ReadyOptions;
  readonly place: ProbePlace;
}

const ANSWER_MS = 10_000;
const SHOWN_NAMES = 10;
/** These differ between any two shells, and say nothing about the command. */
const OF_THE_SHELL = /^(?:_|OLDPWD|SHLVL|COLUMNS|LINES|(?:COLOR)?TERM.*|TMUX.*|SSH_.*|XDG_SESSION.*|RUNHOLD_.*)$/;

const onHosts = (): typeof import('../launcher/remote-plan.js') => require('../launcher/remote-plan.js');

const cannot = (run: RunRef, why: string): Refusal =>
  new Refusal(`run ${run.id} cannot be restarted: ${why}`, 'wrong_state');

const listed = (names: readonly string[]): string =>
  names.slice(0, SHOWN_NAMES).map(quote).join(', ') + (names.length > SHOWN_NAMES ? ' and more' : '');

/** The caller's variables stand in for the inherited ones, and give anew each value that was withheld. */
function startFromDisk(run: RunRef, stored: StoredStart): Start & { readonly warning?: string } {
  const { spec, secretEnv = [], notSecret = [], owner = null, withheld, inherited, obstacle } = stored;
  if (spec === undefined) {
    throw cannot(
      run,
      `it has ended, and its ${obstacle === 'input' ? 'input' : 'command held a secret, which'} was not stored: start it anew`,
    );
  }
  const own = new Map(hostVariables());
  const needed = [...new Set([...withheld, ...secretEnv.filter((name) => spec.options.env?.[name] === undefined)])];
  const lacking = needed.filter((name) => !own.has(name));
  if (lacking.length > 0) {
    throw cannot(
      run,
      `it has ended, and values that may be secrets are never stored: set ${listed(lacking)} for this call`,
    );
  }
  const { remote } = spec;
  const isSent = (name: string): boolean => Object.hasOwn(remote?.env ?? {}, name);
  const anew = (names: readonly string[]) => Object.fromEntries(names.map((name) => [name, own.get(name) as string]));
  const env = { ...spec.options.env, ...anew(withheld.filter((name) => !isSent(name))) };
  const filled = {
    ...spec,
    options: { ...spec.options, env },
    remote: remote && { ...remote, env: { ...remote.env, ...anew(withheld.filter(isSent)) } },
  };
  const unset = inherited.filter((name) => !own.has(name) && !(name in env) && !OF_THE_SHELL.test(name));
  const warning =
    unset.length > 0 && !remote ? `it lacks ${listed(unset)}, which the old run had inherited` : undefined;
  return { spec: filled, secretEnv, notSecret, owner, warning };
}

async function startOf(run: RunRef, status: RunStatus): Promise<Start & { readonly warning?: string }> {
  const stored = readJson<StoredStart>(runFile(run, 'restart'));
  if (status.state === 'unreachable') throw cannot(run, 'it is unreachable; "runhold wait" reattaches to it');
  if (!stored && status.name && status.kind === 'command')
    throw cannot(run, 'it was started in the foreground or by runhold 0.1.0: end it, and start it anew');
  if (!stored) throw cannot(run, `only a command that was started with ${spell('name')} and detached can be`);
  const signal = AbortSignal.timeout(ANSWER_MS);
  const told = isLive(status) ? askSupervisor<Start | null>(run, { action: 'start' }, signal) : undefined;
  const start = await told?.catch((error: unknown) => {
    throw signal.aborted ? cannot(run, 'its supervisor gives no answer; "runhold cancel --force" ends it') : error;
  });
  return start ?? startFromDisk(run, stored);
}

function planOf(run: RunRef, status: RunStatus, { spec, variables = [] }: Start): RecordingPlan<'command'> {
  const { file, args, options, inputBase64, remote, ...extras } = spec;
  const { freePorts, restarts = 0, tenancy, startedIn = '.' } = status;
  const workspace = options.workspace && resolve(startedIn, options.workspace);
  const cwd = remote ? resolve(remote.project, remote.cwd) : resolve(workspace ?? startedIn, options.cwd ?? '.');
  if (!existsSync(cwd)) throw cannot(run, `its directory ${quote(cwd)} is gone`);
  // Planned as at first, with the ports apart, so that `reuse` finds the same command.
  const env = Object.fromEntries(
    Object.entries(options.env ?? {}).filter(([name]) => !Object.hasOwn(freePorts ?? {}, name)),
  );
  const input = inputBase64 === undefined ? undefined : Buffer.from(inputBase64, 'base64');
  const given = { ...options, workspace, cwd, env, input };
  const plan = remote
    ? onHosts().planOnHost(file, args, given, remote, extras)
    : planCommand(file, args, given, { ...extras, freePorts });
  return {
    ...plan,
    env: { ...Object.fromEntries(variables), ...plan.env },
    local: { ...plan.local, restartedFrom: run.id, restarts: restarts + 1, ...(isLive(status) && { tenancy }) },
  };
}

/** Stops a named command and starts it as a new run. Whatever can be refused is, before anything is stopped. */
export async function restart(run: RunRef): Promise<Relaunch> {
  const status = readStatus(run);
  const { name, project = '', request, startedIn } = status;
  const newest = name === undefined ? undefined : runsNamed(run.root, { name, project }).next().value;
  if (newest && newest.id !== run.id) throw cannot(run, `the later run ${newest.id} has its name`);
  const start = await startOf(run, status);
  const { spec, variables, secretEnv, notSecret, owner } = start;
  if (owner && !isRunning(owner)) throw cannot(run, 'the process that owned it has ended');
  const plan = planOf(run, status, start);
  const { treeGone } = await cancel(run, { force: true });
  if (!treeGone) throw cannot(run, 'its tree is not proven gone; see "runhold status"');
  const maxLog = request.maxLogBytes ?? 'unlimited';
  const options = { name, labels: request.labels, maxLog, secretEnv, notSecret, ownerPid: owner?.pid };
  const launch = await launchDetached(await admit(run.root, plan, options, startedIn), variables);
  const warning = [launch.warning, start.warning].filter(Boolean).join(', and ');
  const { ready } = spec;
  return {
    launch: warning ? { ...launch, warning } : launch,
    ready: ready && {
      ...ready,
      output: ready.output && matchOf(ready.output),
      timeout: ready.timeout ?? Number.POSITIVE_INFINITY,
    },
    place: { cwd: plan.cwd, env: plan.env, secretEnv, notSecret },
  };
}
