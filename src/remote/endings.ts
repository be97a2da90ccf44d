// How a host's word, or the lack of one, becomes the ending of the run here.
import { codeOf, messageOf } from '../base/errors.js';
import { EXIT } from '../lifecycle/exit-code.js';
import { verdictOf } from '../lifecycle/outcome.js';
import type { Stop } from '../lifecycle/stop-reason.js';
import { type Ending, endingByCause } from '../recorded/supervisor/ending.js';
import type { RunFault } from '../run/report.js';
import type { StoredReport } from '../store/run/kinds.js';
import type { RunStatus } from '../store/run/status.js';

type CommandEnding = Ending<'command'>;

/** The work may have run, and nobody will ever know how it ended. */
export const hostLost = (): Ending<never> => ({
  outcome: null,
  verdict: null,
  exitCode: EXIT.inconclusive,
  stopReason: 'host-lost',
  teardown: 'confirmed',
});

/** For work that is known never to have started: it was stopped first, or else this error kept it from starting. */
export function neverStarted(id: string, stop: Stop | undefined, error: unknown, wallMs: number): CommandEnding {
  const code = codeOf(error);
  const isRefusal = !stop && (code === 'bad_option' || code === 'unavailable');
  const fault: RunFault = isRefusal
    ? { stage: 'options', code, message: messageOf(error) }
    : { stage: 'launch', message: messageOf(error) };
  const rejected = {
    outcome: 'rejected',
    cause: null,
    verdict: verdictOf('rejected'),
    exitCode: EXIT.refused,
  } as const;
  const result = isRefusal ? rejected : endingByCause(stop?.cause ?? null);
  const facts = {
    stopReason: stop?.reason ?? 'start-failed',
    termination: { kind: 'not_started' },
    tree: { boundary: null, empty: true, stopped: [], spared: [], survivors: [] },
    usage: { wallMs, cpuMs: null, peakMemoryBytes: null },
  } as const;
  const report: StoredReport = {
    id,
    outcome: result.outcome ?? 'execution_failed',
    cause: stop?.cause,
    exitCode: result.exitCode,
    ...facts,
    stdout: { bytesSeen: 0 },
    stderr: { bytesSeen: 0 },
    witnesses: [],
    errors: stop ? [] : [fault],
  };
  return { ...result, ...facts, teardown: 'confirmed', report };
}

/** The same ending with another result, in its report too. */
function amended(ending: CommandEnding, result: Partial<CommandEnding>, faults: RunFault[] = []): CommandEnding {
  const changed = { ...ending, ...result };
  const { report, outcome, cause, exitCode, stopReason } = changed;
  if (!report || !outcome) return changed;
  const errors = [...report.errors, ...faults];
  return { ...changed, report: { ...report, outcome, cause: cause ?? undefined, exitCode, stopReason, errors } };
}

/** `status` has a verdict. The host hears every stop as a cancel, so the true cause is put back here. */
export function hostsEnding(status: RunStatus<'command'>, stop: Stop | undefined): CommandEnding {
  const { outcome, cause, verdict, termination, exitCode, stopReason, tree, usage, limits, teardown, report } = status;
  const ending: CommandEnding = {
    ...{ outcome, cause, verdict, tree, usage, limits, teardown },
    // The manifest's leaves out why a launch failed.
    termination: report?.termination ?? termination,
    exitCode: exitCode ?? EXIT.inconclusive,
    stopReason: stopReason ?? 'finished',
    report: report ?? undefined,
  };
  if (!stop || cause !== 'user_request') return ending;
  return amended(ending, { ...endingByCause(stop.cause), stopReason: stop.reason });
}

/** A run whose input or files did not get through is no success, whatever its command made of that. */
export function withFault(ending: CommandEnding, fault: RunFault, overridesCancel = false): CommandEnding {
  const keeps = ending.outcome === 'cancelled' && !overridesCancel;
  return amended(ending, keeps ? {} : { ...endingByCause(null), stopReason: 'internal-error' }, [fault]);
}
