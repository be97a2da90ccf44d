// What is running now: the rows of `ps`, a port by its name, and whose a port or a process is.
import { quote, Refusal, refuse } from '../../base/errors.js';
import { isRunning, platform } from '../../os/platform.js';
import { listeningPorts } from '../../ready/ports.js';
import { liveRuns } from '../../store/index/list.js';
import { markedLive } from '../../store/index/live.js';
import { findStack } from '../../store/index/stacks.js';
import { idOf, type Root, type RunRef, runRef } from '../../store/root/layout.js';
import { projectOf } from '../../store/root/project.js';
import { describeRun } from '../../store/run/describe.js';
import type { RunKind } from '../../store/run/kinds.js';
import { isChanging, type ServiceState, type ServiceStatus } from '../../store/run/service-status.js';
import { isLive, mustObserve, type RunState, type RunSummary, readStatus } from '../../store/run/status.js';
import { measure } from '../../tree/limits/measure.js';
import { workingDirectory } from '../launcher/request.js';
import { membersOfRun } from './members.js';

/** A live run, or one service of a live stack or kept suite. */
export interface LiveEntry {
  readonly name: string | null;
  /** Of a service: the run that it is part of. */
  readonly runId: string;
  readonly kind: RunKind | 'service';
  readonly state: RunState | ServiceState;
  /** The leader of its tree. Null for a container, on another machine, and while nothing of it runs. */
  readonly pid: number | null;
  /** The TCP ports that it listens on, or that its container publishes. */
  readonly ports: readonly number[];
  /** The ports that it was given, whether or not it listens on them. */
  readonly namedPorts: Readonly<Record<string, number>>;
  readonly restarts: number;
  /** Of a service: since its latest start. */
  readonly uptimeMs: number | null;
  /** What its processes have used so far, and hold now. Null when it has none. */
  readonly cpuMs: number | null;
  readonly memoryBytes: number | null;
  /** Of a service that ended by itself: how. */
  readonly message: string | null;
  readonly project: string | null;
}

export interface LiveList {
  /** The oldest run first, and services in the order of their file. */
  readonly live: LiveEntry[];
}

export interface Ownership {
  /** Null when no run of this root owns it. */
  readonly owner: Pick<LiveEntry, 'name' | 'runId' | 'kind' | 'state' | 'project'> | null;
  /** The process with that pid or port. Null if there is none, or this user may not know which. */
  readonly process: { readonly pid: number; readonly name: string } | null;
  /** There is such a process, or something listens on the port. */
  readonly exists: boolean;
}

const isUp = (service: ServiceStatus): boolean => service.state === 'running' || isChanging(service);
const publishedPorts = (service: ServiceStatus | undefined): number[] =>
  service?.kind === 'container' && isUp(service) ? Object.values(service.ports) : [];

async function entryOf(root: Root, run: RunSummary, service?: ServiceStatus): Promise<LiveEntry> {
  const members = membersOfRun(runRef(root, run.runId), service);
  const { cpuMs = null, memoryBytes = null } = measure(members) ?? {};
  const listening = members.length > 0 ? await listeningPorts(members.map(({ pid }) => pid)) : [];
  const startedAt = service ? isUp(service) && service.startedAt : run.createdAt;
  return {
    name: service?.name ?? run.name ?? null,
    runId: run.runId,
    kind: service ? 'service' : run.kind,
    state: (service ?? run).state,
    pid: service ? service.pid : ((run.remote ? null : run.receipt?.pid) ?? null),
    ports: [...listening, ...publishedPorts(service)],
    namedPorts: service?.ports ?? run.freePorts ?? {},
    restarts: (service ?? run).restarts ?? 0,
    uptimeMs: startedAt ? Math.max(0, Date.now() - Date.parse(startedAt)) : null,
    cpuMs,
    memoryBytes,
    message: service?.message ?? null,
    project: run.project ?? null,
  };
}

export async function listLive(root: Root, all: boolean): Promise<LiveList> {
  const project = all ? undefined : projectOf(workingDirectory());
  const stack = all ? undefined : findStack(root);
  const runs = liveRuns(root).filter((run) => all || run.project === project || run.runId === stack?.id);
  const entries = runs.reverse().flatMap((run) => {
    const services = run.services?.length ? run.services : [undefined];
    return services.map((service) => entryOf(root, run, service));
  });
  return { live: await Promise.all(entries) };
}

/** `address` is a run or a service that has one port, or that with a dot and the port's name. */
export async function portAt(address: string, find: (id: string) => RunRef): Promise<number> {
  if (typeof address !== 'string') refuse('the port', address, 'give a name such as api or api.http');
  const dot = address.lastIndexOf('.');
  let [run, name]: [RunRef?, string?] = [];
  try {
    run = find(address);
  } catch (error) {
    // A name may have a dot in it, so the whole is tried first.
    if (dot <= 0 || !(error instanceof Refusal)) throw error;
    [run, name] = [find(address.slice(0, dot)), address.slice(dot + 1)];
  }
  const status = readStatus(run);
  const who = status.name ?? idOf(run);
  if (!isLive(status)) throw new Refusal(`${quote(who)} has no port now: it ${describeRun(status)}`, 'wrong_state');
  const { namedPorts, ports } = await entryOf(run.root, status, status.service);
  const names = Object.keys(namedPorts);
  const candidates = Object.entries(namedPorts).flatMap(([each, port]) => ((name ?? each) === each ? port : []));
  const [port, another] = name === undefined && names.length === 0 ? ports : candidates;
  if (port !== undefined && another === undefined) return port;
  const choices = names.map((each) => `${who}.${each}`).join(', ');
  if (choices) throw new Refusal(`${quote(address)} does not name one port: choose from ${choices}`);
  throw new Refusal(`${quote(who)} has no named port, and listens on ${ports.join(', ') || 'none'}`, 'wrong_state');
}

interface Subject extends Omit<Ownership, 'owner'> {
  readonly port?: number;
  isAmong(pids: readonly number[]): boolean;
}

async function subjectOf(given: unknown): Promise<Subject> {
  const [, colon, digits] = /^(:?)([1-9]\d{0,8})$/.exec(String(given)) ?? [];
  const number = Number(digits);
  if (digits === undefined || (colon && number > 65_535)) {
    refuse('the port or pid', given, 'give a port after a colon, as in :3000, or a pid');
  }
  if (!colon) {
    const found = platform.inspect(number);
    const process = found && { pid: number, name: found.name };
    return { process, exists: found !== null, isAmong: (pids) => found !== null && pids.includes(number) };
  }
  const table = await platform.listeners();
  const listeners = table.list().filter(({ port }) => port === number);
  return {
    port: number,
    process: listeners.map((listener) => table.holder(listener)).find(Boolean) ?? null,
    exists: listeners.length > 0,
    isAmong: (pids) => listeners.length > 0 && pids.length > 0 && table.heldBy(listeners, pids).length > 0,
  };
}

function ownerWithin(run: RunRef, { port, isAmong }: Subject): Ownership['owner'] {
  const status = readStatus(run);
  const { runId, kind, state, name = null, project = null, services = [], supervisor } = status;
  const holds = (service?: ServiceStatus): boolean => isAmong(membersOfRun(run, service).map(({ pid }) => pid));
  const isHeld = holds();
  const service = services.find(
    (each) => (isHeld && holds(each)) || (isLive(status) && publishedPorts(each).includes(port ?? 0)),
  );
  if (service)
    return { name: service.name, runId, kind: 'service', state: isLive(status) ? service.state : state, project };
  const isSupervisor = supervisor !== null && isLive(status) && isRunning(supervisor) && isAmong([supervisor.pid]);
  return isHeld || isSupervisor ? { name, runId, kind, state, project } : null;
}

/** Looks in every project, and among what crashed runs have left. */
export async function ownerOf(root: Root, portOrPid: unknown): Promise<Ownership> {
  const subject = await subjectOf(portOrPid);
  const owners = markedLive(root)
    .flatMap((run) => {
      try {
        const owner = ownerWithin(run, subject);
        return owner ? [{ owner, born: mustObserve(run).createdAt }] : [];
      } catch (error) {
        // It has been pruned since, or is damaged.
        if (error instanceof Refusal) return [];
        throw error;
      }
    })
    // A run that was started inside another is a member of both, and the later is the nearer.
    .sort((a, b) => b.born.localeCompare(a.born));
  const owner = owners[0]?.owner ?? null;
  return { owner, process: subject.process, exists: subject.exists || owner !== null };
}
