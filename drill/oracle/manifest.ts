import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { attempt } from './processes.js';
import type { Account, Trial } from './trial.js';

export interface Manifest extends Account {
  readonly seq: number;
  readonly stopRequested: boolean;
  readonly supervisor: { readonly pid: number } | null;
  readonly receipt: { readonly pid: number } | null;
}

const isTerminal = ({ state }: Manifest): boolean => state === 'completed' || state === 'abandoned';

function flawInChange(before: Manifest, after: Manifest): string | undefined {
  if (after.seq <= before.seq) return `changed, and its seq went from ${before.seq} to ${after.seq}`;
  if (before.stopRequested && !after.stopRequested) return 'lost its stopRequested';
  if (before.receipt && !isDeepStrictEqual(before.receipt, after.receipt)) return 'changed its receipt';
  if (!isTerminal(before)) return undefined;
  const isReapersNote = isDeepStrictEqual(after, { ...before, seq: before.seq + 1, teardown: 'reaped' });
  return before.teardown === 'pending' && isReapersNote ? undefined : 'changed after its terminal write';
}

/** Reads a run's published files straight from the disk, as often as it is told to look. */
export class ManifestWatch {
  latest: Manifest | undefined;
  private text: string | undefined;

  constructor(
    private readonly trial: Trial,
    /** A stack's is known only once it has been launched. */
    public folder: string,
  ) {}

  get isSettled(): boolean {
    return this.latest !== undefined && isTerminal(this.latest) && this.latest.teardown !== 'pending';
  }

  read(name: string): string | undefined {
    return attempt(() => readFileSync(join(this.folder, name), 'utf8'));
  }

  look(): void {
    const { trial, latest } = this;
    const text = this.read('run.json');
    if (text === undefined || text === this.text) return;
    this.text = text;
    const manifest = attempt(() => JSON.parse(text) as Manifest);
    const flaw = manifest ? latest && flawInChange(latest, manifest) : `is torn: ${JSON.stringify(text.slice(-60))}`;
    if (flaw) trial.violate('manifest', `run.json ${flaw}`);
    if (manifest === undefined) return;
    this.latest = manifest;
    if (!isTerminal(manifest)) return;
    trial.hear('run.json', manifest);
    const missing = manifest.files?.find((name) => !existsSync(join(this.folder, name)));
    const problem = missing ? `run.json lists ${missing}, which is not there` : this.flawInEvents(manifest);
    // It may have been pruned or deleted since the first read.
    if (problem && !trial.suffered('root-deleted') && this.read('run.json')) trial.violate('manifest', problem);
  }

  private flawInEvents({ unwritten = [], verdict, outcome, exitCode }: Manifest): string | undefined {
    if (unwritten.length > 0 && !this.trial.suffered('disk-full', 'starved')) return `${unwritten} went unwritten`;
    if (unwritten.includes('events.live.jsonl')) return undefined;
    const lines = this.read('events.live.jsonl')?.split('\n') ?? [];
    const events = lines.slice(0, -1).map((line) => attempt(() => JSON.parse(line) as Record<string, unknown>));
    if (lines.at(-1) !== '' || events.includes(undefined)) return 'an event is torn';
    const types = events.map((event) => event?.type);
    if (types.lastIndexOf('run-started') !== 0 || types.indexOf('run-completed') !== types.length - 1) {
      return `its events are ${types.join(', ')}`;
    }
    // A supervisor that was killed could not name the events that a full disk had cost it.
    const mayHaveGaps = this.trial.suffered('disk-full') && outcome === null;
    if (!mayHaveGaps && events.some((event, at) => event?.seq !== at + 1)) return 'its events skip or repeat a seq';
    const last = events.at(-1);
    const agrees = isDeepStrictEqual([last?.verdict, last?.outcome, last?.exitCode], [verdict, outcome, exitCode]);
    return agrees ? undefined : `its last event disagrees with run.json: ${JSON.stringify(last)}`;
  }
}
