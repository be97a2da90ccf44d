// What any process can ask of a stack.

import { Refusal, RunholdError } from '../../base/errors.js';
import { VERSION } from '../../base/version.js';
import { RECORD } from '../../options/recording.js';
import type { StackOptions } from '../../options/stack.js';
import { pickOptions } from '../../options/table.js';
import { hostVariables } from '../../os/host/own-start.js';
import { askSupervisor } from '../../recorded/client/ask.js';
import { launchDetached } from '../../recorded/launcher/launch.js';
import { NameTaken } from '../../recorded/launcher/naming.js';
import { type Admission, admit } from '../../recorded/launcher/request.js';
import { whenChanged } from '../../store/root/changes.js';
import type { Root, RunRef } from '../../store/root/layout.js';
import { describeRun } from '../../store/run/describe.js';
import { isLost, isReady } from '../../store/run/service-status.js';
import { readServices, type ServiceReport } from '../../store/run/services.js';
import { isLive, mustObserve, type RunStatus, readStatus, timeToStop, whenOver } from '../../store/run/status.js';
import type { Answer, ServiceRequest } from '../service/control.js';
import { describeLoss } from '../wording.js';
import { recordingPlan, type StackRequest } from './request.js';
import { StackError, type StackResult } from './result.js';
import type { LaterUp } from './work.js';

export type { StackResult };

export function mustBeUp(result: StackResult): StackResult {
  if (result.ready) return result;
  throw new StackError(result);
}

/** How often an `up` begins again because the stack that it found has ended since. */
const MAX_TRIES = 5;

/** Undefined if the run ended without taking the request. */
async function ask(run: RunRef, request: ServiceRequest | LaterUp): Promise<Answer | undefined> {
  const answer = await askSupervisor<Answer>(run, request);
  if (answer?.refusal) throw new Refusal(answer.refusal.message, answer.refusal.code);
  return answer;
}

/** To a caller whose services are not ready. A stack that `down` ends has passed, which would read as their success. */
function describeEnd(status: RunStatus): string {
  if (isLive(status)) return 'is being stopped';
  return status.stopReason === 'teardown-requested' ? 'was stopped on request' : describeRun(status);
}

function resultOf(run: RunRef, wanted: readonly string[], { started = [], fault }: Answer): StackResult {
  const status = readStatus(run);
  const names = new Set(wanted);
  const services = readServices(run, status).filter(({ name }) => names.has(name));
  const live = isLive(status) && status.phase !== 'finalizing';
  const isUp = (service: ServiceReport): boolean => (live ? isReady(service) : service.state === 'completed');
  const ready = fault === undefined && services.length === names.size && services.every(isUp);
  const ports = Object.fromEntries(services.map((service) => [service.name, service.ports]));
  const result = { runId: run.id, ready, live, started, services, ports };
  if (ready) return result;
  const reasons = [
    ...(fault === undefined ? [] : [fault]),
    ...(status.kind === 'stack' ? (status.report?.errors ?? []) : []).map(({ message }) => message),
    ...services.filter(isLost).map(describeLoss),
  ];
  const others = live
    ? services.filter((service) => !isReady(service)).map(({ name, state }) => `service ${name} is ${state}`)
    : [`the stack ${describeEnd(status)}`];
  return { ...result, reason: (reasons.length > 0 ? reasons : others).join('\n') };
}

/** Brings a live stack up to date with the request. Undefined if it has ended without taking it. */
export async function updateStack(run: RunRef, request: StackRequest): Promise<StackResult | undefined> {
  const answer = await ask(run, { action: 'up', version: VERSION, request, variables: hostVariables() });
  return answer && resultOf(run, request.wanted, answer);
}

/** Resolves when a new stack's services are ready, or cannot become so. `fault` is why its launch failed, if it did. */
export async function whenUp(run: RunRef, { wanted }: StackRequest, fault?: string): Promise<StackResult> {
  if (fault !== undefined) return resultOf(run, wanted, { fault });
  await whenChanged([run.path], () => {
    const observed = mustObserve(run);
    return observed.broughtUpAt !== undefined || !isLive(observed) || undefined;
  });
  return resultOf(run, wanted, { started: wanted });
}

/** Admits a new stack, unless the directory has a live one: that one is then brought up to date. */
export async function admitOrUpdate(
  root: Root,
  request: StackRequest,
  options: StackOptions,
): Promise<Admission<'stack'> | StackResult> {
  // The request has taken the secrets' names in already.
  const recordOptions = { ...pickOptions(RECORD, options), secretEnv: undefined, notSecret: undefined };
  for (let tries = 1; ; tries++) {
    try {
      return await admit(root, recordingPlan(request), recordOptions, request.cwd);
    } catch (error) {
      if (!(error instanceof NameTaken)) throw error;
      const { run } = error;
      const updated = await updateStack(run, request);
      if (updated) return updated;
      if (tries === MAX_TRIES) throw new Refusal(`the stack ${run.id} gives no answer: try again`, 'busy');
      await whenOver(run, { timeoutMs: timeToStop(mustObserve(run)) });
    }
  }
}

/** Resolves when every service that is asked for is ready, or cannot become so. */
export async function upDetached(root: Root, request: StackRequest, options: StackOptions): Promise<StackResult> {
  const admission = await admitOrUpdate(root, request, options);
  if ('runId' in admission) return admission;
  const { run } = admission.request;
  const { launch, reason } = await launchDetached(admission);
  return whenUp(run, request, launch === 'not-started' ? reason : undefined);
}

/** Restarts or stops one service of a stack or a kept suite, and resolves when it is ready or gone. */
export async function askService(run: RunRef, action: ServiceRequest['action'], service: string): Promise<StackResult> {
  const observed = mustObserve(run);
  const takesRequests = isLive(observed) && (observed.kind === 'stack' || observed.state === 'kept');
  const answer = takesRequests ? await ask(run, { action, service }) : undefined;
  if (answer) return resultOf(run, [service], answer);
  throw new Refusal(`run ${run.id} has no services running: "runhold up" starts a stack`, 'wrong_state');
}

export async function stopService(run: RunRef, name: string): Promise<ServiceReport> {
  const [service] = (await askService(run, 'stop', name)).services;
  if (service && !isLost(service)) return service;
  throw new RunholdError(
    service ? describeLoss(service) : `run ${run.id} does not say that ${name} has stopped`,
    'failed',
  );
}
