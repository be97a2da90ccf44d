import { settlesWithin } from '../base/budget.js';
import { messageOf } from '../base/errors.js';
import { DEFAULT_GRACE_MS } from '../options/command.js';
import { findSecrets } from '../output/scrub/secrets.js';
import type { StackContext } from './context.js';
import { Environment } from './environment.js';
import type { EnvironmentPlan, FilePlan } from './file/plan.js';
import { expand } from './file/references.js';
import type { EnvironmentFault } from './result.js';
import { envsOf } from './secret-values.js';

/** All services of one run: it brings up their environments, and at the end removes whatever is left of them. */
export class Stack {
  /** Those that are not torn down yet. */
  readonly environments = new Set<Environment>();
  readonly #context: StackContext;
  /** By the file's name. */
  readonly #unresolved = new Map<string, EnvironmentFault>();

  constructor(context: StackContext) {
    this.#context = context;
  }

  /** Call it before anything is started or printed. A file that lacks a secret fails when it is brought up. */
  async resolveSecrets(files: readonly FilePlan[]): Promise<EnvironmentFault[]> {
    const { settings, host, secretValues, variables } = this.#context;
    const { notSecret, secretVariables, cwd } = settings;
    for (const file of files) {
      const detail = (await secretValues.resolve(file)).join('\n');
      if (detail) this.#unresolved.set(file.name, { message: 'a secret could not be resolved', detail });
      // A value that only looks like a secret is treated as in any recorded run.
      for (const [name, text] of envsOf(file).flatMap((env) => Object.entries(env))) {
        const value = text === null ? undefined : expand(text, () => undefined);
        for (const guess of findSecrets({ [name]: value }, { notSecret }, file.directory)) host.secrets.add(guess);
      }
    }
    const secretEnv = secretVariables.filter((name) => Object.hasOwn(variables, name));
    const inherited = findSecrets(variables, { secretEnv, notSecret }, cwd);
    for (const secret of [...secretValues.all(), ...inherited]) host.secrets.add(secret);
    return files.flatMap((file) => this.#unresolved.get(file.name) ?? []);
  }

  /** An environment in which nothing has been started. */
  open(plan: EnvironmentPlan, number = 1): Environment {
    const environment = new Environment(this.#context, plan, number);
    this.environments.add(environment);
    return environment;
  }

  /** Resolves when every service is ready, one has failed, or the run is halted. */
  async bringUp(plan: EnvironmentPlan, number = 1): Promise<Environment> {
    const environment = this.open(plan, number);
    const fault = this.#unresolved.get(plan.name);
    if (fault) environment.fail(fault);
    else await environment.bringUp();
    if (environment.topology?.length) {
      const resources = [...this.environments].flatMap(({ topology }) => topology ?? []);
      void this.#context.host.recording?.note({ resources });
    }
    return environment;
  }

  /** Tears down one environment while the run goes on. */
  async retire(environment: Environment, budgetMs: number): Promise<void> {
    if (!(await settlesWithin(budgetMs, environment.tearDown()))) {
      this.#context.failTeardown(`environment ${environment.number} ran out of time, and its processes were killed`);
      await environment.wiring.runner.killAll();
    }
    this.environments.delete(environment);
  }

  /** Stops every service in order, and then removes the containers and orphans that remain. */
  async tearDown(): Promise<void> {
    const context = this.#context;
    const fail = (error: unknown): void => context.failTeardown(messageOf(error));
    await Promise.all([...this.environments].map((environment) => environment.tearDown()));
    const containers = await context.containers?.catch(() => undefined);
    await containers?.close().catch(fail);
    await context.orphans.stop(DEFAULT_GRACE_MS).catch(fail);
  }

  /** For a teardown that has run out of time: kills every process, with no order and no grace. */
  async kill(): Promise<void> {
    await Promise.all([...this.environments].map(({ wiring }) => wiring.runner.killAll()));
    await this.#context.orphans.stop(0).catch(() => {});
  }
}
