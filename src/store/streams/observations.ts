import { statSync } from 'node:fs';
import { OBSERVATIONS } from '../../options/queries.js';
import type { Given } from '../../options/table.js';
import { readOptions } from '../../options/table.js';
import type { StreamName } from '../../os/types.js';
import { changesIn } from '../root/changes.js';
import { type RunRef, runFile } from '../root/layout.js';
import { parseLines, parseObject, readBytes } from '../root/read-file.js';
import { observeAttended } from '../run/attended.js';
import { isLive } from '../run/status.js';

export interface Observation {
  /** From 1. */
  readonly ordinal: number;
  /** The first few of the observation's `lineCount` lines. */
  readonly lines: readonly { readonly stream: StreamName; readonly text: string }[];
  readonly lineCount: number;
  readonly leftOut: number;
  /** Where the first line that was left out is in the log. */
  readonly leftOutCursor: string | null;
  /** Before its first line. */
  readonly cursor: string;
  /** After its last line, left out or not. */
  readonly nextCursor: string;
}

/** One line of local/observations.jsonl. The nth line is the nth observation. */
export interface StoredObservation extends Observation {
  readonly ts: string;
  /** The run whose log its cursors are for. */
  readonly logRunId: string;
}

/** More than any one line. */
const LINE_BYTES = 64 * 1024;
const CHUNK_BYTES = 1024 * 1024;

/** Each whole line, with its offset in the file. */
export function* observationLines(run: RunRef, from = 0): Generator<{ readonly at: number; readonly line: Buffer }> {
  for (let base = from, start = 1; start > 0; base += start) {
    const bytes = readBytes(runFile(run, 'observations'), base, CHUNK_BYTES) ?? Buffer.alloc(0);
    start = 0;
    for (let end = bytes.indexOf('\n'); end >= 0; start = end + 1, end = bytes.indexOf('\n', start)) {
      yield { at: base + start, line: bytes.subarray(start, end) };
    }
  }
}

const parse = (line: Buffer): StoredObservation | null => parseObject(line.toString()) as StoredObservation | null;

export function observationAt(run: RunRef, at: number): StoredObservation | null {
  const bytes = readBytes(runFile(run, 'observations'), at, LINE_BYTES);
  return bytes ? parse(bytes.subarray(0, Math.max(0, bytes.indexOf('\n')))) : null;
}

/** Reads only the end of the file, so its cost does not grow with the number of observations. */
export function lastObservation(run: RunRef): StoredObservation | undefined {
  const path = runFile(run, 'observations');
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  return parseLines(readBytes(path, Math.max(0, size - 2 * LINE_BYTES))).at(-1) as StoredObservation | undefined;
}

export interface ObservationQuery {
  /** Only those past this ordinal. */
  readonly after?: number;
  /** Default: 1,000. */
  readonly limit?: number;
}

export function readObservations(run: RunRef, { after = 0, limit = 1000 }: ObservationQuery = {}): StoredObservation[] {
  const found: StoredObservation[] = [];
  if ((lastObservation(run)?.ordinal ?? 0) <= after) return found;
  let ordinal = 0;
  for (const { line } of observationLines(run)) {
    if (found.length >= limit) break;
    const observation = ++ordinal > after && parse(line);
    if (observation) found.push(observation);
  }
  return found;
}

export interface FollowedObservations extends Given<typeof OBSERVATIONS> {}

export async function* followObservations(
  run: RunRef,
  options: FollowedObservations,
): AsyncGenerator<StoredObservation> {
  const { after, signal } = readOptions(OBSERVATIONS, options);
  let next = 0;
  for await (const _ of changesIn([run.path], { signal })) {
    // The state is read first: a run that has ended by now has no observation that the read below misses.
    const ended = !isLive(observeAttended(run));
    for (const { at, line } of observationLines(run, next)) {
      next = at + line.length + 1;
      const observation = parse(line);
      if (observation && observation.ordinal > after) yield observation;
    }
    if (ended) return;
  }
}

export const leftOutNotice = ({ leftOut, logRunId, leftOutCursor }: StoredObservation): string =>
  `${leftOut} more ${leftOut === 1 ? 'line' : 'lines'} left out: runhold logs ${logRunId} --cursor ${leftOutCursor}`;

/** Its lines, and where to read those that it left out. */
export function observationText(observation: StoredObservation): string {
  const lines = observation.lines.map(({ text }) => `${text}\n`).join('');
  return observation.leftOut === 0 ? lines : `${lines}[${leftOutNotice(observation)}]\n`;
}
