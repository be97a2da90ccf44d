import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../base/errors.js';
import type { RUN_STATES } from '../../lifecycle/phases.js';
import { appendPrivate } from '../../os/files/private.js';
import { ifPresent } from '../../os/system-error.js';
import { type WaitLimits, whenChanged } from '../root/changes.js';
import { RUN_FILES, type RunRef, runFile } from '../root/layout.js';
import { isReserved, isSupervised } from '../root/locks.js';
import { readJson } from '../root/read-file.js';
import { asService } from './as-service.js';
import type { KindPart, RunKind } from './kinds.js';
import { type Origin, readInitialFields, readOrigin } from './local.js';
import { blankManifest, isTerminal, type Manifest, readManifest, withStagedResult } from './manifest.js';
import type { ServiceStatus } from './service-status.js';

export type RunState = (typeof RUN_STATES)[number];

/** A manifest with the state that a reader derives. */
export type Observed<Kind extends RunKind = RunKind> = {
  [Each in Kind]: Omit<Manifest<Each>, 'state'> & {
    readonly state: RunState;
    /** Set when a service was asked for. The state and the result are then its own. */
    readonly service?: ServiceStatus;
  };
}[Kind];

export type RunSummary<Kind extends RunKind = RunKind> = Observed<Kind> & Partial<Origin>;

/**
 * All that is on record of a run. It is a union on `kind`, which decides what the report holds.
 *
 * @example
 * if (status.kind === 'command') console.log(status.report?.tree.stopped);
 */
export type RunStatus<Kind extends RunKind = RunKind> = {
  [Each in Kind]: RunSummary<Each> & { readonly report: KindPart<Each, 'report'> | null };
}[Kind];

/** Whether the run may yet get a result: its supervisor is alive, or its work is on another machine. */
export const isLive = ({ state }: Pick<Observed, 'state'>): boolean => state !== 'crashed' && !isTerminal({ state });

/** A request is an empty file, `NAME.request`, that is never parsed and never removed. */
const requestFile = (run: RunRef, name: string): string => join(run.path, `${name}.request`);
export const hasRequest = (run: RunRef, name: string): boolean => existsSync(requestFile(run, name));
export const makeRequest = (run: RunRef, name: string): void => appendPrivate(requestFile(run, name), '');

/** A root may be a directory that holds other things too, and those must never be taken for runs. */
export function looksLikeRun(run: RunRef): boolean {
  const ours: readonly string[] = Object.values(RUN_FILES);
  const names = ifPresent(() => (lstatSync(run.path).isDirectory() ? readdirSync(run.path) : undefined));
  if (names === undefined) return false;
  if (names.includes(RUN_FILES.lock) || names.includes(RUN_FILES.manifest)) return true;
  return names.every((name) => ours.includes(name));
}

/** The run's manifest. A run that has none yet gets a blank one, whose `seq` is 0. */
export function readOrInfer(run: RunRef): Manifest | undefined {
  return (
    readManifest(run) ??
    (looksLikeRun(run) ? ifPresent(() => blankManifest(run.id, readInitialFields(run))) : undefined)
  );
}

/** Undefined when there is no such run. Throws a `Refusal` for a damaged one. */
export function observe(run: RunRef): Observed | undefined {
  const manifest = readOrInfer(run);
  if (manifest === undefined || isTerminal(manifest)) return manifest;
  // In the order of a launch: the supervisor takes its lock before the reservation is let go.
  if ((manifest.seq === 0 && isReserved(run)) || isSupervised(run)) {
    const stopRequested = manifest.stopRequested || hasRequest(run, 'cancel');
    if (manifest.remote?.unreachableSince) return { ...manifest, stopRequested, state: 'unreachable' };
    return stopRequested ? { ...manifest, stopRequested, state: 'draining' } : manifest;
  }
  // The supervisor may have finished, and gone, since the first read.
  const last = readOrInfer(run);
  if (last === undefined || isTerminal(last)) return last;
  if (!last.remote || last.seq === 0) return { ...withStagedResult(run, last), state: 'crashed' };
  // Its work is on another machine, and goes on.
  const stopRequested = last.stopRequested || hasRequest(run, 'cancel');
  return { ...last, stopRequested, state: 'unreachable', supervisor: null };
}

/** Of the run, or of the service that `run` names. */
export function mustObserve(run: RunRef): Observed {
  const observed = observe(run);
  if (observed) return run.service === undefined ? observed : asService(observed, run.service);
  throw new Refusal(`run ${run.id} is no longer there: it was pruned or removed`, 'no_such_run');
}

/** Resolves with whether the run ended, or crashed, before the time ran out. */
export async function whenOver(run: RunRef, limits?: WaitLimits): Promise<boolean> {
  return (await whenChanged([run.path], () => !isLive(mustObserve(run)) || undefined, limits)) === true;
}

/** What a supervisor may take beyond its budget, with its backstop. */
const STOP_MARGIN_MS = 4000;

/** The longest that a healthy supervisor takes to end its run, once asked. */
export const timeToStop = ({ request }: Observed): number => (request.budgetMs ?? 0) + STOP_MARGIN_MS;

export const summarize = (run: RunRef, observed: Observed): RunSummary => ({
  ...observed,
  ...readOrigin(run),
  ...(observed.service && { name: observed.service.name }),
});

export function readStatus(run: RunRef, observed: Observed = mustObserve(run)): RunStatus {
  // A report is written before the manifest that lists it, and is nobody's result until then.
  const isListed = !observed.service && observed.files.includes(RUN_FILES.report);
  // The same supervisor wrote both files, so the report is of the manifest's kind.
  return { ...summarize(run, observed), report: (isListed && readJson(runFile(run, 'report'))) || null } as RunStatus;
}
