import { RunholdError } from '../base/errors.js';
import { describeWaiter, liveLines } from '../run/describe.js';
import type { TreeState } from '../tree/doing.js';
import type { Readiness } from './readiness.js';

/** How a wait for readiness ended. After `timeout`, it has the state of the tree too. */
export interface ReadyResult extends Pick<Readiness, 'probes' | 'port' | 'line'>, Partial<TreeState> {
  readonly runId: string;
  /** After `timeout` the run is still going. */
  readonly state: 'ready' | 'ended' | 'timeout';
  /** When it `ended`: how, as the rest of a sentence. */
  readonly ending?: string;
  /** Unless it is ready: the end of its output, cleaned. */
  readonly lastLines?: string;
  readonly hint?: string;
}

export const LAST_LINES = 20;
export const LAST_BYTES = 4096;

/**
 * For a run with no terminal whose time ran out: why its output may be late, unless nothing suggests that it is.
 * `terminal` is the option that would give it one, where there is such an option.
 */
export function bufferingHint(
  { probes }: Pick<Readiness, 'probes'>,
  isSilent: boolean,
  terminal?: string,
): string | undefined {
  if (!isSilent && !probes.some(({ probe, ready }) => !ready && probe.startsWith('output '))) return undefined;
  const remedy = terminal ? `, which ${terminal} gives them` : '; try PYTHONUNBUFFERED=1 or stdbuf -oL';
  return `${isSilent ? 'it has printed nothing' : 'the line may be in a buffer'}: many programs hold their output back unless they have a terminal${remedy}`;
}

const describeProbes = ({ probes }: Pick<Readiness, 'probes'>): string[] =>
  probes.map(({ probe, ready, saw }) => `${probe}${ready ? ' held' : ''}: ${saw}`);

/** What a tree that is late is doing, in lines. */
export const describeTreeState = ({ processes, waiting }: Partial<TreeState>): string[] => [
  ...liveLines(processes),
  ...(waiting?.prompt ? [`it is waiting for input: ${describeWaiter(waiting)}`] : []),
];

/** Why it is not ready, in lines. */
export function describeNotReady(result: ReadyResult): string[] {
  const { runId, ending, hint } = result;
  const headline = ending
    ? `run ${runId} ended before it was ready: it ${ending}`
    : `run ${runId} was not ready in time, and is still going`;
  return [headline, ...describeProbes(result), ...(hint ? [hint] : []), ...describeTreeState(result)];
}

/** What `ready` rejects with when the run ends, or the time runs out, first. */
export class NotReady<Result extends ReadyResult = ReadyResult> extends RunholdError {
  override readonly name = 'NotReady';

  readonly readiness: Result;

  constructor(readiness: Result) {
    const { lastLines } = readiness;
    super(describeNotReady(readiness).join('; ') + (lastLines ? `\n${lastLines.trimEnd()}` : ''), 'not_ready');
    this.readiness = readiness;
  }
}

export function mustBeReady<Result extends ReadyResult>(result: Result): Result {
  if (result.state === 'ready') return result;
  throw new NotReady(result);
}
