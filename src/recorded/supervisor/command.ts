import { messageOf } from '../../base/errors.js';
import { verdictOf } from '../../lifecycle/outcome.js';
import type { StartOptions } from '../../options/command.js';
import { writeDurably } from '../../os/files/private.js';
import type { Hosting } from '../../run/hosting.js';
import { Owner } from '../../run/owner.js';
import type { RunReport } from '../../run/report.js';
import { Holdback } from '../../run/streams/holdback.js';
import type { Terminal } from '../../run/terminal/terminal.js';
import { RUN_FILES, runFile } from '../../store/root/layout.js';
import type { TreeCleanup } from '../../tree/abandoned.js';
import type { CommandSpec } from '../launcher/command-plan.js';
import type { Ending, FileTally } from './ending.js';
import { acceptInput } from './input.js';
import type { Recording, Work } from './recording.js';
import { textOf } from './session.js';

/** One command inside a recording: its tree is tracked, its output logged, and a request to stop obeyed. */
export class RecordedCommand {
  readonly owner: Owner;
  readonly ending: Promise<Ending<'command'>>;
  #cleanup: TreeCleanup | undefined;
  readonly #recording: Recording;
  readonly #spec: CommandSpec;

  /** The hooks of `hosting` are called after the recording's own. `live` is for a caller that stays. */
  constructor(recording: Recording, spec: CommandSpec, hosting: Hosting = {}, live: Pick<StartOptions, 'input'> = {}) {
    this.#recording = recording;
    this.#spec = spec;
    const { args, options, inputBase64 } = spec;
    const input = inputBase64 === undefined ? undefined : Buffer.from(inputBase64, 'base64');
    // The output is in the log, so the report keeps none.
    this.owner = new Owner(
      textOf(spec),
      args,
      { ...options, input, maxOutput: 0, ...live },
      this.#hostingWith(hosting),
    );
    recording.onStop(({ cause, reason }) => this.owner.cancel(cause, reason));
    this.ending = this.owner.done.then((report) => this.#endingOf(report));
  }

  #hostingWith(hosting: Hosting): Hosting {
    const recording = this.#recording;
    const { log, requests } = recording;
    const holdback = new Holdback();
    return {
      prefersCgroup: true,
      adoptsOrphans: true,
      waitsOnlyAfterSuccess: this.#spec.waitsOnlyAfterSuccess,
      isServer: this.#spec.isServer,
      ...hosting,
      id: recording.run.id,
      boundaryName: recording.uniqueName,
      sink: (chunk, stream) => {
        const logging = holdback.until(log.write(chunk, stream));
        const passing = hosting.sink?.(chunk, stream);
        return logging && passing ? Promise.all([logging, passing]) : (logging ?? passing);
      },
      // The log has its own copy of the last output, so a slow disk must not count against finalization.
      beforeLastRead: () => {
        holdback.end();
        hosting.beforeLastRead?.();
      },
      pauseBudget: () => recording.backstop.pause(),
      onCleanup: (cleanup) => this.#track(cleanup),
      // Being asynchronous, it lets a stop that was requested already reach the owner before the launch does.
      beforeLaunch: async (cleanup) => {
        requests.check();
        await hosting.beforeLaunch?.(cleanup);
      },
      onLaunch: (cleanup) => {
        try {
          this.#takeInput();
        } finally {
          this.#recordLaunch(cleanup);
        }
        hosting.onLaunch?.(cleanup);
      },
      onPhase: (phase) => {
        if (phase === 'finalizing') recording.enter(phase);
        hosting.onPhase?.(phase);
      },
      beforeCommit: (termination) => {
        requests.check();
        return hosting.beforeCommit?.(termination);
      },
    };
  }

  #track(cleanup: TreeCleanup): void {
    const { trees } = this.#recording;
    const earlier = this.#cleanup;
    this.#cleanup = cleanup;
    // A boundary that could not be made gives way to the next.
    if (earlier && earlier.tree.key !== cleanup.tree.key) trees.forget(earlier);
    if (cleanup.tree.leader) this.#attempt(() => trees.track(cleanup));
    else trees.track(cleanup);
  }

  /** Once a command runs, a full disk is no reason to stop it. */
  #attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.#recording.console.say(`the ledger of trees could not be written: ${messageOf(error)}`);
    }
  }

  #takeInput(): void {
    const { child, takesInput, done } = this.owner;
    const terminal = child?.terminal;
    if (terminal) this.#recording.finishers.push(() => this.#keepScreen(terminal));
    if (child && (takesInput || terminal)) void done.then(acceptInput(this.#recording, () => child, takesInput));
  }

  /** Only this process knows the secrets, and the sizes that the terminal has had. */
  async #keepScreen({ display }: Terminal): Promise<FileTally> {
    const { run, secrets } = this.#recording;
    await writeDurably(runFile(run, 'screen'), `${JSON.stringify(display.read(secrets))}\n`, 'ahead');
    return { files: [RUN_FILES.screen] };
  }

  #recordLaunch(cleanup: TreeCleanup): void {
    const { leader, boundary } = cleanup.tree;
    void this.#recording.launched({
      receipt: leader ? { pid: leader.pid, startTime: leader.startTime, boundary } : null,
    });
  }

  #endingOf(report: RunReport): Ending<'command'> {
    const { outcome, cause = null, termination, exitCode, tree, usage, limits, stdout, stderr } = report;
    const cleanup = this.#cleanup;
    if (tree.empty && cleanup) this.#attempt(() => this.#recording.trees.forget(cleanup));
    return {
      outcome,
      cause,
      verdict: verdictOf(outcome),
      termination,
      exitCode,
      stopReason: report.stopReason,
      tree,
      usage,
      limits,
      teardown: tree.empty ? (tree.spared.length > 0 ? 'released' : 'confirmed') : 'pending',
      report: { ...report, stdout: { bytesSeen: stdout.bytesSeen }, stderr: { bytesSeen: stderr.bytesSeen } },
    };
  }
}

export const commandWork: Work<'command'> = (recording, spec) => new RecordedCommand(recording, spec).ending;
