import { commandSandbox } from '../os/linux/proc/sandbox.js';
import { platform } from '../os/platform.js';
import { ownRuntime } from '../os/runtime/own-programs.js';
import { BOUNDARIES, type BoundaryKind } from '../os/types.js';
import { describeEnding } from '../run/describe.js';
import { Owner } from '../run/owner.js';
import type { LimitsReport, RunReport } from '../run/report.js';
import { sandboxWarning } from '../store/run/sandbox.js';
import { boundaryObstacle } from '../tree/boundaries.js';
import { kernelLimitsObstacle } from '../tree/limits/enforcer.js';

export interface BoundaryFinding {
  readonly boundary: BoundaryKind;
  readonly available: boolean;
  /** Why it is not available. */
  readonly reason: string | null;
}

type Enforcer = LimitsReport['enforcedBy'] | null;

export interface Diagnosis {
  readonly boundaries: readonly BoundaryFinding[];
  /** The boundary that `auto` gives a command, or null when none works. */
  readonly auto: { readonly cli: BoundaryKind | null; readonly library: BoundaryKind | null };
  /** Who enforces limits, or null when nobody can. `reason` says why the kernel does not in the CLI. */
  readonly limits: { readonly cli: Enforcer; readonly library: Enforcer; readonly reason: string | null };
  /** What will stop a run that is detached from here, short of a shutdown, with the remedy. Null when nothing is known to. */
  readonly detachWarning: string | null;
}

const tryCommand = (boundary: BoundaryKind | 'auto', prefersCgroup = false): Promise<RunReport> =>
  new Owner(ownRuntime().path, ['--version'], { boundary, timeout: '30s' }, { prefersCgroup }).done;

/** A boundary works if a real command just ran inside it. */
async function examine(boundary: BoundaryKind): Promise<BoundaryFinding> {
  let reason = boundaryObstacle(boundary);
  if (reason === null) {
    const report = await tryCommand(boundary);
    if (report.outcome !== 'succeeded') reason = `a trial command ${describeEnding(report)}`;
  }
  return { boundary, available: reason === null, reason };
}

/** The boundary that `auto` just gave a real command. */
async function automaticChoice(prefersCgroup: boolean): Promise<BoundaryKind | null> {
  const { outcome, tree } = await tryCommand('auto', prefersCgroup);
  return outcome === 'succeeded' ? tree.boundary : null;
}

/** The CLI's answer is not tried, since getting controllers from systemd moves the process that asks. */
async function enforcers(): Promise<Diagnosis['limits']> {
  const trial = { maxMemory: '1GiB', maxProcesses: 100, timeout: '30s' };
  const { limits } = await new Owner(ownRuntime().path, ['--version'], trial).done;
  const library = limits?.enforcedBy ?? null;
  const reason = library === 'kernel' ? null : kernelLimitsObstacle('auto');
  return { cli: reason === null ? 'kernel' : library, library, reason };
}

export async function diagnose(): Promise<Diagnosis> {
  const [boundaries, cli, library, limits] = await Promise.all([
    Promise.all(BOUNDARIES.map(examine)),
    automaticChoice(true),
    automaticChoice(false),
    enforcers(),
  ]);
  // A system that cannot detach at all refuses each such run with the reason.
  const detach = await platform.detach().catch(() => null);
  const sandbox = commandSandbox();
  const detachWarning = sandbox ? sandboxWarning(sandbox) : (detach?.lifetimeLimit?.() ?? null);
  return { boundaries, auto: { cli, library }, limits, detachWarning };
}
