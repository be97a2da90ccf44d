// What an emulator shows, without its secrets: as text for a reader, and as escape sequences for a real terminal.
import type { IBufferCell } from '@xterm/headless';
import type { Secrets } from '../scrub/scrub.js';
import type { Emulator } from './emulator.js';
import { type Cell, maskSecrets, type Row } from './mask.js';
import type { Screen } from './types.js';

const CSI = '\x1b[';
const PLAIN = `${CSI}0m`;
const STYLES = {
  isBold: 1,
  isDim: 2,
  isItalic: 3,
  isUnderline: 4,
  isBlink: 5,
  isInverse: 7,
  isInvisible: 8,
  isStrikethrough: 9,
} as const;
const MOUSE_MODES = { none: undefined, x10: 9, vt200: 1000, drag: 1002, any: 1003 };

interface Look<Style> extends Row {
  readonly cells: readonly (Cell & { readonly style: Style })[];
}

function rowsOf<Style>({ terminal }: Emulator, secrets: Secrets, styleOf: (cell: IBufferCell) => Style): Look<Style>[] {
  const buffer = terminal.buffer.active;
  const cell = buffer.getNullCell();
  const rows = Array.from({ length: terminal.rows }, (_, row) => {
    const line = buffer.getLine(buffer.baseY + row);
    const cells = [];
    for (let column = 0; column < terminal.cols && line?.getCell(column, cell); column++) {
      const width = cell.getWidth();
      if (width > 0) cells.push({ text: cell.getChars() || ' ', column, width, style: styleOf(cell) });
    }
    return { cells, isWrapped: line?.isWrapped ?? false };
  });
  maskSecrets(rows, secrets);
  return rows;
}

/** Each run of cells in one style. */
function runsOf<Style>({ cells }: Look<Style>): { text: string; column: number; style: Style }[] {
  const runs: { text: string; column: number; style: Style }[] = [];
  for (const { text, column, style } of cells) {
    const last = runs.at(-1);
    if (last?.style === style) last.text += text;
    else runs.push({ text, column, style });
  }
  return runs;
}

function cursorOf({ terminal, internals }: Emulator): Screen['cursor'] {
  const { cursorX, cursorY } = terminal.buffer.active;
  // After the last column is written, the cursor counts as beyond it.
  const column = Math.min(cursorX + 1, terminal.cols);
  return { row: cursorY + 1, column, visible: !internals.coreService.isCursorHidden };
}

export function screenOf(emulator: Emulator, secrets: Secrets): Screen {
  const { cols, rows } = emulator.terminal;
  const looks = rowsOf(emulator, secrets, (cell) => cell.isInverse() !== 0);
  const lines = looks.map(({ cells }) => cells.reduce((line, { text }) => line + text, '').trimEnd());
  const highlighted = looks.flatMap((look, index) =>
    runsOf(look)
      .filter(({ style, text }) => style && text.trim() !== '')
      .map(({ column, text }) => ({ row: index + 1, column: column + 1, text: text.trimEnd() })),
  );
  const text = lines.join('\n').trimEnd();
  return { cols, rows, text, cursor: cursorOf(emulator), highlighted, fullScreen: emulator.isFullScreen };
}

/** `base` is 30 for the text and 40 for its background. */
function colourCode(base: number, colour: number, isDefault: boolean, isRgb: boolean): string[] {
  if (isDefault) return [];
  if (isRgb) return [`${base + 8};2;${colour >> 16};${(colour >> 8) & 255};${colour & 255}`];
  return [colour < 8 ? `${base + colour}` : colour < 16 ? `${base + 52 + colour}` : `${base + 8};5;${colour}`];
}

function styleSequence(cell: IBufferCell): string {
  const codes = [
    0,
    ...Object.entries(STYLES).flatMap(([has, code]) => (cell[has as keyof typeof STYLES]() ? code : [])),
    ...colourCode(30, cell.getFgColor(), cell.isFgDefault(), cell.isFgRGB()),
    ...colourCode(40, cell.getBgColor(), cell.isBgDefault(), cell.isBgRGB()),
  ];
  return `${CSI}${codes.join(';')}m`;
}

/** The modes that decide what a terminal's keys and mouse send, and how it takes the output that follows. */
export function modeSequences({ terminal: { modes }, internals }: Emulator): string {
  const on = [
    modes.applicationCursorKeysMode && 1,
    modes.sendFocusMode && 1004,
    modes.bracketedPasteMode && 2004,
    MOUSE_MODES[modes.mouseTrackingMode],
    internals.coreMouseService.activeEncoding === 'SGR' && 1006,
  ];
  const off = [!modes.wraparoundMode && 7, internals.coreService.isCursorHidden && 25];
  return [
    ...on.map((mode) => (mode ? `${CSI}?${mode}h` : '')),
    ...off.map((mode) => (mode ? `${CSI}?${mode}l` : '')),
    modes.applicationKeypadMode ? '\x1b=' : '',
    modes.insertMode ? `${CSI}4h` : '',
  ].join('');
}

/** Makes a terminal of the same size show this screen, and be ready for the output that follows it. */
export function paintOf(emulator: Emulator, secrets: Secrets): string {
  const { terminal, internals } = emulator;
  const rows = rowsOf(emulator, secrets, styleSequence).map((look, index) => {
    // Blanks at the end are left out, since a narrower terminal would wrap them.
    const runs = runsOf(look).map(({ style, text }, at, all) =>
      style === PLAIN && at === all.length - 1 ? style + text.trimEnd() : style + text,
    );
    return `${CSI}${index + 1}H${runs.join('')}`;
  });
  const { row, column } = cursorOf(emulator);
  const { scrollTop, scrollBottom } = internals.buffer;
  const hasMargins = scrollTop > 0 || scrollBottom < terminal.rows - 1;
  return [
    terminal.buffer.active.type === 'alternate' ? `${CSI}?1049h` : '',
    `${PLAIN}${CSI}2J`,
    ...rows,
    hasMargins ? `${CSI}${scrollTop + 1};${scrollBottom + 1}r` : '',
    `${CSI}${row};${column}H`,
    styleSequence(internals._inputHandler.getAttrData()),
    modeSequences(emulator),
  ].join('');
}
