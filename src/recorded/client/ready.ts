import { spell } from '../../base/errors.js';
import type { LookupOptions } from '../../options/command.js';
import type { ReadyOptions } from '../../options/readiness.js';
import type { SecretOptions } from '../../options/recording.js';
import { followLines } from '../../output/log/lines.js';
import { Secrets } from '../../output/scrub/scrub.js';
import { secretsOfCommand } from '../../output/scrub/secrets.js';
import type { LineScanner } from '../../output/text/lines.js';
import { compilePattern } from '../../output/text/pattern.js';
import { bufferingHint, LAST_BYTES, LAST_LINES, type ReadyResult } from '../../ready/not-ready.js';
import { awaitReady, prepareWait, type RunView } from '../../ready/readiness.js';
import { withPorts } from '../../run/options/command.js';
import { whenChanged } from '../../store/root/changes.js';
import { idOf, type RunRef } from '../../store/root/layout.js';
import { describeRun } from '../../store/run/describe.js';
import { hasServices } from '../../store/run/kinds.js';
import { readOrigin } from '../../store/run/local.js';
import { isLive, mustObserve, type Observed, type RunStatus, readStatus, whenOver } from '../../store/run/status.js';
import { scrubHint } from '../../store/streams/grep.js';
import { logReaderOf, logSourceOf, logTail } from '../../store/streams/logs.js';
import { stateOfRun } from './doing.js';
import { membersOfRun } from './members.js';
import { readFullScreen } from './screen.js';

export interface RunReadiness extends ReadyResult {
  /** Just after `line`. */
  readonly nextCursor?: string;
  readonly status: RunStatus;
}

/** Where a readiness command runs. Default: as the caller does. It always gets the run's free ports. */
export interface ProbePlace extends Omit<LookupOptions, 'shell'>, SecretOptions {}

/** Undefined while the service waits for its next attempt. */
function startedService(run: RunRef): Observed | undefined {
  const observed = mustObserve(run);
  const state = observed.service?.state;
  return isLive(observed) && state !== 'starting' && state !== 'running' ? undefined : observed;
}

async function followOutput(
  run: RunRef,
  cursor: string | undefined,
  scanner: LineScanner,
  signal: AbortSignal,
): Promise<void> {
  if (run.service === undefined) {
    const source = logSourceOf(run, signal);
    return followLines(logReaderOf(run), scanner, { cursor }, source).finally(source.close);
  }
  // One log holds all of a service's attempts, and what an earlier one printed says nothing of this one.
  const observed = await whenChanged([run.path], () => startedService(run), { signal }).catch(() => undefined);
  if (!observed?.service?.startedAt) return;
  const reader = logReaderOf(run);
  const start = cursor ?? reader.cursorAt(reader.positionAt(Date.parse(observed.service.startedAt)));
  const source = logSourceOf(run, signal);
  const ended = (): boolean => !isLive(mustObserve(run));
  await followLines(reader, scanner, { cursor: start }, { ...source, ended }).finally(source.close);
}

function commandView(
  place: ProbePlace,
  freePorts: Readonly<Record<string, number>> = {},
): Pick<RunView, 'commandOptions' | 'secrets'> {
  const { cwd, workspace, inheritEnv } = place;
  const { env = {} } = withPorts(place, freePorts);
  const secrets = new Secrets(secretsOfCommand(env, place, cwd));
  return { commandOptions: { cwd, workspace, inheritEnv, env }, secrets };
}

function explanation(
  run: RunRef,
  { state, probes }: Pick<ReadyResult, 'state' | 'probes'>,
  status: RunStatus,
): Partial<ReadyResult> {
  if (state === 'ready') return {};
  const lastLines = status.service?.attempt === 0 ? '' : logTail(run, LAST_LINES, LAST_BYTES);
  if (state === 'ended') return { ending: describeRun(status), lastLines };
  const tree = stateOfRun(run);
  const hint =
    !status.request.pty &&
    !tree.waiting?.prompt &&
    bufferingHint({ probes }, lastLines === '', hasServices(status) ? undefined : spell('pty', true));
  return { lastLines, ...tree, ...(hint && { hint }) };
}

async function unmatchedHint(run: RunRef, output: string | RegExp, place: ProbePlace): Promise<string | undefined> {
  return scrubHint(run, await compilePattern('output', output), secretsOfCommand(place.env, place, place.cwd));
}

/** Waits until every condition holds of a recorded run, the run ends, or the time runs out. */
export async function awaitRunReady(run: RunRef, options: ReadyOptions, place: ProbePlace = {}): Promise<RunReadiness> {
  const freePorts = run.service === undefined ? readOrigin(run)?.freePorts : mustObserve(run).service?.ports;
  const { probes, timeoutMs } = await prepareWait(options, freePorts);
  const { cursor, signal } = options;
  if (cursor !== undefined) logReaderOf(run).begin({ cursor, ended: false });
  const over = new AbortController();
  const ended = whenOver(run, { signal: over.signal });
  ended.catch(() => {});
  const view: RunView = {
    members: () => membersOfRun(run).map(({ pid }) => pid),
    output: (scanner, until) => followOutput(run, cursor, scanner, until),
    ended,
    ...(mustObserve(run).request.pty && { fullScreen: (until) => readFullScreen(run, until) }),
    ...(options.command !== undefined && commandView(place, freePorts)),
  };
  const { afterLine, ...found } = await awaitReady(probes, view, { timeoutMs, signal }).finally(() => over.abort());
  if (found.state === 'aborted') throw signal?.reason;
  const status = readStatus(run);
  const state = found.state === 'timeout' && !isLive(status) ? 'ended' : found.state;
  const explained = explanation(run, { ...found, state }, status);
  const { output } = options;
  const scrubbed =
    output !== undefined &&
    found.line === undefined &&
    status.service?.attempt !== 0 &&
    (await unmatchedHint(run, output, place));
  return {
    runId: idOf(run),
    ...found,
    state,
    ...(afterLine && { nextCursor: logReaderOf(run).cursorAt(afterLine) }),
    ...explained,
    ...(scrubbed && { hint: explained.hint ? `${scrubbed}. Also, ${explained.hint}` : scrubbed }),
    status,
  };
}
