import { Refusal, refuse, spell } from '../../base/errors.js';
import type { Argument, RunOptions } from '../../options/command.js';
import type { Hosting } from '../hosting.js';
import { describeCommand } from '../options/command.js';
import { Owner } from '../owner.js';
import type { RunReport } from '../report.js';
import { checked } from '../run.js';
import { hasFailed, type StageReport } from './stage.js';
import { Stages, type Words } from './stages.js';

/** A program and its arguments. */
export type Stage = readonly Argument[];

export interface PipelineOptions extends Omit<RunOptions, 'shell' | 'pty' | 'stopTarget'> {}

export interface PipelineReport extends RunReport {
  /** One for each command, in order. `termination` is that of the last that failed, or else of the last. */
  readonly stages: readonly StageReport[];
}

const MAX_STAGES = 256;

function wordsOf(commands: unknown, options: RunOptions): Words[] {
  const remedy = `give 1 to ${MAX_STAGES} lists, each a program and its arguments, as in [['ls'], ['wc', '-l']]`;
  const isList = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 0;
  if (!isList(commands) || commands.length > MAX_STAGES) refuse('the commands', commands, remedy);
  if (options?.shell || options?.pty)
    throw new Refusal(`a pipeline has no ${options.shell ? 'shell' : 'terminal'}: use run`);
  if (options?.stopTarget === 'leader') throw new Refusal(`a pipeline has no leader: leave out ${spell('stopTarget')}`);
  return Array.from(commands, (command, place) => {
    if (!isList(command)) refuse(`command ${place + 1}`, command, remedy);
    const { file, args } = describeCommand(command[0], command.slice(1), { inheritEnv: false });
    return { file, args };
  });
}

/** No stage is to blame when the whole pipeline was stopped. */
function culpritOf({ stages, stopReason }: PipelineReport): number | undefined {
  if (stopReason !== 'finished' && stopReason !== 'start-failed') return undefined;
  const place = stages.findLastIndex((stage) => stage.termination.kind !== 'not_started' && hasFailed(stage));
  return place < 0 ? undefined : place;
}

export async function runPipeline(commands: readonly Stage[], options: PipelineOptions): Promise<PipelineReport> {
  let stages: Stages | undefined;
  let words: Words[] = [];
  let hosting: Hosting = {
    guard(request) {
      stages = new Stages(request, words);
      return stages;
    },
  };
  try {
    words = wordsOf(commands, options);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    hosting = { refusal: error };
  }
  const { file = '', args = [] } = words.at(-1) ?? {};
  const ended = await new Owner(file, args, options, hosting).done;
  const notStarted = (): StageReport => ({ termination: { kind: 'not_started' }, wasCutOff: false });
  const report = Object.freeze({ ...ended, stages: stages?.reports ?? words.map(notStarted) });
  const given = words.map((stage) => [stage.file, ...stage.args]);
  await checked({ commands: given, culprit: culpritOf(report), options: options ?? {} }, report);
  return report;
}
