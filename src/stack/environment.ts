import { setMaxListeners } from 'node:events';
import { onAbort } from '../base/abort.js';
import { now, settlesBy } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { once } from '../base/once.js';
import { durationInWords } from '../base/wording.js';
import { isLost, isReady } from '../store/run/service-status.js';
import type { Attempt } from './attempt.js';
import { ContainerGroup } from './container-instance.js';
import type { StackContext } from './context.js';
import { type EnvironmentPlan, type ServicePlan, titleOf } from './file/plan.js';
import { processInstance } from './process-instance.js';
import type { EnvironmentFault, Resource, ResourceResult } from './result.js';
import { Fault } from './result.js';
import { ServiceGroup } from './service/group.js';
import type { Service } from './service/service.js';
import { Wiring } from './wiring.js';
import { describePorts, headAndTail, indented } from './wording.js';

/** A client sees its connection drop before the server's wrapper, such as npm, has exited. */
const DEATH_LAG_MS = 150;

/** One file's services, from their start to their teardown. */
export class Environment {
  readonly wiring: Wiring;
  /** The services and their ports, once all are ready. */
  topology: readonly Resource[] | undefined;
  /** The first thing that went wrong. */
  fault: EnvironmentFault | undefined;
  /** Resolves when `signal` aborts. */
  readonly over: Promise<unknown>;
  readonly #over = new AbortController();
  readonly group: ServiceGroup;
  readonly #results = new Map<Service, { readonly result: ResourceResult; done?: () => void }>();
  readonly #unlisten: () => void;
  #containers: ContainerGroup | undefined;
  #bringingUp: Promise<void> | undefined;
  readonly #context: StackContext;
  readonly file: EnvironmentPlan;
  readonly number: number;

  constructor(context: StackContext, file: EnvironmentPlan, number: number) {
    this.#context = context;
    this.file = file;
    this.number = number;
    // Every service that is starting listens to this signal.
    setMaxListeners(0, this.signal);
    this.wiring = new Wiring(context, file, number);
    this.over = new Promise((resolve) => onAbort(this.signal, () => resolve(undefined)));
    const { wiring } = this;
    this.group = new ServiceGroup({
      context,
      wiring,
      instanceOf: (plan, signal) =>
        plan.image === undefined
          ? processInstance(plan, wiring)
          : (this.#containers as ContainerGroup).instance(plan, signal),
    });
    this.#unlisten = onAbort(context.halt, () => this.#end());
  }

  #end(): void {
    this.group.halt();
    this.#over.abort();
  }

  /** Aborts when the environment has failed or teardown has begun: nothing more may run in it. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  /** `attempt` is that of the service at fault. Its output goes to the terminal and the reports, and to no event. */
  fail({ resource, message, detail }: EnvironmentFault, attempt?: Attempt): void {
    if (this.signal.aborted) return;
    const context = this.#context;
    const { number: environment } = this;
    const file = context.safe(this.file.name);
    this.fault = { resource, message: context.safe(message), detail: detail && context.safe(detail) };
    const output = attempt?.output() ?? '';
    const line = resource === undefined ? undefined : this.file.serviceLines?.[resource];
    const kept = headAndTail(output, context.serviceOutputLimit) || undefined;
    context.environmentErrors.push({ ...this.fault, file, line, environment, output: kept });
    context.host.emit('environment-error', { environment, file, resource, message: this.fault.message });
    const lines = `${indented(this.fault.detail ?? '')}${indented(output, `${resource} | `)}`;
    context.host.printer.print(`ENV_ERROR ${this.fault.message}${lines}`, 'ENV_ERROR');
    context.lastLines ||= attempt?.lastLines() ?? '';
    // One that has come up may yet be kept, and its other services go on.
    if (this.topology === undefined) this.group.halt();
    this.#over.abort();
  }

  #describe(plan: ServicePlan): Resource {
    const { name, image } = plan;
    return {
      name,
      role: this.group.dependentsOf(name).length > 0 ? 'dependency' : 'service',
      kind: image === undefined ? 'process' : 'container',
      image: image === undefined ? null : this.#context.safe(image),
      ports: this.wiring.portsOf(plan),
    };
  }

  /** Keeps a suite's account of a service, and fails the environment when the service is lost. */
  #follow(service: Service): void {
    if (this.signal.aborted || service.state === 'waiting') return;
    const context = this.#context;
    const { printer } = context.host;
    const { name, plan, end } = service;
    let entry = this.#results.get(service);
    if (entry === undefined) {
      const place = { environment: this.number, file: context.safe(this.file.name) };
      const { transcripts } = this.wiring;
      transcripts.keep(name, context.serviceOutputLimit);
      const result = {
        ...this.#describe(plan),
        ...place,
        startMs: context.elapsedMs(),
        failed: false,
        // A summary may be taken while the service still runs.
        get peakMemoryBytes() {
          return service.peakMemoryBytes;
        },
        get output() {
          return transcripts.whole(name) || undefined;
        },
      };
      entry = { result, done: printer.busy?.(`starting ${name}`) };
      this.#results.set(service, entry);
      context.resources.push(result);
    }
    const { result } = entry;
    if (isReady(service) && result.readyMs === undefined) {
      result.readyMs = context.elapsedMs();
      const ports = describePorts(result.ports);
      const time = durationInWords(result.readyMs - result.startMs);
      printer.print(`${titleOf(name)} is ready after ${time}${ports && `: ${ports}`}`);
      entry.done?.();
    } else if (service.state === 'restarting') {
      printer.print(context.safe(`${titleOf(name)} ${end?.message}, and will be restarted`));
    } else if (isLost(service)) {
      Object.assign(result, { failed: true, endMs: context.elapsedMs() });
      const fault = { resource: name, message: `${titleOf(name)} ${end?.message}`, detail: end?.detail };
      this.fail(fault, service.attempt);
    }
  }

  /** Finds the container engine, if one of these needs it. */
  async openContainers(plans: readonly ServicePlan[]): Promise<void> {
    if (plans.some(({ image }) => image)) this.#containers ??= await ContainerGroup.open(this.#context, this.wiring);
  }

  async #bringUp(): Promise<void> {
    const context = this.#context;
    const { file, group } = this;
    try {
      await this.wiring.checkAllPorts();
      await this.wiring.adopt(file);
      await this.openContainers(file.services);
    } catch (error) {
      this.fail(error instanceof Fault ? error : new Fault('the environment could not be prepared', messageOf(error)));
    }
    if (this.signal.aborted) return;
    group.listeners.push((service) => this.#follow(service));
    group.add(file.services);
    await group.settled();
    for (const { done } of this.#results.values()) done?.();
    if (this.signal.aborted) return;
    this.topology = file.services.map((plan) => this.#describe(plan));
    context.host.emit('topology-ready', {
      environment: this.number,
      file: context.safe(file.name),
      resources: this.topology,
    });
  }

  /** Starts the whole file, as a suite does. */
  bringUp(): Promise<void> {
    this.#bringingUp ??= this.#bringUp();
    return this.#bringingUp;
  }

  /**
   * If a service is dying, waits until that is reported or it has been restarted. After a failed step, which a death may have caused, it also
   * waits a moment and asks the container engine.
   */
  async noticeDeaths(afterFailure: boolean): Promise<void> {
    const { group } = this;
    if (group.services.size === 0) return;
    if (afterFailure) await settlesBy(now() + DEATH_LAG_MS, this.over);
    for (const service of group.services.values()) {
      if (this.signal.aborted) return;
      const { attempt } = service;
      const isRunning = (): boolean => service.state === 'running' && service.attempt === attempt;
      const isDying = isRunning() && !(await attempt?.instance.isAlive(afterFailure));
      if (isDying && isRunning()) await Promise.race([service.nextChange(), this.over]);
    }
    await Promise.race([group.settled(), this.over]);
  }

  async hasAllServices(): Promise<boolean> {
    const answers = [...this.#results.keys()].map(
      ({ state, attempt }) => state === 'completed' || attempt?.instance.isAlive(true),
    );
    return (await Promise.all(answers)).every(Boolean);
  }

  /** Each service stops once all that depend on it have. One that fails to stop does not hold up the others. */
  readonly tearDown = once(async (): Promise<void> => {
    const context = this.#context;
    this.#end();
    this.#unlisten();
    await this.#bringingUp?.catch(() => {});
    await this.group.inReverse(async (service) => {
      const result = this.#results.get(service)?.result;
      const done = result && context.host.printer.busy?.(`stopping ${service.name}`);
      await service.close();
      if (result && !context.halt.aborted) result.endMs ??= context.elapsedMs();
      done?.();
    });
    await this.#containers?.close();
    await this.wiring.runner.drained();
    await this.wiring.tmp.remove();
  });
}
