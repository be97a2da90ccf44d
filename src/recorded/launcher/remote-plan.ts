import { resolve } from 'node:path';
import { Refusal, spell } from '../../base/errors.js';
import { COMMAND } from '../../options/command.js';
import type { BackgroundOptions } from '../../options/recording.js';
import { engineOf, REMOTE, type RemoteOptions } from '../../options/remote.js';
import { omitOptions, published } from '../../options/table.js';
import { makePlan } from '../../run/options/plan.js';
import { KILL_MARGIN_MS } from '../../tree/tree.js';
import { type CommandSpec, encodeInput } from './command-plan.js';
import { overridesOf } from './naming.js';
import { planRemote } from './remote-spec.js';
import { type RecordingPlan, workingDirectory } from './request.js';

/** The boundary, the limits and the free ports are for the host to check. */
export function planRemoteCommand(
  file: string,
  args: readonly string[],
  given: BackgroundOptions,
  { waitsOnlyAfterSuccess, isServer }: Pick<CommandSpec, 'waitsOnlyAfterSuccess' | 'isServer'> = {},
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
  const plan = makePlan(file, args, options);
  const cwd = resolve(workingDirectory(), plan.command.cwd ?? '.');
  const remote = planRemote(given, cwd);
  const { input, cwd: _, workspace: __, ...plain } = options;
  const { timeout, idleTimeout } = plan;
  return {
    kind: 'command',
    spec: {
      file,
      args,
      options: { ...plain, timeout, idleTimeout },
      inputBase64: input === undefined ? undefined : encodeInput(input),
      waitsOnlyAfterSuccess,
      isServer,
      remote: { ...remote, freePort },
    },
    command: [file, ...args],
    cwd,
    env: options.env,
    identity: [plan.command.shell, overridesOf(options), freePort, remote],
    budgetMs: plan.grace + KILL_MARGIN_MS,
    published: published(COMMAND, { ...plan, stdin: plan.stdinOpen ? 'open' : undefined }),
    remote: { engine: engineOf(remote.on), host: remote.on },
  };
}
