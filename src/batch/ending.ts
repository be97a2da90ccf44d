// A batch's verdict, and the same in the terms of every recorded run.
import { EXIT } from '../lifecycle/exit-code.js';
import type { Stop } from '../lifecycle/stop-reason.js';
import { hostSignals } from '../os/host/signals.js';
import { type Ending, endingByCause } from '../recorded/supervisor/ending.js';
import type { NamedProcess } from '../run/report.js';
import type { StackContext } from '../stack/context.js';
import { describeCounts } from '../store/run/batch-fields.js';
import type { BatchResult } from './result.js';
import type { Tally } from './tally.js';

const ENDINGS = {
  PASS: { outcome: 'succeeded', exitCode: EXIT.success },
  FAIL: { outcome: 'command_failed', exitCode: EXIT.scenarioFailed },
  INCONCLUSIVE: { outcome: 'execution_failed', exitCode: EXIT.inconclusive },
} as const;

/** PASS needs the whole input, and a pass for every item of it. */
export function conclude(
  context: StackContext,
  tally: Tally,
  requested: Stop | undefined,
  spared: readonly NamedProcess[],
): [BatchResult, Ending<'batch'>] {
  const { teardownFailed, warnings, host } = context;
  const { notPassed } = tally;
  const jobs = tally.counts();
  const errors = teardownFailed ? [...tally.errors, ...warnings] : [...tally.errors];
  const hasPassed = jobs.passed === jobs.total && errors.length === 0;
  // As for a command, work that had ended by itself keeps its result, unless a signal may be what ended it.
  const hasEndedByItself = jobs.passed + jobs.failed === jobs.total && errors.length === 0 && !tally.wasCutShort;
  const stop = hasEndedByItself && !hostSignals.stopped ? undefined : requested;
  const verdict = stop ? 'INCONCLUSIVE' : jobs.failed > tally.stopped ? 'FAIL' : hasPassed ? 'PASS' : 'INCONCLUSIVE';
  const { outcome, exitCode } = stop ? endingByCause(stop.cause) : ENDINGS[verdict];
  const hasSpared = spared.length > 0;
  return [
    { id: host.id, verdict, exitCode, cause: stop?.cause, jobs, notPassed, errors },
    {
      ...{ outcome, verdict, exitCode, cause: stop?.cause ?? null, stopReason: stop?.reason ?? 'finished' },
      teardown: teardownFailed ? 'pending' : hasSpared ? 'released' : 'confirmed',
      tree: hasSpared ? { boundary: null, empty: !teardownFailed, stopped: [], spared, survivors: [] } : null,
      usage: { wallMs: context.elapsedMs(), cpuMs: null, peakMemoryBytes: null },
      report: {
        summary: describeCounts(jobs),
        notPassed,
        errors: errors.map((message) => ({ stage: 'batch', message })),
      },
      manifest: { jobs },
      event: { jobs },
    },
  ];
}
