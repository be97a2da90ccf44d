// A pipe that has ended tells every reader so. A terminal has only a key, which one read uses up, and which is lost if
// a line editor changes the terminal's mode first. So it is typed again for each process that is seen to wait for it.
import { at, now } from '../../base/clock.js';
import type { ProcessRecord } from '../../os/types.js';
import { cleanText } from '../../output/text/text-view.js';

/** A look at the tree is costly, and a reader mostly prints a prompt first. So looks get rare while nothing is printed. */
const PAUSE_MS = { least: 50, most: 1000, silent: 8000 };
/** A program that takes the key for something else would get it for ever. bash can ignore ten. */
const MOST_KEYS = 16;
const PROMPT_BYTES = 1024;

export interface EndedTerminal {
  members(): readonly ProcessRecord[];
  /** Most commands never read, so the first key is still there, and nobody can be waiting. */
  hasUnread(): boolean;
  /** To an editor or a pager, the key means something else. */
  isFullScreen(): boolean;
  typeEnd(): void;
}

export class EndOfInput {
  readonly #terminal: EndedTerminal;
  #printed = Buffer.alloc(0);
  #hasPrinted = false;
  #last = { pid: 0, keys: 0 };
  #pauseMs: number = PAUSE_MS.least;
  #disarm: (() => void) | undefined;

  constructor(terminal: EndedTerminal) {
    this.#terminal = terminal;
    this.#lookAfter(PAUSE_MS.least);
  }

  hear(chunk: Buffer): void {
    this.#printed = Buffer.concat([this.#printed, chunk.subarray(-PROMPT_BYTES)]).subarray(-PROMPT_BYTES);
    this.#hasPrinted = true;
    if (this.#pauseMs > PAUSE_MS.most) this.#lookAfter(PAUSE_MS.least);
  }

  #reader(): number | undefined {
    if (this.#terminal.hasUnread()) return undefined;
    const { stateOfTree } = require('../../tree/doing.js') as typeof import('../../tree/doing.js');
    const raw = this.#printed.toString();
    try {
      const { waiting } = stateOfTree(this.#terminal.members(), process.pid, cleanText(raw), raw);
      return waiting && !this.#terminal.isFullScreen() ? waiting.pid : undefined;
    } catch {
      // With no descriptor left or no screen, there is no evidence this time.
      return undefined;
    }
  }

  #lookAfter(pauseMs: number): void {
    this.#disarm?.();
    this.#pauseMs = pauseMs;
    this.#disarm = at(now() + pauseMs, () => {
      const mostMs = this.#hasPrinted ? PAUSE_MS.most : PAUSE_MS.silent;
      this.#hasPrinted = false;
      const pid = this.#reader();
      if (pid !== undefined && pid !== this.#last.pid) this.#last = { pid, keys: 0 };
      const isDue = pid !== undefined && this.#last.keys++ < MOST_KEYS;
      if (isDue) this.#terminal.typeEnd();
      this.#lookAfter(isDue ? PAUSE_MS.least : Math.min(2 * pauseMs, mostMs));
    });
  }

  stop(): void {
    this.#disarm?.();
  }
}
