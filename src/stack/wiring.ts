import type { LookupOptions } from '../options/command.js';
import { freePorts, portHolder } from '../ready/ports.js';
import type { StackContext } from './context.js';
import {
  type CommandPlan,
  type EnvironmentPlan,
  type EnvPlan,
  fixedPortsOf,
  type ServicePlan,
  titleOf,
} from './file/plan.js';
import { expand, TMP } from './file/references.js';
import { Fault } from './result.js';
import { Runner } from './runner.js';
import { TemporaryFolder } from './tmp.js';
import { Transcripts } from './transcripts.js';

/** Assigns one environment's ports, and fills in the `${...}` references of its commands and variables. */
export class Wiring {
  readonly runner: Runner;
  readonly tmp: TemporaryFolder;
  readonly transcripts = new Transcripts();
  readonly #ports = new Map<string, number>();
  readonly #automatic = new Set<string>();
  readonly #context: StackContext;
  #file: EnvironmentPlan;
  readonly environment: number;

  constructor(context: StackContext, file: EnvironmentPlan, environment: number) {
    this.#context = context;
    this.#file = file;
    this.environment = environment;
    this.runner = new Runner(context, environment);
    this.tmp = new TemporaryFolder(context);
  }

  async #takenPort(service: ServicePlan): Promise<{ port: number; holder: string } | undefined> {
    for (const port of fixedPortsOf(service)) {
      const holder = await portHolder(port);
      if (holder !== null) return { port, holder };
    }
    return undefined;
  }

  /** Call it before any service of a suite starts, so that a taken port fails at once. */
  async checkAllPorts(): Promise<void> {
    for (const service of this.#file.services) {
      const taken = await this.#takenPort(service);
      if (taken) throw new Fault(`port ${taken.port} of ${titleOf(service.name)} is taken by ${taken.holder}`);
    }
  }

  /** The message of its `Fault` continues "service NAME ...". */
  async checkPorts(service: ServicePlan): Promise<void> {
    const taken = await this.#takenPort(service);
    if (taken) throw new Fault(`needs port ${taken.port}, which is taken by ${taken.holder}`);
  }

  /** Assigns every port of the file, since each service may refer to all. An automatic port that has a number keeps it. */
  async adopt(file: EnvironmentPlan): Promise<void> {
    this.#file = file;
    // Made now, so that a failure is the environment's and not some command's.
    if (file.usesTmp) this.tmp.path();
    const needed: string[] = [];
    for (const service of [...file.services, ...(file.unstarted ?? [])]) {
      for (const { name, host } of service.ports) {
        const key = `${service.name}.${name}`;
        if (host !== 'auto') {
          this.#ports.set(key, host);
          this.#automatic.delete(key);
        } else if (!this.#automatic.has(key)) needed.push(key);
      }
    }
    if (needed.length === 0) return;
    // A port whose service is not running is free now, so the kernel may offer it.
    const assigned = new Set(this.#ports.values());
    const free = (await freePorts(needed.length + assigned.size)).filter((port) => !assigned.has(port));
    for (const [index, key] of needed.entries()) {
      this.#ports.set(key, free[index] as number);
      this.#automatic.add(key);
    }
  }

  portsOf({ name, ports }: ServicePlan): Record<string, number> {
    return Object.fromEntries(ports.map((port) => [port.name, this.port(name, port.name)]));
  }

  port(service: string, name: string): number {
    return this.#ports.get(`${service}.${name}`) as number;
  }

  /** Fills in references. The file's checks have kept secrets out of every text but an `env` value. */
  text(text: string): string {
    return expand(text, (reference) => {
      if (reference.kind === 'port') return String(this.port(reference.service, reference.port));
      if (reference.kind === 'tmp') return this.tmp.path();
      return reference.kind === 'secret' ? this.#context.secretValues.get(this.#file, reference) : undefined;
    });
  }

  /** A path of the plan, which is absolute or starts with `${tmp}`. */
  path(path: string): string {
    return path.startsWith(TMP) ? `${this.tmp.path()}${path.slice(TMP.length)}` : path;
  }

  command(command: CommandPlan): CommandPlan {
    return typeof command === 'string' ? this.text(command) : command.map((word) => this.text(word));
  }

  /** The directory and the variables for a command. Later `envs` override earlier ones. */
  lookup(cwd: string, ...envs: readonly EnvPlan[]): LookupOptions {
    const { env, inheritEnv } = this.#context.settings;
    const own = envs.flatMap((each) => Object.entries(each)).map(([name, text]) => [name, text && this.text(text)]);
    return { cwd: this.path(cwd), inheritEnv, env: { ...env, ...Object.fromEntries(own) } };
  }
}
