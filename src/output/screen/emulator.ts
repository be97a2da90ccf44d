// xterm.js, set up for output that nobody vouches for. Its public `write` waits for a timer, and its public handlers
// cannot change a parameter, so this file uses a few of its internals. The version is exact and bundled.
import { type IBufferCell, type IFunctionIdentifier, type IUnicodeVersionProvider, Terminal } from '@xterm/headless';
import { characterWidth } from '../../base/wording.js';
import type { TerminalSize } from '../../os/types.js';

interface Internals {
  writeSync(bytes: Uint8Array): void;
  registerCsiHandler(id: IFunctionIdentifier, handle: (given: { params: Int32Array }) => boolean): void;
  readonly coreService: { readonly isCursorHidden: boolean };
  readonly coreMouseService: { readonly activeEncoding: string };
  readonly buffer: { readonly scrollTop: number; readonly scrollBottom: number };
  readonly buffers: { readonly normal: { ybase: number; ydisp: number } };
  readonly _inputHandler: { getAttrData(): IBufferCell };
}

/** At 12 bytes each, for both the normal and the alternate screen. A larger terminal is emulated with fewer rows. */
const MAX_CELLS = 1_000_000;
/** Further marks on one character each take a cell, so that a cell cannot grow without end. */
const MAX_MARKS = 15;

const bounded = ({ cols, rows }: TerminalSize): TerminalSize => ({
  cols,
  rows: Math.min(rows, Math.floor(MAX_CELLS / cols)),
});

const wcwidth = (code: number): 0 | 1 | 2 =>
  code < 0x300 ? 1 : (characterWidth(String.fromCodePoint(code)) as 0 | 1 | 2);

/** xterm.js's own table is from before emoji were wide. A result packs a count of marks, a width and "joins the last". */
const WIDTHS: IUnicodeVersionProvider = {
  version: 'runhold',
  wcwidth,
  charProperties(code, preceding) {
    const width = wcwidth(code);
    const [marks, baseWidth] = [preceding >> 3, (preceding >> 1) & 3];
    if (width > 0 || baseWidth === 0 || marks >= MAX_MARKS) return width << 1;
    return ((marks + 1) << 3) | (baseWidth << 1) | 1;
  },
};

export class Emulator {
  readonly terminal: Terminal;
  readonly internals: Internals;
  #answers = '';
  /** Since it last took the keypad, the program has put the cursor in the top row. */
  #hasGoneHome = false;

  constructor(size: TerminalSize) {
    const terminal = new Terminal({
      ...bounded(size),
      scrollback: 0,
      allowProposedApi: true,
      logLevel: 'off',
      windowOptions: { getWinSizeChars: true },
    });
    this.terminal = terminal;
    this.internals = (terminal as unknown as { _core: Internals })._core;
    terminal.unicode.register(WIDTHS);
    terminal.unicode.activeVersion = WIDTHS.version;
    terminal.onData((answer) => {
      this.#answers += answer;
    });
    this.#limitRepeats();
    this.#watchCursor();
    const { parser } = terminal;
    // Links would be kept, though no screen shows them.
    parser.registerOscHandler(8, () => true);
    // The answer to this query looks like the query, so a program that copies its input would ask for ever.
    parser.registerCsiHandler({ prefix: '>', final: 'c' }, (params) => params.length > 1);
  }

  /** xterm.js repeats these as often as it is told, up to two billion times. */
  #limitRepeats(): void {
    const { terminal } = this;
    const limit = (finals: string, most: () => number): void => {
      for (const final of finals) {
        this.internals.registerCsiHandler({ final }, ({ params }) => {
          params[0] = Math.min(params[0] ?? 0, most());
          return false;
        });
      }
    };
    limit('LMST', () => terminal.rows);
    limit('IZ', () => terminal.cols);
    limit('b', () => terminal.rows * terminal.cols);
  }

  #watchCursor(): void {
    const { parser } = this.terminal;
    this.internals.registerCsiHandler({ final: 'H' }, ({ params }) => {
      this.#hasGoneHome ||= (params[0] ?? 0) <= 1;
      return false;
    });
    parser.registerEscHandler({ final: '=' }, () => {
      this.#hasGoneHome = false;
      return false;
    });
  }

  /** Returns the terminal's answers to the queries among these bytes. */
  write(bytes: Uint8Array): string {
    this.#answers = '';
    if (bytes.length > 0) this.internals.writeSync(bytes);
    return this.#answers;
  }

  resize(size: TerminalSize): void {
    const { cols, rows } = bounded(size);
    this.terminal.resize(cols, rows);
    // With no scrollback, rewrapping can leave the first row past the first line, and the next write would then throw.
    const { normal } = this.internals.buffers;
    normal.ybase = normal.ydisp = 0;
  }

  /** Most such programs take the alternate screen. `top` paints over the normal one, with the keypad and no cursor. */
  get isFullScreen(): boolean {
    const { buffer, modes } = this.terminal;
    if (buffer.active.type === 'alternate') return true;
    return modes.applicationCursorKeysMode && this.internals.coreService.isCursorHidden && this.#hasGoneHome;
  }
}
