import { resolve } from 'node:path';
import { Refusal } from '../../base/errors.js';
import { COMMAND, LOOKUP } from '../../options/command.js';
import { omitOptions, type Table } from '../../options/table.js';
import type { ValueType } from '../../options/values.js';
import type { Place, referenceChecker } from './check-references.js';
import type { CommandDefinition, EnvDefinition, TaskDefinition } from './definition.js';
import { describePath, type Finding, MAX_FINDINGS, type Path } from './findings.js';
import type { CommandPlan, EnvPlan, FilePlan, OptionsPlan, TaskPlan } from './plan.js';
import { expand, literal, TMP } from './references.js';
import type { FileVariables } from './variables/env-file.js';
import { Scope } from './variables/scope.js';
import type { VariableSources } from './variables/sources.js';

const QUOTED_OR_COMMENT = /"[^"]*"|'[^']*'|#.*/g;

/** Where a definition came from, and what it is for. */
export interface Source extends Pick<FilePlan, 'name' | 'directory'> {
  readonly isFile: boolean;
  /** Its named volumes outlive the run. */
  readonly keepsVolumes?: boolean;
  /** Only a file has lines. */
  readonly lineOf?: (path: Path) => number;
}

/** What the planners of one definition share. */
export interface Whole extends Source {
  readonly findings: Finding[];
  readonly variables: VariableSources;
  readonly checkReferences: ReturnType<typeof referenceChecker>;
}

/** The variables of an env file, whose values hold no reference. */
export const literally = (variables: FileVariables): EnvPlan =>
  Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, literal(value)]));

/** Converts the values that occur all over a suite, and gathers what is wrong with them. */
export class Planner {
  readonly whole: Whole;
  readonly #scope: Scope;
  readonly #isCmd: boolean;

  /** Each service and task has a planner of its own. `files` are the variables of its own `envFile`. */
  constructor(whole: Whole, files?: FileVariables, isContainer = false) {
    const { caller, shared } = whole.variables;
    this.whole = whole;
    this.#scope = new Scope(caller, files ? { ...shared, ...files } : shared);
    this.#isCmd = process.platform === 'win32' && !isContainer;
  }

  /** What its commands need beside their own variables. Read it once they are planned. */
  get carriers(): EnvPlan {
    return this.#scope.carriers;
  }

  /** `fault` is not even worked out once there are enough findings: a suggestion takes a search. */
  check(path: Path, fault: () => string | false | undefined): void {
    const { findings } = this.whole;
    const message = findings.length < MAX_FINDINGS && fault();
    if (message) findings.push({ path, message });
  }

  #orFinding<Result>(path: Path, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.check(path, () => error.message);
      return undefined;
    }
  }

  /** Undefined when there is no value, or a wrong one. */
  value<Parsed>(path: Path, type: ValueType<unknown, Parsed>, value: unknown): Parsed | undefined {
    // `timeout: 30` is seconds on a command line and milliseconds in a program. In a file it could be either.
    const needsUnit = this.whole.isFile && type.kind === 'duration' && Number(value) > 0;
    this.check(path, () => needsUnit && `${describePath(path)} needs a unit: give ${value}s or ${value}ms`);
    return value === undefined ? undefined : this.#orFinding(path, () => type.parse(describePath(path), value));
  }

  /** The options of a service's or a task's command. The schema has let through only those that the place takes. */
  options(path: Path, definition: object): OptionsPlan {
    const table: Table = omitOptions(LOOKUP, COMMAND);
    const parsed = Object.entries(definition).flatMap(([name, value]) => {
      const type = table[name]?.type;
      return type ? [[name, this.value([...path, name], type, value)]] : [];
    });
    return Object.fromEntries(parsed);
  }

  text(path: Path, value: unknown, place: Place, isShellText = false): string {
    const text = String(value);
    const scope = this.#scope;
    this.check(path, () => this.whole.checkReferences(text, place));
    this.check(path, () => text.includes('\0') && `${describePath(path)} has a NUL byte, which no program can receive`);
    const fill = (): string => {
      if (isShellText) return scope.shellText(text, this.#isCmd);
      return place === 'env' ? scope.variable(text) : scope.text(text);
    };
    return this.#orFinding(path, fill) ?? text;
  }

  /** Text that is final once the file is read, such as an image's name. */
  setting(path: Path, value: unknown): string {
    return expand(this.text(path, value, 'setting'), () => undefined);
  }

  command(path: Path, command: CommandDefinition): CommandPlan {
    this.check(path, () => String(command).trim() === '' && `${describePath(path)} is empty: give a command`);
    if (typeof command !== 'object') {
      // As a web page gives a command. Later lines may be a here-document's text.
      const [first = ''] = String(command).trim().split('\n', 1);
      const isPasted = first.replace(QUOTED_OR_COMMENT, '').includes('\u00a0');
      this.check(path, () => isPasted && 'this has a no-break space, which is no space to a shell: type a plain one');
      return this.text(path, command, 'command', true);
    }
    return command.map((word, index) => this.text([...path, index], word, 'command'));
  }

  optionalCommand(path: Path, command: CommandDefinition | undefined): CommandPlan | undefined {
    return command === undefined ? undefined : this.command(path, command);
  }

  env(path: Path, env: EnvDefinition = {}): EnvPlan {
    return Object.fromEntries(
      Object.entries(env).map(([name, value]) => [
        name,
        value === null ? null : this.text([...path, name], value, 'env'),
      ]),
    );
  }

  /** The result is absolute, or starts with `${tmp}`. */
  path(setting = '.'): string {
    return setting.startsWith(TMP) ? setting : resolve(this.whole.directory, setting);
  }

  cwd(path: Path, cwd = '.'): string {
    return this.path(this.setting([...path, 'cwd'], cwd));
  }

  task(path: Path, task: TaskDefinition): TaskPlan {
    const own = new Planner(this.whole);
    return {
      run: own.command([...path, 'run'], task.run),
      cwd: own.cwd(path, task.cwd),
      env: { ...own.env([...path, 'env'], task.env), ...own.carriers },
      options: own.options(path, task),
    };
  }
}
