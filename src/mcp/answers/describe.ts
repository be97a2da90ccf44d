// A run's status in the words and fields of a result.

import { cleanText, describeLongLines } from '../../api/internal/logs.js';
import { hasEnded, idOf, mintedSecond } from '../../api/internal/status.js';
import { commandLine, describeRun, treeLines } from '../../api/internal/wording.js';
import type { RunStatus, RunSummary } from '../../api/recorded.js';
import type { Resource } from '../../api/suites.js';
import type { Workspace } from '../workspace.js';
import { cut, fitting } from './budget.js';

const COMMAND_CHARACTERS = 160;
const MESSAGE_CHARACTERS = 300;
const LIST_BYTES = 900;
const SHORT_ID_CHARACTERS = 8;

export const oneLine = (text: string, length = MESSAGE_CHARACTERS): string =>
  cut(cleanText(text).replace(/\s+/g, ' ').trim(), length);

export function briefCommand(run: RunSummary, length = COMMAND_CHARACTERS): string {
  // A single word is shell text, or a program, and reads best as it was given.
  return oneLine(run.command?.length === 1 ? String(run.command[0]) : commandLine(run), length);
}

/** The end of a minted id, which every tool takes for the whole. A service keeps its name. */
export function shortId(id: string): string {
  const [run = '', ...service] = id.split('/');
  return [mintedSecond(run) ? run.slice(-SHORT_ID_CHARACTERS) : run, ...service].join('/');
}

const shortIdOf = ({ runId: id, service }: RunSummary): string => shortId(idOf({ id, service: service?.name }));

/** What a hint calls a run. A name passes on when its run ends, and one from the CLI may be another project's. */
export const handleOf = (run: RunSummary): string =>
  run.name && run.tenancy && !run.service && !hasEnded(run) ? run.name : shortIdOf(run);

const labelOf = (run: RunSummary): string =>
  run.name && !run.service ? `${shortIdOf(run)} (${run.name})` : shortIdOf(run);

export function rowOf(run: RunSummary): string {
  const result = run.exitCode === null ? '' : ` ${run.verdict ?? 'no verdict'}, exit code ${run.exitCode}`;
  return `${labelOf(run)} ${run.state}${result}: ${briefCommand(run)}`;
}

/** The fields that every result has, without those that do not apply yet. */
export function briefStatus(run: RunSummary): Record<string, unknown> {
  const { kind, name, state, outcome, verdict, exitCode, cause, stopReason, service } = run;
  // A model passes this id on, and with the stack's own it would cancel every service.
  const runId = idOf({ id: run.runId, service: service?.name });
  const fields = { runId, kind, name, state, outcome, verdict, exitCode, cause, stopReason };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));
}

function listOf(items: readonly string[]): string {
  const shown = fitting(items, LIST_BYTES);
  return [...shown, ...(shown.length < items.length ? [`and ${items.length - shown.length} more`] : [])].join('; ');
}

export const describeService = ({ name, ports }: Resource): string =>
  [name, ...Object.entries(ports).map(([role, port]) => `${role}=127.0.0.1:${port}`)].join(' ');

function suiteSentences(run: RunStatus): string[] {
  const { summary, notPassed = [] } = run.report ?? {};
  const wrong = notPassed.map(({ name, verdict, message = '' }) => oneLine(`${name}: ${verdict} ${message}`));
  const services = listOf((run.resources ?? []).map(describeService));
  return [
    summary ? `Scenarios: ${summary}.` : '',
    wrong.length > 0 ? `Not passed: ${listOf(wrong)}.` : '',
    run.state === 'kept' ? `Kept until ${run.keptUntil} or cancel_run: ${services || 'no services'}.` : '',
  ];
}

export const asSentence = (clause: string): string => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;

function treeSentences({ tree, outcome, finishedAt, teardown, limits }: RunStatus): string[] {
  const clauses = treeLines(tree ?? {}, outcome !== 'cancelled' && !limits?.passed, 'running');
  return [...clauses.map(asSentence), finishedAt && teardown === 'pending' ? 'Its tree is not proven gone.' : ''];
}

/** A verdict and an exit code that only repeat how the command exited. */
const REPEATED_EXIT = /^(exited with code (\d+)) \((?:PASS|FAIL), exit code \2\)/;

/** How a run stands, with whatever its caller would not guess. */
export function headline(run: RunStatus): string {
  const errors = (run.report?.errors ?? []).map(({ message }) => oneLine(message));
  return [
    `Run ${labelOf(run)} ${oneLine(describeRun(run).replace(REPEATED_EXIT, '$1'), 2 * MESSAGE_CHARACTERS)}.`,
    ...suiteSentences(run),
    ...treeSentences(run),
    run.monitor?.longLines ? `${describeLongLines(run.monitor.longLines)}.` : '',
    errors.length > 0 ? `Errors: ${listOf(errors)}.` : '',
    run.unwritten.length > 0 ? `Could not be written: ${listOf(run.unwritten)}.` : '',
  ]
    .filter(Boolean)
    .join(' ');
}

export function listedStatus(run: RunSummary, workspace: Workspace, labelBytes = LIST_BYTES): Record<string, unknown> {
  const { createdAt, cwd, request } = run;
  const all = Object.entries(request.labels);
  const shown = fitting(all, labelBytes);
  const labels = shown.length > 0 ? Object.fromEntries(shown) : undefined;
  const labelsLeftOut = all.length - shown.length || undefined;
  return {
    ...briefStatus(run),
    command: briefCommand(run),
    cwd: cwd && workspace.relative(cwd),
    createdAt,
    labels,
    labelsLeftOut,
  };
}

/** The manifest's own values, null where it has none yet. */
export function fullStatus(
  status: RunStatus,
  workspace: Workspace,
  labelBytes = Number.POSITIVE_INFINITY,
): Record<string, unknown> {
  const { outcome, verdict, exitCode, cause, stopReason, phase, finishedAt, receipt, termination } = status;
  const { stopRequested, teardown, usage, limits, keptUntil, scenarioCount } = status;
  return {
    ...listedStatus(status, workspace, labelBytes),
    ...{ outcome, verdict, exitCode, cause, stopReason, phase, finishedAt, receipt, termination },
    ...{ stopRequested, teardown, usage, limits, keptUntil, scenarioCount },
    command: briefCommand(status, 5 * COMMAND_CHARACTERS),
  };
}
