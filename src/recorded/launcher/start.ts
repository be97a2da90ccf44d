import { refuse } from '../../base/errors.js';
import { CONDITIONS } from '../../options/readiness.js';
import { BACKGROUND, type BackgroundOptions, type RecordOptions } from '../../options/recording.js';
import { isRemote, REMOTE } from '../../options/remote.js';
import { omitOptions, pickOptions, readOptions } from '../../options/table.js';
import { commandSandbox } from '../../os/linux/proc/sandbox.js';
import { compilePattern, storedMatch } from '../../output/text/pattern.js';
import { whenChanged } from '../../store/root/changes.js';
import type { Root, RunRef } from '../../store/root/layout.js';
import { describeRun } from '../../store/run/describe.js';
import { sandboxWarning } from '../../store/run/sandbox.js';
import { isLive, mustObserve, type Observed, readStatus } from '../../store/run/status.js';
import { planCommand } from './command-plan.js';
import { CONFIRMATION_MS, type Launch, launchDetached } from './launch.js';
import { NameTaken } from './naming.js';
import { admit, type RecordingPlan } from './request.js';

/** Refuses whatever is wrong with the options, the readiness conditions included, and picks the free ports. */
export async function planDetached(
  file: string,
  args: readonly string[],
  given: BackgroundOptions,
): Promise<RecordingPlan<'command'>> {
  const { freePort: _, ready, ...options } = omitOptions(REMOTE, given);
  const { freePort } = readOptions(BACKGROUND, given);
  // Another machine picks its own ports.
  const planRemotely = isRemote(given) ? (await import('./remote-plan.js')).planRemoteCommand : undefined;
  const planWith: typeof planCommand = planRemotely
    ? (_file, _args, more, extras) => planRemotely(file, args, { ...given, ...(more as BackgroundOptions) }, extras)
    : planCommand;
  const freePorts =
    freePort === undefined || planRemotely
      ? undefined
      : await (await import('../../ready/ports.js')).portsFor(freePort, options.env);
  if (ready === undefined) return planWith(file, args, options, { freePorts });
  if (ready?.cursor !== undefined) refuse('ready.cursor', ready.cursor, 'a run that is yet to start has no cursor');
  const { timeoutMs } = await (await import('../../ready/readiness.js')).prepareWait(ready, freePorts);
  const again = {
    ...pickOptions(CONDITIONS, ready),
    output: ready.output && storedMatch(ready.output),
    timeout: timeoutMs,
  };
  const { stdin = options.input === undefined ? 'open' : undefined, leftovers = 'wait' } = options;
  const waitsOnlyAfterSuccess = options.leftovers === undefined;
  const plan = planWith(
    file,
    args,
    { ...options, stdin, leftovers },
    { freePorts, waitsOnlyAfterSuccess, isServer: true, ready: again },
  );
  return ready.output === undefined ? plan : { ...plan, pattern: await compilePattern('output', ready.output) };
}

/** The launch of a run that someone else has begun, and may still be starting. */
async function reuseRun(run: RunRef): Promise<Launch> {
  const started = (): Observed | undefined => {
    const observed = mustObserve(run);
    return observed.phase === 'running' || observed.receipt || !isLive(observed) ? observed : undefined;
  };
  const observed = await whenChanged([run.path], started, { timeoutMs: CONFIRMATION_MS });
  const reused = { runId: run.id, reused: true } as const;
  if (observed === undefined) return { ...reused, launch: 'unconfirmed', reason: 'it is still starting' };
  if (observed.stopReason === 'start-failed' || observed.stopReason === 'not-started') {
    return { ...reused, launch: 'not-started', reason: `it ${describeRun(readStatus(run, observed))}` };
  }
  return { ...reused, launch: 'launched' };
}

/** Hands the run to a supervisor of its own, unless `reuse` finds it running. */
export async function startDetached(
  root: Root,
  plan: RecordingPlan,
  options: RecordOptions,
  startedIn?: string,
): Promise<Launch> {
  // A sandbox around an MCP server lasts as long as the server.
  const sandbox = plan.local?.tenancy ? undefined : commandSandbox();
  try {
    const admission = await admit(root, { ...plan, local: { ...plan.local, sandbox } }, options, startedIn);
    const launch = await launchDetached(admission);
    const warning = [launch.warning, admission.warning, sandbox && sandboxWarning(sandbox)]
      .filter(Boolean)
      .join(', and ');
    return warning && launch.launch !== 'not-started' ? { ...launch, warning } : launch;
  } catch (error) {
    if (error instanceof NameTaken && error.reusable) return reuseRun(error.run);
    throw error;
  }
}
