import type { PassThrough } from 'node:stream';
import { EXIT } from '../lifecycle/exit-code.js';
import type { Termination } from '../lifecycle/outcome.js';
import type { Cause } from '../lifecycle/stop-reason.js';
import { exitHost } from '../os/host/exit.js';
import { isUnderNohup } from '../os/host/own-start.js';
import { hostSignals } from '../os/host/signals.js';
import { platform } from '../os/platform.js';
import { restoreDefaultAction } from '../os/runtime/default-action.js';
import { signalNumber } from '../os/signals.js';
import type { HostTerminal } from '../os/types.js';

const CAUSE_OF = {
  SIGINT: 'user_request',
  SIGQUIT: 'user_request',
  // Ctrl-Break on Windows, and elsewhere an event that never comes.
  SIGBREAK: 'user_request',
  SIGTERM: 'owner_shutdown',
  SIGHUP: 'owner_shutdown',
} as const satisfies Record<string, Cause>;
type StopSignal = keyof typeof CAUSE_OF;

/** A shell stops its script, and systemd calls a stop clean, only for a process that died of the signal. */
const DIES_OF: readonly StopSignal[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** How far a command may lag behind its input before the end of that input goes unseen. */
const INPUT_BACKLOG_BYTES = 16 * 1024 * 1024;

const exitCodeFor = (signal: StopSignal): number => 128 + signalNumber(signal);

/** Turns what runhold's own process is sent into a cancellation, and ends that process to match. */
export class Shutdown {
  /** While a command shares the terminal, Ctrl-C is the command's to act on. */
  terminal: HostTerminal | null = null;
  readonly #cancel: (cause: Cause) => boolean;
  #diesOf: StopSignal | undefined;
  #sawCtrlC = false;
  #asking: Promise<unknown> | undefined;

  /** `cancel` answers false once there is no work left to cancel. */
  constructor(cancel: (cause: Cause) => boolean) {
    this.#cancel = cancel;
    for (const signal of Object.keys(CAUSE_OF) as StopSignal[])
      hostSignals.listen(signal, () => this.#onSignal(signal));
  }

  #onSignal(signal: StopSignal): void {
    if (signal === 'SIGHUP' && isUnderNohup()) return;
    if (signal !== 'SIGINT' || this.terminal === null) this.#stopFor(signal);
    else this.#asking = this.#wasCtrlC(this.terminal).then((was) => was || this.#stopFor(signal));
  }

  async #wasCtrlC(terminal: HostTerminal): Promise<boolean> {
    try {
      const was = await terminal.wasInterrupted();
      this.#sawCtrlC ||= was;
      return was;
    } catch {
      return false;
    }
  }

  #stopFor(signal: StopSignal): void {
    if (DIES_OF.includes(signal)) this.#diesOf ??= signal;
    hostSignals.noteStop();
    // With the run over, only a stalled reader can be keeping runhold.
    if (!this.#cancel(CAUSE_OF[signal])) this.exit(exitCodeFor(signal));
  }

  /** The command's stdin, whose end cancels the run. */
  inputUntilEndOfFile(stdin: NodeJS.ReadStream): PassThrough {
    const stream: typeof import('node:stream') = require('node:stream');
    const input = new stream.PassThrough({ highWaterMark: INPUT_BACKLOG_BYTES });
    const end = (): unknown => this.#cancel('owner_shutdown');
    stdin.on('end', end).on('error', end).pipe(input);
    return input.on('error', () => {}).on('close', () => stdin.unpipe(input).resume());
  }

  /** Ctrl-C can end the command before runhold has found out that it was one. Call this before commitment. */
  async catchUp(termination: Termination): Promise<void> {
    await this.#asking;
    const endedByInterrupt =
      termination.kind === 'signaled'
        ? termination.signal === 'SIGINT'
        : termination.kind === 'exited' && termination.code === EXIT.cancelled;
    if (!endedByInterrupt || this.terminal === null) return;
    if (this.#sawCtrlC || (await this.#wasCtrlC(this.terminal))) this.#stopFor('SIGINT');
  }

  async releaseTerminal(): Promise<void> {
    const { terminal } = this;
    this.terminal = null;
    await terminal?.release();
  }

  /** Makes `exit` use the code that it is given, though a signal has come. */
  forgetSignal(): void {
    this.#diesOf = undefined;
  }

  /** Dies of the first stop signal, or else exits with `code`. */
  exit(code: number): never {
    const signal = platform.lacksSignals ? undefined : this.#diesOf;
    if (signal === undefined) return exitHost(code);
    // This listener runs after the others, which collect runhold's own child processes.
    process.on('exit', () => {
      restoreDefaultAction(signal);
      process.kill(process.pid, signal);
    });
    // PID 1 cannot die of its own signal, and exits with the code that a shell would show.
    return exitHost(exitCodeFor(signal));
  }
}
