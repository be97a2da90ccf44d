import { harmless, isGitHubActions } from '../../base/say.js';
import type { Printer } from '../../stack/context.js';
import { describeProblem } from '../../stack/file/plan.js';
import { explainFault } from '../../stack/result.js';
import { indented } from '../../stack/wording.js';
import type { Display } from '../reports/display.js';
import { appendStepSummary, scenarioAnnotation } from '../reports/github.js';
import { closingSummary, oneLine, scenarioLine } from '../reports/narration.js';
import type { MergedSummary } from './merge.js';

/** For a run that started its shards itself. */
interface OwnShards {
  readonly declaredCount: number;
  /** Only one in the CLI's foreground has it, and speaks to GitHub Actions. */
  readonly display: Display | undefined;
}

/** Says what did not pass and why, and then the verdict. Those that passed have been shown by their own shards. */
export function narrateMerge(merged: MergedSummary, printer: Printer, own?: OwnShards): void {
  const { scenarios, shardFaults, environmentErrors, unparsed, warnings, verdict } = merged;
  // The files came from elsewhere, so their text has not passed this process's own care for a terminal.
  const print: Printer['print'] = (text, tone) => printer.print(harmless(text), tone);
  const ran = scenarios.slice(shardFaults.length);
  for (const warning of warnings) print(`warning: ${oneLine(warning)}`);
  for (const { name, problems } of unparsed) for (const problem of problems) print(describeProblem(name, problem));
  for (const fault of environmentErrors) {
    print(`ENV_ERROR ${explainFault(fault)}${indented(fault.output ?? '', `${fault.resource} | `)}`, 'ENV_ERROR');
  }
  for (const scenario of ran)
    if (scenario.verdict !== 'PASS') print(scenarioLine(scenario, own?.display?.explains), scenario.verdict);
  for (const { name, message, verdict: tone = 'INCONCLUSIVE' } of shardFaults)
    print(`${tone} ${oneLine(name)} ${message}`, tone);
  if (own) {
    for (const fault of scenarios.slice(0, shardFaults.length)) own.display?.annotate(fault);
    for (const scenario of ran) own.display?.ended(scenario);
    own.display?.decided(merged, (message) => print(`warning: ${message}`));
  } else if (isGitHubActions()) {
    // Each shard's own job has annotated its scenarios, at their lines.
    for (const fault of scenarios.slice(0, shardFaults.length)) {
      const annotation = scenarioAnnotation(fault, () => undefined);
      if (annotation) printer.print(annotation);
    }
    appendStepSummary(merged, (message) => print(`warning: ${message}`));
  }
  print(closingSummary({ ...merged, scenarios: ran }, own?.declaredCount ?? 0, shardFaults.length > 0), verdict);
}
