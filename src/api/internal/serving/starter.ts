// Starts the runs of a long-lived host, the MCP server: one reading of `cwd` and `env`, retries by `runId`, quotas and lifetime.

import { Refusal } from '../../../base/errors.js';
import type { LookupOptions } from '../../../options/command.js';
import { RECORD, type RecordOptions } from '../../../options/recording.js';
import { pickOptions } from '../../../options/table.js';
import { HostedRuns } from '../../../recorded/client/hosted-runs.js';
import { NameTaken } from '../../../recorded/launcher/naming.js';
import type { RecordingPlan } from '../../../recorded/launcher/request.js';
import { startDetached } from '../../../recorded/launcher/start.js';
import { expectManyLaunches } from '../../../recorded/launcher/waiting.js';
import { mintRunId } from '../../../run/id.js';
import { recordingPlan, type StackRequest } from '../../../stack/up/request.js';
import { retry } from '../../../store/root/changes.js';
import { keyedHash } from '../../../store/root/keyed-hash.js';
import { type Root, type RunRef, runRef } from '../../../store/root/layout.js';
import { projectOf } from '../../../store/root/project.js';
import { isObject } from '../../../store/root/read-file.js';
import { DuplicateRun } from '../../../store/root/reserve.js';
import type { RunKind } from '../../../store/run/kinds.js';
import { readOrigin } from '../../../store/run/local.js';
import { isLive, looksLikeRun, type RunSummary, summarize } from '../../../store/run/status.js';
import { planWork, type Work } from '../launch.js';
import type { WorkspaceRuns } from './workspace.js';

/** A starting tool's arguments. Those not named here count only towards whether two requests are the same. */
export interface StartArgs extends RecordOptions, Pick<LookupOptions, 'cwd' | 'env'> {
  readonly lifetime?: 'host' | 'detached';
  readonly waitSeconds?: number;
  readonly maxBytes?: number;
  /** Stops the live run of this name first. */
  readonly restart?: boolean;
}

export interface HostSettings {
  readonly leaseMs: number;
  readonly maxCommands: number;
  readonly maxMonitors: number;
  /** Which of the host's variables its runs get. */
  readonly inheritEnv: true | readonly string[];
}

/** The parts of a refusal that the MCP server words itself, since they name its tools. */
export interface HostWording {
  /** The name of its way to cancel a run. */
  readonly cancel: string;
  listing(live: readonly RunSummary[], startingIds: readonly string[]): string;
}

export type Place = Pick<LookupOptions, 'env' | 'inheritEnv'> & { readonly cwd: string };

/** A stack is no `Work`: other callers launch it through `upDetached`, which has no lease. */
interface StackWork {
  readonly kind: 'stack';
  readonly request: StackRequest;
}

export interface StartRequest {
  readonly kind: RunKind;
  /** Where the arguments name no lifetime. */
  readonly detachedByDefault?: boolean;
  /** It is not called for a request that repeats an earlier one. */
  work(place: Place): Work | StackWork | Promise<Work>;
}

export interface Started {
  readonly run: RunRef;
  /** This call started nothing. */
  readonly existing: boolean;
  /** It was found by its name. */
  readonly isReused?: boolean;
  /** The id of the run that `restart` stopped. */
  readonly replaced?: string;
  /** What the launcher knows and the run's own status may not. */
  readonly reason?: string;
  /** The supervisor could not be made wholly independent of this server, or a pattern looks for a secret. */
  readonly warning?: string;
}

/** A rival's launch writes the run's origin just after it has made its directory. */
const ORIGIN_PATIENCE_MS = 500;

const sortKeys = (_: string, value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** How long a caller waits, and how much it is shown, is no part of what it asks for. */
const digestOf = (
  root: Root,
  kind: RunKind,
  { waitSeconds: _, maxBytes: __, ...request }: StartArgs,
): Promise<string> => keyedHash(root, JSON.stringify([kind, request], sortKeys));

const quotaOf = (kind: RunKind): 'commands' | 'monitors' => (kind === 'monitor' ? 'monitors' : 'commands');

export class Starter {
  #closing = false;
  /** By id, from the check of the quota until the launch is confirmed. */
  readonly #launching = new Map<string, { readonly kind: RunKind; readonly done: Promise<unknown> }>();

  readonly hosted: HostedRuns;
  readonly #workspace: WorkspaceRuns;
  readonly #settings: HostSettings;
  readonly #wording: HostWording;

  constructor(workspace: WorkspaceRuns, settings: HostSettings, wording: HostWording) {
    this.hosted = new HostedRuns(workspace.root, workspace.path, settings.leaseMs);
    this.#workspace = workspace;
    this.#settings = settings;
    this.#wording = wording;
    expectManyLaunches();
  }

  get inheritEnv(): HostSettings['inheritEnv'] {
    return this.#settings.inheritEnv;
  }

  async #repeat(run: RunRef, requestDigest: string): Promise<Started> {
    const origin = await retry(ORIGIN_PATIENCE_MS, () => readOrigin(run));
    if (this.#workspace.sees(run) && origin?.requestDigest === requestDigest) {
      return { run, existing: true };
    }
    throw new Refusal(
      `runId ${run.id} is taken by a different request: repeat that one exactly, or use a new runId`,
      'run_id_taken',
    );
  }

  #holderOf(name: string | undefined): RunSummary | undefined {
    if (name === undefined) return undefined;
    const project = projectOf(this.#workspace.path);
    return this.#workspace.list({ state: 'running' }).find((run) => run.name === name && run.project === project);
  }

  /** Such a request starts nothing: it gets that run, or is refused. A run that is stopping would be replaced. */
  #isNameLive(name: string | undefined): boolean {
    const holder = this.#holderOf(name);
    return holder?.state === 'running' && holder.phase !== 'finalizing';
  }

  /** Resolves with the id of the run that had the name, once its tree is gone. */
  async #stopNamed(name: string | undefined, signal: AbortSignal): Promise<string | undefined> {
    const holder = this.#holderOf(name);
    if (holder === undefined) return undefined;
    const { runId, treeGone } = await this.#workspace.runs.cancel(holder.runId, { force: true, signal });
    if (treeGone) return runId;
    throw new Refusal(`nothing was started: the tree of run ${runId}, which has the name, is not proven gone`, 'busy');
  }

  #checkQuota(kind: RunKind): void {
    const quota = quotaOf(kind);
    const most = quota === 'monitors' ? this.#settings.maxMonitors : this.#settings.maxCommands;
    const starting = [...this.#launching].filter(([, each]) => quotaOf(each.kind) === quota).map(([id]) => id);
    const live = this.hosted
      .all()
      .filter(
        ({ run, observed }) => isLive(observed) && quotaOf(observed.kind) === quota && !starting.includes(run.id),
      );
    if (live.length + starting.length < most) return;
    const summaries = live.map((each) => summarize(each.run, each.observed));
    throw new Refusal(
      `nothing was started: the quota is ${most} live ${quota} (--max-${quota}). Wait for one of these or cancel it:\n${this.#wording.listing(summaries, starting)}`,
      'busy',
    );
  }

  async #launch(
    run: RunRef,
    args: StartArgs,
    plan: RecordingPlan,
    outlives: boolean,
    requestDigest: string,
  ): Promise<Started> {
    const workspace = this.#workspace;
    const { name, reuse } = args;
    const outside = new Refusal(
      plan.kind === 'stack'
        ? 'this directory has a live stack that was started outside this workspace'
        : `the name ${name} is taken by a live run outside this workspace: choose another`,
      'name_taken',
    );
    try {
      const { runId, reason, reused, warning } = await this.hosted.host(run, outlives, (tenancy) => {
        const local = { ...plan.local, tenancy, requestDigest: args.runId && requestDigest };
        return startDetached(
          workspace.root,
          { ...plan, local },
          { ...pickOptions(RECORD, args), runId: run.id },
          workspace.path,
        );
      });
      const started = runRef(workspace.root, runId);
      if (reused && !workspace.sees(started)) throw outside;
      return { run: started, existing: reused === true, isReused: reused, reason, warning };
    } catch (error) {
      if (!(error instanceof NameTaken)) throw error;
      if (!workspace.sees(error.run)) throw outside;
      if (plan.kind === 'stack') throw new Refusal('the stack is still stopping: try again', 'busy');
      const remedy = reuse
        ? ', which is stopping or was started differently: '
        : ': reuse it if it is the same command, give restart, or ';
      throw new Refusal(
        `the name ${name} is taken by the live run ${error.run.id}${remedy}stop it with ${this.#wording.cancel}`,
        'name_taken',
      );
    }
  }

  /** Until the call has its answer, cancelling it cancels the run that it started. */
  #cancelWith(signal: AbortSignal, run: RunRef): void {
    const act = (): void => void (this.#closing || this.#workspace.runs.cancel(run.id).catch(() => {}));
    if (signal.aborted) act();
    else signal.addEventListener('abort', act);
  }

  async start(args: StartArgs, request: StartRequest, signal: AbortSignal): Promise<Started> {
    const [workspace, launching] = [this.#workspace, this.#launching];
    const run = runRef(workspace.root, args.runId ?? mintRunId());
    // Only a request with an id can be repeated.
    const digest = args.runId === undefined ? '' : await digestOf(workspace.root, request.kind, args);
    while (launching.has(run.id)) await launching.get(run.id)?.done;
    // Before the plan, since the original's directory or suite file may have gone since.
    if (looksLikeRun(run)) return this.#repeat(run, digest);
    const { inheritEnv } = this.#settings;
    const cwd = workspace.directory(args.cwd);
    const work = await request.work({ cwd, env: args.env, inheritEnv });
    const planned = work.kind === 'stack' ? recordingPlan(work.request) : await planWork(work);
    // A monitor of another run starts no command, and would show the host's own directory.
    const plan = { ...planned, ...(work.kind === 'monitor' && 'run' in work.source && { cwd }) };

    // The host's default variables are no part of what `reuse` compares, since a run from the CLI has none.
    if (work.kind === 'command' && args.name !== undefined) {
      plan.identity = (await planWork({ ...work, options: { ...work.options, env: args.env } })).identity;
    }
    const replaced = args.restart ? await this.#stopNamed(args.name, signal) : undefined;

    // Nothing pauses from here until the run is counted, so calls that race cannot pass a quota together.
    if (launching.has(run.id) || looksLikeRun(run)) return this.start(args, request, signal);
    if (this.#closing) throw new Refusal('nothing was started: the server is closing', 'unavailable');
    signal.throwIfAborted();
    // A directory has one stack, which a second request only brings up to date.
    if (work.kind !== 'stack' && !this.#isNameLive(args.name)) this.#checkQuota(work.kind);
    const outlives = args.lifetime ? args.lifetime === 'detached' : request.detachedByDefault === true;
    const launch = this.#launch(run, args, plan, outlives, digest).finally(() => launching.delete(run.id));
    launching.set(run.id, { kind: work.kind, done: launch.catch(() => {}) });
    try {
      const started = await launch;
      if (!started.existing) this.#cancelWith(signal, started.run);
      return { ...started, replaced };
    } catch (error) {
      if (error instanceof DuplicateRun) return this.#repeat(run, digest);
      throw error;
    }
  }

  /** Admits nothing from now on. */
  close(): void {
    this.#closing = true;
  }

  /** Stops the runs that end with the server. Resolves with a line for each that could not be stopped. */
  async drain(): Promise<string[]> {
    const launches = [...this.#launching.values()].map(({ done }) => done);
    // A slow launch does not hold back the others' stops.
    const late = launches.length > 0 ? Promise.all(launches).then(() => this.hosted.shutDown()) : [];
    return [...new Set((await Promise.all([this.hosted.shutDown(), late])).flat())];
  }
}
