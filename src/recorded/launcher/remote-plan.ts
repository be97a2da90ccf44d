import { resolve } from 'node:path';
import { Refusal, spell } from '../../base/errors.js';
import { COMMAND, type StartOptions } from '../../options/command.js';
import type { BackgroundOptions } from '../../options/recording.js';
import { engineOf, REMOTE, type RemoteOptions } from '../../options/remote.js';
import { omitOptions, published } from '../../options/table.js';
import { makePlan } from '../../run/options/plan.js';
import { KILL_MARGIN_MS } from '../../tree/tree.js';
import { type CommandSpec, plainOptions } from './command-plan.js';
import { overridesOf } from './naming.js';
import { planRemote } from './remote-spec.js';
import { type RecordingPlan, workingDirectory } from './request.js';

type Extras = Pick<CommandSpec, 'waitsOnlyAfterSuccess' | 'isServer' | 'ready'>;

/** The boundary, the limits and the free ports are for the host to check. */
export function planRemoteCommand(
  file: string,
  args: readonly string[],
  given: BackgroundOptions,
  extras: Extras = {},
): RecordingPlan<'command'> {
  if (given.on === undefined) {
    const stray = Object.keys(REMOTE).find((name) => given[name as keyof RemoteOptions] !== undefined);
    throw new Refusal(`${spell(stray as string)} needs ${spell('on')}`);
  }
  const { freePort, ready, ...options } = omitOptions(REMOTE, given);
  if ((ready?.port ?? ready?.url ?? ready?.command) !== undefined) {
    throw new Refusal(
      `with ${spell('on')}, only output can make a run ready: any other probe would look at this machine`,
    );
  }
  const cwd = resolve(workingDirectory(), makePlan(file, args, options).command.cwd ?? '.');
  return planOnHost(file, args, { ...options, cwd }, { ...planRemote(given, cwd), freePort }, extras);
}

/** `options.cwd` is absolute. */
export function planOnHost(
  file: string,
  args: readonly string[],
  options: StartOptions & { readonly cwd: string },
  remote: NonNullable<CommandSpec['remote']>,
  { waitsOnlyAfterSuccess, isServer, ready }: Extras,
): RecordingPlan<'command'> {
  const plan = makePlan(file, args, options);
  const { cwd, workspace: _, ...forHost } = options;
  return {
    kind: 'command',
    spec: { file, args, ...plainOptions(forHost, plan), waitsOnlyAfterSuccess, isServer, ready, remote },
    command: [file, ...args],
    cwd,
    env: options.env,
    identity: [plan.command.shell, overridesOf(options), remote],
    budgetMs: plan.grace + KILL_MARGIN_MS,
    published: published(COMMAND, { ...plan, stdin: plan.stdinOpen ? 'open' : undefined }),
    remote: { engine: engineOf(remote.on), host: remote.on },
  };
}
