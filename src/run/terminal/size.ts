import { TERMINAL } from '../../options/command.js';
import type { TerminalSize } from '../../os/types.js';

/** Checks the arguments of `resize`, where neither has a default. */
export const sizeOf = (cols: unknown, rows: unknown): TerminalSize => ({
  cols: TERMINAL.cols.type.parse('cols', cols),
  rows: TERMINAL.rows.type.parse('rows', rows),
});
