// GitHub Actions: its workflow commands, which are lines of a job's output, and its step summary.
import { appendFileSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { withoutWorkflowCommands } from '../../base/say.js';
import { durationInWords } from '../../base/wording.js';
import { errorExcerpt } from '../../output/text/first-error.js';
import { describeProblem } from '../../stack/file/plan.js';
import type { ScenarioResult, SuiteSummary } from '../result.js';
import { type Content, type Markup, markup } from './markup.js';
import { oneLine } from './narration.js';
import { describeTally, isFlaky, lastStep, wentWrong } from './wording.js';

const EXCERPT_LINES = 15;
/** GitHub cuts a longer message. */
const MAX_MESSAGE = 4000;
/** GitHub drops a step's whole summary above 1 MiB, and the step may add to it too. */
const MAX_SUMMARY_BYTES = 256 * 1024;

const escapeMessage = (text: string): string => text.replace(/[%\r\n]/g, encodeURIComponent);
const escapeProperty = (text: string): string => text.replace(/[%\r\n:,]/g, encodeURIComponent);

/** The runner copies a message to the log, whose viewer gives a meaning to `##[` too. */
function command(name: string, message = '', properties: Record<string, string | number | undefined> = {}): string {
  const list = Object.entries(properties).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${escapeProperty(withoutWorkflowCommands(String(value)))}`,
  );
  return `::${name}${list.length > 0 ? ` ${list.join(',')}` : ''}::${escapeMessage(withoutWorkflowCommands(message).slice(0, MAX_MESSAGE))}`;
}

export const beginGroup = (title: string): string => command('group', oneLine(title));
export const END_GROUP = command('endgroup');

/** The runner takes a line for a command by its start, so a label before it would undo it. */
export const isCommand = (line: string): boolean => /^\s*::\S.*::/.test(line);
export const isGroupCommand = (line: string): boolean => /^\s*::(?:end)?group::/i.test(line);

/** Gives the path of a suite file within the repository, from its name. */
export type PathOf = (file: string) => string | undefined;

function explanation(scenario: ScenarioResult): string {
  const output = lastStep(scenario)?.attempts.at(-1)?.output ?? '';
  const services = (scenario.serviceOutput ?? []).map(
    ({ service, output: text }) => `${service} printed:\n${errorExcerpt(text, EXCERPT_LINES)}`,
  );
  return [errorExcerpt(output, EXCERPT_LINES), ...services].filter(Boolean).join('\n\n');
}

/** For a scenario that failed, was inconclusive or was flaky. One that lost its environment has that error's. */
export function scenarioAnnotation(scenario: ScenarioResult, pathOf: PathOf): string | undefined {
  const { name, verdict, message } = scenario;
  const file = pathOf(scenario.file);
  if (isFlaky(scenario)) {
    const { line } = scenario.steps.find(({ attempts }) => attempts.length > 1) ?? scenario;
    return command('warning', 'It passed only on a retry.', { file, line, title: `Flaky: ${oneLine(name)}` });
  }
  if (verdict === 'PASS' || verdict === 'ENV_ERROR') return undefined;
  const { line } = lastStep(scenario) ?? scenario;
  const text = `${message}\n${explanation(scenario)}`.trimEnd();
  return command('error', text, { file, line, title: `${verdict}: ${oneLine(name)}` });
}

const faultText = ({ detail = '', output = '' }: SuiteSummary['environmentErrors'][number]): string =>
  [detail, output]
    .map((text) => errorExcerpt(text, EXCERPT_LINES))
    .filter(Boolean)
    .join('\n');

/** For what is no scenario's own: environment errors, and files that did not parse. */
export function runAnnotations({ environmentErrors, unparsed }: SuiteSummary, pathOf: PathOf): string[] {
  const faults = environmentErrors.map((fault) => {
    const text = `${fault.message}\n${faultText(fault)}`.trimEnd();
    return command('error', text, { file: pathOf(fault.file), line: fault.line, title: 'ENV_ERROR' });
  });
  const problems = unparsed.flatMap(({ name, problems: found }) =>
    found.map(({ line, column, message }) =>
      command('error', message, { file: pathOf(name), line, col: column, title: 'The file did not parse' }),
    ),
  );
  return [...faults, ...problems];
}

/** Markdown leaves a block of HTML alone up to its first blank line, so on one line no text can become Markdown. */
const htmlBlock = ({ source }: Markup): string => `${source.replace(/\r?\n|\r/g, '&#10;')}\n\n`;

const entry = (mark: string, title: string, why: Content, text: string): Markup =>
  markup`<details open><summary><b>${mark}</b> <code>${oneLine(title)}</code></summary>${why && markup`<p><code>${why}</code></p>`}${text && markup`<pre>${text}</pre>`}</details>`;

/** The verdict, and each thing that went wrong for as long as there is room. */
function stepSummary(summary: SuiteSummary): string {
  const { name, verdict, scenarios, durationMs } = summary;
  const entries = [
    ...summary.environmentErrors.map((fault) => entry('ENV_ERROR', fault.file, fault.message, faultText(fault))),
    ...summary.unparsed.map(({ name: file, problems }) => {
      const text = problems.map((problem) => describeProblem(file, problem)).join('\n');
      return entry('INCONCLUSIVE', file, 'the file did not parse', text);
    }),
    ...scenarios.filter(wentWrong).map((one) => entry(one.verdict, one.name, one.message, explanation(one))),
    ...scenarios.filter(isFlaky).map((one) => markup`<p><b>flaky</b> <code>${oneLine(one.name)}</code></p>`),
  ].map(htmlBlock);
  const tally = `${describeTally(scenarios)} (${durationInWords(durationMs)})`;
  const heading = htmlBlock(markup`<h3>${verdict}: <code>${name}</code></h3><p>${tally}</p>`);
  let bytes = 0;
  const fitting = entries.filter((one) => {
    bytes += Buffer.byteLength(one);
    return bytes <= MAX_SUMMARY_BYTES;
  });
  const more = entries.length - fitting.length;
  return `\n${heading}${fitting.join('')}${more > 0 ? `And ${more} more, in the reports.\n\n` : ''}`;
}

export function appendStepSummary(summary: SuiteSummary, warn: (message: string) => void): void {
  const path = process.env.GITHUB_STEP_SUMMARY;
  try {
    if (path) appendFileSync(path, stepSummary(summary));
  } catch (error) {
    warn(`the step summary could not be written: ${messageOf(error)}`);
  }
}
