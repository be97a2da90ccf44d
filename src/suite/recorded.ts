import type { RecordOptions } from '../options/recording.js';
import { overridesOf } from '../recorded/launcher/naming.js';
import { type Admission, admit, type RecordingPlan } from '../recorded/launcher/request.js';
import { record } from '../recorded/supervisor/record.js';
import type { Host, Recording } from '../recorded/supervisor/recording.js';
import { describeProblem } from '../stack/file/plan.js';
import type { Root } from '../store/root/layout.js';
import type { SuiteRequest } from './request.js';
import type { SuiteResult } from './result.js';
import type { Caller } from './suite-run.js';
import { recordedSuite } from './work.js';

declare module '../recorded/launcher/request.js' {
  interface Specs {
    suite: SuiteRequest;
  }
}

/** `command` is what `list` and `status` show. */
export function recordingPlan(request: SuiteRequest, command: readonly string[]): RecordingPlan<'suite'> {
  const { cwd, env, teardownTimeoutMs, gates, captureLogs, parallel = null, keepMs = null, shard } = request;
  const published = { teardownTimeoutMs, gates, captureLogs, parallel, keepMs, shard };
  const referred = request.secretVariables.map((name) => [name, env?.[name] ?? process.env[name]] as const);
  const secretEnv = referred.filter(([, value]) => value !== undefined).map(([name]) => name);
  const names = { secretEnv, notSecret: request.notSecret };
  // Another selection or report, or a file that has been edited, is another suite.
  const identity = [request.with ?? request.files, overridesOf(request), referred, request.reports, request.spread];
  const services = request.with ? [request.with.service] : request.files.flatMap((file) => file.services);
  const local = { serviceNames: [...new Set(services.map(({ name }) => name))] };
  const problems = request.unparsed.flatMap(({ path, problems: found }) =>
    found.map((one) => describeProblem(path, one)),
  );
  const warning =
    problems.length > 0 ? `it cannot pass, since a file did not parse:\n${problems.join('\n')}` : undefined;
  const budgetMs = teardownTimeoutMs;
  const remote = request.spread?.record;
  return {
    kind: 'suite',
    identity,
    spec: request,
    command,
    cwd,
    env,
    names,
    local,
    budgetMs,
    published,
    warning,
    remote,
  };
}

export const admitSuite = (
  root: Root,
  request: SuiteRequest,
  command: readonly string[],
  options: RecordOptions,
): Promise<Admission<'suite'>> =>
  // The request has taken `notSecret` in already.
  admit(root, recordingPlan(request, command), { ...options, notSecret: undefined });

/** Hosts an admitted suite in this process. */
export async function runRecorded(
  admission: Admission<'suite'>,
  caller: Caller,
  host: Host = { detached: false },
): Promise<SuiteResult> {
  let suite: Awaited<ReturnType<typeof recordedSuite>> | undefined;
  const work = async (recording: Recording, request: SuiteRequest) => {
    suite = await recordedSuite(recording, request, caller);
    return suite.work();
  };
  const { exitCode } = await record(admission, work, host);
  if (suite === undefined) throw new Error(`run ${admission.request.run.id} could not be started`);
  return suite.result(exitCode);
}
