// One command on a lent host, as the work of a recorded run here. The log here is an exact copy of the host's, so its
// length is the cursor from which any later supervisor goes on.
import { at, now } from '../base/clock.js';
import { messageOf, quote } from '../base/errors.js';
import type { StreamName } from '../os/types.js';
import type { CommandSpec } from '../recorded/launcher/command-plan.js';
import type { RemoteSpec } from '../recorded/launcher/remote-spec.js';
import type { Ending } from '../recorded/supervisor/ending.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import type { RunFault } from '../run/report.js';
import { RUN_FILES, runFile } from '../store/root/layout.js';
import { readJson } from '../store/root/read-file.js';
import { flushListed } from '../store/run/flush.js';
import type { RunStatus } from '../store/run/status.js';
import { noteRemote, reportContact, untilOrphaned } from './attendance.js';
import { HostGone } from './channel/connection.js';
import { hostLost, hostsEnding, neverStarted, withFault } from './endings.js';
import { relayInput, sendStream } from './input.js';
import { LentHost, storeJson } from './lent-host.js';
import { prepareHost, startOf, travellingEnv } from './prepare.js';
import { isRepository, listWorkspace } from './workspace/listing.js';

type CommandEnding = Ending<'command'>;

/** What a command in the foreground shares with its caller. */
export interface Audience {
  /** A promise pauses the reading. */
  show?(bytes: Buffer, stream: StreamName): unknown;
  /** The host's log dropped output before it could be shown. */
  onLoss?(): void;
  readonly input?: AsyncIterable<Buffer>;
  /** Contact is lost, or still is. */
  onTrouble?(): void;
}

/** local/remote.json: what a later supervisor needs. It holds nothing from which the command could be started. */
interface Progress {
  readonly fetch?: { readonly paths: readonly string[]; readonly into: string };
  /** Set once the log and the fetched files are safe here, and before the host is given back. */
  readonly ending?: CommandEnding;
}

/** Lending may take minutes, and a launcher waits only so long. */
const CONFIRM_AFTER_MS = 15_000;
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
  #progress: Progress;
  #inputFault: RunFault | undefined;

  constructor(recording: Recording, audience: Audience = {}) {
    this.#recording = recording;
    this.#audience = audience;
    this.#orphaned = untilOrphaned(recording);
    this.#progress = readJson<Progress>(runFile(recording.run, 'remote')) ?? {};
    recording.onStop(() => this.#stopped.abort(new Error('the run was stopped')));
  }

  readonly #onContact = (trouble: string | undefined): void => {
    reportContact(this.#recording, trouble);
    if (trouble !== undefined) this.#audience.onTrouble?.();
  };

  async #save(progress: Progress): Promise<void> {
    const { run, secrets } = this.#recording;
    this.#progress = { ...this.#progress, ...progress };
    const ending = this.#progress.ending && JSON.parse(secrets.stringify(this.#progress.ending));
    await storeJson(runFile(run, 'local'), 'remote.json', { ...this.#progress, ending });
  }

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
      disarm();
      await this.#start(host, spec, remote, timeout && Math.max(1, Math.ceil(deadline - now())));
    } catch (error) {
      return await this.#conclude(host, error instanceof HostGone ? this.#lose(error) : this.#neverStarted(error));
    } finally {
      disarm();
      hush();
    }
    return this.#conclude(host, await this.#attend(host));
  }

  async #prepare(host: LentHost, { options }: CommandSpec, spec: RemoteSpec): Promise<void> {
    const recording = this.#recording;
    const signal = AbortSignal.any([this.#stopped.signal, this.#orphaned]);
    const { show } = this.#audience;
    if (!isRepository(spec.project) && spec.send.length === 0) {
      recording.console.say('no files are sent, as this is not a git repository');
    }
    if (spec.fetch.length > 0) await this.#save({ fetch: { paths: spec.fetch, into: spec.project } });
    await prepareHost(recording, host, {
      spec,
      workspace: listWorkspace(spec, recording.run.root.path, signal),
      env: travellingEnv(recording, spec, options.env),
      onSetupOutput: show && ((bytes) => show(bytes, 'stderr')),
      signal,
    });
    signal.throwIfAborted();
    noteRemote(recording, { host: host.address.name, hostname: host.contact.hostname });
  }

  /** Throws only if the command has not started, or the host is gone. */
  async #start(host: LentHost, spec: CommandSpec, remote: RemoteSpec, timeout: number | undefined): Promise<void> {
    const recording = this.#recording;
    const { file, args, inputBase64 } = spec;
    const { input, show } = this.#audience;
    const options = {
      ...spec.options,
      ...(input && { stdin: 'open' as const }),
      env: travellingEnv(recording, remote, spec.options.env),
      freePort: spec.remote?.freePort,
      timeout,
    };
    const start = startOf(recording, remote, recording.run.id, { kind: 'command', file, args, options, inputBase64 });
    const needsRoom = show && (recording.request.maxLogBytes ?? FOREGROUND_LOG_BYTES) < FOREGROUND_LOG_BYTES;
    const record = needsRoom ? { ...start.record, maxLog: FOREGROUND_LOG_BYTES } : start.record;
    const signal = AbortSignal.any([this.#stopped.signal, this.#orphaned]);
    recording.enter('starting');
    try {
      const { warning } = await host.start({ ...start, record }, signal);
      if (warning) recording.console.say(`on ${host.address.name}, ${warning}`);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** Goes on where a supervisor that died left off. */
  async resume(): Promise<CommandEnding> {
    const [host] = LentHost.recall(this.#recording.run, this.#onContact);
    if (this.#progress.ending) return this.#conclude(host, this.#progress.ending);
    if (host?.contact.token !== undefined) return this.#conclude(host, await this.#attend(host));
    return this.#conclude(host, this.#neverStarted('its supervisor died before the command was sent'));
  }

  #lose(why: unknown): CommandEnding {
    noteRemote(this.#recording, { note: messageOf(why) });
    return hostLost();
  }

  async #attend(host: LentHost): Promise<CommandEnding> {
    const recording = this.#recording;
    const { run, log } = recording;
    const over = new AbortController();
    const signal = AbortSignal.any([over.signal, this.#orphaned]);
    const cancel = (): void => void host.cancel(run.id, signal).catch(() => {});
    recording.onStop(cancel);
    const stopRelay = relayInput(recording, host, signal);
    const { stdout, stderr } = log.totals();
    const { input, show, onLoss } = this.#audience;
    const failInput = (error: unknown): void => {
      this.#inputFault = { stage: 'input', message: `its input was cut short: ${messageOf(error)}` };
      cancel();
    };
    try {
      const status = await host.follow(run.id, {
        from: { stdout: stdout.bytes, stderr: stderr.bytes },
        signal,
        onLaunch(receipt) {
          void recording.launched({ receipt });
          if (input) sendStream(host, run.id, input, signal).catch(failInput);
        },
        onOutput: (bytes, stream) => Promise.all([log.copy(bytes, stream), show?.(bytes, stream)]),
        onLoss(length, stream) {
          onLoss?.();
          return log.skip(length, stream);
        },
      });
      return await this.#endingOf(host, status as RunStatus<'command'>);
    } catch (error) {
      if (error instanceof HostGone) return this.#lose(error);
      // Giving the host back stops whatever still runs there.
      return this.#lose(`the run could not be followed: ${messageOf(error)}`);
    } finally {
      over.abort();
      stopRelay();
    }
  }

  async #endingOf(host: LentHost, status: RunStatus<'command'>): Promise<CommandEnding> {
    if (status.stopReason === 'not-started') return this.#neverStarted('the command never reached its host');
    if (status.verdict === null) return this.#lose('its supervisor there died, or the host restarted');
    const hosts = hostsEnding(status, this.#recording.stop);
    const ending = this.#inputFault ? withFault(hosts, this.#inputFault, !this.#recording.stop) : hosts;
    const { fetch } = this.#progress;
    if (fetch === undefined) return ending;
    try {
      const { missing } = await host.fetch(fetch.paths, fetch.into, this.#orphaned);
      for (const path of missing) this.#recording.console.say(`the host has no file at ${quote(path || '.')} to fetch`);
      return ending;
    } catch (error) {
      return withFault(ending, { stage: 'output', message: `its files could not be fetched: ${messageOf(error)}` });
    }
  }

  async #conclude(host: LentHost | undefined, ending: CommandEnding): Promise<CommandEnding> {
    const recording = this.#recording;
    await recording.log.close();
    try {
      await flushListed(recording.run, RUN_FILES.logs);
      await this.#save({ ending });
    } catch (error) {
      // The host's copy of the result is then the only safe one, until the manifest here is written.
      if (!this.#orphaned.aborted) {
        await host?.contact.close();
        recording.console.say(`the host was not given back, as the result could not be stored: ${messageOf(error)}`);
        return { ...ending, teardown: 'pending' };
      }
    }
    const failure = await host?.giveBack();
    noteRemote(recording, { unreachableSince: undefined, ...(ending.verdict !== null && { note: failure }) });
    if (failure !== undefined)
      recording.console.say(`the host could not be cleared, and "runhold reap" will try again: ${failure}`);
    const teardown = failure !== undefined ? 'pending' : ending.teardown === 'pending' ? 'confirmed' : ending.teardown;
    return { ...ending, teardown };
  }
}
