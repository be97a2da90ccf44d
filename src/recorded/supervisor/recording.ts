import { join } from 'node:path';
import { at, now } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import type { Phase } from '../../lifecycle/phases.js';
import type { Cause } from '../../lifecycle/stop-reason.js';
import { STOP_REASON_OF, type Stop } from '../../lifecycle/stop-reason.js';
import type { LockFile } from '../../os/files/types.js';
import { platform } from '../../os/platform.js';
import type { StreamName } from '../../os/types.js';
import { LogWriter } from '../../output/log/writer.js';
import { Secrets } from '../../output/scrub/scrub.js';
import { uniqueNameOf } from '../../store/root/ids.js';
import { RUN_FILES, type RunRef, runFile } from '../../store/root/layout.js';
import { lockIdentity } from '../../store/root/locks.js';
import { flushListed } from '../../store/run/flush.js';
import type { RunKind } from '../../store/run/kinds.js';
import { blankManifest } from '../../store/run/manifest.js';
import { type ManifestFields, ManifestWriter } from '../../store/run/manifest-writer.js';
import { TreeLedger } from '../../store/run/trees.js';
import { EventSink } from '../../store/streams/event-sink.js';
import type { RunRequest, SpecOf } from '../launcher/request.js';
import { Backstop } from './backstop.js';
import { ConsoleLog } from './console.js';
import type { Ending, Finisher } from './ending.js';
import { RequestWatch } from './request-watch.js';

/** What a supervisor does for one kind of run. It is called once the first manifest is durable. */
export type Work<Kind extends RunKind> = (recording: Recording, spec: SpecOf<Kind>) => Promise<Ending<Kind>>;

/** The process that a recording is in. */
export interface Host {
  readonly detached: boolean;
  /** The work was launched, or else this is why it never will be. Only the first call counts. */
  confirm?(failure: string | null): void;
  /** Gets the supervisor's own one-line messages, scrubbed, as console.log does. */
  say?(message: string): void;
  /** Ends the process when teardown overruns. A library's host has none, and gets that ending as the result. */
  exit?(code: number): void;
  /** Each is started beside the work, whatever its kind, and returns the function that stops it. */
  readonly companions?: readonly ((recording: Recording) => (() => void) | undefined)[];
}

/** Most finalizations are over by then, and the result need not queue behind a flush that it supersedes. */
const PHASE_WRITE_DELAY_MS = 25;

/** A recorded run from the inside: what its work, of whatever kind, is given. */
export class Recording {
  readonly run: RunRef;
  readonly rootId: string;
  readonly secrets: Secrets;
  readonly console: ConsoleLog;
  readonly manifest: ManifestWriter;
  readonly events: EventSink;
  readonly trees: TreeLedger;
  readonly log: LogWriter;
  readonly requests: RequestWatch;
  readonly backstop = new Backstop();
  /** Whether command.json is safe on disk. Its flush goes with that of the first manifest. */
  readonly commandFlushed: Promise<boolean>;
  /** Settles when the result of a kept run has been published, or could not be. */
  keeping: Promise<unknown> | undefined;
  readonly finishers: Finisher[] = [];
  /** Each sees the scrubbed output, what the log's cap drops included. The bytes are valid only during the call. */
  readonly outputListeners: ((bytes: Buffer, stream: StreamName) => void)[] = [];
  /** What the work can still say when the backstop or an error of its own cuts it short. */
  snapshot: () => Partial<Ending> = () => ({});
  /** The work is on another machine, and a later supervisor can take it up. This one may then simply leave. */
  isResumable = false;
  /** The first request to stop. */
  stop: Stop | undefined;
  readonly #otherLogs: LogWriter[] = [];
  readonly #stopListeners: ((stop: Stop) => void)[] = [];
  #isLaunched = false;
  #cancelPhaseWrite: (() => void) | undefined;
  readonly request: RunRequest;
  readonly host: Host;

  constructor(request: RunRequest, lock: LockFile, host: Host) {
    this.request = request;
    this.host = host;
    const { run, birth, earlier } = request;
    const { pid } = process;
    const startTime = platform.inspect(pid)?.startTime ?? 0;
    const supervisor = { pid, startTime, bootId: platform.pidScope(), detached: host.detached };
    this.run = run;
    this.rootId = request.rootId;
    this.trees = new TreeLedger(run, { supervisor, lock: lockIdentity(lock) });
    this.manifest = new ManifestWriter(run, lock, { ...(earlier ?? blankManifest(run.id, birth)), supervisor });
    this.manifest.reserveSpace();
    this.events = new EventSink(run, this.manifest.current);
    this.secrets = new Secrets(request.secrets);
    this.console = new ConsoleLog(runFile(run, 'console'), this.secrets, host.say);
    this.log = new LogWriter(runFile(run, 'logs'), {
      secrets: this.secrets,
      resumes: earlier !== undefined,
      maxBytes: request.maxLogBytes ?? Number.POSITIVE_INFINITY,
      onFailure: (error) => this.console.say(`the log could not be written: ${messageOf(error)}`),
      onScrubbed: (bytes, stream) => {
        for (const listener of this.outputListeners) listener(bytes, stream);
      },
    });
    this.commandFlushed = flushListed(run, RUN_FILES.command).then(
      () => true,
      () => false,
    );
    this.#isLaunched = earlier?.phase === 'running';
    this.requests = new RequestWatch(run, lock, () => {
      for (const log of [this.log, ...this.#otherLogs]) void log.close();
    });
  }

  /** A further log with the run's cap, for output that is scrubbed already. A run that has lost its directory gets none. */
  openLog(folder: string): LogWriter | undefined {
    try {
      this.manifest.checkDirectory();
    } catch {
      return undefined;
    }
    const log = new LogWriter(join(this.run.path, folder), {
      secrets: new Secrets(),
      maxBytes: this.request.maxLogBytes ?? Number.POSITIVE_INFINITY,
      onFailure: (error) => this.console.say(`${folder} could not be written: ${messageOf(error)}`),
    });
    this.#otherLogs.push(log);
    return log;
  }

  /** The name for a cgroup, job, container or network: no run of any root shares it. */
  get uniqueName(): string {
    return uniqueNameOf(this.rootId, this.run.id);
  }

  /** Writes to the manifest, and only notes a failure: the next write supersedes it. */
  async note(fields: ManifestFields = {}): Promise<void> {
    try {
      await this.manifest.update(fields);
    } catch (error) {
      this.console.say(`the manifest could not be updated: ${messageOf(error)}`);
    }
  }

  /** Entering `finalizing` starts the backstop's clock. */
  enter(phase: Exclude<Phase, 'finished'>): void {
    if (phase === this.manifest.current.phase) return;
    if (phase === 'finalizing') this.backstop.arm(this.manifest.current.request.budgetMs ?? 0);
    this.events.emit('phase-changed', { phase });
    this.manifest.set({ phase });
    this.#cancelPhaseWrite?.();
    this.#cancelPhaseWrite = at(now() + PHASE_WRITE_DELAY_MS, () => void this.note());
  }

  /** The work is under way. A launcher hears of it once the manifest says so too. */
  async launched(fields: ManifestFields = {}): Promise<void> {
    if (this.manifest.current.phase !== 'finalizing') this.enter('running');
    this.#cancelPhaseWrite?.();
    this.#isLaunched = true;
    await this.note(fields);
    this.host.confirm?.(null);
  }

  /** For the end of the run, which may come before the write that `launched` waits for. */
  answerLauncher(whyNotLaunched: string): void {
    this.host.confirm?.(this.#isLaunched ? null : this.secrets.scrub(whyNotLaunched));
  }

  /** Calls back once, and at once if the run has been asked to stop already. */
  onStop(listener: (stop: Stop) => void): void {
    if (this.stop) listener(this.stop);
    else this.#stopListeners.push(listener);
  }

  requestStop(cause: Cause, reason = STOP_REASON_OF[cause]): void {
    if (this.stop) return;
    this.stop = { cause, reason };
    this.events.emit('stop-requested', { cause, stopReason: reason });
    for (const listener of this.#stopListeners) listener(this.stop);
    void this.note({ stopRequested: true });
  }

  close(): void {
    this.#cancelPhaseWrite?.();
    this.backstop.disarm();
    this.requests.close();
    this.trees.close();
    this.console.file.close();
    this.events.close();
  }
}
