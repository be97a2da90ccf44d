import { quote, Refusal } from '../base/errors.js';
import { SPREAD } from '../options/spread.js';
import { STEPS } from '../options/steps.js';
import { SCENARIOS, SUITE } from '../options/suite.js';
import { only } from '../options/table.js';
import type { Environment } from '../stack/environment.js';
import { describeProblem } from '../stack/file/plan.js';
import { explainFault, type Resource } from '../stack/result.js';
import { indented } from '../stack/wording.js';
import { hostSuite, type SuiteOptions } from './library.js';
import type { SuiteSource } from './prepare.js';
import { makeUpRequest } from './request.js';
import type { SuiteResult } from './result.js';
import { SuiteError } from './result.js';
import type { Caller, SuiteRun } from './suite-run.js';

const FOR_SCENARIOS = { ...SCENARIOS, ...STEPS, ...SPREAD, ...only(SUITE, 'keepEnvironment', 'passWithNoScenarios') };
export type UpOptions = Omit<SuiteOptions, keyof typeof FOR_SCENARIOS>;

export interface LiveEnvironment extends AsyncDisposable {
  readonly id: string;
  readonly resources: readonly Resource[];
  /** Host ports on 127.0.0.1, as `ports.api.http`. */
  readonly ports: Readonly<Record<string, Readonly<Record<string, number>>>>;
  /** The value of `secret:generate/NAME`. */
  secret(name: string): string;
  /** Tears it down, once. The verdict is `ENV_ERROR` if a service died meanwhile. */
  stop(): Promise<SuiteResult>;
}

function whyNotUp({ environmentErrors, unparsed, cause, lastLines = '' }: SuiteResult): string {
  const reasons = [
    ...environmentErrors.map(explainFault),
    ...unparsed.flatMap(({ path, problems }) => problems.map((problem) => describeProblem(path, problem))),
  ];
  return `the environment did not come up: ${reasons.join('\n') || (cause ?? 'no suite file was found')}${indented(lastLines)}`;
}

/** Brings up the one file's services, and holds them until the run is released. */
const holding =
  (onHeld: (environment: Environment) => void): Caller['activity'] =>
  ({ request, halt }, stack) => ({
    scenarios: [],
    isComplete: false,
    logsProgress: true,
    async run(released) {
      const [file] = request.files;
      if (file === undefined || halt.aborted) return;
      const environment = await stack.bringUp(file);
      if (environment.signal.aborted) return;
      onHeld(environment);
      await released;
    },
  });

export async function bringUp(source: SuiteSource, options: UpOptions): Promise<LiveEnvironment> {
  const misplaced = Object.keys(FOR_SCENARIOS).find((name) => name in Object(options));
  if (misplaced) throw new Refusal(`${misplaced} is an option of runSuite(): up() runs no scenario`);
  let run!: SuiteRun;
  let done!: Promise<SuiteResult>;
  const environment = await new Promise<Environment>((onHeld, reject) => {
    const onStart = (_stop: unknown, started: SuiteRun): void => {
      run = started;
    };
    done = hostSuite(source, options, { activity: holding(onHeld), onStart }, makeUpRequest);
    done.then((result) => reject(new SuiteError(whyNotUp(result), result)), reject);
  });
  const resources = environment.topology ?? [];
  const stop = (): Promise<SuiteResult> => {
    run.release('finished');
    return done;
  };
  return {
    id: run.context.host.id,
    resources,
    ports: Object.fromEntries(resources.map(({ name, ports }) => [name, ports])),
    secret(name) {
      const value = run.context.secretValues.get(environment.file, { kind: 'secret', source: 'generate', name });
      if (value === undefined) throw new Refusal(`no service refers to a generated secret named ${quote(name)}`);
      return value;
    },
    stop,
    async [Symbol.asyncDispose]() {
      const { teardown, warnings } = await stop();
      // With no result to look at, a leak would otherwise go unseen.
      if (teardown === 'pending')
        throw new SuiteError(`the environment is not proven gone: ${warnings.join('; ')}`, await done);
    },
  };
}
