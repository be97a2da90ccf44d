// Where a later supervisor goes on reading each attempt: after just what this run's own log and events already have.
import type { Position } from '../../output/log/format.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { runFile } from '../../store/root/layout.js';
import { parseLines, readBytes } from '../../store/root/read-file.js';
import type { RunEvent } from '../../store/streams/events.js';
import { type Attempt, idOf, type JournalLine } from './journal.js';

export interface Cursor {
  readonly from: Position;
  /** How many of its events have been passed on. */
  readonly events: number;
}

export const START: Cursor = { from: { stdout: 0, stderr: 0 }, events: 0 };

export const isPassedOn = ({ type }: RunEvent): boolean => type === 'scenario-started' || type === 'scenario-completed';

export const eventsSoFar = ({ run }: Recording): RunEvent[] =>
  parseLines<RunEvent>(readBytes(runFile(run, 'events')) ?? Buffer.alloc(0));

export function cursorsOf(recording: Recording, lines: readonly JournalLine[]): Map<string, Cursor> {
  const cursors = new Map<string, Cursor>();
  for (const line of lines) {
    if (!('read' in line) || line.logged > recording.log.found[line.stream]) continue;
    const cursor = cursors.get(line.read) ?? START;
    cursors.set(line.read, { ...cursor, from: { ...cursor.from, [line.stream]: line.from } });
  }
  for (const event of eventsSoFar(recording).filter(isPassedOn)) {
    const id = idOf(event as RunEvent & Attempt);
    const cursor = cursors.get(id) ?? START;
    cursors.set(id, { ...cursor, events: cursor.events + 1 });
  }
  return cursors;
}
