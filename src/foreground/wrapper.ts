import { messageOf } from '../base/errors.js';
import { say } from '../base/say.js';
import { EXIT } from '../lifecycle/exit-code.js';
import type { Cause } from '../lifecycle/stop-reason.js';
import type { Input } from '../options/command.js';
import { readableStdin } from '../os/host/stdin.js';
import { isRunning, platform } from '../os/platform.js';
import type { HostTerminal, StreamName } from '../os/types.js';
import type { Lend, Owner } from '../run/owner.js';
import { descriptorsFor } from './descriptors.js';
import { Relay, type RelayNeeds } from './relay.js';
import { Shutdown } from './shutdown.js';

export interface WrapperOptions extends RelayNeeds {
  /** The words of the one command that is wrapped, if there is one. */
  readonly command?: readonly string[];
  /** The command has a terminal of its own, and is sent what is typed. */
  readonly pty?: boolean;
  readonly shutdownOnStdinEof?: boolean;
  /** Called when stdout or stderr takes nothing more, whether it is closed or has failed. */
  readonly onOutputEnd?: () => void;
}

export interface Exit {
  readonly exitCode: number;
  /** Said on stderr, after all other output. */
  readonly lines?: readonly string[];
  /** The record says that no signal cancelled the run, so its code stands though one came later. */
  readonly ignoresSignal?: boolean;
}

/** These signals mean whatever the command makes of them: a progress report, a reload. */
const FORWARDED = ['SIGUSR1', 'SIGUSR2'] as const;

function holdTerminal(): HostTerminal | null {
  try {
    return platform.holdTerminal();
  } catch {
    // Out of descriptors or processes. The launch will fail for the same reason, and say so more clearly.
    return null;
  }
}

/**
 * runhold's own process while it runs something in the foreground: its streams, terminal, signals, passed descriptors
 * and exit. A verb makes one, says with `onStop` how its work is stopped, and ends with `leave`. Meanwhile it may
 * `lend` all of this to one command.
 */
export class Wrapper {
  readonly passedDescriptors: readonly number[];
  readonly #options: WrapperOptions;
  readonly #relay: Relay;
  readonly #shutdown = new Shutdown((cause) => this.#requestStop(cause));
  readonly #inputUntilEof: Input | undefined;
  #stop: ((cause: Cause) => void) | undefined;
  #firstCause: Cause | undefined;
  /** The command that has been lent the streams. */
  #borrower: Owner | undefined;
  #signalled: Owner | undefined;
  #isLeaving = false;
  /** Some of the output could not be written, though it still had a reader. */
  hasLostOutput = false;

  constructor(options: WrapperOptions) {
    const { command, shutdownOnStdinEof, onOutputEnd } = options;
    this.#options = options;
    this.passedDescriptors = command ? descriptorsFor(command) : [];
    // With no listener, SIGUSR1 would open Node's debugger on a port and SIGUSR2 would kill runhold.
    for (const signal of FORWARDED) process.on(signal, () => this.#forward(signal));
    if (shutdownOnStdinEof) {
      const input = this.#shutdown.inputUntilEndOfFile(this.stdin);
      this.#inputUntilEof = command ? input : input.resume();
    }
    this.#relay = new Relay(options, {
      readerGone: (stream) => {
        this.#borrower?.child?.[stream]?.close();
        onOutputEnd?.();
      },
      failed: (stream, error) => {
        const message = `${stream} could not be written: ${messageOf(error)}`;
        this.hasLostOutput ||= stream === 'stdout' || this.#borrower !== undefined;
        if (this.#borrower && this.#borrower.phase !== 'finished') this.#borrower.fail('output', message);
        else say(message);
        onOutputEnd?.();
      },
    });
  }

  /** Node changes a descriptor's modes when it opens a stream on it, so ask for this only if it will be read. */
  get stdin(): NodeJS.ReadStream {
    return readableStdin();
  }

  /** `stop` hears of each signal and of the end of stdin, and at once of any that came before this call. */
  onStop(stop: (cause: Cause) => void): void {
    this.#stop = stop;
    if (this.#firstCause !== undefined) stop(this.#firstCause);
  }

  #requestStop(cause: Cause): boolean {
    if (this.#isLeaving) return false;
    this.#firstCause ??= cause;
    this.#stop?.(cause);
    return true;
  }

  /** Passes SIGUSR1 and SIGUSR2 on to this command. `lend` does so by itself. */
  forwardSignalsTo(command: Owner): void {
    this.#signalled = command;
  }

  /** A child keeps its pid until this thread collects it, so the pid cannot change hands after the check. */
  #forward(signal: NodeJS.Signals): void {
    try {
      const command = this.#signalled?.child?.identity();
      if (command && isRunning(command)) process.kill(command.pid, signal);
    } catch (error) {
      say(`${signal} could not be passed to the command: ${messageOf(error)}`);
    }
  }

  /** Stdin in raw mode, for a command whose own terminal does the echoing and acts on Ctrl-C. */
  #typedInput(): Input {
    const { stdin } = this;
    if (stdin.isTTY) {
      stdin.setRawMode(true);
      process.on('exit', () => stdin.setRawMode(false));
    }
    return this.#inputUntilEof ?? stdin.iterator({ destroyOnReturn: false });
  }

  readonly lend: Lend = async (start) => {
    const [relay, shutdown, { pty }] = [this.#relay, this.#shutdown, this.#options];
    await relay.delivered();
    relay.retryBrokenStreams();
    shutdown.terminal = pty ? null : holdTerminal();
    const command = start(
      {
        stdin: this.#inputUntilEof ? undefined : 'inherit',
        stdout: relay.stdout,
        stderr: relay.stderr,
        terminal: shutdown.terminal ? 'host' : undefined,
        passedDescriptors: this.passedDescriptors,
        sink: (chunk, stream) => relay.send(chunk, stream),
        beforeLastRead: () => relay.stopHoldingBack(),
        beforeCommit: (termination) => shutdown.catchUp(termination),
      },
      pty ? this.#typedInput() : this.#inputUntilEof,
    );
    this.#borrower = command;
    this.forwardSignalsTo(command);
    const report = await command.done;
    await shutdown.releaseTerminal();
    return report;
  };

  /** Writes runhold's own text, after whatever is still on its way to that stream. */
  readonly write = (text: string, stream: StreamName): void => void this.#relay.send(Buffer.from(text), stream);

  /** Passes on output that no command was lent the stream for. A promise asks its source to pause. */
  send(bytes: Buffer, stream: StreamName): Promise<void> | undefined {
    return this.#relay.send(bytes, stream);
  }

  /** Waits for the readers to take the output. The work is over, so from now on a signal ends the process at once. */
  async flush(): Promise<void> {
    this.#isLeaving = true;
    await this.#relay.delivered();
  }

  /** Ends the process: by the signal that cancelled the work, if one did. Lost output is never a success. */
  async leave({ exitCode, lines = [], ignoresSignal }: Exit): Promise<never> {
    await this.flush();
    if (ignoresSignal) this.#shutdown.forgetSignal();
    for (const line of lines) say(line);
    const code = this.hasLostOutput && exitCode === EXIT.success ? EXIT.executionFailed : exitCode;
    return this.#shutdown.exit(code);
  }
}
