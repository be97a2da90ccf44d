// Most of a launch is the start of the supervisor's runtime. So a host that is likely to launch again keeps one
// supervisor started and waiting. It is only ever a saving: whenever it will not do, another is started as usual.
import { clearTimeout, now, setTimeout } from '../../base/clock.js';
import { isInOwnContext } from '../../os/host/idle.js';
import { entryScript } from '../../os/host/installation.js';
import { hostVariables, type Variable } from '../../os/host/own-start.js';
import type { SupervisorProgram, SupervisorStart, WaitingSupervisor } from '../../os/launcher-channel.js';
import { platform } from '../../os/platform.js';
import { scriptArgv } from '../../os/runtime/own-programs.js';
import { forOwnProgram } from '../../os/runtime/variables.js';

const IDLE_MS = 5 * 60 * 1000;
/** A short run is over by then, and has not had to share the processors with its successor's start. */
const AFTER_LAUNCH_MS = 20;
/** A program that only wanted one run's result has exited by then. */
const AFTER_RESULT_MS = 100;
/** Launches that are this close need supervisors faster than one can start, so each starts the next one's at once. */
const IN_A_ROW_MS = 100;
const MOST_LAUNCHES_SKIPPED = 32;

let waiting: WaitingSupervisor | undefined;
/** Starts a supervisor or, while there is one, dismisses it. It never keeps the host alive. */
let timer: NodeJS.Timeout | undefined;
let lastAnswerAt: number | undefined;
let isLongLived = false;
/** A host that changes between its launches would pay for two supervisors each time, so it tries less and less often. */
let misses = 0;
let launchesToSkip = 0;

export function supervisorProgram(runId: string, variables: readonly Variable[] = hostVariables()): SupervisorProgram {
  const [runtime, ...args] = scriptArgv(entryScript('supervisor'), runId);
  return { runtime, args, env: forOwnProgram(variables) };
}

function after(delayMs: number, act: () => void): void {
  clearTimeout(timer);
  timer = setTimeout(act, delayMs).unref();
}

function take(): WaitingSupervisor | undefined {
  const taken = waiting;
  waiting = undefined;
  clearTimeout(timer);
  return taken;
}

export const dismissWaitingSupervisor = (): void => take()?.dismiss();

/** Starts a supervisor for the next launch, where that is possible. It never rejects. */
export async function startSupervisorAhead(): Promise<void> {
  try {
    const detach = await platform.detach();
    if (waiting !== undefined) return;
    waiting = detach.startAhead?.(supervisorProgram) ?? undefined;
    if (waiting !== undefined) after(IDLE_MS, dismissWaitingSupervisor);
  } catch {
    // The launch will meet the same obstacle, and report it.
  }
}

function startLater(delayMs: number): void {
  // Jest loads this module anew for each test file, and every copy would keep a supervisor.
  if (waiting === undefined && launchesToSkip === 0 && !isInOwnContext) after(delayMs, startSupervisorAhead);
}

/** For a host that knows, before its second launch, that it will make many. */
export function expectManyLaunches(): void {
  isLongLived = true;
}

/** A host that goes on after it has had the result of a run is likely to launch another. */
export function noteResult(): void {
  if (lastAnswerAt !== undefined && !isLongLived) startLater(AFTER_RESULT_MS);
}

/** Resolves as `DetachPlatform.startSupervisor` does, or with undefined when no waiting supervisor took the run. */
export async function askWaitingSupervisor(start: SupervisorStart): Promise<string | null | undefined> {
  isLongLived ||= lastAnswerAt !== undefined;
  launchesToSkip = Math.max(0, launchesToSkip - 1);
  const supervisor = take();
  if (lastAnswerAt !== undefined && now() - lastAnswerAt < IN_A_ROW_MS) startLater(0);
  if (supervisor === undefined) return undefined;
  const answer = await supervisor.handOver(start);
  misses = answer === undefined ? misses + 1 : 0;
  launchesToSkip = Math.min(2 ** Math.max(0, misses - 1) - 1, MOST_LAUNCHES_SKIPPED);
  return answer;
}

/** Call this when a supervisor has answered. */
export function noteLaunch(): void {
  lastAnswerAt = now();
  if (isLongLived) startLater(AFTER_LAUNCH_MS);
}
