import { now } from '../base/clock.js';
import type { Runtime } from '../containers/client.js';
import type { Verdict } from '../lifecycle/outcome.js';
import type { LookupOptions } from '../options/command.js';
import { platform } from '../os/platform.js';
import type { Secrets } from '../output/scrub/scrub.js';
import type { LabelledSource } from '../output/text/labelled.js';
import { cleanText } from '../output/text/text-view.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { variablesOf } from '../run/options/command.js';
import type { ContainerHost } from './container-host.js';
import { Orphans, SparedProcesses } from './leftovers.js';
import type { EnvironmentErrorResult, ResourceResult } from './result.js';
import { SecretValues } from './secret-values.js';
import { ServiceLogs } from './service-logs.js';

/** Where a run's progress goes. Its texts are scrubbed and safe for a terminal. */
export interface Printer {
  /** Prints whole lines. When `verdict` is given, the text begins with that word. */
  print(text: string, verdict?: Verdict): void;
  /** Shows what is under way, until the returned function is called. */
  busy?(label: string): () => void;
  /** Shows how many scenarios have ended. */
  count?(ended: number, total: number): void;
}

/** What services are given by the run that they belong to, and by its process. */
export interface StackHost {
  readonly id: string;
  readonly secrets: Secrets;
  readonly printer: Printer;
  /** The process exists for this one run, so it may make cgroups and adopt orphans. */
  readonly isDedicated: boolean;
  readonly recording: Recording | undefined;
  emit(type: string, fields: object): void;
  /** Takes the scrubbed output of one attempt of that service, for a caller that stays. */
  readonly show?: (service: string) => LabelledSource;
}

export interface StackSettings extends Pick<LookupOptions, 'env' | 'inheritEnv'> {
  readonly cwd: string;
  /** The caller's variables that a file refers to as secrets. */
  readonly secretVariables: readonly string[];
  readonly notSecret: readonly string[];
  readonly containerRuntime?: Runtime;
  /** Gives each service a log, if the run is recorded. */
  readonly keepsLogs: boolean;
}

const MAX_WARNINGS = 100;
/** The reports keep `first` bytes of a service's output, or `later` once there have been `count` services. */
const SERVICE_OUTPUT = { count: 128, first: 64 * 1024, later: 1024 };

/** What all environments of one run share. */
export class StackContext {
  readonly variables: Record<string, string>;
  readonly secretValues: SecretValues;
  readonly resources: ResourceResult[] = [];
  readonly environmentErrors: EnvironmentErrorResult[] = [];
  readonly warnings: string[] = [];
  readonly spared = new SparedProcesses();
  readonly orphans: Orphans;
  readonly logs: ServiceLogs;
  /** The container engine, once the first container needs it. */
  containers: Promise<ContainerHost> | undefined;
  /** It is a stack, or a suite that is kept: the loss of a service ends nothing else, and files are watched. */
  isLasting = false;
  /** Teardown could not prove that everything is gone. */
  teardownFailed = false;
  /** The run has ended and its files are closed. After a teardown that timed out, clean-up may still go on. */
  hasConcluded = false;
  /** The last output of the first service that failed. */
  lastLines = '';
  readonly #began = now();
  settings: StackSettings;
  readonly host: StackHost;
  /** Aborts when teardown begins. Nothing but cleanup starts after that. */
  readonly halt: AbortSignal;
  /** Halts the run if its time is up. The timer for that may be late. */
  readonly checkDeadline: () => void;

  constructor(settings: StackSettings, host: StackHost, halt: AbortSignal, checkDeadline: () => void) {
    this.settings = settings;
    this.host = host;
    this.halt = halt;
    this.checkDeadline = checkDeadline;
    this.variables = variablesOf(settings);
    this.logs = new ServiceLogs(settings.keepsLogs ? host.recording : undefined);
    this.orphans = new Orphans(host, this.spared, (message) => this.failTeardown(message));
    this.secretValues = new SecretValues(this.variables, platform.randomHex);
  }

  /** For a later `up`, once this process has been given that caller's variables. */
  refresh(settings: StackSettings): void {
    this.settings = settings;
    for (const name of Object.keys(this.variables)) delete this.variables[name];
    Object.assign(this.variables, variablesOf(settings));
  }

  get serviceOutputLimit(): number {
    return this.resources.length < SERVICE_OUTPUT.count ? SERVICE_OUTPUT.first : SERVICE_OUTPUT.later;
  }

  elapsedMs(): number {
    return now() - this.#began;
  }

  /** Scrubs and cleans text from a user or a program, so that it can be shown and published. */
  safe(text: string): string {
    return cleanText(this.host.secrets.scrub(text));
  }

  warn(message: string): void {
    const text = this.safe(message);
    if (this.warnings.length < MAX_WARNINGS) this.warnings.push(text);
    this.host.printer.print(`warning: ${text}`);
  }

  failTeardown(message: string): void {
    this.teardownFailed = true;
    this.warn(`teardown: ${message}`);
  }
}
