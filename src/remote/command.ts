// One command on a lent host, as the work of a recorded run here. The log here is an exact copy of the host's, so its
// length is the cursor from which any later supervisor goes on.

import { unlessAborted } from '../base/abort.js';
import { at, now, settlesBy } from '../base/clock.js';
import { messageOf, quote } from '../base/errors.js';
import type { StreamName } from '../os/types.js';
import type { CommandSpec } from '../recorded/launcher/command-plan.js';
import type { RemoteSpec } from '../recorded/launcher/remote-spec.js';
import type { Ending } from '../recorded/supervisor/ending.js';
import type { InputMessage } from '../recorded/supervisor/input.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import type { RunFault } from '../run/report.js';
import { RUN_FILES } from '../store/root/layout.js';
import type { RunStatus } from '../store/run/status.js';
import { noteRemote, reportContact, untilOrphaned } from './attendance.js';
import { HostGone } from './channel/connection.js';
import type { ContactListener } from './channel/contact.js';
import { hostLost, hostsEnding, neverStarted, withFault } from './endings.js';
import { HostInput, type InputStage, relayInput } from './input.js';
import { LentHost } from './lent-host.js';
import { prepareHost, startOf, travellingEnv } from './prepare.js';
import { Progress } from './progress.js';
import { fetchOf, linksLeft } from './workspace/fetch.js';
import { listWorkspace, nothingSent } from './workspace/listing.js';

type CommandEnding = Ending<'command'>;

/** What a command in the foreground shares with its caller. */
export interface Audience {
  /** A promise pauses the reading. */
  show?(bytes: Buffer, stream: StreamName): Promise<void> | undefined;
  showSetup?(bytes: Buffer): Promise<void> | undefined;
  /** Asked after each piece of output. A promise pauses the reading. */
  holdBack?(): Promise<unknown> | undefined;
  /** The host's log dropped output before it could be shown. */
  onLoss?(): void;
  readonly input?: AsyncIterable<Buffer>;
  /** It is given a way to type at the command's terminal, and to resize it. */
  onLaunch?(tell: (message: InputMessage) => Promise<unknown>): void;
  readonly onContact?: ContactListener;
}

/** Lending may take minutes, and a launcher waits only so long. */
const CONFIRM_AFTER_MS = 15_000;
const STALL_MS = 1000;
/** Nothing holds a command back for a slow reader here, so its log on the host must have room. */
const FOREGROUND_LOG_BYTES = 1024 ** 3;

export class RemoteCommand {
  readonly #recording: Recording;
  readonly #audience: Audience;
  readonly #began = now();
  /** Aborts at the first request to stop. */
  readonly #stopped = new AbortController();
  /** Aborts when nobody is left to record anything for. */
  readonly #orphaned: AbortSignal;
  readonly #progress: Progress;
  /** Why the host did not start the command, if it said. */
  #refusal: unknown = 'the command never reached its host';
  #isStalled = false;
  #inputFault: RunFault | undefined;

  constructor(recording: Recording, audience: Audience = {}) {
    this.#recording = recording;
    this.#audience = audience;
    this.#orphaned = untilOrphaned(recording);
    this.#progress = new Progress(recording);
    recording.onStop(() => this.#stopped.abort(new Error('the run was stopped')));
  }

  readonly #onContact: ContactListener = (trouble, isGone) => {
    reportContact(this.#recording, trouble, isGone);
    this.#audience.onContact?.(trouble, isGone);
  };

  #neverStarted(error: unknown): CommandEnding {
    const { run, stop } = this.#recording;
    return neverStarted(run.id, stop, error, now() - this.#began);
  }

  async run(spec: CommandSpec): Promise<CommandEnding> {
    const recording = this.#recording;
    const remote = spec.remote as RemoteSpec;
    const { timeout } = spec.options;
    const deadline = this.#began + (timeout ?? Number.POSITIVE_INFINITY);
    // Once the command has started, its time limit is the host's to keep.
    const disarm = at(deadline, () => recording.requestStop('deadline_exceeded'));
    const hush = at(now() + CONFIRM_AFTER_MS, () => recording.host.confirm?.(null));
    let host: LentHost | undefined;
    try {
      host = await LentHost.choose(recording, 'host', remote, this.#onContact);
      await this.#prepare(host, spec, remote);
      await this.#start(host, spec, remote, timeout && Math.max(1, Math.ceil(deadline - now())));
    } catch (error) {
      return await this.#progress.conclude(
        host,
        error instanceof HostGone ? this.#lose(error) : this.#neverStarted(error),
      );
    } finally {
      disarm();
      hush();
    }
    return this.#progress.conclude(host, await this.#attend(host));
  }

  async #prepare(host: LentHost, { options }: CommandSpec, spec: RemoteSpec): Promise<void> {
    const recording = this.#recording;
    const signal = AbortSignal.any([this.#stopped.signal, this.#orphaned]);
    const { showSetup, input } = this.#audience;
    const warning = nothingSent(spec);
    if (warning) recording.console.say(warning);
    const fetch = fetchOf(spec);
    if (fetch || input) await this.#progress.save({ fetch, input: input && 'open' });
    await prepareHost(recording, host, {
      spec,
      workspace: listWorkspace(spec, recording.run.root.path, signal),
      env: travellingEnv(recording, spec, options.env),
      onSetupOutput: showSetup,
      signal,
    });
    signal.throwIfAborted();
    noteRemote(recording, { host: host.address.name, hostname: host.contact.hostname });
  }

  /** Whether it has started is for the host's record to say. Throws only if the host is gone. */
  async #start(host: LentHost, spec: CommandSpec, remote: RemoteSpec, timeout: number | undefined): Promise<void> {
    const recording = this.#recording;
    const { remote: _, ...command } = spec;
    const { input, show } = this.#audience;
    const options = {
      ...spec.options,
      ...(input && { stdin: 'open' as const }),
      env: travellingEnv(recording, remote, spec.options.env),
      freePort: spec.remote?.freePort,
      timeout,
    };
    const start = startOf(recording, remote, recording.run.id, { ...command, kind: 'command', options });
    const needsRoom = show && (recording.request.maxLogBytes ?? FOREGROUND_LOG_BYTES) < FOREGROUND_LOG_BYTES;
    const record = needsRoom ? { ...start.record, maxLog: FOREGROUND_LOG_BYTES } : start.record;
    const signal = AbortSignal.any([this.#stopped.signal, this.#orphaned]);
    recording.enter('starting');
    try {
      const { warning } = await host.start({ ...start, record }, signal);
      if (warning) recording.console.say(`on ${host.address.name}, ${warning}`);
    } catch (error) {
      if (error instanceof HostGone) throw error;
      if (!signal.aborted) this.#refusal = error;
    }
  }

  /** Goes on where a supervisor that died left off. */
  async resume(): Promise<CommandEnding> {
    const [host] = LentHost.recall(this.#recording.run, () => this.#onContact);
    if (this.#progress.current.ending) return this.#progress.conclude(host, this.#progress.current.ending);
    if (host?.contact.token !== undefined) return this.#progress.conclude(host, await this.#attend(host));
    return this.#progress.conclude(host, this.#neverStarted('its supervisor died before the command was sent'));
  }

  #lose(why: unknown): CommandEnding {
    noteRemote(this.#recording, { note: messageOf(why) });
    return hostLost();
  }

  async #attend(host: LentHost): Promise<CommandEnding> {
    const recording = this.#recording;
    const { run, log } = recording;
    recording.isResumable = recording.manifest.current.kind === 'command';
    const over = new AbortController();
    const signal = AbortSignal.any([over.signal, this.#orphaned]);
    const cancel = (): void => void host.cancel(run.id, signal).catch(() => {});
    recording.onStop(cancel);
    const line = new HostInput(recording, host, signal);
    const stopRelay = relayInput(recording, line);
    const { stdout, stderr } = log.totals();
    const { onLaunch, onLoss, holdBack } = this.#audience;
    const feed = (): void =>
      void this.#feed(line).catch((error: unknown) => {
        this.#inputFault = { stage: 'input', message: `its input was cut short: ${messageOf(error)}` };
        cancel();
      });
    try {
      const status = await host.follow(run.id, {
        from: { stdout: stdout.bytes, stderr: stderr.bytes },
        signal,
        onLaunch(receipt) {
          void recording.launched({ receipt });
          feed();
          onLaunch?.((message) => line.tell(message));
        },
        onOutput: (bytes, stream) => Promise.all([log.copy(bytes, stream), this.#show(bytes, stream), holdBack?.()]),
        onLoss(length, stream) {
          onLoss?.();
          return log.skip(length, stream);
        },
      });
      return await this.#endingOf(host, status as RunStatus<'command'>);
    } catch (error) {
      return this.#lose(error);
    } finally {
      over.abort();
      stopRelay();
    }
  }

  async #feed(line: HostInput): Promise<void> {
    const { input } = this.#audience;
    const onStage = (stage: InputStage): Promise<void> => this.#progress.save({ input: stage });
    if (input) return line.sendAll(input, onStage);
    // Ending it here would pass a part off as the whole.
    if (this.#progress.current.input === 'begun') throw new Error('the process that was passing it on died');
    if (this.#progress.current.input) await line.end();
  }

  /** A reader that has stalled must not hold up a stop. The log has what it then misses. */
  async #show(bytes: Buffer, stream: StreamName): Promise<void> {
    const shown = this.#isStalled ? undefined : this.#audience.show?.(bytes, stream);
    if (shown === undefined) return;
    await unlessAborted(shown, this.#stopped.signal).catch(async () => {
      this.#isStalled = !(await settlesBy(now() + STALL_MS, shown));
    });
  }

  async #endingOf(host: LentHost, status: RunStatus<'command'>): Promise<CommandEnding> {
    if (status.stopReason === 'not-started') return this.#neverStarted(this.#refusal);
    if (status.verdict === null) return this.#lose('its supervisor there died, or the host restarted');
    const hosts = hostsEnding(status, this.#recording.stop);
    // A command that has ended by itself never waited for the end of its input.
    const isCutShort = this.#inputFault && hosts.cause === 'user_request' && !this.#recording.stop;
    const ending = isCutShort ? withFault(hosts, this.#inputFault as RunFault, true) : hosts;
    // Without it, `screen` replays the log.
    if (status.request.pty)
      await host.collect(status.runId, this.#recording.run.path, [RUN_FILES.screen], this.#orphaned).catch(() => {});
    const { fetch } = this.#progress.current;
    if (fetch === undefined) return ending;
    try {
      const { missing, left } = await host.fetch(fetch, this.#orphaned);
      if (left.length > 0) this.#recording.console.say(linksLeft(left));
      for (const path of missing) this.#recording.console.say(`the host has no file at ${quote(path || '.')} to fetch`);
      return ending;
    } catch (error) {
      return withFault(ending, { stage: 'output', message: `its files could not be fetched: ${messageOf(error)}` });
    }
  }
}
