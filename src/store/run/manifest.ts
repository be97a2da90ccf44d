import { Refusal } from '../../base/errors.js';
import { VERSION } from '../../base/version.js';
import type { Outcome, Termination, Verdict } from '../../lifecycle/outcome.js';
import type { Phase } from '../../lifecycle/phases.js';
import { RECORDED_STATES } from '../../lifecycle/phases.js';
import type { Cause, StopReason } from '../../lifecycle/stop-reason.js';
import type { Labels } from '../../options/recording.js';
import type { BoundaryKind, ProcessIdentity } from '../../os/types.js';
import type { Position } from '../../output/log/format.js';
import type { LimitsReport, TreeReport, Usage } from '../../run/report.js';
import { type RunRef, runFile } from '../root/layout.js';
import { isObject, readJson } from '../root/read-file.js';
import type { KindPart, RunKind } from './kinds.js';

const SCHEMA_VERSION = 1;

export type RecordedState = (typeof RECORDED_STATES)[number];

/** In each list of a manifest's `tree`. The report lists them all. */
export const MAX_LISTED_PROCESSES = 100;

export type Teardown = 'pending' | 'confirmed' | 'released' | 'reaped';

export interface SupervisorRecord extends ProcessIdentity {
  /** With the pid namespace, where there is one: the scope in which `pid` means something. */
  readonly bootId: string;
  readonly detached: boolean;
}

export interface Receipt extends ProcessIdentity {
  readonly boundary: BoundaryKind;
}

/** Where a run on another machine is. */
export interface RemoteRecord {
  readonly engine: string;
  /** As the engine knows it. */
  readonly host: string;
  /** As the host knows itself, once it has answered. */
  readonly hostname?: string;
  /** Present while contact is lost. */
  readonly unreachableSince?: string;
  /** The engine's words on why the host is unreachable, gone or not cleared. */
  readonly note?: string;
}

/** What was asked for, as far as it can be published. */
export interface CommonRequest {
  readonly labels: Labels;
  /** The time that the run has to finalize. */
  readonly budgetMs?: number;
  /** Null for no limit. */
  readonly maxLogBytes?: number | null;
}

/** What a run is given when it is created, and keeps for life. */
export type InitialFields<Kind extends RunKind = RunKind> = {
  [Each in Kind]: {
    readonly kind: Each;
    readonly createdAt: string;
    readonly request: CommonRequest & KindPart<Each, 'request'>;
    /** Only of a run on another machine. */
    readonly remote?: RemoteRecord;
  };
}[Kind];

/** The other fields that every manifest has. */
export interface CommonFields {
  readonly schemaVersion: number;
  readonly runId: string;
  /** Of the runhold that wrote it. */
  readonly version: string;
  readonly seq: number;
  readonly state: RecordedState;
  readonly phase: Phase;
  readonly finishedAt: string | null;
  readonly supervisor: SupervisorRecord | null;
  readonly receipt: Receipt | null;
  readonly stopRequested: boolean;
  readonly outcome: Outcome | null;
  readonly cause: Cause | null;
  readonly verdict: Verdict | null;
  readonly termination: Termination | null;
  readonly exitCode: number | null;
  readonly stopReason: StopReason | null;
  readonly tree: TreeReport | null;
  readonly usage: Usage | null;
  /** Only in the result of a command that was started with a limit. */
  readonly limits?: LimitsReport;
  readonly teardown: Teardown;
  readonly remote?: RemoteRecord;
  /** The length of each stream of a log that has ended, with what was dropped. Absent in runs of 0.1.0. */
  readonly logBytes?: Position | null;
  readonly redaction: 'best-effort';
  readonly files: readonly string[];
  readonly unwritten: readonly string[];
}

/** `run.json`, a union on `kind`. It holds no environment value, no argument and no absolute path. */
export type Manifest<Kind extends RunKind = RunKind> = {
  [Each in Kind]: CommonFields & InitialFields<Each> & KindPart<Each, 'manifest'>;
}[Kind];

/** A run's manifest as it stands before its supervisor has written one. */
export function blankManifest(runId: string, initial: InitialFields): Manifest {
  const { kind, createdAt, request } = initial;
  const fields = {
    schemaVersion: SCHEMA_VERSION,
    runId,
    version: VERSION,
    seq: 0,
    kind,
    state: 'running',
    phase: 'preparing',
    createdAt,
    finishedAt: null,
    supervisor: null,
    receipt: null,
    request,
    stopRequested: false,
    outcome: null,
    cause: null,
    verdict: null,
    termination: null,
    exitCode: null,
    stopReason: null,
    tree: null,
    usage: null,
    teardown: 'pending',
    logBytes: null,
    redaction: 'best-effort',
    files: [],
    unwritten: [],
  } as const;
  // `fields` gives the order in the file, and `initial` keeps `request` tied to its `kind` for the compiler.
  return { ...fields, ...initial };
}

export const isTerminal = ({ state }: { readonly state: string }): boolean =>
  state === 'completed' || state === 'abandoned';

/** Nothing is left to do for it, so it will never change again. */
export const isSettled = (run: { readonly state: string; readonly teardown: Teardown }): boolean =>
  isTerminal(run) && run.teardown !== 'pending';

const isTime = (value: unknown): boolean => typeof value === 'string' && !Number.isNaN(Date.parse(value));
const isLengths = (value: unknown): boolean =>
  isObject(value) && Number.isSafeInteger(value.stdout) && Number.isSafeInteger(value.stderr);

/** Checks what readers act on, and lets unknown fields through. */
function flawOf(data: Manifest): string | undefined {
  const checks = {
    schemaVersion: data.schemaVersion === SCHEMA_VERSION,
    seq: Number.isInteger(data.seq),
    state: RECORDED_STATES.includes(data.state),
    createdAt: isTime(data.createdAt),
    finishedAt: !isTerminal(data) || isTime(data.finishedAt),
    exitCode: data.state === 'running' || Number.isInteger(data.exitCode),
    teardown: typeof data.teardown === 'string',
    request: isObject(data.request) && isObject(data.request.labels),
    logBytes: data.logBytes == null || isLengths(data.logBytes),
    files: Array.isArray(data.files) && Array.isArray(data.unwritten),
  };
  return Object.entries(checks).find(([, holds]) => !holds)?.[0];
}

/** Undefined when there is none. Throws a `Refusal` for one that is damaged, or too new. */
export function readManifest(run: RunRef): Manifest | undefined {
  const data = readJson<Manifest>(runFile(run, 'manifest'));
  if (data === undefined) return undefined;
  if (data === null) throw new Refusal(`run ${run.id} is damaged: its run.json is not a JSON object`, 'damaged_run');
  if (typeof data.schemaVersion === 'number' && data.schemaVersion > SCHEMA_VERSION) {
    throw new Refusal(
      `run ${run.id} has schemaVersion ${data.schemaVersion}, and runhold ${VERSION} reads ${SCHEMA_VERSION}: upgrade runhold`,
      'newer_format',
    );
  }
  const flaw = flawOf(data);
  if (flaw) throw new Refusal(`run ${run.id} is damaged: its run.json has no valid ${flaw}`, 'damaged_run');
  // The directory says which run this is: what a manifest claims never becomes a path.
  return { ...data, runId: run.id };
}

/** The manifest of a run whose writer died, with the result that it had flushed and not yet renamed, if any. */
export function withStagedResult(run: RunRef, manifest: Manifest): Manifest {
  const staged = readJson<Manifest>(runFile(run, 'finalManifest'));
  // It may be several writes ahead, since a power cut can undo the renames in between.
  const isLater = staged && flawOf(staged) === undefined && staged.seq > manifest.seq;
  return isLater ? { ...staged, runId: run.id, seq: manifest.seq } : manifest;
}
