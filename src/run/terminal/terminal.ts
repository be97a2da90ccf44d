import { messageOf, RunholdError } from '../../base/errors.js';
import type { Child, InputPipe, ProcessRecord, TerminalSize } from '../../os/types.js';
import { Display } from '../../output/screen/display.js';
import { EndOfInput } from './end-of-input.js';

/** With this much unread, a command that only asks and never listens gets no further answer. */
const MAX_WAITING_ANSWER_BYTES = 64 * 1024;

/** A command, with its terminal if it has one of its own. */
export interface RunChild extends Child {
  readonly terminal?: Terminal;
}

/** A command's own terminal, as a window would hold it: the screen, the size, and the input that keys and answers share. */
export class Terminal implements InputPipe {
  readonly #display: Display;
  readonly #resize: Child['resize'];
  readonly #input: InputPipe | null;
  readonly #answers: boolean;
  /** The last write, until it is over. */
  #writing: Promise<unknown> | undefined;
  #waitingAnswerBytes = 0;
  #failure: RunholdError | undefined;
  /** Undefined once the run is ending. */
  #members: (() => readonly ProcessRecord[]) | undefined;
  #endOfInput: EndOfInput | undefined;

  private constructor({ stdin, resize }: Child, size: TerminalSize, answers: boolean) {
    this.#display = new Display(size);
    this.#resize = resize;
    this.#input = stdin;
    this.#answers = answers;
  }

  /** From then on the child's `stdin` and `resize` go through its terminal. */
  static attach(child: Child, size: TerminalSize, answers: boolean, members: () => readonly ProcessRecord[]): void {
    const terminal = new Terminal(child, size, answers);
    terminal.#members = members;
    Object.assign(child, { terminal, stdin: terminal, resize: (wanted: TerminalSize) => terminal.#setSize(wanted) });
  }

  get display(): Display {
    if (this.#failure) throw this.#failure;
    return this.#display;
  }

  /** Takes the command's output. A fault in the emulator costs the screen, and is no reason to stop the command. */
  show(chunk: Buffer): void {
    this.#endOfInput?.hear(chunk);
    if (this.#failure) return;
    try {
      const answer = this.#display.write(chunk);
      if (answer !== '' && this.#answers) this.#answer(Buffer.from(answer));
    } catch (cause) {
      this.#failure = new RunholdError(`the screen could not be emulated: ${messageOf(cause)}`, 'failed', { cause });
    }
  }

  #answer(bytes: Buffer): void {
    if (this.#waitingAnswerBytes > MAX_WAITING_ANSWER_BYTES) return;
    this.#waitingAnswerBytes += bytes.length;
    const taken = (): void => {
      this.#waitingAnswerBytes -= bytes.length;
    };
    this.write(bytes).then(taken, taken);
  }

  #setSize(size: TerminalSize): void {
    // First, since what was written so far was meant for the old size.
    if (!this.#failure) this.#display.resize(size);
    this.#resize?.(size);
  }

  /** The pipe takes one write at a time. */
  #inTurn<Result>(step: () => Promise<Result>): Promise<Result> {
    const result = this.#writing ? this.#writing.then(step) : step();
    const end = (): void => {
      if (this.#writing === writing) this.#writing = undefined;
    };
    const writing = result.then(end, end);
    this.#writing = writing;
    return result;
  }

  write(bytes: Uint8Array): Promise<boolean> {
    return this.#inTurn(() => this.#input?.write(bytes) ?? Promise.resolve(false));
  }

  close(): void {
    void this.#inTurn(async () => this.#input?.close());
  }

  /** Call it after `close`, if nothing more will ever be typed. Only Linux shows who is reading. */
  keepClosed(): void {
    const members = this.#members;
    if (members === undefined || process.platform !== 'linux') return;
    const isFullScreen = (): boolean => this.display.isFullScreen;
    const hasUnread = (): boolean => this.#input?.hasUnread?.() === true;
    this.#endOfInput ??= new EndOfInput({ members, hasUnread, isFullScreen, typeEnd: () => this.close() });
  }

  stopTyping(): void {
    this.#members = undefined;
    this.#endOfInput?.stop();
    this.#endOfInput = undefined;
  }
}
