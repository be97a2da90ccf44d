// What each kind of run stores, beside what all runs do. To add a kind, add its entry to `Kinds`: the compiler then
// asks for its line in `HAS_SERVICES`, for its spec in `Specs` and for its work in entry/supervisor.ts.

import type { Gates } from '../../lifecycle/suite-verdict.js';
import type { COMMAND } from '../../options/command.js';
import type { MONITOR } from '../../options/recording.js';
import type { Published } from '../../options/table.js';
import type { StreamName } from '../../os/types.js';
import type { RunReport } from '../../run/report.js';
import type { BatchFields, BatchReport } from './batch-fields.js';
import type { ShardRecord, StackFields, SuiteFields, SuiteReport } from './suite-fields.js';

type Nothing = Record<never, never>;

export type CommandSettings = Published<typeof COMMAND>;

/** A command's report without its output, which is in the log. */
export type StoredReport = Omit<RunReport, StreamName> & Record<StreamName, { readonly bytesSeen: number }>;

export interface MonitorCounts {
  readonly observations: number;
  /** The output that the monitor never got to look at. */
  readonly lostBytes: number;
  /** The lines that its pattern saw only in part. */
  readonly longLines?: number;
  /** The lines that a rebuilt monitor skipped, because its predecessor had reported them. */
  readonly replayedLines?: number;
}

/**
 * `request` is published when the run is created, and `manifest` as it goes on. `completion` goes into the
 * `run-completed` event, and `report` into local/report.json. Only the report may hold an argument or a path.
 */
export interface Kinds {
  command: {
    request: Partial<CommandSettings>;
    manifest: Nothing;
    completion: Nothing;
    report: StoredReport;
  };
  monitor: {
    request: Partial<CommandSettings & Published<typeof MONITOR>> & {
      /** The run whose output it reads, in place of a command's. */
      readonly watches?: string;
      readonly rebuiltFrom?: string;
    };
    manifest: { readonly monitor?: MonitorCounts };
    completion: MonitorCounts;
    /** A monitor that watches another run has only errors to report. */
    report: Partial<StoredReport> & Pick<StoredReport, 'errors'>;
  };
  suite: {
    request: {
      readonly teardownTimeoutMs?: number;
      readonly gates?: Gates;
      readonly captureLogs?: string;
      readonly parallel?: number | null;
      readonly keepMs?: number | null;
      readonly shard?: ShardRecord;
    };
    manifest: SuiteFields;
    completion: { readonly scenarioCount: number; readonly sparedCount?: number };
    report: SuiteReport;
  };
  batch: {
    request: Partial<CommandSettings> & {
      readonly jobs?: number;
      readonly retries?: number;
      readonly keepOrder?: boolean;
      readonly bail?: boolean;
      /** The batch whose remaining items it runs. */
      readonly resumes?: string;
    };
    manifest: BatchFields;
    completion: Required<BatchFields>;
    report: BatchReport;
  };
  stack: {
    request: { readonly killOthers?: boolean };
    manifest: StackFields;
    completion: Nothing;
    report: { readonly errors: readonly { readonly stage: 'stack'; readonly message: string }[] };
  };
}

export type RunKind = keyof Kinds;

const HAS_SERVICES: Record<RunKind, boolean> = {
  command: false,
  monitor: false,
  suite: true,
  batch: false,
  stack: true,
};

/** Whether the run can have services, and so an environment to keep. A kind from a newer runhold has none. */
export const hasServices = ({ kind }: { readonly kind: RunKind }): boolean => HAS_SERVICES[kind] === true;

type PartName = keyof Kinds[RunKind];
type FieldsOfAny<Union> = Union extends object ? keyof Union : never;

/** One part of a kind's entry. The other kinds' fields are typed as absent, so that any run can be asked for them. */
export type KindPart<Kind extends RunKind, Part extends PartName> = {
  [Each in RunKind]: Kinds[Each][Part] & {
    readonly [Field in Exclude<FieldsOfAny<Kinds[RunKind][Part]>, keyof Kinds[Each][Part]>]?: undefined;
  };
}[Kind];
