// What a foreground suite shows beside its progress lines: the steps' output, and what GitHub Actions reads.
import { dirname, relative, resolve, sep } from 'node:path';
import { harmless, isGitHubActions, withoutWorkflowCommands } from '../../base/say.js';
import type { OutputChoice } from '../../options/steps.js';
import { LabelledLines, type LabelledSource } from '../../output/text/labelled.js';
import type { SuiteRequest } from '../request.js';
import type { ScenarioResult, StepResult, SuiteSummary } from '../result.js';
import * as github from './github.js';
import { type Explains, oneLine } from './narration.js';

const MAX_LABEL = 40;

export interface Screen {
  /** Writes whole lines as they are. The last has no line end. */
  print(text: string): void;
  /** A promise while the reader has not taken all that was printed. */
  drained(): Promise<void> | undefined;
}

const isCi = (): boolean => isGitHubActions() || !['', '0', 'false'].includes(process.env.CI?.toLowerCase() ?? '');

function labelOf({ name, id }: ScenarioResult): string {
  const characters = [...oneLine(name)];
  // Long names often differ only at their ends.
  const label = characters.length > MAX_LABEL ? `${characters.slice(0, MAX_LABEL).join('')}… ${id}` : oneLine(name);
  return withoutWorkflowCommands(`[${label}] `);
}

export class Display {
  /** What the line of a scenario that did not pass is followed by. */
  readonly explains: Explains;
  readonly #screen: Screen;
  readonly #request: SuiteRequest;
  readonly isLive: boolean;
  readonly #isParallel: boolean;
  readonly #isGitHub = isGitHubActions();

  constructor(screen: Screen, request: SuiteRequest, output: OutputChoice = isCi() ? 'live' : 'failed') {
    this.#screen = screen;
    this.#request = request;
    this.isLive = output === 'live';
    this.#isParallel = (request.parallel ?? 1) > 1 || request.spread !== undefined;
    // Live output is repeated only where it is mixed with that of others, or folded away in a group.
    const isJustAbove = this.isLive && !this.#isParallel && !this.#isGitHub;
    this.explains = { step: output !== 'none' && !isJustAbove, services: output !== 'none' };
  }

  readonly #pathOf: github.PathOf = (name) => {
    const { files, unparsed, cwd } = this.#request;
    const given = unparsed.find((file) => file.name === name)?.path;
    const directory = given ? dirname(resolve(cwd, given)) : files.find((file) => file.name === name)?.directory;
    if (directory === undefined) return undefined;
    return relative(process.env.GITHUB_WORKSPACE ?? cwd, resolve(directory, name)).replaceAll(sep, '/');
  };

  began({ name }: ScenarioResult): void {
    if (this.#isGitHub && !this.#isParallel) this.#screen.print(github.beginGroup(name));
  }

  /** A step's own workflow commands pass unlabelled, whatever else is shown. Its groups pass only around its lines. */
  #shownLines(label: string, line: string): string[] {
    if (!this.#isGitHub || !github.isCommand(line)) return this.isLive ? [label + line] : [];
    return github.isGroupCommand(line) && (this.#isParallel || !this.isLive) ? [] : [line];
  }

  /** Call it as an attempt starts. It returns where that attempt's scrubbed output goes, if anywhere. */
  attempt(scenario: ScenarioResult, { command }: StepResult): LabelledSource | undefined {
    const label = this.#isParallel ? labelOf(scenario) : '';
    if (this.isLive) this.#screen.print(label + withoutWorkflowCommands(`$ ${oneLine(command)}`));
    return this.stepOutput(label);
  }

  /** Where steps' output goes, if anywhere. `safe` is for output that this process has not scrubbed. */
  stepOutput(label: string, safe = (text: string): string => text): LabelledSource | undefined {
    if (!this.isLive && !this.#isGitHub) return undefined;
    // Each piece is printed as whole lines, so that whatever comes next starts a line of its own.
    return new LabelledLines((bytes) => {
      const pieces =
        bytes.length === 0
          ? []
          : safe(bytes.toString())
              .replace(/\r?\n$/, '')
              .split(/\r?\n/);
      const lines = pieces.flatMap((line) => this.#shownLines(label, line));
      if (lines.length === 0) return undefined;
      this.#screen.print(lines.join('\n'));
      return this.#screen.drained();
    }).source('');
  }

  /** Groups cannot overlap, so scenarios that run side by side get theirs at the end, with the output that was kept. */
  #wholeGroup({ name, steps }: ScenarioResult): string {
    const lines = steps.flatMap(({ command, attempts }) =>
      attempts.flatMap(({ output }) => [`$ ${oneLine(command)}`, ...(this.isLive && output ? [output.trimEnd()] : [])]),
    );
    return [github.beginGroup(name), ...lines.map(harmless), github.END_GROUP].join('\n');
  }

  /** Call it before the scenario's own line is printed, which must not be folded away. */
  ended(scenario: ScenarioResult): void {
    if (!this.#isGitHub) return;
    this.#screen.print(this.#isParallel ? this.#wholeGroup(scenario) : github.END_GROUP);
    this.annotate(scenario);
  }

  annotate(scenario: ScenarioResult): void {
    const annotation = this.#isGitHub && github.scenarioAnnotation(scenario, this.#pathOf);
    if (annotation) this.#screen.print(annotation);
  }

  /** Call it at the verdict: a job that is being cancelled may be killed during the teardown. */
  decided(summary: SuiteSummary, warn: (message: string) => void): void {
    if (!this.#isGitHub) return;
    for (const annotation of github.runAnnotations(summary, this.#pathOf)) this.#screen.print(annotation);
    github.appendStepSummary(summary, warn);
  }
}
