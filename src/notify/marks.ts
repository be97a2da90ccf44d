// How far a reader of notifications has got. A consumer of the journal has one file of marks, and an MCP server's
// inbox has one for each run. A mark never moves back, and the file's last whole line holds them all.

import { dirname } from 'node:path';
import type { Labels } from '../options/recording.js';
import { ensureDirectory, writeDurably } from '../os/files/private.js';
import { platform } from '../os/platform.js';
import { appendLine } from '../store/root/append.js';
import { parseLines, readBytes } from '../store/root/read-file.js';
import { hasLabels } from '../store/run/labels.js';

/** Of the notifications that have all these labels, those up to `position` have been delivered. */
export interface Watermark {
  readonly labels: Labels;
  readonly position: number;
}

/** The labels under which an inbox counts a run's observations, its lost services, and its one ending. */
export const OBSERVATIONS = { type: 'observation' };
export const LOSSES = { type: 'service-lost' };
export const ENDING = { type: 'run-ended' };

interface StoredMarks {
  readonly watermarks?: readonly Watermark[];
  /** An inbox of 0.1.0 wrote these two instead. */
  readonly observed?: number;
  readonly ended?: boolean;
}

export class Marks {
  constructor(readonly watermarks: readonly Watermark[] = []) {}

  /** A file that is missing has no marks yet. Undefined for one that is there and holds none. */
  static read(path: string): Marks | undefined {
    const bytes = readBytes(path);
    if (bytes === undefined) return new Marks();
    const { watermarks, observed, ended } = parseLines<StoredMarks>(bytes).at(-1) ?? {};
    if (Array.isArray(watermarks)) return new Marks(watermarks);
    return typeof observed === 'number'
      ? new Marks().with(OBSERVATIONS, observed).with(ENDING, ended ? 1 : 0)
      : undefined;
  }

  /** How far the notifications that have these labels have been delivered. */
  reached(labels: Labels): number {
    return Math.max(0, ...this.watermarks.map((mark) => (hasLabels(labels, mark.labels) ? mark.position : 0)));
  }

  /** Returns this same object when the marks had got that far already. */
  with(labels: Labels, position: number): Marks {
    if (position <= this.reached(labels)) return this;
    const others = this.watermarks.filter((mark) => mark.position > position || !hasLabels(mark.labels, labels));
    return new Marks([...others, { labels, position }]);
  }

  /** Survives a crash of this process. A power cut may undo it, and notifications then come again. */
  save(path: string): void {
    appendLine(path, JSON.stringify({ watermarks: this.watermarks }));
  }

  /** Survives a power cut too, once `first` does. The caller keeps other writers of the file out. */
  async saveDurably(path: string, consumer: string, first: Promise<void>): Promise<void> {
    const write = async (): Promise<void> => {
      ensureDirectory(dirname(path));
      await writeDurably(`${path}.tmp`, `${JSON.stringify({ consumer, watermarks: this.watermarks })}\n`);
    };
    await Promise.all([first, write()]);
    await platform.files.replace(`${path}.tmp`, path);
    await platform.files.flushDirectory(dirname(path));
  }
}
