import type { RunRef } from '../store/root/layout.js';
import { commandLine, describeRun, sparedClause } from '../store/run/describe.js';
import type { RunKind } from '../store/run/kinds.js';
import type { RunStatus, RunSummary } from '../store/run/status.js';
import type { Alert } from '../store/streams/alerts.js';
import { logTail } from '../store/streams/logs.js';
import { lastObservation, leftOutNotice, type StoredObservation } from '../store/streams/observations.js';

export interface Notice {
  /** The same however often it is read. */
  readonly id: string;
  readonly type: 'observation' | 'service-lost' | 'run-ended';
  readonly runId: string;
  readonly name?: string;
  readonly kind: RunKind;
  /** `running` for an observation. For a lost service, `dead`, `looping` or `exited`. For an ending, the outcome, `crashed` or `not-started`. */
  readonly status: string;
  /** How many observations the run had made by then. */
  readonly eventCount: number;
  readonly summary: string;
  /** The observed lines, or the last lines of a lost service or of a run that is not a monitor. */
  readonly result: string;
  readonly ts: string;
  /** Of an ending or a lost service. Null for a crashed run. */
  readonly exitCode?: number | null;
  readonly observation?: StoredObservation;
  /** The one that was lost. */
  readonly service?: string;
}

const COMMAND_CHARACTERS = 80;
const RESULT_LINES = 20;
const RESULT_BYTES = 2048;

function subjectOf(run: RunSummary): string {
  const command = [...commandLine(run).slice(0, 2 * COMMAND_CHARACTERS + 1)];
  const shown = command.length > COMMAND_CHARACTERS ? [...command.slice(0, COMMAND_CHARACTERS), '…'] : command;
  return `${run.kind === 'command' ? 'run' : run.kind} ${run.name ?? `\`${shown.join('')}\``}`;
}

const identityOf = ({ runId, name, kind }: RunSummary): Pick<Notice, 'runId' | 'name' | 'kind'> => ({
  runId,
  name,
  kind,
});

export function observationNotification(run: RunSummary, observation: StoredObservation): Notice {
  const { ordinal, lineCount, leftOut, lines, ts } = observation;
  const seen = `${subjectOf(run)} observed ${lineCount} ${lineCount === 1 ? 'line' : 'lines'}`;
  return {
    id: `${run.runId}:${ordinal}`,
    type: 'observation',
    ...identityOf(run),
    status: 'running',
    eventCount: ordinal,
    summary: leftOut === 0 ? seen : `${seen}, with ${leftOutNotice(observation)}`,
    result: lines.map(({ text }) => text).join('\n'),
    ts,
    observation,
  };
}

export function lossNotification(run: RunSummary, alert: Alert): Notice {
  const { service, attempt, state, message, detail, lastOutput, exitCode, ts } = alert;
  return {
    ...{ id: `${run.runId}:${service}:${attempt}`, type: 'service-lost', ...identityOf(run) },
    ...{ status: state, eventCount: 0, summary: `service ${service} of ${subjectOf(run)} ${message}` },
    ...{ result: [detail, lastOutput.trimEnd()].filter(Boolean).join('\n'), ts, exitCode, service },
  };
}

/** Its reader has the output before `cursor` already. */
export function endingNotification(run: RunRef, status: RunStatus, cursor?: string): Notice {
  const { kind, outcome, stopReason } = status;
  const isMonitor = kind === 'monitor';
  return {
    id: `${run.id}:end`,
    type: 'run-ended',
    ...identityOf(status),
    status: outcome ?? (stopReason === 'not-started' ? stopReason : 'crashed'),
    eventCount: isMonitor ? (lastObservation(run)?.ordinal ?? 0) : 0,
    summary: `${subjectOf(status)} ${describeRun(status)}${sparedClause(status)}`,
    // A monitor's lines have been told already, or were filtered out. Its failure may need them all the same.
    result: isMonitor && outcome !== 'command_failed' ? '' : logTail(run, RESULT_LINES, RESULT_BYTES, cursor).trimEnd(),
    ts: status.finishedAt ?? new Date().toISOString(),
    exitCode: outcome === null ? null : status.exitCode,
  };
}
