import { describeProcesses } from '../../run/describe.js';
import { runTask } from '../../stack/task.js';
import type { SuiteContext } from '../context.js';
import { oneLine, scenarioLine } from '../reports/narration.js';
import type { ScenarioHooks } from './scenario.js';

/** Runs the steps of a suite's scenarios, and tells the printer and the display of them. */
export function scenarioHooks(context: SuiteContext): ScenarioHooks {
  const { display, host } = context;
  return {
    began(result) {
      display?.began(result);
      host.printer.print(`START ${oneLine(result.name)}`);
    },
    runStep: (runner, command, options, { scenario, step, onOutput }) =>
      runTask(context, runner, command, options, context.outputLimit, {
        shown: display?.attempt(scenario, step),
        onOutput,
      }),
    attempted({ cause, limits, tree, stopReason }, title) {
      if (cause !== undefined || limits?.passed || stopReason === 'leftovers' || tree.stopped.length === 0) return;
      context.warn(`${title}: stopped ${describeProcesses(tree.stopped, 'leftover')}`);
    },
    ended(result, lostService) {
      display?.ended(result);
      // A service that was lost has just had its output shown, with the error.
      const serviceOutput = result.serviceOutput?.filter(({ service }) => service !== lostService);
      const line = scenarioLine({ ...result, serviceOutput }, display?.explains);
      host.printer.print(line, result.verdict);
    },
  };
}
