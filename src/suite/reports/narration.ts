// What a suite says as it goes.

import { durationInWords } from '../../base/wording.js';
import { indented } from '../../stack/wording.js';
import type { ScenarioResult, SuiteSummary } from '../result.js';
import { counted, describeTally, isFlaky, lastStep, wentWrong } from './wording.js';

const LISTED_SCENARIOS = 20;

/** Puts a name on one line, so that no part of it can pass for a line of the summary. */
export const oneLine = (name: string): string => name.replace(/\s+/g, ' ').trim();

/** Whose output follows the line of a scenario that did not pass. */
export interface Explains {
  readonly step: boolean;
  readonly services: boolean;
}

export function scenarioLine(scenario: ScenarioResult, explains: Explains = { step: true, services: true }): string {
  const { name, verdict, durationMs, message, steps, serviceOutput = [] } = scenario;
  const retries = steps.reduce((sum, { attempts }) => sum + Math.max(0, attempts.length - 1), 0);
  const line = `${verdict} ${oneLine(name)} (${durationInWords(durationMs)}${retries > 0 ? `, ${retries} retried` : ''})`;
  if (verdict === 'PASS') return line;
  const step = lastStep(scenario);
  const attempt = step?.attempts.at(-1);
  // Why a command could not be started is kept as its output, and so was never shown live.
  const hasRun = attempt?.termination.kind === 'exited' || attempt?.termination.kind === 'signaled';
  const showsStep = attempt !== undefined && attempt.verdict !== 'PASS' && (explains.step || !hasRun);
  const own = showsStep ? indented(`$ ${step?.command}`) + indented(attempt.output ?? '', '| ') : '';
  const services = explains.services
    ? serviceOutput.map(({ service, output }) => indented(output, `${service} | `))
    : [];
  return `${line}: ${message}${own}${services.join('')}`;
}

export function closingSummary(summary: SuiteSummary, declaredCount: number, lacksShards = false): string {
  const { verdict, scenarios, unparsed, durationMs, cause } = summary;
  const parts = [describeTally(scenarios)];
  if (scenarios.length === 0 && lacksShards) parts[0] = 'no scenario has a result';
  else if (scenarios.length === 0 && declaredCount > 0) parts[0] += ` of the ${declaredCount} declared`;
  if (unparsed.length > 0) parts.push(`${counted(unparsed.length, 'file')} did not parse`);
  if (cause !== undefined) parts.push(cause === 'deadline_exceeded' ? 'the run timed out' : 'the run was cancelled');
  // Those that did not pass at once are listed again, since their own lines may have scrolled away.
  const wrong = scenarios.length > 1 ? [...scenarios.filter(wentWrong), ...scenarios.filter(isFlaky)] : [];
  const list = wrong
    .slice(0, LISTED_SCENARIOS)
    .map((one) => `\n  ${isFlaky(one) ? 'flaky' : one.verdict} ${oneLine(one.name)}`);
  if (wrong.length > list.length) list.push(`\n  and ${wrong.length - list.length} more`);
  return `${verdict}: ${parts.join('; ')} (${durationInWords(durationMs)})${list.join('')}`;
}
