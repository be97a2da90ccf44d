// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it looks for them
import type { TerminalSize } from '../../os/types.js';
import type { Secrets } from '../scrub/scrub.js';
import { Backlog } from './backlog.js';
import type { Emulator } from './emulator.js';
import { ANSWERED } from './queries.js';
import type { Screen } from './types.js';

/** Application cursor keys or the alternate screen, without which no program is full-screen. */
const SETS_MODE = /\x1b\[\?(?:\d*;)*(?:1|47|1047|1049)[;h]/;
const UNFINISHED = /\x1b(?:\[[ -?]*)?$/;
/** No query or colour is longer. */
const LONGEST_UNFINISHED = 64;

// Most runs never need these, and the emulator takes about 25 ms to load.
const emulators = (): typeof import('./emulator.js') => require('./emulator.js');
const pictures = (): typeof import('./picture.js') => require('./picture.js');

/** The screen of one terminal. It keeps the output, and emulates only when something depends on the result. */
export class Display {
  #size: TerminalSize;
  #emulator: Emulator | undefined;
  #hasSetMode = false;
  /** The start of an escape sequence, with which the last chunk ended. */
  #unfinished = '';
  readonly #backlog = new Backlog();

  constructor(size: TerminalSize) {
    this.#size = size;
  }

  /** Returns what the terminal answers, if the chunk asks it something. */
  write(chunk: Buffer): string {
    const text = this.#unfinished + chunk.toString('latin1');
    this.#unfinished = UNFINISHED.exec(text.slice(-LONGEST_UNFINISHED))?.[0] ?? '';
    if (this.#backlog.add(text.slice(0, text.length - this.#unfinished.length), this.#size.rows)) {
      this.#hasSetMode ||= SETS_MODE.test(text);
      if (ANSWERED.test(text)) return this.#parse();
    }
    if (this.#backlog.isFull) this.#parse();
    return '';
  }

  #parse(): string {
    this.#emulator ??= new (emulators().Emulator)(this.#size);
    return this.#emulator.write(this.#backlog.take(this.#size.rows));
  }

  #caughtUp(): Emulator {
    this.#parse();
    return this.#emulator as Emulator;
  }

  resize(size: TerminalSize): void {
    this.#caughtUp().resize(size);
    this.#size = size;
  }

  /** The program has asked for the arrow keys' other sequences, as curses does. */
  get hasApplicationKeys(): boolean {
    return this.#hasSetMode && this.#caughtUp().terminal.modes.applicationCursorKeysMode;
  }

  get isFullScreen(): boolean {
    return this.#hasSetMode && this.#caughtUp().isFullScreen;
  }

  read(secrets: Secrets): Screen {
    return pictures().screenOf(this.#caughtUp(), secrets);
  }

  readIfFull(secrets: Secrets): Screen | undefined {
    return this.isFullScreen ? this.read(secrets) : undefined;
  }

  /** For a real terminal that takes over from here: the whole screen of a full-screen program, or else only its modes. */
  paint(secrets: Secrets): string {
    const emulator = this.#caughtUp();
    return emulator.isFullScreen ? pictures().paintOf(emulator, secrets) : pictures().modeSequences(emulator);
  }
}
