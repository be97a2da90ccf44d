// Only the elements and attributes of Jenkins's junit-10.xsd, which the other CI systems also read.
import type { Verdict } from '../../lifecycle/outcome.js';
import { describeProblem, titleOf } from '../../stack/file/plan.js';
import { explainFault } from '../../stack/result.js';
import { headAndTail } from '../../stack/wording.js';
import type { ScenarioResult, SuiteSummary } from '../result.js';
import { type Markup, markup } from './markup.js';
import { groupBy } from './wording.js';

interface TestCase {
  readonly file: string;
  readonly name: string;
  readonly verdict: Verdict;
  readonly durationMs?: number;
  readonly message?: string;
  readonly text?: string;
}

/** libxml2 refuses a text of over 10 MB. */
const MAX_TEXT = 1024 * 1024;
const MAX_REPEATED_TEXT = 4096;
/** GitLab refuses a report of over 30 MB. */
const MAX_REPORT_BYTES = 25_000_000;

/** To Jenkins, what follows the last dot is the class, and the rest a package. */
const classOf = (file: string): string =>
  file.replace(/(?<=.)(?:\.runhold)?\.(?:ya?ml|json)$/i, '').replaceAll('.', '_');

const seconds = (milliseconds = 0): string => (milliseconds / 1000).toFixed(3);

function attemptsOf({ steps }: ScenarioResult, havePassed: boolean): string[] {
  return steps.flatMap(({ name, command, attempts }) =>
    attempts.flatMap(({ verdict, message = 'passed', output = '' }, index) => {
      const isShown = havePassed ? verdict === 'PASS' && output !== '' : verdict !== 'PASS';
      return isShown ? `${name}, attempt ${index + 1}: ${message}\n$ ${command}\n${output}` : [];
    }),
  );
}

/** What failed comes first. CI systems show this text, and few show a case's `system-out` beside it. */
function textOf(scenario: ScenarioResult): string {
  const services = (scenario.serviceOutput ?? []).map(
    ({ service, output }) => `${titleOf(service)} printed meanwhile:\n${output}`,
  );
  return [...attemptsOf(scenario, false), ...services, ...attemptsOf(scenario, true)].join('\n');
}

function casesOf(summary: SuiteSummary): TestCase[] {
  const faults = new Map(
    summary.environmentErrors.map((fault) => [fault.environment, [explainFault(fault), fault.output ?? ''].join('\n')]),
  );
  const cases = summary.scenarios.map((scenario): TestCase => {
    const { verdict, startMs, environment = 0 } = scenario;
    // One that never began has nothing of its own to show.
    const fault = verdict === 'ENV_ERROR' && startMs === undefined ? faults.get(environment) : undefined;
    return { ...scenario, text: fault === undefined ? textOf(scenario) : headAndTail(fault, MAX_REPEATED_TEXT) };
  });
  for (const { environment, file, message } of summary.environmentErrors) {
    const text = faults.get(environment)?.trimEnd();
    cases.push({ file, name: `environment ${environment}`, verdict: 'ENV_ERROR', message, text });
  }
  for (const { name, problems } of summary.unparsed) {
    const text = problems.map((problem) => describeProblem(name, problem)).join('\n');
    cases.push({ file: name, name, verdict: 'INCONCLUSIVE', message: 'the file did not parse', text });
  }
  // This happens, for one, when the run is cancelled during its last reset.
  if (summary.verdict !== 'PASS' && cases.every(({ verdict }) => verdict === 'PASS')) {
    cases.push({ file: summary.name, name: 'run', verdict: summary.verdict, message: 'the run did not finish' });
  }
  return cases;
}

/** An inconclusive scenario is an error: CI systems show a skipped one as green. */
function body({ verdict, message, text }: TestCase): Markup | false {
  if (verdict === 'PASS') return !!text && markup`<system-out>${text}</system-out>`;
  const element = verdict === 'FAIL' ? 'failure' : 'error';
  return markup`<${element} type="${verdict}" message="${message}">${text}</${element}>`;
}

function totals(cases: readonly TestCase[]): Markup {
  const failures = cases.filter(({ verdict }) => verdict === 'FAIL').length;
  const errors = cases.filter(({ verdict }) => verdict !== 'PASS').length - failures;
  return markup`tests="${cases.length}" failures="${failures}" errors="${errors}"`;
}

const testCase = (one: TestCase): Markup =>
  markup`    <testcase name="${one.name}" classname="${classOf(one.file)}" time="${seconds(one.durationMs)}">${body(one)}</testcase>\n`;

function render(summary: SuiteSummary, cases: readonly TestCase[]): string {
  const suites = [...groupBy(cases, ({ file }) => file)].map(([file, group], index) => {
    const time = seconds(group.reduce((sum, { durationMs = 0 }) => sum + durationMs, 0));
    // The schema has no place for them on the whole run.
    const warnings = index === 0 && summary.warnings.map((warning) => `warning: ${warning}\n`).join('');
    return markup`  <testsuite name="${file}" ${totals(group)} skipped="0" time="${time}" timestamp="${summary.startedAt.slice(0, 19)}">
    <properties><property name="runhold.runId" value="${summary.id}"/></properties>
${group.map(testCase)}${!!warnings && markup`    <system-err>${headAndTail(warnings, MAX_TEXT)}</system-err>\n`}  </testsuite>\n`;
  });
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="${summary.name}" ${totals(cases)} time="${seconds(summary.durationMs)}">
${suites}</testsuites>\n`.source;
}

/** Every case is kept. When the report would be too large, the longest texts give way first. */
export function renderJunit(summary: SuiteSummary): string {
  const cases = casesOf(summary);
  let most = Math.min(
    MAX_TEXT,
    cases.reduce((longest, { text = '' }) => Math.max(longest, text.length), 0),
  );
  for (;;) {
    const report = render(
      summary,
      cases.map((one) => ({ ...one, text: one.text && headAndTail(one.text, most) })),
    );
    const excess = Buffer.byteLength(report) / MAX_REPORT_BYTES;
    if (excess <= 1 || most === 0) return report;
    // Escaping makes a text's size in the report unknown until it is rendered.
    most = Math.floor((most * 0.9) / excess);
  }
}
