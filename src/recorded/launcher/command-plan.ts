import { resolve } from 'node:path';
import { Refusal } from '../../base/errors.js';
import { COMMAND, type Input, type StartOptions } from '../../options/command.js';
import type { Conditions } from '../../options/readiness.js';
import { BACKGROUND } from '../../options/recording.js';
import { type Given, published } from '../../options/table.js';
import type { StoredMatch } from '../../output/text/pattern.js';
import { type FreePorts, withPorts } from '../../run/options/command.js';
import { makePlan, type RunPlan } from '../../run/options/plan.js';
import { boundaryObstacle } from '../../tree/boundaries.js';
import { checkLimitsAhead } from '../../tree/limits/enforcer.js';
import { KILL_MARGIN_MS } from '../../tree/tree.js';
import { overridesOf } from './naming.js';
import type { RemoteSpec } from './remote-spec.js';
import { type RecordingPlan, workingDirectory } from './request.js';

export interface CommandSpec {
  readonly file: string;
  readonly args: readonly string[];
  readonly options: Given<typeof COMMAND> & { readonly timeout?: number; readonly idleTimeout?: number };
  readonly inputBase64?: string;
  readonly waitsOnlyAfterSuccess?: boolean;
  readonly isServer?: boolean;
  /** Of a command in an MCP session. Its shell tells the server its state through `fifo`. */
  readonly session?: { readonly fifo?: string };
  /** It runs on another machine, which picks its free ports. */
  readonly remote?: RemoteSpec & { readonly freePort?: string | readonly string[] };
  /** What its caller waits for, and so the caller of a restart. A null `timeout` is none. */
  readonly ready?: Omit<Conditions, 'output'> & { readonly output?: StoredMatch; readonly timeout: number | null };
}

declare module './request.js' {
  interface Specs {
    command: CommandSpec;
  }
}

interface Extras extends Pick<CommandSpec, 'waitsOnlyAfterSuccess' | 'isServer' | 'ready' | 'session'> {
  readonly freePorts?: FreePorts;
}

function encodeInput(given: Input): string {
  const input = BACKGROUND.input.type.parse('input', given);
  const bytes =
    typeof input === 'string' ? Buffer.from(input) : Buffer.from(input.buffer, input.byteOffset, input.byteLength);
  return bytes.toString('base64');
}

/** The options as plain data, with their times as the plan has read them. */
export function plainOptions(
  { input, ...options }: StartOptions,
  { timeout, idleTimeout }: RunPlan,
): Pick<CommandSpec, 'options' | 'inputBase64'> {
  return {
    options: { ...options, timeout, idleTimeout },
    inputBase64: input === undefined ? undefined : encodeInput(input),
  };
}

/** Refuses here, in the caller, whatever the supervisor's owner would. */
export function planCommand(
  file: string,
  args: readonly string[],
  given: StartOptions,
  { freePorts, waitsOnlyAfterSuccess, isServer, ready, session }: Extras = {},
): RecordingPlan<'command'> {
  const options = withPorts(given, freePorts);
  const plan = makePlan(file, args, options);
  const { command, boundary } = plan;
  const obstacle = boundary === 'auto' ? null : boundaryObstacle(boundary);
  if (obstacle !== null)
    throw new Refusal(`the ${boundary} boundary is not available: ${obstacle}. See "runhold doctor"`, 'unavailable');
  if (plan.limits) checkLimitsAhead(plan.limits, boundary);
  return {
    kind: 'command',
    spec: { file, args, ...plainOptions(options, plan), waitsOnlyAfterSuccess, isServer, ready, session },
    command: [file, ...args],
    cwd: resolve(workingDirectory(), command.cwd ?? '.'),
    env: options.env,
    identity: [command.shell, overridesOf(given), Object.keys(freePorts ?? {}).sort()],
    local: { freePorts },
    budgetMs: plan.grace + KILL_MARGIN_MS,
    published: published(COMMAND, { ...plan, stdin: plan.stdinOpen ? 'open' : undefined }),
  };
}
