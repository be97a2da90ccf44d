// One page with no script and nothing to fetch.

import { bytesInWords, durationInWords } from '../../base/wording.js';
import type { Verdict } from '../../lifecycle/outcome.js';
import { splitAtFirstError } from '../../output/text/first-error.js';
import { describeProblem, titleOf } from '../../stack/file/plan.js';
import { describePorts } from '../../stack/wording.js';
import type { AttemptResult, ResourceResult, ScenarioResult, StepResult, SuiteSummary } from '../result.js';
import { STYLE } from './html-style.js';
import { type Content, Markup, markup } from './markup.js';
import { timeline } from './timeline.js';
import { counted, describeTally, isFlaky, tally, wentWrong } from './wording.js';

const badge = (verdict: Verdict): Markup => markup`<span class="badge ${verdict}">${verdict}</span>`;
const block = (text: string | undefined): Content => !!text && markup`<pre><span>${text.trimEnd()}</span></pre>`;
const folded = (title: Content, content: Content): Markup =>
  markup`<details><summary class="row soft">${title}</summary>${content}</details>`;

/** Opens on the first error. With no script, that takes folding what comes before. Without one, it opens at its end. */
function failureBlock(text: string | undefined): Content {
  if (!text) return false;
  const split = splitAtFirstError(text);
  if (split === undefined) return markup`<pre class="end"><span>${text.trimEnd()}</span></pre>`;
  const { earlier, context, error, later } = split;
  return [
    earlier.length > 0 && folded(counted(earlier.length, 'earlier line'), block(earlier.join('\n'))),
    markup`<pre><span>${context.map((line) => `${line}\n`)}<mark>${error}</mark>${later.map((line) => `\n${line}`)}</span></pre>`,
  ];
}

const section = (id: string, title: string, content: Content): Markup =>
  markup`<section id="${id}"><h2>${title}</h2>${content}</section>\n`;

function header(summary: SuiteSummary): Markup {
  const { verdict, scenarios, cause } = summary;
  const shares = tally(scenarios).map(([tone, count]) => markup`<i class="${tone}" style="flex:${count}"></i>`);
  const facts: [string, Content][] = [
    ['Duration', durationInWords(summary.durationMs)],
    ['Started', `${summary.startedAt.slice(0, 19).replace('T', ' ')} UTC`],
    ['Run', markup`<code>${summary.id}</code>`],
  ];
  if (summary.unfinished) facts.unshift(['Unfinished', 'the run had not ended when this was written']);
  else facts.unshift(['Exit code', summary.exitCode]);
  if (cause) facts.unshift(['Cancelled', cause]);
  return markup`<header class="card ${verdict}"><div class="row">${badge(verdict)}<h1>${summary.name}</h1></div>
<div class="meter">${shares}</div><p>${counted(scenarios.length, 'scenario')}${scenarios.length > 0 && `: ${describeTally(scenarios)}`}</p>
<dl>${facts.map(([term, value]) => markup`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl></header>\n`;
}

function attemptDetail({ verdict, message, output }: AttemptResult, index: number, all: readonly unknown[]): Content {
  const shown = verdict === 'PASS' ? !!output && folded('Output', block(output)) : failureBlock(output);
  if (all.length === 1) return shown;
  const title = `Attempt ${index + 1} ${message ?? 'passed'}`;
  if (index === all.length - 1 || !output) return markup`<p class="why ${verdict}">${title}</p>${shown}`;
  return markup`<details><summary class="row why ${verdict}">${title}</summary>${shown}</details>`;
}

function step({ name, command, attempts }: StepResult): Markup {
  const verdict = attempts.at(-1)?.verdict;
  const mark = verdict === undefined ? '–' : verdict === 'PASS' ? '✓' : '✗';
  const time = verdict ? durationInWords(attempts.reduce((sum, { durationMs }) => sum + durationMs, 0)) : 'not run';
  const peak = attempts.reduce((most, { peakMemoryBytes }) => Math.max(most, peakMemoryBytes ?? 0), 0);
  return markup`<div class="step"><div class="row"><span class="mark ${verdict ?? 'skipped'}">${mark}</span>${name}
<code class="soft">${command}</code><span class="soft last">${peak > 0 && `peak ${bytesInWords(peak)} · `}${time}</span></div>${attempts.map(attemptDetail)}</div>`;
}

function scenarioHeading(scenario: ScenarioResult, showsFile: boolean): Markup {
  const retried = scenario.steps.some(({ attempts }) => attempts.length > 1);
  const tags = scenario.tags.map((tag) => markup`<span class="tag">${tag}</span>`);
  const time = scenario.startMs === undefined ? 'not run' : durationInWords(scenario.durationMs);
  return markup`${badge(scenario.verdict)}${isFlaky(scenario) && markup`<span class="badge flaky">flaky</span>`}<h3>${scenario.name}</h3>${showsFile && markup`<span class="soft">${scenario.file}</span>`}${tags}
<span class="soft last">${retried && 'retried · '}${time}</span>`;
}

function problem(verdict: Verdict, title: string, file: string, content: Content): Markup {
  return markup`<article class="card problem ${verdict}"><div class="row">${badge(verdict)}<h3>${title}</h3>
<span class="soft last">${file}</span></div>${content}</article>\n`;
}

function serviceTable(resources: readonly ResourceResult[]): Markup {
  const areSeveral = resources.some(({ environment }) => environment !== resources[0]?.environment);
  const rows = resources.map(({ name, kind, image, ports, environment, readyMs, failed, peakMemoryBytes }) => {
    const [tone, state] = failed
      ? ['ENV_ERROR', 'failed']
      : readyMs === undefined
        ? ['skipped', 'stopped early']
        : ['PASS', 'ready'];
    return markup`<tr><td>${name}</td><td class="mark ${tone}">${state}</td><td>${image ? markup`<code>${image}</code>` : kind}</td>
<td><code>${describePorts(ports)}</code></td><td>${peakMemoryBytes ? bytesInWords(peakMemoryBytes) : '–'}</td>${areSeveral && markup`<td>${environment}</td>`}</tr>\n`;
  });
  return markup`<div class="card list"><table><tr><th>Name</th><th>State</th><th>Runs as</th><th>Ports</th><th>Peak memory</th>${areSeveral && markup`<th>Environment</th>`}</tr>
${rows}</table></div>`;
}

function serviceLogs(resources: readonly ResourceResult[]): Content {
  const areSeveral = resources.some(({ environment }) => environment !== resources[0]?.environment);
  const logs = resources.flatMap(({ name, environment, output }) =>
    output ? folded(`The log of ${name}${areSeveral ? `, in environment ${environment}` : ''}`, block(output)) : [],
  );
  return logs.length > 0 && markup`<div class="card list">${logs}</div>`;
}

function scenarioEntry(scenario: ScenarioResult, showsFile: boolean): Markup {
  const { id, verdict, message, steps, serviceOutput = [] } = scenario;
  const heading = scenarioHeading(scenario, showsFile);
  const services = serviceOutput.map(
    ({ service, output }) =>
      markup`<div class="step service"><p class="soft">Meanwhile, ${titleOf(service)} printed</p>${failureBlock(output)}</div>`,
  );
  const body = [message !== undefined && markup`<p class="why">${message}</p>`, steps.map(step), services];
  return wentWrong(scenario)
    ? markup`<article id="${id}" class="card problem ${verdict}"><div class="row">${heading}</div>${body}</article>\n`
    : markup`<details id="${id}"><summary class="row">${heading}</summary>${body}</details>\n`;
}

export function renderHtml(summary: SuiteSummary): string {
  const { scenarios, resources, warnings } = summary;
  const showsFile = scenarios.some(({ file }) => file !== scenarios[0]?.file);
  const entry = (scenario: ScenarioResult): Markup => scenarioEntry(scenario, showsFile);

  const problems = [
    ...summary.environmentErrors.map(({ message, file, detail, output }) =>
      problem('ENV_ERROR', message, file, [failureBlock(detail), failureBlock(output)]),
    ),
    ...summary.unparsed.map(({ name, problems: faults }) => {
      const text = faults.map((fault) => describeProblem(name, fault)).join('\n');
      return problem('INCONCLUSIVE', 'The file did not parse', name, block(text));
    }),
    ...scenarios.filter(wentWrong).map(entry),
  ];
  const flaky = scenarios.filter(isFlaky).map(entry);
  const others = scenarios.filter((scenario) => !wentWrong(scenario) && !isFlaky(scenario)).map(entry);

  const sections = [
    problems.length > 0 && section('failures', 'What went wrong', problems),
    flaky.length > 0 && section('flaky', 'Passed only on a retry', markup`<div class="card list">${flaky}</div>`),
    warnings.length > 0 && section('warnings', 'Warnings', block(warnings.join('\n'))),
    timeline(summary),
    others.length > 0 &&
      section(
        'scenarios',
        others.length < scenarios.length ? 'Other scenarios' : 'Scenarios',
        markup`<div class="card list">${others}</div>`,
      ),
    resources.length > 0 && section('services', 'Services', [serviceTable(resources), serviceLogs(resources)]),
  ];
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${summary.verdict} · ${summary.name}</title><style>${new Markup(STYLE)}</style></head>
<body><main>${header(summary)}${sections}</main></body></html>\n`.source;
}
